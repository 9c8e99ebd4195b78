//! What can be known only from outside: checked by `check --live`, and again by every run.

use crate::agent::Disclosure;
use crate::capability::{Identity, Signature};
use crate::plan::Grant;
use crate::{Bridge, Fault, Plan, Probe, Refusals, Secret};

impl Plan {
    /// Refuses what the agent brings beyond the actor's written permit.
    pub(super) fn permit_brought(&self, actor: usize, brought: &Disclosure) -> Result<(), String> {
        let (name, actor) = self.actor(actor);
        let beyond: Vec<&str> =
            brought.tools.iter().map(String::as_str).filter(|tool| !actor.permits(tool)).collect();
        if beyond.is_empty() {
            return Ok(());
        }
        let beyond = crate::excerpt(&beyond.join("`, `"));
        Err(format!(
            "the agent brings `{beyond}`, which is not in the permit of the actor `{name}`"
        ))
    }

    /// The actor's static credential, where that is what a run would use.
    pub(super) fn standing_credential(&self, actor: usize) -> Option<Secret> {
        let issues = self.project().integration().credentials().is_some();
        self.actor(actor).1.credential.as_ref().filter(|_| !issues)?.get().ok().cloned()
    }

    /// The grant over the tools that the product lists.
    pub(super) fn live_grant(&self, actor: usize, listed: &[Signature]) -> Result<Grant, String> {
        let (patterns, integration) = (&self.job().grant, self.project().integration());
        let (grant, problems) = Grant::resolve(
            patterns,
            &[self.actor(actor)],
            (integration, self.seat()),
            Some(listed),
        );
        let problems: Vec<String> = problems.into_iter().map(|(_, problem)| problem).collect();
        if problems.is_empty() { Ok(grant) } else { Err(problems.join("; ")) }
    }
}

impl Bridge {
    /// Asks the agent what it brings and the product which tools it has, as a run would before
    /// any credential is issued.
    ///
    /// # Errors
    /// Every reason why a run of this plan would be refused at that point.
    pub async fn vet(&self, plan: &Plan) -> Result<(), Refusals> {
        let (probe, mut refusals) = (self.probe(plan.project()), Refusals::default());
        for actor in 0..plan.job().actors.len() {
            if let Err(fault) = vet(&probe, plan, actor).await {
                refusals.push(plan.job().refuse(&[], fault));
            }
        }
        probe.finish().await;
        refusals.or(())
    }
}

async fn vet(probe: &Probe, plan: &Plan, actor: usize) -> Result<(), Fault> {
    let brought = probe.ask(plan.agent().disclose()).await?;
    plan.permit_brought(actor, &brought).map_err(Fault::ours)?;
    if let (None, Some(tools)) = (plan.grant(), plan.project().integration().tools()) {
        let (name, written) = plan.actor(actor);
        let who = Identity::new(plan.project().name(), name, written.role.as_deref());
        let visit = probe.site().visit(who, plan.standing_credential(actor));
        let listed = probe.ask(tools.survey(probe.site(), &visit)).await?;
        plan.live_grant(actor, &listed).map_err(Fault::ours)?;
    }
    Ok(())
}
