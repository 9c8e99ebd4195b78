//! What can be known only from outside: checked by `check --live`, and again by every run.

use super::{Grant, Plan};
use crate::base::Secret;
use crate::data::{Disclosure, Signature};

impl Plan {
    /// Refuses what the agent brings beyond the actor's written permit.
    pub(crate) fn permit_brought(&self, actor: usize, brought: &Disclosure) -> Result<(), String> {
        let (name, actor) = self.actor(actor);
        let beyond: Vec<&str> =
            brought.tools.iter().map(String::as_str).filter(|tool| !actor.permits(tool)).collect();
        if beyond.is_empty() {
            return Ok(());
        }
        let beyond = crate::base::excerpt(&beyond.join("`, `"));
        Err(format!(
            "the agent brings `{beyond}`, which is not in the permit of the actor `{name}`"
        ))
    }

    /// The actor's static credential, where that is what a run would use.
    pub(crate) fn static_credential(&self, actor: usize) -> Option<Secret> {
        let issues = self.project().integration().credentials().is_some();
        self.actor(actor).1.credential.as_ref().filter(|_| !issues)?.get().ok().cloned()
    }

    /// The grant over the tools that the product lists.
    pub(crate) fn live_grant(&self, actor: usize, listed: &[Signature]) -> Result<Grant, String> {
        let (job, integration) = (self.job(), self.project().integration());
        let (grant, problems) = Grant::resolve(
            job,
            &[self.actor(actor)],
            (integration, self.device_plan()),
            Some(listed),
        );
        let problems: Vec<String> = problems.into_iter().map(|(_, problem)| problem).collect();
        if problems.is_empty() { Ok(grant) } else { Err(problems.join("; ")) }
    }
}
