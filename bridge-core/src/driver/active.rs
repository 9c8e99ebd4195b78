//! Stopping runs, from this process or from another that shares the store.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::base::{Handle, catch_panic, lock};
use crate::ports::Store;

/// The documents by which one process asks another to stop a run.
pub(crate) const CANCEL_SHELF: &str = "cancel";
pub(crate) const CANCELLED: &str = "it was cancelled";
const POLL: Duration = Duration::from_millis(250);

/// The runs that this bridge has accepted and not yet closed.
#[derive(Default)]
pub(crate) struct ActiveRuns {
    all: CancellationToken,
    interrupted_by: OnceLock<String>,
    runs: Mutex<HashMap<Handle, CancellationToken>>,
    /// Held by the one run that polls for all, so that no task outlives the runs.
    polling: tokio::sync::Mutex<()>,
}

impl ActiveRuns {
    /// A run that is a part of another is cancelled with that.
    pub(crate) fn enter(
        &self,
        run: Handle,
        parent: Option<&CancellationToken>,
    ) -> CancellationToken {
        lock(&self.runs)
            .entry(run)
            .or_insert_with(|| parent.unwrap_or(&self.all).child_token())
            .clone()
    }

    pub(crate) fn leave(&self, run: Handle) {
        lock(&self.runs).remove(&run);
    }

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.runs).is_empty()
    }

    pub(crate) fn all(&self) -> &CancellationToken {
        &self.all
    }

    /// Why a run whose token has fired was stopped.
    pub(crate) fn reason(&self) -> &str {
        self.interrupted_by.get().map_or(CANCELLED, String::as_str)
    }

    /// Whether a run whose token has fired was stopped with all the others, and not by itself.
    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupted_by.get().is_some()
    }

    pub(crate) fn interrupt(&self, reason: String) {
        _ = self.interrupted_by.set(reason);
        self.all.cancel();
    }

    pub(crate) fn cancel(&self, run: Handle) -> bool {
        lock(&self.runs).get(&run).map(CancellationToken::cancel).is_some()
    }

    /// Passes on other processes' requests for as long as it is polled.
    pub(crate) async fn listen(&self, store: &dyn Store) -> Infallible {
        let _turn = self.polling.lock().await;
        loop {
            tokio::time::sleep(POLL).await;
            let Ok(Ok(requests)) = catch_panic(store.list(CANCEL_SHELF)).await else { continue };
            for (key, _) in requests {
                if key.parse().is_ok_and(|run| self.cancel(run)) {
                    _ = catch_panic(store.put(CANCEL_SHELF, &key, None)).await;
                }
            }
        }
    }
}
