//! From a failure or a complaint to a diagnosis, with the evidence that the trail holds for it.

use super::Run;
use super::account::Account;
use crate::base::{excerpt, fold};
use crate::data::{Diagnosis, Flag, Judged, Occurrence};

/// What a finding is about.
pub(super) enum Cause {
    /// The sealed check of this index failed.
    Check(usize),
    Broke {
        action: String,
        class: &'static str,
        message: String,
    },
    Complaint(String),
    /// A limit or a judge failed the run, and no check backs that.
    Opinion(String),
}

impl Run {
    pub(super) fn sighting(
        &self,
        cause: Cause,
        account: &Account,
        checks: &[Judged],
    ) -> Occurrence {
        let (project, job) = (self.order.plan.project(), self.order.plan.job());
        // `kind` is the same in every run that shows the fault, whatever its row, actor or seed.
        let (diagnosis, kind, title) = match cause {
            Cause::Check(index) => {
                let untried = account.flags.contains(&Flag::EndedBeforeTrying);
                let misheard = account.flags.contains(&Flag::ByEar)
                    && matches!(checks[index].check.subject, crate::data::Subject::Reply(_));
                let written = job
                    .expectations()
                    .nth(self.progress.sealed_from[index])
                    .map(|check| serde_json::json!(check));
                let diagnosis =
                    if untried || misheard { Diagnosis::Unverified } else { Diagnosis::Defect };
                (diagnosis, written.unwrap_or_default().to_string(), checks[index].detail.clone())
            }
            Cause::Broke { action, class, message } => {
                let action = if class == "broke" { action.as_str() } else { "" };
                (Diagnosis::Defect, format!("{action} {class}"), message)
            }
            Cause::Complaint(text) => {
                let text = self.site.scope().scrub(text);
                let words = fold(&text).replace(|c: char| !c.is_alphabetic(), "");
                let diagnosis =
                    if checks.is_empty() { Diagnosis::Unverified } else { Diagnosis::Refuted };
                (diagnosis, words, text)
            }
            Cause::Opinion(text) => (Diagnosis::Unverified, text.clone(), text),
        };
        let cause = [project.name(), job.name(), &diagnosis.to_string(), &kind];
        let evidence = self.evidence(account, checks);
        Occurrence { evidence, ..Occurrence::new(&cause, diagnosis, excerpt(&title)) }
    }

    fn evidence(&self, account: &Account, checks: &[Judged]) -> Vec<String> {
        let (prepared, who) = (&self.prepared, &self.prepared.who);
        let health = prepared.health.iter().map(|health| format!("Up: {}", health.detail));
        let role = who.identity.as_ref().and_then(|identity| identity.role.as_ref());
        let role = role.map(|role| format!(" as {role}")).unwrap_or_default();
        let grant = if who.grant.is_empty() {
            "nothing".to_owned()
        } else {
            excerpt(&who.grant.join(", "))
        };
        let mut lines: Vec<String> = health.collect();
        lines.push(format!("Rights: {}{role}, granted {grant}", who.actor));
        lines.push(format!("Told: {}", excerpt(&prepared.errand)));
        lines.extend(prepared.given.iter().map(|given| format!("Given: {}", given.detail)));
        lines.extend(
            account
                .slips
                .iter()
                .map(|(meant, sent)| format!("Typed: {} for {}", excerpt(sent), excerpt(meant))),
        );
        let verdict = |one: &Judged| if one.held { "Held" } else { "Failed" };
        lines.extend(checks.iter().map(|one| format!("{}: {}", verdict(one), one.detail)));
        lines.extend(account.complaint().map(|text| format!("Complaint: {}", excerpt(&text))));
        lines.extend(
            account.findings.iter().skip(1).map(|text| format!("Complaint: {}", excerpt(text))),
        );
        let has_failed = checks.iter().any(|judged| !judged.held);
        let is_moot = |flag: &Flag| has_failed && *flag == Flag::DoingNothingWouldPass;
        lines.extend(
            account.flags.iter().filter(|flag| !is_moot(flag)).map(|flag| format!("Doubt: {flag}")),
        );
        lines
    }
}
