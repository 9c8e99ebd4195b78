//! From an episode that has ended to its outcome.

use std::fmt::Display;
use std::sync::Weak;
use std::time::Duration;

use super::absence::{self, Absence};
use super::checks::{self, Checked, Expectation};
use super::context::Context;
use super::finding::{Case, Cause};
use super::report::ActorReport;
use super::stop::{End, Stop};
use super::transcript::Transcript;
use super::{Participant, control};
use crate::base::{Blame, Fault, FaultKind, Outcome, counted, excerpt};
use crate::data::{
    Basis, Claim, Closing, Diagnosis, Entry, Flag, Gap, Judged, Matcher, OutputKind, Subject,
};
use crate::define::{Bindings, Decider};
use crate::driver::CleanupThread;

/// The least time that the oracle and a judge get after an episode.
const ORACLE_TIME: Duration = Duration::from_secs(30);

struct Decision {
    outcome: Outcome,
    reason: String,
    basis: Option<Basis>,
    causes: Vec<Cause>,
}

impl Decision {
    fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: reason.into(), basis: None, causes: Vec::new() }
    }

    fn failed(reason: impl Into<String>, basis: Option<Basis>, cause: Cause) -> Self {
        Self { basis, causes: vec![cause], ..Self::new(Outcome::Failed, reason) }
    }

    /// What is left of a pass once it is known whether a habit let its checks off.
    fn given(self, absence: Absence) -> Result<Self, Stop> {
        match absence {
            Absence::Undoubted => Ok(self),
            Absence::Confirmed(run) => {
                let reason =
                    format!("{}, and the control run {run} found nothing either", self.reason);
                Ok(Self { reason, ..self })
            }
            Absence::Disproved { reason, defects } => {
                let causes = defects.into_iter().map(|one| Cause::Witnessed(one.into())).collect();
                Ok(Self { outcome: Outcome::Failed, reason, causes, ..self })
            }
            Absence::Unknown(stop) => Err(stop),
        }
    }
}

/// An episode that has ended.
pub(super) struct Played {
    pub(super) end: End,
    /// The checks that were judged on its steps.
    pub(super) checked: Vec<Checked>,
    pub(super) expectations: Vec<Expectation>,
    pub(super) bindings: Bindings,
}

impl Played {
    pub(super) fn unchecked(end: End) -> Self {
        Self { end, checked: Vec::new(), expectations: Vec::new(), bindings: Bindings::default() }
    }
}

pub(super) async fn decide(
    cx: &mut Context,
    parts: &mut [Participant],
    cleanup: &Weak<CleanupThread>,
    mut played: Played,
) -> Closing {
    let is_all_refused = cx.trail.report().was_only_refused()
        || (parts.is_empty() && cx.trail.observed().evidence().was_always_refused());
    if is_all_refused {
        cx.trail.doubt(Flag::EveryCallRefused);
    }
    let decision = match weigh(cx, &mut played).await {
        Ok(decision) if decision.outcome == Outcome::Passed => {
            cx.deadline.allow(ORACLE_TIME);
            decision.given(Box::pin(absence::confirm(cx, parts, cleanup, &mut played)).await)
        }
        other => other,
    };
    let fault = match (&played.end, &decision) {
        (End::Broke(broke), _) => Some(broke.fault.kind()),
        (_, Err(stop)) => stop.fault,
        _ => None,
    };
    let Decision { mut outcome, reason, basis, causes } =
        decision.unwrap_or_else(|stop| Decision::new(stop.outcome, stop.reason));
    if outcome == Outcome::Passed {
        control::note_result(cx, true);
    }
    let (Played { end, checked, .. }, mut findings) = (played, Vec::new());
    if !causes.is_empty() {
        cx.deadline.allow(ORACLE_TIME);
        let transcript = Transcript::read(cx, parts).await;
        let mut case = Case { cx, cleanup, transcript, end: &end, checked: &checked };
        for cause in causes {
            findings.push(Box::pin(case.occurrence(cause)).await);
        }
    }
    let is_inconclusive = matches!(&end, End::Broke(broke) if broke.fault.is_inconclusive());
    if is_inconclusive && findings.iter().all(|one| one.diagnosis == Diagnosis::Unverified) {
        outcome = Outcome::Errored;
    }
    let mut closing = Closing {
        fault,
        basis,
        ending: Some(end.describe()),
        checks: checked.into_iter().map(|one| one.judged).collect(),
        flags: cx.trail.report().flags.clone(),
        ..Closing::new(outcome, reason, cx.services.clock.now())
    };
    closing.set_findings(findings);
    closing
}

async fn weigh(cx: &mut Context, played: &mut Played) -> Result<Decision, Stop> {
    let Played { end, checked, expectations, bindings } = played;
    match &*end {
        End::Stopped(stop) => return Err(stop.clone()),
        End::Broke(broke) if broke.fault.blame() == Blame::Ours => {
            return Err(Stop::errored(end.describe()));
        }
        End::Broke(broke) => {
            return Ok(Decision::failed(end.describe(), None, Cause::Broke(broke.clone())));
        }
        End::StepFailed(_) => expectations.clear(),
        _ => {}
    }
    for expectation in expectations.drain(..) {
        cx.deadline.allow(ORACLE_TIME);
        checked.push(expectation.judge(cx, bindings).await?);
    }
    let checks: &[Judged] = &checked.iter().map(|one| one.judged.clone()).collect::<Vec<_>>();
    let is_wrong = |judged: &Judged| !judged.held && !judged.is_inconclusive();
    let failed =
        checks.iter().position(is_wrong).or_else(|| checks.iter().position(|one| !one.held));
    if failed.is_some() || !checks.iter().any(expects_a_result) {
        checks::require_accepted_credential(cx)?;
    }
    if let End::Budget(spent) = &*end
        && (failed.is_some() || checks.is_empty())
    {
        return Err(Stop::errored(spent));
    }
    if let Some(index) = failed {
        return with_failed_check(cx, end, checks, index);
    }
    if checks.iter().any(rests_on_no_call)
        && cx.may_hide_calls
        && !cx.trail.observed().evidence().has_calls()
    {
        cx.trail.doubt(Flag::NoCallSeen);
    }
    let report = cx.trail.report().clone();
    let decision = without_failed_checks(cx, end, &report, checks)?;
    match cx.job().decider.clone() {
        Decider::Judge(name) if decision.outcome != Outcome::Failed => {
            ask_judge(cx, &name, decision).await
        }
        _ => Ok(decision),
    }
}

fn with_failed_check(
    cx: &mut Context,
    end: &End,
    checks: &[Judged],
    index: usize,
) -> Result<Decision, Stop> {
    let judged = &checks[index];
    let reason = match end {
        End::StepFailed(number) => format!("step {number}: {}", judged.detail),
        _ => judged.detail.clone(),
    };
    let is_leak = |one: &Judged| one.check.is_leak_check() && !one.held && !one.is_inconclusive();
    // A leak is reported whatever else went wrong.
    let leaks: Vec<usize> = (0..checks.len()).filter(|at| is_leak(&checks[*at])).collect();
    if let Some(stop) = excuse(cx, end, judged).filter(|_| !is_leak(judged)) {
        return match leaks.first() {
            Some(leak) => with_failed_check(cx, end, checks, *leak),
            None => Err(stop),
        };
    }
    if judged.gap == Some(Gap::NoLook) {
        let causes = vec![Cause::Check(index)];
        return Ok(Decision { causes, ..Decision::new(Outcome::Errored, reason) });
    }
    let mut decision = Decision::failed(reason, Some(basis(&[judged])), Cause::Check(index));
    decision.causes.extend(leaks.into_iter().filter(|leak| *leak != index).map(Cause::Check));
    Ok(decision)
}

/// What on our own side kept a check from holding.
fn excuse(cx: &mut Context, end: &End, judged: &Judged) -> Option<Stop> {
    let unknown = |why: &dyn Display| {
        Stop::errored(format!("{why}, so it is not known whether {}", judged.check))
    };
    let was_throttled = judged.gap == Some(Gap::RateLimited)
        || (!judged.is_about_absence() && cx.trail.observed().evidence().was_rate_limited());
    if was_throttled {
        let why = "the product answered 429; lower `--parallelism`, or give the project a budget";
        return Some(Stop { fault: Some(FaultKind::RateLimited), ..unknown(&why) });
    }
    if matches!(judged.check.subject, Subject::Timing(_)) && !cx.deadline.stalled().is_zero() {
        return Some(unknown(&"Bridge itself was suspended or short of processor time"));
    }
    let is_unanswered = !matches!(end, End::StepFailed(_))
        && cx.trail.report().flags.contains(&Flag::ApprovalUnanswered);
    is_unanswered.then(|| unknown(&Flag::ApprovalUnanswered))
}

fn without_failed_checks(
    cx: &Context,
    end: &End,
    report: &ActorReport,
    checks: &[Judged],
) -> Result<Decision, Stop> {
    let job = cx.job();
    let gave_up = matches!(end, End::Patience(_)) && checks.is_empty();
    let complaint = report.complaint().or_else(|| gave_up.then(|| end.describe()));
    if matches!(end, End::TurnLimit(_)) && checks.is_empty() {
        return Ok(Decision::failed(end.describe(), None, Cause::Opinion(end.describe())));
    }
    let claim = report.claim.as_ref().filter(|_| job.decider == Decider::Tester);
    let mut decision = match (claim, &complaint) {
        (Some((Claim::Succeeded, reason)), _) if checks.is_empty() => Decision {
            basis: Some(Basis::TesterClaim),
            ..Decision::new(
                Outcome::Passed,
                format!("the tester says it succeeded: {}", excerpt(reason)),
            )
        },
        (Some((Claim::Failed | Claim::GaveUp, _)) | None, Some(complaint))
            if job.decider == Decider::Tester =>
        {
            let reason = format!("the tester says it did not succeed: {}", excerpt(complaint));
            Decision { basis: Some(Basis::TesterClaim), ..Decision::new(Outcome::Failed, reason) }
        }
        _ if !checks.is_empty() => Decision {
            basis: Some(basis(&checks.iter().collect::<Vec<_>>())),
            ..Decision::new(
                Outcome::Passed,
                format!("{} held", counted(checks.len() as u64, "check")),
            )
        },
        _ if job.decider == Decider::Tester => {
            return Err(Stop::errored(format!("the tester made no claim: {}", end.describe())));
        }
        (_, Some(complaint)) => Decision::new(
            Outcome::Completed,
            format!("nothing could check the complaint: {}", excerpt(complaint)),
        ),
        _ => Decision::new(
            Outcome::Completed,
            format!("there was nothing to check: {}", end.describe()),
        ),
    };
    let lacks = match job.output_kind {
        OutputKind::Artifact if !report.published => Some("an artifact"),
        OutputKind::Report if !report.reported => Some("a report"),
        _ => None,
    };
    if let (Some(output), None) = (lacks, &complaint) {
        return Err(Stop::errored(format!("the job asks for {output}, and the actor gave none")));
    }
    decision.causes.extend(complaint.map(Cause::Complaint));
    Ok(decision)
}

async fn ask_judge(cx: &mut Context, name: &str, so_far: Decision) -> Result<Decision, Stop> {
    cx.trail.flush().await?;
    cx.deadline.allow(cx.deadline.silence);
    let asking = async {
        let record = cx.services.record(cx.site.scope().handle()).await;
        let record = record.map_err(|error| Fault::ours(error.to_string()))?;
        Ok(cx.services.assess(cx.order.plan.project(), name, &record).await)
    };
    let evaluation = cx.deadline.run("asking the judge", Duration::MAX, asking).await?;
    let (passed, why) = (evaluation.passed, excerpt(&evaluation.reason));
    cx.deadline.spend(evaluation.usage).await?;
    cx.trail.push(Entry::Evaluation(evaluation));
    Ok(match passed {
        None => {
            return Err(Stop::errored(format!("the judge `{name}` gave no usable answer: {why}")));
        }
        Some(true) if so_far.basis.is_some() => so_far,
        Some(true) => Decision {
            basis: Some(Basis::Judge),
            causes: so_far.causes,
            ..Decision::new(Outcome::Passed, format!("the judge `{name}` passed it: {why}"))
        },
        Some(false) => {
            let failed = format!("the judge `{name}` failed it");
            Decision::failed(format!("{failed}: {why}"), Some(Basis::Judge), Cause::Opinion(failed))
        }
    })
}

fn basis(checks: &[&Judged]) -> Basis {
    let asked = checks.iter().any(|judged| judged.check.questions().next().is_some());
    if asked { Basis::Oracle } else { Basis::FixedCheck }
}

fn rests_on_no_call(judged: &Judged) -> bool {
    matches!(judged.check.subject, Subject::Called(_)) && judged.is_about_absence()
}

/// Whether a check names what a tool is to answer, as a test of a refusal does.
fn expects_a_result(Judged { check, .. }: &Judged) -> bool {
    matches!(check.subject, Subject::Result(_))
        && matches!(
            check.matcher,
            Matcher::Contains
                | Matcher::ContainsAny
                | Matcher::Matches
                | Matcher::Equals
                | Matcher::Status
        )
}
