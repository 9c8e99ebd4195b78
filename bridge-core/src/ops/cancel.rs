//! Stopping runs.

use serde_json::Value;

use super::Bridge;
use crate::base::{FaultKind, Handle, Outcome, StoreError};
use crate::data::Closing;
use crate::driver::{CANCEL_SHELF, CANCELLED};

impl Bridge {
    /// Asks a run to stop, wherever it lives, and says whether it was still open. It ends as
    /// `interrupted` and gives back its leases.
    ///
    /// # Errors
    /// If there is no such run, or the store fails.
    pub async fn cancel(&self, run: Handle) -> Result<bool, StoreError> {
        let open = self.store().summary(run).await?.outcome.is_none();
        if open && !self.services.active.cancel(run) {
            match self.services.waiting(run).await? {
                Some(_) => drop(self.close_cancelled(run).await?),
                None => {
                    self.store().put(CANCEL_SHELF, run.as_str(), Some(&Value::Bool(true))).await?
                }
            }
        }
        Ok(open)
    }

    /// Closes a run that was called off, and that nobody is playing.
    pub(super) async fn close_cancelled(&self, run: Handle) -> Result<Option<Handle>, StoreError> {
        let closing = Closing::new(Outcome::Interrupted, CANCELLED, self.now());
        self.close_with(run, Closing { fault: Some(FaultKind::Cancelled), ..closing }).await
    }

    /// Stops every run of this bridge for good, as a host does on a signal. They end as
    /// `interrupted` with this reason, and queues and rosters start no more.
    pub fn interrupt(&self, reason: impl Into<String>) {
        self.services.active.interrupt(reason.into());
    }

    /// Whether it has been [interrupted](Self::interrupt).
    pub fn is_interrupted(&self) -> bool {
        self.services.active.all().is_cancelled()
    }

    /// Waits until it is [interrupted](Self::interrupt).
    pub async fn interrupted(&self) {
        self.services.active.all().cancelled().await;
    }
}
