//! What an assistant or a page showed, as a scenario that fails until the product is fixed.

use std::collections::BTreeSet;
use std::time::Duration;

use bridge_core::agent::ScriptStep;
use bridge_core::check::{Selection, screen_part, shown, status, this_step};
use bridge_core::device::ScreenPart;
use bridge_core::{Outcome, Record, Script};
use serde_json::Value;

use super::case::{Line, Raised, Sign};
use super::visit::{Move, Place};
use crate::explore::calls::Calls;
use crate::explore::json;
use crate::explore::marker::{self, Marker, NONCE};
use crate::explore::staff::SAY;
use crate::explore::trail::{Purpose, Step, StepId, Trail};
use crate::explore::trial::Context;
use crate::explore::witness::Verdict;

/// Hundredths of the budget beyond its end. The rest of the half is for closing browsers.
const OVERTIME: u32 = 42;
/// How a browser says that a page came with an error's status and no content.
const EMPTY_ERROR_PAGE: &str = "ERR_HTTP_RESPONSE_CODE_FAILURE";

/// Plays the witness, with the fewest steps first, and gives its steps too. `None` if the product
/// was only slow to catch up.
pub(super) async fn play(
    context: Context<'_>,
    raised: &Raised,
    trail: &Trail,
    lag: Duration,
) -> Option<(Verdict, Vec<Step>)> {
    let mut forms = vec![steps(context, raised, trail, &[])];
    let all = steps(context, raised, trail, &raised.writes);
    forms.extend((all.len() > forms[0].len()).then_some(all));
    let unverified = |why| Some((Verdict::Unverified(why), forms[0].clone()));
    if let Some(doubt) = raised.doubt {
        return unverified(doubt);
    }
    let errand = format!("Show that {}.", raised.title);
    let mut has_passed = false;
    for steps in &forms {
        // A product may refuse the capitals of a run's handle in a name.
        for nonce in [NONCE, &marker::nonce(&mut fastrand::Rng::new())] {
            let calls = Calls { context, trail, steps, nonce };
            if !steps.iter().all(|step| calls.is_written_out(&step.args)) {
                return unverified("no answer gives the id that a scenario needs");
            }
            let (script, checks) = Writer { calls, raised, lag }.script();
            context.staff.count(script.steps().len());
            let time = context.budget.extended(OVERTIME).time_left();
            let playing = context.staff.team.play(&errand, script);
            let Ok(played) = tokio::time::timeout(time, playing).await else {
                return unverified("the budget ran out before its scenario ended");
            };
            let Ok(record) = played else { continue };
            if shows(&record, raised, checks) {
                return Some((Verdict::Defect(record.into()), steps.clone()));
            }
            has_passed = matches!(record.outcome, Some(Outcome::Passed | Outcome::Completed));
            if has_passed {
                break;
            }
        }
    }
    match has_passed {
        true if raised.may_lag => None,
        true => unverified("it did not happen again with new things"),
        false => unverified("its scenario broke off early"),
    }
}

/// Whether a scenario failed at its last step, with so many checks before that.
fn shows(record: &Record, raised: &Raised, checks: usize) -> bool {
    let held = record.checks.iter().take_while(|judged| judged.held).count();
    let reason = record.reason.as_deref().unwrap_or_default();
    let is_the_same = match (record.checks.get(held), &raised.line.sign) {
        (Some(failed), _) => !failed.is_inconclusive(),
        (None, Some(Sign::Status(status))) => {
            reason.contains(&status.to_string()) || reason.contains(EMPTY_ERROR_PAGE)
        }
        (None, _) => false,
    };
    record.outcome == Some(Outcome::Failed) && held == checks && is_the_same
}

/// The steps that a suspicion needs, those whose things its visits name, and `more`.
fn steps(context: Context<'_>, raised: &Raised, trail: &Trail, more: &[StepId]) -> Vec<Step> {
    let mut ids: Vec<_> = raised.needs.iter().chain(more).copied().collect();
    for Move { args, .. } in moves(raised) {
        ids.extend(trail.used(args).iter().map(|(_, saved)| saved.step));
        let filled = trail.fill(args, context.staff.actors()).unwrap_or_default();
        for marker in Marker::in_value(&filled, &trail.nonce) {
            let write = trail.exchanges.iter().find(|old| old.sent.contains(&marker));
            ids.extend(write.map(|write| write.id()));
        }
    }
    let ids = trail.with_sources(context.api, ids.into_iter());
    ids.into_iter().filter_map(|id| Some(trail.get(id)?.step.clone())).collect()
}

fn moves(raised: &Raised) -> impl Iterator<Item = &Move> {
    raised.earlier.iter().chain([&raised.line]).flat_map(|line| &line.moves)
}

struct Writer<'a> {
    calls: Calls<'a>,
    raised: &'a Raised,
    lag: Duration,
}

impl<'a> Writer<'a> {
    /// The script, and how many checks it has before that of the fault.
    fn script(&self) -> (Script, usize) {
        let (Calls { trail, steps, .. }, raised) = (&self.calls, self.raised);
        let undos: Vec<_> = steps.iter().map(|step| self.undo(step)).collect();
        let templates = steps.iter().map(|step| &step.args);
        let templates = templates
            .chain(undos.iter().flatten().map(|(_, args)| *args))
            .chain(moves(raised).map(|one| &one.args));
        let used: Vec<_> = templates.flat_map(|template| trail.used(template)).collect();
        let (mut written, mut checks) = (Vec::new(), 0);
        for (step, undo) in steps.iter().zip(&undos) {
            let mut call = self.calls.call(step);
            if Some(step.id) == raised.refusal {
                let has_status = trail.get(step.id).is_some_and(|look| look.status().is_some());
                checks += usize::from(has_status);
                let denial = status([401, 403, 404, 410]);
                call = if has_status { call.expect(denial) } else { call.unchecked() };
            }
            for (name, saved) in used.iter().filter(|(_, saved)| saved.step == step.id) {
                call = call.save(*name, json::path(&saved.pointer));
            }
            if let Some((tool, args)) = undo {
                call = call.undo(*tool, self.calls.with_nonce(args));
            }
            written.push((step.id, call));
        }
        let mut earlier: Vec<_> = raised.earlier.iter().collect();
        earlier.sort_by_key(|line| line.after);
        checks += earlier.iter().filter(|line| line.sign.is_some()).count();
        let mut signed_in = BTreeSet::new();
        let lines = earlier.into_iter().map(|line| (line, false)).chain([(&raised.line, true)]);
        for (line, is_fault) in lines {
            let sign_in = raised.sign_ins.get(&line.actor).filter(|_| signed_in.insert(line.actor));
            let all = sign_in.into_iter().flatten().chain(&line.moves);
            let mut all: Vec<_> = all.map(|one| self.step(line.actor, one)).collect();
            let last = all.pop().map(|last| self.checked(last, line, is_fault));
            written.extend(all.into_iter().chain(last).map(|step| (line.after, step)));
        }
        written.sort_by_key(|(after, _)| *after);
        (written.into_iter().fold(Script::new(), |script, (_, step)| script.step(step)), checks)
    }

    fn step(&self, actor: usize, one: &Move) -> ScriptStep {
        let step = Move { tool: one.tool, args: self.calls.with_nonce(&one.args) }.into_step();
        step.by(&self.calls.context.staff.actors()[actor].name)
    }

    /// The last step of a visit, which expects its sign unless that is the fault.
    fn checked(&self, step: ScriptStep, line: &Line, is_fault: bool) -> ScriptStep {
        let is_said = line.moves.iter().all(|one| one.tool == SAY);
        let within = Duration::from_secs(self.lag.as_secs().max(1));
        match &line.sign {
            Some(Sign::Marker(marker, place)) => {
                let text = marker.template().replace(NONCE, self.calls.nonce);
                match (is_fault, self.raised.may_lag && is_said) {
                    (false, _) => step.expect(subject(*place).contains(text)).within(within),
                    (true, true) => step.expect(subject(*place).lacks(text)).within(within),
                    (true, false) => step.expect(subject(*place).lacks(text)),
                }
            }
            Some(Sign::Error(words)) => {
                step.expect(screen_part(ScreenPart::Errors).lacks(words.as_str()))
            }
            // A 5xx to a message ends the scenario by itself.
            Some(Sign::Status(_)) if !is_said => {
                step.expect(screen_part(ScreenPart::Status).at_most(499))
            }
            _ => step,
        }
    }

    /// A thing that the scenario deletes has an undo too, since the scenario may end before that.
    fn undo(&self, step: &'a Step) -> Option<(&'a str, &'a Value)> {
        self.calls.undo(step).or_else(|| {
            let mut later = self.calls.trail.after(step.id);
            later.find(|old| {
                old.is(Purpose::Delete, step.id) && old.is_accepted() && old.status().is_some()
            })?;
            let (op, args) = step.undo.as_ref()?;
            let name = self.calls.context.api.operations[*op].name();
            self.calls.is_written_out(args).then_some((name, args))
        })
    }
}

fn subject(place: Place) -> Selection {
    match place {
        Place::Text => this_step(),
        Place::Extras => shown(),
        Place::Fields => screen_part(ScreenPart::Fields),
    }
}
