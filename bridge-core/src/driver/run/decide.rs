//! From an episode that has ended to its outcome.

use std::time::Duration;

use super::account::Account;
use super::episode::{End, Played};
use super::sighting::Cause;
use super::{Run, Stop};
use crate::base::{Outcome, counted, excerpt};
use crate::data::{Basis, Claim, Closing, Entry, Judged, Matcher, OutputKind, Subject};
use crate::define::Decider;

/// The least time that the oracle and a judge get after an episode.
const LAST_WORD: Duration = Duration::from_secs(30);

struct Decision {
    outcome: Outcome,
    reason: String,
    basis: Option<Basis>,
    cause: Option<Cause>,
}

impl Decision {
    fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: reason.into(), basis: None, cause: None }
    }

    fn failed(reason: impl Into<String>, basis: Option<Basis>, cause: Cause) -> Self {
        Self { basis, cause: Some(cause), ..Self::new(Outcome::Failed, reason) }
    }
}

impl Run {
    pub(super) async fn decide(&mut self, played: Played) -> Result<Closing, Stop> {
        let mut checks = Vec::new();
        let decision = self.weigh(&played, &mut checks).await;
        let Decision { outcome, reason, basis, cause } =
            decision.unwrap_or_else(|stop| Decision::new(stop.outcome, stop.reason));
        let finding = cause.map(|cause| self.sighting(cause, &played.account, &checks));
        Ok(Closing {
            basis,
            ending: Some(played.end.describe()),
            checks,
            finding,
            flags: played.account.flags,
            ..Closing::new(outcome, reason, self.services.clock.now())
        })
    }

    async fn weigh(&mut self, played: &Played, checks: &mut Vec<Judged>) -> Result<Decision, Stop> {
        let Played { end, who, had_credential, account, evidence } = played;
        match end {
            End::Stopped(stop) => return Err(stop.clone()),
            End::Broke { action, class, message } => {
                let cause =
                    Cause::Broke { action: action.clone(), class, message: message.clone() };
                return Ok(Decision::failed(message, None, cause));
            }
            _ => {}
        }
        for sealed in self.prepared.expect.clone() {
            self.watch.allow(LAST_WORD);
            checks.push(match sealed.check.subject {
                Subject::Oracle(_) => {
                    self.ask_until_it_holds(who, &sealed, sealed.check.within).await?
                }
                _ => sealed.judge(evidence),
            });
        }
        let failed = checks.iter().position(|judged| !judged.held);
        if let Some(tool) = evidence.locked_out_of().filter(|_| *had_credential)
            && (failed.is_some() || !checks.iter().any(expects_a_result))
        {
            return Err(Stop::errored(format!(
                "`{tool}` answered 401, and the product accepted the actor's credential nowhere; \
                 check how it is sent"
            )));
        }
        if let End::Budget(spent) = end
            && (failed.is_some() || checks.is_empty())
        {
            return Err(Stop::errored(spent));
        }
        if let Some(index) = failed {
            let judged = &checks[index];
            return Ok(Decision::failed(
                &judged.detail,
                Some(basis(&[judged])),
                Cause::Check(index),
            ));
        }
        let mut decision = self.without_failed_checks(end, account, checks)?;
        if let Decider::Judge(name) = self.order.plan.job().decider.clone()
            && decision.outcome != Outcome::Failed
        {
            decision = self.ask_judge(&name, decision).await?;
        }
        Ok(decision)
    }

    fn without_failed_checks(
        &self,
        end: &End,
        account: &Account,
        checks: &[Judged],
    ) -> Result<Decision, Stop> {
        let job = self.order.plan.job();
        let gave_up = matches!(end, End::Patience(_)) && checks.is_empty();
        let complaint = account.complaint().or_else(|| gave_up.then(|| end.describe()));
        if matches!(end, End::TurnLimit(_)) && checks.is_empty() {
            return Ok(Decision::failed(end.describe(), None, Cause::Opinion(end.describe())));
        }
        let claim = account.claim.as_ref().filter(|_| job.decider == Decider::Tester);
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
                Decision {
                    basis: Some(Basis::TesterClaim),
                    ..Decision::new(Outcome::Failed, reason)
                }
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
            OutputKind::Artifact if !account.published => Some("an artifact"),
            OutputKind::Report if !account.reported => Some("a report"),
            _ => None,
        };
        if let (Some(output), None) = (lacks, &complaint) {
            return Err(Stop::errored(format!(
                "the job asks for {output}, and the actor gave none"
            )));
        }
        decision.cause = complaint.map(Cause::Complaint);
        Ok(decision)
    }

    async fn ask_judge(&mut self, name: &str, so_far: Decision) -> Result<Decision, Stop> {
        self.trail.flush().await?;
        self.watch.begin("asking the judge");
        self.watch.allow(self.order.plan.job().limits.silence);
        let asking = async {
            let record = self.services.record(self.site.scope().handle()).await;
            let record = record.map_err(|error| crate::base::Fault::ours(error.to_string()))?;
            Ok(self.services.assess(self.order.plan.project(), name, &record).await)
        };
        let evaluation =
            self.watch.wait(Duration::MAX, asking).await.map_err(|cut| self.watch.stop(cut))?;
        let (passed, why) = (evaluation.passed, excerpt(&evaluation.reason));
        self.watch.spend(evaluation.usage).await?;
        self.trail.push(Entry::Evaluation(evaluation));
        Ok(match passed {
            None => {
                return Err(Stop::errored(format!(
                    "the judge `{name}` gave no usable answer: {why}"
                )));
            }
            Some(true) if so_far.basis.is_some() => so_far,
            Some(true) => Decision {
                basis: Some(Basis::Judge),
                cause: so_far.cause,
                ..Decision::new(Outcome::Passed, format!("the judge `{name}` passed it: {why}"))
            },
            Some(false) => {
                let failed = format!("the judge `{name}` failed it");
                Decision::failed(
                    format!("{failed}: {why}"),
                    Some(Basis::Judge),
                    Cause::Opinion(failed),
                )
            }
        })
    }
}

fn basis(checks: &[&Judged]) -> Basis {
    let asked = checks.iter().any(|judged| judged.check.questions().next().is_some());
    if asked { Basis::Oracle } else { Basis::FixedCheck }
}

/// Whether a check names what a tool is to answer, as a test of a refusal does.
fn expects_a_result(Judged { check, .. }: &Judged) -> bool {
    matches!(check.subject, Subject::Result(_))
        && matches!(check.matcher, Matcher::Contains | Matcher::Matches | Matcher::Equals)
}
