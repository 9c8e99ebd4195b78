//! From a failure or a complaint to a finding that can be filed as it is.

use std::sync::Weak;

use super::blame::{self, Ruling};
use super::cause;
use super::checks::Checked;
use super::context::Context;
use super::lapses::Lapses;
use super::report::{ActorReport, Slip};
use super::stop::{Break, End};
use super::transcript::Transcript;
use crate::base::{FaultKind, SAY, excerpt, fold};
use crate::data::{Diagnosis, Flag, Judged, Occurrence};
use crate::driver::CleanupThread;

/// What a finding is about.
pub(super) enum Cause {
    /// The check of this index failed.
    Check(usize),
    Broke(Box<Break>),
    Complaint(String),
    /// A limit or a judge failed the run, and no check backs that.
    Opinion(String),
    /// A control run showed it.
    Witnessed(Box<Occurrence>),
}

/// A run that has ended with something to report.
pub(super) struct Case<'a> {
    pub(super) cx: &'a mut Context,
    pub(super) cleanup: &'a Weak<CleanupThread>,
    pub(super) transcript: Transcript,
    pub(super) end: &'a End,
    pub(super) checked: &'a [Checked],
}

impl Case<'_> {
    pub(super) async fn occurrence(&mut self, cause: Cause) -> Occurrence {
        let failed = if let Cause::Check(index) = cause { Some(index) } else { None };
        let (mut finding, why) = match cause {
            Cause::Witnessed(finding) => return *finding,
            Cause::Check(index) => self.of_check(&self.checked[index]).await,
            Cause::Broke(broke) => self.of_break(&broke).await,
            Cause::Complaint(text) => {
                let words = fold(&text).replace(|c: char| !c.is_alphabetic(), "");
                let is_checked = !self.checked.is_empty();
                let diagnosis = if is_checked { Diagnosis::Refuted } else { Diagnosis::Unverified };
                (self.keyed(diagnosis, &words, excerpt(&text)), None)
            }
            Cause::Opinion(text) => {
                (self.keyed(Diagnosis::Unverified, &text, excerpt(&text)), None)
            }
        };
        finding.curl = self.transcript.curl(self.cx.site.scope().handle());
        if finding.diagnosis != Diagnosis::Outage {
            let report = self.cx.trail.report().clone();
            finding.evidence = evidence(self.cx, &report, self.checked, failed);
        }
        finding.evidence.extend(why);
        finding
    }

    fn keyed(&self, diagnosis: Diagnosis, kind: &str, title: String) -> Occurrence {
        keyed(self.cx, diagnosis, kind, title)
    }

    async fn of_check(&mut self, checked: &Checked) -> (Occurrence, Option<String>) {
        let (judged, kind, defect) =
            (&checked.judged, kind_of(checked), defect_key(self.cx, checked));
        let Ruling { diagnosis, why } =
            blame::of_check(self.cx, self.cleanup, &self.transcript, (self.end, judged), &defect)
                .await;
        let mut title = judged.title(&self.who(), |item| self.transcript.place_of(item));
        if diagnosis == Diagnosis::Friction {
            title.extend([", ", Lapses::of(self.cx, &self.transcript, self.end).occasion()]);
        }
        let finding = Occurrence {
            expected: Some(judged.expectation()),
            got: Some(judged.observation()),
            former_key: (diagnosis != Diagnosis::Defect).then_some(defect),
            ..self.keyed(diagnosis, &kind, title)
        };
        (finding, why)
    }

    async fn of_break(&mut self, broke: &Break) -> (Occurrence, Option<String>) {
        let Ruling { diagnosis, why } =
            blame::of_break(self.cx, &self.transcript, (self.end, broke)).await;
        let (Break { action, fault }, project) = (broke, self.cx.order.plan.project().name());
        let (former_kind, cause) = match fault.kind() {
            FaultKind::Timeout => (" fell silent".to_owned(), String::new()),
            _ => (
                format!("{action} broke"),
                cause::signature(&fault.to_string(), &self.transcript.sent_last()),
            ),
        };
        let former_key = self.keyed(Diagnosis::Defect, &former_kind, String::new()).key;
        let finding = match diagnosis {
            Diagnosis::Outage => {
                Occurrence::new(&[project, "outage"], diagnosis, "The product was down")
            }
            _ => {
                let finding = self.keyed(diagnosis, &(former_kind + &cause), break_title(broke));
                Occurrence {
                    former_key: Some(former_key).filter(|key| *key != finding.key),
                    ..finding
                }
            }
        };
        let expected = match fault.kind() {
            FaultKind::NotFound => "the step can be taken",
            _ => "an answer, or a refusal",
        };
        let (expected, got) = (Some(expected.to_owned()), Some(fault.to_string()));
        (Occurrence { expected, got, ..finding }, why)
    }

    /// The actor, to start a sentence: "A visitor" if it is named after its role, and else "Ann".
    fn who(&self) -> String {
        let is_on_step = matches!(self.end, End::StepFailed(_));
        let name = self.transcript.last_actor().filter(|_| is_on_step).unwrap_or(self.cx.actor().0);
        let mut actors = self.cx.order.plan.project().actors();
        if actors.any(|(its, actor)| its == name && actor.role.as_deref() == Some(name)) {
            let article = if name.starts_with(['a', 'e', 'i', 'o']) { "An" } else { "A" };
            return format!("{article} {name}");
        }
        let mut letters = name.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
    }
}

/// `kind` is the same in every run that shows the fault, whatever its row, actor or seed.
fn keyed(cx: &Context, diagnosis: Diagnosis, kind: &str, title: String) -> Occurrence {
    let (project, job) = (cx.order.plan.project().name(), cx.job().name());
    Occurrence::new(&[project, job, &diagnosis.to_string(), kind], diagnosis, title)
}

/// The key that the finding of a check has, if it is a defect.
pub(super) fn defect_key(cx: &Context, checked: &Checked) -> String {
    keyed(cx, Diagnosis::Defect, &kind_of(checked), String::new()).key
}

fn kind_of(checked: &Checked) -> String {
    let mut written = checked.written.clone();
    // Naming a check does not make its finding another.
    if let Some(keys) = written.as_object_mut() {
        keys.shift_remove("name");
    }
    written.to_string()
}

fn break_title(Break { action, fault }: &Break) -> String {
    let subject = match action.as_str() {
        "" => "The product".to_owned(),
        SAY => "The assistant".to_owned(),
        tool => format!("A call of {tool}"),
    };
    match (fault.kind(), fault.status()) {
        (FaultKind::NotFound, _) => format!("The screen does not have what {action} needs"),
        (FaultKind::Timeout, _) => format!("{subject} falls silent"),
        (FaultKind::Disconnected, _) => format!("{subject} loses its connection"),
        (FaultKind::TooLarge, _) => format!("{subject} gives an answer that is too large"),
        (FaultKind::InvalidResponse, _) => format!("{subject} gives an answer that cannot be used"),
        (_, Some(status)) => format!("{subject} fails with {status}"),
        (_, None) => format!("{subject} fails"),
    }
}

/// `failed` is the check whose expected and found values the finding gives by themselves.
fn evidence(
    cx: &Context,
    report: &ActorReport,
    checked: &[Checked],
    failed: Option<usize>,
) -> Vec<String> {
    let (prepared, who) = (&cx.prepared, &cx.prepared.who);
    let health = prepared.health.iter().map(|health| format!("Up: {}", health.detail));
    let role = who.identity.as_ref().and_then(|identity| identity.role.as_ref());
    let role = role.map(|role| format!(" as {role}")).unwrap_or_default();
    let grant =
        if who.grant.is_empty() { "nothing".to_owned() } else { excerpt(&who.grant.join(", ")) };
    let mut lines: Vec<String> = health.collect();
    lines.push(format!("Rights: {}{role}, granted {grant}", who.actor));
    lines.push(format!("Told: {}", excerpt(&prepared.errand)));
    lines.extend(prepared.given.iter().map(|given| format!("Given: {}", given.check)));
    lines.extend(report.slips.iter().map(|Slip { meant, sent, .. }| {
        format!("Typed: {} for {}", excerpt(sent), excerpt(meant))
    }));
    let others = checked.iter().enumerate().filter(|(index, _)| Some(*index) != failed);
    lines.extend(others.map(|(_, one)| verdict(&one.judged)));
    let complaints = report.complaint().into_iter().chain(report.findings.iter().skip(1).cloned());
    lines.extend(complaints.map(|text| format!("Complaint: {}", excerpt(&text))));
    let is_moot = |flag: &Flag| failed.is_some() && *flag == Flag::DoingNothingWouldPass;
    let doubts = report.flags.iter().filter(|flag| !is_moot(flag));
    lines.extend(doubts.map(|flag| format!("Doubt: {flag}")));
    lines
}

fn verdict(judged: &Judged) -> String {
    match judged.held {
        true => format!("Held: {}", judged.expectation()),
        false if judged.is_inconclusive() => format!("Inconclusive: {}", judged.detail),
        false => format!("Failed: {}", judged.detail),
    }
}
