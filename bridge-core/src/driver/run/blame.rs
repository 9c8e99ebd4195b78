//! Whose doing a failed check or a broken step is. A defect is what is left when ours is ruled out.

use std::sync::Weak;

use super::context::Context;
use super::lapses::Lapses;
use super::stop::{Break, End};
use super::transcript::Transcript;
use super::{control, precedent, prepare};
use crate::base::FaultKind;
use crate::data::{Deed, Diagnosis, Flag, Gap, Judged, Subject};
use crate::driver::{CleanupThread, Control};

/// A diagnosis, and the reason for it that the other evidence does not give.
pub(super) struct Ruling {
    pub(super) diagnosis: Diagnosis,
    pub(super) why: Option<String>,
}

impl Ruling {
    const DEFECT: Self = Self { diagnosis: Diagnosis::Defect, why: None };

    fn new(diagnosis: Diagnosis, why: impl Into<String>) -> Self {
        Self { diagnosis, why: Some(why.into()) }
    }

    fn unverified(why: &str) -> Self {
        Self::new(Diagnosis::Unverified, format!("Unverified: {why}"))
    }
}

/// `defect` is the key that the finding has if it is one.
pub(super) async fn of_check(
    cx: &mut Context,
    cleanup: &Weak<CleanupThread>,
    transcript: &Transcript,
    (end, judged): (&End, &Judged),
    defect: &str,
) -> Ruling {
    let flags = cx.trail.report().flags.clone();
    let is_misheard =
        flags.contains(&Flag::ByEar) && matches!(judged.check.subject, Subject::Reply(_));
    if is_misheard || flags.contains(&Flag::EndedBeforeTrying) || judged.gap == Some(Gap::NoLook) {
        return Ruling { diagnosis: Diagnosis::Unverified, why: None };
    }
    // Nothing that an actor does or fails to do entitles it to what is hidden.
    if judged.check.is_leak_check() && !judged.is_inconclusive() {
        return Ruling::DEFECT;
    }
    if let Some(why) = unfinished_errand(cx, transcript, end, &flags)
        && (!judged.is_about_absence() || judged.is_inconclusive())
    {
        return Ruling::unverified(why);
    }
    let lapses = Lapses::of(cx, transcript, end);
    let was_malformed = matches!(judged.check.subject, Subject::Oracle(_))
        && !judged.is_about_absence()
        && cx.trail.observed().evidence().has_missed_call();
    let mut ruling = Ruling::DEFECT;
    if judged.is_inconclusive() || was_malformed {
        ruling = by_precedent(cx, transcript, Some(judged)).await;
    }
    if !lapses.any() {
        control::note_result(cx, false);
        return ruling;
    }
    match control::settle(cx, cleanup, transcript, defect).await {
        Some(Control { run, passed: true }) => Ruling::new(
            Diagnosis::Friction,
            format!("Control: the run {run} passed without {}", lapses.cause()),
        ),
        Some(Control { run, passed: false }) => Ruling::new(
            Diagnosis::Defect,
            format!("Control: the run {run} failed without {} too", lapses.cause()),
        ),
        None if ruling.diagnosis == Diagnosis::Unverified => ruling,
        None => unsettled_friction(lapses),
    }
}

pub(super) async fn of_break(
    cx: &mut Context,
    transcript: &Transcript,
    (end, broke): (&End, &Break),
) -> Ruling {
    if broke.fault.kind() == FaultKind::NotFound {
        return of_missing(cx, transcript, end).await;
    }
    cx.deadline.allow(prepare::HEALTH_TIMEOUT);
    let health = prepare::ask_health(cx).await;
    // Another run may have seen an outage that was over by the time this one asked.
    let (address, opened_at) =
        (cx.order.plan.project().address(), cx.trail.writer().summary().opened_at);
    match (cx.services.lessons.down_since(address, opened_at), health) {
        (Some(detail), _) => Ruling::new(Diagnosis::Outage, format!("Down: {detail}")),
        _ if broke.fault.kind() == FaultKind::Unreachable && cx.job().device_uri.is_none() => {
            Ruling::new(Diagnosis::Outage, "Down: no connection could be made")
        }
        _ if broke.fault.is_inconclusive() => {
            Ruling::unverified("the request may not have reached the product")
        }
        _ if matches!(broke.fault.status(), Some(400..500)) => {
            of_missing(cx, transcript, end).await
        }
        (None, Ok(health)) => {
            Ruling::new(Diagnosis::Defect, format!("Still up: {}", health.detail))
        }
        (None, Err(_)) => Ruling::DEFECT,
    }
}

/// An element or a route that is not there may never have been.
async fn of_missing(cx: &mut Context, transcript: &Transcript, end: &End) -> Ruling {
    match by_precedent(cx, transcript, None).await {
        ruling if ruling.diagnosis == Diagnosis::Defect && transcript.has_slips() => {
            unsettled_friction(Lapses::of(cx, transcript, end))
        }
        ruling => ruling,
    }
}

/// Why the product may never have been asked for what a check misses.
fn unfinished_errand(
    cx: &Context,
    transcript: &Transcript,
    end: &End,
    flags: &[Flag],
) -> Option<&'static str> {
    let is_scripted = cx.order.plan.is_scripted();
    let mut tries = transcript.deeds().filter(|deed| {
        matches!(deed, Deed::Refused { .. } | Deed::Said { .. } | Deed::Called { .. })
    });
    let is_refused = |deed: &Deed| matches!(deed, Deed::Refused { .. });
    // A model may get it right after a refusal. A script cannot.
    let was_refused =
        if is_scripted { tries.any(is_refused) } else { tries.next_back().is_some_and(is_refused) };
    if flags.contains(&Flag::RoleSlip) {
        Some("the tester did not keep to its role")
    } else if was_refused {
        Some("the gate refused an action, which never reached the product")
    } else if is_scripted && matches!(end, End::TurnLimit(_)) {
        Some("the turn limit cut the script short")
    } else {
        None
    }
}

async fn by_precedent(
    cx: &mut Context,
    transcript: &Transcript,
    judged: Option<&Judged>,
) -> Ruling {
    match precedent::find(cx, transcript, judged.map(|judged| &judged.check)).await {
        Some(run) => Ruling::new(Diagnosis::Defect, format!("Before: it worked in the run {run}")),
        None => {
            Ruling::unverified("this has not worked in an earlier run, so the job may be wrong")
        }
    }
}

fn unsettled_friction(lapses: Lapses) -> Ruling {
    Ruling::new(Diagnosis::Friction, format!("Control: none; {}", lapses.how_to_settle()))
}
