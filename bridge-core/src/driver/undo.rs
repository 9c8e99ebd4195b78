//! A call that takes a step back, as a lease.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;

use crate::base::{Fault, excerpt};
use crate::data::{Lease, PendingUndo, UNDO, UndoCall};
use crate::define::Gate;
use crate::ports::{Lessor, Site, Visit};

/// Makes undo calls as one actor, through the gate.
pub(crate) struct Undoer {
    pub(crate) gate: Arc<Gate>,
    pub(crate) visit: Visit,
}

#[async_trait]
impl Lessor for Undoer {
    fn kind(&self) -> &str {
        UNDO
    }

    async fn give_back(&self, site: &Site, lease: &Lease) -> Result<(), Fault> {
        let UndoCall { call: tool, args } = PendingUndo::of(lease)?;
        let doing = format!("`{tool}` with {}", excerpt(&site.scope().scrub(json!(args))));
        let call = self
            .gate
            .admit_call(&tool, args, true)
            .map_err(|why| Fault::ours(why).context(&doing))?;
        let result =
            call.send(&self.visit.for_step()).await.map_err(|fault| fault.context(&doing))?;
        match result.status {
            _ if result.ok => Ok(()),
            Some(404 | 410) => {
                site.scope().holdings().note_not_found(&lease.key);
                Ok(())
            }
            status => {
                let status = status.map(|status| format!(" with {status}")).unwrap_or_default();
                let body = excerpt(&self.visit.scope().scrub(&result.body));
                Err(Fault::product(format!("{doing} was turned down{status}: {body}")))
            }
        }
    }
}
