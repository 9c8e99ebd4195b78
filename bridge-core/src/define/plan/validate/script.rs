//! What can be wrong with a script's steps. Each actor's steps are checked against its own grant.

use std::sync::Arc;

use super::Validator;
use crate::base::{PUBLISH, SAY, excerpt, suggest};
use crate::data::{Action, ScriptStep, Selector, Subject, is_command};
use crate::define::{Filler, Gate, Grant, Missing, Row};

/// A step, with the keys that lead to it.
pub(super) struct Located<'a> {
    pub(super) at: Vec<String>,
    pub(super) step: &'a ScriptStep,
}

impl Located<'_> {
    pub(super) fn key<'k>(&'k self, keys: &[&'k str]) -> Vec<&'k str> {
        self.at.iter().map(String::as_str).chain(keys.iter().copied()).collect()
    }
}

/// Each step of a script as the actions that are sent at one moment.
pub(super) fn locate(script: &[ScriptStep]) -> impl Iterator<Item = Vec<Located<'_>>> {
    script.iter().enumerate().map(|(index, whole)| {
        let located = |(part, step)| {
            let inner = ["together".to_owned(), usize::to_string(&part)]
                .into_iter()
                .filter(|_| whole.action.is_none());
            Located {
                at: ["script".to_owned(), index.to_string()].into_iter().chain(inner).collect(),
                step,
            }
        };
        whole.parts().iter().enumerate().map(located).collect()
    })
}

impl Validator<'_> {
    /// Checks what does not depend on the row.
    pub(super) fn script(&mut self, script: &[ScriptStep], grant: &Grant) {
        for (index, step) in script.iter().enumerate() {
            if let Some(problem) = shape_problem(step) {
                self.refuse(&["script", &index.to_string()], problem);
            }
        }
        for located in locate(script).flatten() {
            if self.is_own(located.step) {
                self.options(&located, grant);
            } else if let Some(name) = located
                .step
                .actor()
                .filter(|name| !self.job.is_part && !self.job.with.contains_key(*name))
            {
                let hint = suggest(name, self.job.actors.iter().chain(self.job.with.keys()));
                self.refuse(
                    &located.key(&["as"]),
                    format!("the actor `{}` is not in the job's `with`; {hint}", excerpt(name)),
                );
            }
        }
    }

    /// Whether this plan's actor takes the step.
    pub(super) fn is_own(&self, step: &ScriptStep) -> bool {
        step.actor().map_or(!self.job.is_part, |name| self.job.actors.iter().any(|own| own == name))
    }

    fn options(&mut self, located: &Located<'_>, grant: &Grant) {
        let Some(action) = &located.step.action else { return };
        for (index, check) in located.step.expect.iter().enumerate() {
            let (index, check) = (index.to_string(), action.resolve(check));
            let is_of_another_step = match &check.subject {
                Subject::Step => true,
                Subject::Result(tool) => action.needs() != Some(tool),
                Subject::Reply(_) | Subject::Timing(_) => action.needs() != Some(SAY),
                _ => false,
            };
            if is_of_another_step {
                self.refuse(
                    &located.key(&["expect", &index]),
                    format!("it reads {}, which this step does not have", check.subject),
                );
            } else {
                self.check(&located.key(&["expect", &index]), &check, grant);
            }
        }
        for (name, path) in &located.step.save {
            if let Some(problem) = path.parse::<Selector>().err().filter(|_| !path.contains("{{")) {
                self.refuse(&located.key(&["save", name]), problem);
            }
        }
        let tools = self.project.integration().tools();
        if let (Action::Call { tool, .. }, Some(_)) = (action, located.step.within)
            && !is_command(tool)
            && !tools.is_some_and(|tools| tools.only_reads(tool))
        {
            self.refuse(&located.key(&["within"]), format!(
                "`within` repeats a step, and `{}` is not known to only read; put it on a later step that reads, or on an `oracle` check",
                excerpt(tool)
            ));
        }
    }

    /// Passes a step and its undo through the gate, filled in for one row. Gives what they lack.
    pub(super) fn admit(
        &mut self,
        located: &Located<'_>,
        gate: &Gate,
        row: Option<(usize, &Row)>,
    ) -> [Vec<Missing>; 2] {
        let step = located.step;
        let undo = step
            .undo
            .as_ref()
            .map(|undo| Action::Call { tool: undo.call.clone(), args: undo.args.clone() });
        [(step.action.as_ref(), &[][..]), (undo.as_ref(), &["undo"])].map(|(action, key)| {
            let Some(action) = action else { return Vec::new() };
            let (filler, grant) =
                (Filler::new(self.job, row.map(|(_, row)| row), None), gate.grant());
            let (action, lacks) = (filler.action(action, grant), filler.unresolved());
            let name = action.needs().unwrap_or_default().to_owned();
            let is_listed_later =
                self.open && ![SAY, PUBLISH].contains(&name.as_str()) && !is_command(&name);
            let is_unknowable =
                !grant.has(&name) || is_listed_later || lacks.iter().any(Missing::is_filled_later);
            if self.is_own(step)
                && let Err(refused) = gate.admit(action, step.unchecked && key.is_empty())
                && !(is_unknowable && self.asks_for(grant, &name))
            {
                let which = row.map(|(number, _)| format!(" (row {number})")).unwrap_or_default();
                self.refuse(&located.key(key), format!("{}{which}", refused.reason));
            }
            lacks
        })
    }

    /// The gate of the job's first actor. A note that the actor does not keep is refused in the run.
    pub(super) fn gate(&self, grant: &Grant) -> Gate {
        let actor = self.job.actors.first().and_then(|name| self.project.actor(name));
        let actor = actor.cloned().unwrap_or_default().keeping_notes();
        Gate::new(Arc::new(grant.clone()), self.project, &actor, self.device_plan)
    }
}

fn shape_problem(step: &ScriptStep) -> Option<&'static str> {
    let is_call = |step: &ScriptStep| matches!(&step.action, Some(Action::Call { tool, .. }) if !is_command(tool));
    let has_answer = step.action.as_ref().and_then(Action::needs).is_some();
    let has_own_options = step.actor.is_some()
        || step.undo.is_some()
        || step.unchecked
        || !step.save.is_empty()
        || !step.expect.is_empty();
    Some(match &step.action {
        None if step.together.len() < 2 => "`together` takes at least two calls",
        None if !step
            .together
            .iter()
            .all(|one| is_call(one) && one.within.is_none() && one.statuses.is_empty()) =>
        {
            "`together` takes calls of tools, without `within`"
        }
        None if has_own_options || step.within.is_some() => {
            "beside `together` stands only `statuses`; put the other keys on its calls"
        }
        None if ![0, step.together.len()].contains(&step.statuses.len()) => {
            "`statuses` has one status for each call of `together`"
        }
        Some(_) if !step.statuses.is_empty() => {
            "`statuses` goes with `together`; for one call write `expect = [{ status = 200 }]`"
        }
        Some(_) if step.unchecked && !is_call(step) => "`unchecked` goes with the call of a tool",
        Some(_) if step.within.is_some() && step.expect.is_empty() => {
            "`within` repeats a step until its checks hold, so it needs `expect`"
        }
        Some(_) if step.within.is_some() && step.undo.is_some() => {
            "a step with an `undo` changes something, so `within` cannot repeat it"
        }
        Some(_) if !has_answer && (!step.save.is_empty() || step.within.is_some()) => {
            "this step has no answer to save from or to wait for"
        }
        _ if step.parts().iter().flat_map(|one| &one.undo).any(|undo| is_command(&undo.call)) => {
            "an `undo` calls a tool, since a sweep has no device"
        }
        _ => return None,
    })
}
