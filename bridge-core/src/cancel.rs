//! Stopping runs, from this process or from another that shares the store.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::store::{Store, StoreError};
use crate::sync::{catch_panic, lock};
use crate::{Bridge, Handle, Outcome};

/// The documents by which one process asks another to stop a run.
pub(crate) const SHELF: &str = "cancel";
pub(crate) const CANCELLED: &str = "it was cancelled";
const POLL: Duration = Duration::from_millis(250);

/// The runs that this bridge has accepted and not yet closed.
#[derive(Default)]
pub(crate) struct Living {
    all: CancellationToken,
    interrupted_by: OnceLock<String>,
    runs: Mutex<HashMap<Handle, CancellationToken>>,
    /// Held by the one run that polls for all, so that no task outlives the runs.
    polling: tokio::sync::Mutex<()>,
}

impl Living {
    pub(crate) fn enter(&self, run: Handle) -> CancellationToken {
        lock(&self.runs).entry(run).or_insert_with(|| self.all.child_token()).clone()
    }

    pub(crate) fn leave(&self, run: Handle) {
        lock(&self.runs).remove(&run);
    }

    pub(crate) fn all(&self) -> &CancellationToken {
        &self.all
    }

    /// Why a run whose token has fired was stopped.
    pub(crate) fn reason(&self) -> &str {
        self.interrupted_by.get().map_or(CANCELLED, String::as_str)
    }

    fn cancel(&self, run: Handle) -> bool {
        lock(&self.runs).get(&run).map(CancellationToken::cancel).is_some()
    }

    /// Passes on other processes' requests for as long as it is polled.
    pub(crate) async fn listen(&self, store: &dyn Store) -> Infallible {
        let _turn = self.polling.lock().await;
        loop {
            tokio::time::sleep(POLL).await;
            let Ok(Ok(requests)) = catch_panic(store.list(SHELF)).await else { continue };
            for (key, _) in requests {
                if key.parse().is_ok_and(|run| self.cancel(run)) {
                    _ = catch_panic(store.put(SHELF, &key, None)).await;
                }
            }
        }
    }
}

impl Bridge {
    /// Asks a run to stop, wherever it lives, and says whether it was still open. It ends as
    /// `interrupted` and gives back its leases.
    ///
    /// # Errors
    /// If there is no such run, or the store fails.
    pub async fn cancel(&self, run: Handle) -> Result<bool, StoreError> {
        let open = self.store().summary(run).await?.outcome.is_none();
        if open && !self.services.living.cancel(run) {
            match self.services.waiting(run).await? {
                Some(_) => drop(self.close_for(run, Outcome::Interrupted, CANCELLED).await?),
                None => self.store().put(SHELF, run.as_str(), Some(&Value::Bool(true))).await?,
            }
        }
        Ok(open)
    }

    /// Stops every run of this bridge for good, as a host does on a signal. They end as
    /// `interrupted` with this reason, and queues and rosters start no more.
    pub fn interrupt(&self, reason: impl Into<String>) {
        _ = self.services.living.interrupted_by.set(reason.into());
        self.services.living.all.cancel();
    }

    /// Whether it has been [interrupted](Self::interrupt).
    pub fn is_interrupted(&self) -> bool {
        self.services.living.all.is_cancelled()
    }

    /// Waits until it is [interrupted](Self::interrupt).
    pub async fn interrupted(&self) {
        self.services.living.all.cancelled().await;
    }
}
