//! Confirming a pass on something's absence, where a habit may be why it was not found.

use std::sync::Weak;

use super::checks::Checked;
use super::context::Context;
use super::deadline::Interruption;
use super::decide::Played;
use super::lapses::{self, Lapses};
use super::stop::Stop;
use super::transcript::Transcript;
use super::{Participant, control, finding};
use crate::base::{Handle, Outcome};
use crate::data::{Occurrence, Record};
use crate::driver::CleanupThread;

/// What became of the checks that a habit may have let off.
pub(super) enum Absence {
    /// There are none.
    Undoubted,
    /// They held in this control run too.
    Confirmed(Handle),
    /// A control run found what this run did not.
    Disproved {
        reason: String,
        defects: Vec<Occurrence>,
    },
    Unknown(Stop),
}

/// Each such run has a control run of its own, since an earlier one says nothing of a new leak.
pub(super) async fn confirm(
    cx: &mut Context,
    parts: &mut [Participant],
    cleanup: &Weak<CleanupThread>,
    Played { end, checked, .. }: &mut Played,
) -> Absence {
    let has_habits = cx.has_habits || parts.iter().any(|part| part.cx.has_habits);
    if !has_habits || !checked.iter().any(|one| lapses::holds_unasked(&one.judged)) {
        return Absence::Undoubted;
    }
    let transcript = Transcript::read(cx, parts).await;
    if cx.trail.report().tried && transcript.steps().next().is_none() {
        let why = "its record could not be read, so it is not known what the actor's habits did";
        return Absence::Unknown(Stop::errored(why));
    }
    let is_doubted = |at: &usize| lapses::may_have_let_off(cx, &transcript, end, &checked[*at]);
    let doubted: Vec<usize> = (0..checked.len()).filter(is_doubted).collect();
    let Some(&first) = doubted.first() else { return Absence::Undoubted };
    let (lapses, check) = (Lapses::of(cx, &transcript, end), &checked[first].judged.check);
    let (occasion, cause) = (lapses.occasion(), lapses.cause());
    let unknown = |why: String| {
        let doubt = format!("it is not known whether {check}: that held only {occasion}");
        Absence::Unknown(Stop::errored(format!("{doubt}, and {why}")))
    };
    let absence = match control::record(cx, cleanup, &transcript).await {
        _ if cx.deadline.token().is_cancelled() => {
            Absence::Unknown(cx.deadline.stop(Interruption::Cancelled))
        }
        None => unknown(format!(
            "this job cannot safely be repeated without {cause}; give it `habits = {{}}`"
        )),
        Some(control) if has_held(&control, checked, &doubted) => {
            return Absence::Confirmed(control.handle);
        }
        Some(control) => {
            let outcome = control.outcome.unwrap_or(Outcome::Interrupted);
            let (run, why) = (control.handle, control.reason.as_deref().unwrap_or_default());
            let ended = format!("without {cause}, the control run {run} ended as {outcome}: {why}");
            match defects(cx, &control, checked, &doubted) {
                defects if defects.is_empty() => unknown(ended),
                defects => Absence::Disproved { reason: ended, defects },
            }
        }
    };
    for at in doubted {
        let judged = &mut checked[at].judged;
        *judged = judged.clone().without_look(&format!("only {occasion}"));
    }
    absence
}

/// Another check may fail for being the second of its kind, as a count of what was made does.
fn has_held(control: &Record, checked: &[Checked], doubted: &[usize]) -> bool {
    let is_whole = matches!(control.outcome, Some(Outcome::Passed | Outcome::Failed))
        && control.checks.len() == checked.len();
    is_whole && doubted.iter().all(|at| control.checks[*at].held)
}

/// A control run stays out of the journal, so the run that it stands for reports its defects.
fn defects(
    cx: &Context,
    control: &Record,
    checked: &[Checked],
    doubted: &[usize],
) -> Vec<Occurrence> {
    let keys: Vec<_> = doubted.iter().map(|at| finding::defect_key(cx, &checked[*at])).collect();
    let found = control.findings().filter(|found| keys.contains(&found.key));
    found.map(|found| Occurrence { witness: Some(control.handle), ..found.clone() }).collect()
}
