//! Making the undo calls of a run that has died.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Bridge, Probe};
use crate::base::Fault;
use crate::data::{Lease, PendingUndo, Return, UNDO};
use crate::define::{Gate, Job, Project};
use crate::driver::Undoer;
use crate::ports::{Lessor, Site};

/// Issues the actor a credential, makes the call, and gives the credential back.
pub(super) struct SweptUndo {
    pub(super) bridge: Bridge,
    pub(super) project: Project,
}

#[async_trait]
impl Lessor for SweptUndo {
    fn kind(&self) -> &str {
        UNDO
    }

    async fn give_back(&self, site: &Site, lease: &Lease) -> Result<(), Fault> {
        let tool = PendingUndo::of(lease)?.call;
        let probe = self.bridge.probe(&self.project);
        let undone =
            async { self.undoer(&probe, lease, &tool).await?.give_back(site, lease).await };
        let undone = undone.await.map_err(|fault| fault.scrubbed(&probe.site().scope().scrubber()));
        match probe.finish().await.into_iter().find(Return::is_held) {
            Some(held) => {
                undone.and(Err(Fault::ours(format!("the call was made, but the {held}"))))
            }
            None => undone,
        }
    }
}

impl SweptUndo {
    /// The project must still permit the actor the call.
    async fn undoer(&self, probe: &Probe, lease: &Lease, tool: &str) -> Result<Undoer, Fault> {
        let (who, site, integration) = (&lease.who, probe.site(), self.project.integration());
        let job = Job::for_session(&who.name).grant([tool]);
        let plan =
            self.project.define(job).map_err(|refusals| Fault::ours(refusals.to_string()))?;
        if let Some(actors) = integration.actors() {
            probe.ask(actors.align(site, who)).await?;
        }
        let issued = probe.issue(who).await?.and_then(|lease| lease.secret);
        let visit = site.visit(who.clone(), issued.or_else(|| plan.static_credential(0)));
        let grant = match (plan.grant(), integration.tools()) {
            (None, Some(tools)) => plan
                .live_grant(0, &probe.ask(tools.list(&visit)).await?)
                .map_err(Fault::ours)?
                .into(),
            (grant, _) => grant.cloned().unwrap_or_default(),
        };
        let gate = Gate::new(grant, &self.project, plan.actor(0).1, plan.device_plan());
        Ok(Undoer { gate: Arc::new(gate), visit })
    }
}
