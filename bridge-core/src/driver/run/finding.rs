//! From a failure or a complaint to a diagnosis, with the evidence that the trail holds for it.

use super::context::Context;
use super::report::{ActorReport, Slip};
use super::stop::Break;
use crate::base::{FaultKind, excerpt, fold};
use crate::data::{Diagnosis, Flag, Judged, Occurrence};

/// What a finding is about.
pub(super) enum Cause {
    /// The sealed check of this index failed.
    Check {
        index: usize,
        written: serde_json::Value,
    },
    Broke(Box<Break>),
    Complaint(String),
    /// A limit or a judge failed the run, and no check backs that.
    Opinion(String),
}

pub(super) fn occurrence(
    cx: &Context,
    cause: Cause,
    report: &ActorReport,
    checks: &[Judged],
) -> Occurrence {
    let (project, job) = (cx.order.plan.project(), cx.order.plan.job());
    // `kind` is the same in every run that shows the fault, whatever its row, actor or seed.
    let (diagnosis, kind, title) = match cause {
        Cause::Check { index, written } => {
            let untried = report.flags.contains(&Flag::EndedBeforeTrying);
            let misheard = report.flags.contains(&Flag::ByEar)
                && matches!(checks[index].check.subject, crate::data::Subject::Reply(_));
            let diagnosis =
                if untried || misheard { Diagnosis::Unverified } else { Diagnosis::Defect };
            (diagnosis, written.to_string(), checks[index].detail.clone())
        }
        Cause::Broke(broke) => {
            let kind = match broke.fault.kind() {
                FaultKind::Timeout => " fell silent".to_owned(),
                _ => format!("{} broke", broke.action),
            };
            (Diagnosis::Defect, kind, broke.fault.to_string())
        }
        Cause::Complaint(text) => {
            let words = fold(&text).replace(|c: char| !c.is_alphabetic(), "");
            let diagnosis =
                if checks.is_empty() { Diagnosis::Unverified } else { Diagnosis::Refuted };
            (diagnosis, words, text)
        }
        Cause::Opinion(text) => (Diagnosis::Unverified, text.clone(), text),
    };
    let cause = [project.name(), job.name(), &diagnosis.to_string(), &kind];
    let evidence = evidence(cx, report, checks);
    Occurrence { evidence, ..Occurrence::new(&cause, diagnosis, excerpt(&title)) }
}

fn evidence(cx: &Context, report: &ActorReport, checks: &[Judged]) -> Vec<String> {
    let (prepared, who) = (&cx.prepared, &cx.prepared.who);
    let health = prepared.health.iter().map(|health| format!("Up: {}", health.detail));
    let role = who.identity.as_ref().and_then(|identity| identity.role.as_ref());
    let role = role.map(|role| format!(" as {role}")).unwrap_or_default();
    let grant =
        if who.grant.is_empty() { "nothing".to_owned() } else { excerpt(&who.grant.join(", ")) };
    let mut lines: Vec<String> = health.collect();
    lines.push(format!("Rights: {}{role}, granted {grant}", who.actor));
    lines.push(format!("Told: {}", excerpt(&prepared.errand)));
    lines.extend(prepared.given.iter().map(|given| format!("Given: {}", given.detail)));
    lines.extend(report.slips.iter().map(|Slip { meant, sent, .. }| {
        format!("Typed: {} for {}", excerpt(sent), excerpt(meant))
    }));
    let verdict = |one: &Judged| if one.held { "Held" } else { "Failed" };
    lines.extend(checks.iter().map(|one| format!("{}: {}", verdict(one), one.detail)));
    lines.extend(report.complaint().map(|text| format!("Complaint: {}", excerpt(&text))));
    lines
        .extend(report.findings.iter().skip(1).map(|text| format!("Complaint: {}", excerpt(text))));
    let has_failed = checks.iter().any(|judged| !judged.held);
    let is_moot = |flag: &Flag| has_failed && *flag == Flag::DoingNothingWouldPass;
    lines.extend(
        report.flags.iter().filter(|flag| !is_moot(flag)).map(|flag| format!("Doubt: {flag}")),
    );
    lines
}
