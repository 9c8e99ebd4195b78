//! An undo call as its marker holds it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Lease, UndoCall};
use crate::base::{Fault, Scrubber};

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
            "`{}` was not called with {}, because {why}; what the step made may be left",
            undo.call.call,
            json!(undo.call.args),
        )))
    }
}
