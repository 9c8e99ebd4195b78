//! A trial's steps as the calls of a scenario.

use bridge_core::agent::ScriptStep;
use serde_json::Value;

use super::marker::NONCE;
use super::trail::{Exchange, Purpose, Step, Trail};
use super::trial::Context;

pub(super) struct Calls<'a> {
    pub context: Context<'a>,
    pub trail: &'a Trail,
    /// The steps of the trail that the scenario takes.
    pub steps: &'a [Step],
    /// What the scenario's markers share.
    pub nonce: &'a str,
}

impl<'a> Calls<'a> {
    pub(super) fn call(&self, step: &Step) -> ScriptStep {
        let signature = &self.context.api.operations[step.op].signature;
        let call = ScriptStep::call(&signature.name, self.with_nonce(&step.args));
        let call = call.by(&self.context.staff.actors()[step.actor].name);
        let sent = self.trail.get(step.id).map(Exchange::args);
        let fits = sent.is_some_and(|args| {
            jsonschema::validator_for(&signature.schema).is_ok_and(|schema| schema.is_valid(args))
        });
        if fits { call } else { call.unchecked() }
    }

    /// A step's undo, if that worked in the repeat. One that is refused would be held for ever.
    pub(super) fn undo(&self, step: &'a Step) -> Option<(&'a str, &'a Value)> {
        let (_, args) = step.undo.as_ref().filter(|(_, args)| self.is_written_out(args))?;
        let (op, _) = self.trail.get(step.id)?.step.undo.as_ref()?;
        let deletions: Vec<_> =
            self.trail.after(step.id).filter(|old| old.is(Purpose::Delete, step.id)).collect();
        let is_tidying = |delete: &&Exchange| self.steps.iter().all(|step| step.id != delete.id());
        let works = match deletions.iter().copied().find(is_tidying) {
            Some(delete) => delete.is_accepted() || delete.status() == Some(404),
            // The scenario deletes it, unless the product is fixed and refuses that.
            None => deletions.iter().any(|delete| delete.step.actor != step.actor),
        };
        works.then(|| (self.context.api.operations[*op].name(), args))
    }

    /// Whether a scenario can fill a template in. It has no way to find an item by its marker.
    pub(super) fn is_written_out(&self, template: &Value) -> bool {
        self.trail.used(template).iter().all(|(_, saved)| saved.item.is_none())
    }

    pub(super) fn with_nonce(&self, template: &Value) -> Value {
        serde_json::from_str(&template.to_string().replace(NONCE, self.nonce)).unwrap_or_default()
    }
}
