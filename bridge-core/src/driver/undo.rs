//! A call that takes a step back, as a lease.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::{Fault, Scrubber, excerpt};
use crate::data::{Lease, UNDO, UndoCall};
use crate::define::Gate;
use crate::ports::{Lessor, Site, Visit};

/// What the marker of an undo holds as its id.
#[derive(Serialize, Deserialize)]
pub(crate) struct PendingUndo {
    #[serde(flatten)]
    pub(crate) call: UndoCall,
    /// False while an argument is still to come from the step's answer.
    pub(crate) is_complete: bool,
    /// Whether the marker leaves out a secret, so that only the run itself can make the call.
    #[serde(default)]
    pub(crate) is_scrubbed: bool,
}

impl PendingUndo {
    /// The lease's id, and the same without secrets for its marker.
    pub(crate) fn ids(call: UndoCall, is_complete: bool, scrubber: &Scrubber) -> (Value, Value) {
        let mut clean = call.clone();
        scrubber.fields(&mut clean.args);
        let stored = json!(Self { is_scrubbed: clean != call, call: clean, is_complete });
        (json!(Self { call, is_complete, is_scrubbed: false }), stored)
    }

    /// # Errors
    /// If the call cannot be made, with what may be left in the product.
    pub(crate) fn of(lease: &Lease) -> Result<UndoCall, Fault> {
        let undo =
            Self::deserialize(&lease.id).map_err(|_| Fault::ours("its marker names no call"))?;
        let why = match undo {
            Self { is_complete: false, .. } => "the step's answer did not give its arguments",
            Self { is_scrubbed: true, .. } => "its arguments hold a secret, which no marker keeps",
            Self { call, .. } => return Ok(call),
        };
        Err(Fault::ours(format!(
            "`{}` was not called with {}, because {why}; what the step made may be left. Remove it in \
             the product, then run `bridge leases --forget {}`",
            undo.call.call,
            json!(undo.call.args),
            lease.key
        )))
    }
}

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
