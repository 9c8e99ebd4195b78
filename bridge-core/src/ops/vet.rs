//! Checking a plan against the live product, without running it.

use super::{Bridge, Probe};
use crate::base::{Fault, Refusals};
use crate::define::Plan;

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
        refusals.into_result(())
    }
}

async fn vet(probe: &Probe, plan: &Plan, actor: usize) -> Result<(), Fault> {
    let brought = probe.ask(plan.agent().disclose()).await?;
    plan.permit_brought(actor, &brought).map_err(Fault::ours)?;
    if let (None, Some(tools)) = (plan.grant(), plan.project().integration().tools()) {
        let (name, written) = plan.actor(actor);
        let who = written.identity(plan.project().name(), name);
        let visit = probe.site().visit(who, plan.static_credential(actor));
        let listed = probe.ask(tools.survey(probe.site(), &visit)).await?;
        plan.live_grant(actor, &listed).map_err(Fault::ours)?;
    }
    Ok(())
}
