//! A reproduction as a scenario that fails until the product is fixed.

use std::collections::VecDeque;
use std::time::Duration;

use bridge_core::agent::ScriptStep;
use bridge_core::check::{Check, status, this_step};
use bridge_core::{Outcome, Record, Script};
use serde_json::Value;

use super::api::Operation;
use super::calls::Calls;
use super::json;
use super::marker::NONCE;
use super::rules::Expectation;
use super::shrink::Reproduction;
use super::trail::{Saved, Step, Trail};
use super::trial::{Context, INDEXING_TIME};

/// Two requests at once do not always meet.
const RACE_PLAYS: usize = 3;

pub(super) enum Verdict {
    Defect(Box<Record>),
    Unverified(&'static str),
}

/// Whether a scenario may repeat a call until its checks hold.
fn can_repeat(operation: &Operation) -> bool {
    operation.signature.route.as_ref().is_some_and(|route| route.method.eq_ignore_ascii_case("GET"))
}

/// Plays the witness. `None` if the product was only slow to catch up.
pub(super) async fn play(
    context: Context<'_>,
    found: &Reproduction,
    lag: Duration,
) -> Option<Verdict> {
    let suspicion = &found.suspicion;
    if let Some(doubt) = suspicion.doubt {
        return Some(Verdict::Unverified(doubt));
    }
    let errand = format!("Show that {}.", suspicion.title);
    let is_race = found.steps.iter().any(|step| step.together);
    let mut verdict = Verdict::Unverified("it happened twice, but not in a scenario");
    // A product may refuse the capitals of a run's handle in a name.
    let plain_forms = [(NONCE, false), (&found.trail.nonce, false)];
    let (mut forms, mut may_repeat) = (VecDeque::from(plain_forms), true);
    let road = found.trail.get(suspicion.step).map(|road| &context.api.operations[road.step.op]);
    if suspicion.control.is_some() && road.is_some_and(can_repeat) {
        forms.push_front((NONCE, true));
    }
    while let Some((nonce, has_control)) = forms.pop_front() {
        let mut writer = Writer {
            context,
            found,
            trail: found.trail.clone(),
            nonce,
            lag,
            has_control,
            may_repeat,
        };
        if !found.steps.iter().all(|step| writer.calls().is_written_out(&step.args)) {
            return Some(Verdict::Unverified(
                "it happened twice, but no answer gives the id that a scenario needs",
            ));
        }
        let (script, checks) = writer.script();
        for _ in 0..if is_race { RACE_PLAYS } else { 1 } {
            context.staff.count(found.steps.len());
            let playing = context.staff.team.play(&errand, script.clone());
            let time = context.budget.extended(50).time_left().max(lag) + lag;
            let Ok(played) = tokio::time::timeout(time, playing).await else {
                return Some(Verdict::Unverified(
                    "it happened twice, and the budget ran out before its scenario ended",
                ));
            };
            let Ok(record) = played else {
                // An integration need not say that a `GET` only reads. Then the steps must wait.
                if std::mem::take(&mut may_repeat) {
                    forms = plain_forms.into();
                }
                break;
            };
            let failed = record.checks.iter().position(|judged| !judged.held);
            let is_shown = match failed {
                Some(failed) => checks.get(failed) == Some(&true),
                None => {
                    record.outcome == Some(Outcome::Failed)
                        && !checks.contains(&true)
                        && record.checks.len() == checks.len()
                }
            };
            if is_shown {
                return Some(Verdict::Defect(record.into()));
            }
            let has_passed = failed.is_none()
                && matches!(record.outcome, Some(Outcome::Passed | Outcome::Completed));
            if has_passed && suspicion.may_lag && !is_race {
                return None;
            }
            if !has_passed {
                verdict =
                    Verdict::Unverified("it happened twice, but its scenario broke off early");
                break;
            }
        }
    }
    Some(verdict)
}

struct Writer<'a> {
    context: Context<'a>,
    found: &'a Reproduction,
    trail: Trail,
    nonce: &'a str,
    lag: Duration,
    /// Whether to wait until the owner finds the thing, before the colleague looks for it.
    has_control: bool,
    /// Whether a read may be repeated until its checks hold.
    may_repeat: bool,
}

impl<'a> Writer<'a> {
    /// The script, and for each of its checks whether a failure of it shows the fault.
    fn script(&mut self) -> (Script, Vec<bool>) {
        let suspicion = &self.found.suspicion;
        let is_paging = suspicion.kind == "paging";
        let last =
            suspicion.expectations.iter().map(|(step, _)| *step).fold(suspicion.step, usize::max);
        let steps: Vec<_> = self.found.steps.iter().filter(|step| step.id <= last).collect();
        let mut checks: Vec<Vec<Check>> = Vec::new();
        let mut shows = Vec::new();
        for step in &steps {
            let own = suspicion.expectations.iter().filter(|(id, _)| *id == step.id);
            let own: Vec<_> = own.map(|(_, expectation)| self.check(expectation)).collect();
            if step.id == suspicion.step && self.has_control {
                shows.push(false);
            }
            shows.extend(own.iter().map(|_| step.id == suspicion.step || is_paging));
            checks.push(own);
        }
        let undos: Vec<_> = steps.iter().map(|step| self.calls().undo(step)).collect();
        let compared =
            suspicion.expectations.iter().filter_map(|(_, expectation)| match expectation {
                Expectation::SameAs(_, step, pointer) => {
                    Some(Saved { step: *step, pointer: pointer.clone(), item: None })
                }
                _ => None,
            });
        let compared: Vec<_> = compared.map(|saved| self.trail.save(saved)).collect();
        let templates = steps
            .iter()
            .map(|step| &step.args)
            .chain(undos.iter().flatten().map(|(_, args)| *args));
        let used: Vec<_> =
            templates.chain(&compared).flat_map(|template| self.trail.used(template)).collect();
        let mut written = Vec::<(bool, ScriptStep)>::new();
        for ((step, checks), undo) in steps.iter().zip(checks).zip(&undos) {
            let is_attempt = checks.is_empty() && self.may_be_refused(step, steps[0]);
            let call = if is_attempt {
                self.calls().call(step).unchecked()
            } else {
                self.calls().call(step)
            };
            let mut line = checks.into_iter().fold(call, ScriptStep::expect);
            for (name, saved) in used.iter().filter(|(_, saved)| saved.step == step.id) {
                line = line.save(*name, json::path(&saved.pointer));
            }
            if let Some((tool, args)) = undo {
                line = line.undo(*tool, self.calls().with_nonce(args));
            }
            let within = Duration::from_secs(self.lag.as_secs().max(1));
            let awaits = |(id, expectation): &(usize, Expectation)| {
                *id == step.id
                    && (*id == suspicion.step || matches!(expectation, Expectation::Contains(_)))
            };
            let operation = &self.context.api.operations[step.op];
            let is_awaited = suspicion.may_lag && suspicion.expectations.iter().any(awaits);
            let repeats = self.may_repeat && can_repeat(operation);
            if is_awaited && repeats {
                line = line.within(within);
            } else if is_awaited && step.id == suspicion.step {
                line = line.wait(within);
            } else if operation.searches() && !repeats {
                line = line.wait(INDEXING_TIME);
            }
            if step.id == suspicion.step && !self.found.delay.is_zero() {
                line = line.wait(self.found.delay.max(within));
            }
            if let Some((owner, text)) =
                suspicion.control.as_ref().filter(|_| step.id == suspicion.step && self.has_control)
            {
                let found = this_step().contains(text.replace(&self.trail.nonce, self.nonce));
                written.push((
                    false,
                    self.calls()
                        .call(&Step { actor: *owner, ..(*step).clone() })
                        .expect(found)
                        .within(within),
                ));
            }
            written.push((step.together, line));
        }
        let script =
            written.chunk_by(|_, (together, _)| *together).fold(Script::new(), |script, group| {
                match group {
                    [(_, alone)] => script.step(alone.clone()),
                    several => script
                        .step(ScriptStep::together(several.iter().map(|(_, step)| step.clone()))),
                }
            });
        (script, shows)
    }

    fn calls(&self) -> Calls<'a> {
        let Reproduction { trail, steps, .. } = self.found;
        Calls { context: self.context, trail, steps, nonce: self.nonce }
    }

    /// Whether the scenario is to go on if the product refuses the step, now or once it is fixed.
    fn may_be_refused(&self, step: &Step, first: &Step) -> bool {
        step.actor != first.actor || self.trail.get(step.id).is_some_and(|one| !one.is_accepted())
    }

    fn check(&mut self, expectation: &Expectation) -> Check {
        let text = |text: &str| text.replace(&self.found.trail.nonce, self.nonce);
        match expectation {
            Expectation::Status(statuses) => status(Value::from(statuses.clone())),
            Expectation::Contains(wanted) => this_step().contains(text(wanted)),
            Expectation::Lacks(unwanted) => this_step().lacks(text(unwanted)),
            Expectation::TextAt(at, wanted) => {
                this_step().path(json::path(at)).contains(text(wanted))
            }
            Expectation::ValueAt(at, wanted) => {
                this_step().path(json::path(at)).equals(self.rewritten(wanted))
            }
            Expectation::SameAs(at, step, pointer) => {
                let saved =
                    self.trail.save(Saved { step: *step, pointer: pointer.clone(), item: None });
                this_step().path(json::path(at)).equals(saved)
            }
        }
    }

    /// A value of the repeat, with the scenario's markers.
    fn rewritten(&self, value: &Value) -> Value {
        let text = value.to_string().replace(&self.found.trail.nonce, self.nonce);
        serde_json::from_str(&text).unwrap_or_default()
    }
}
