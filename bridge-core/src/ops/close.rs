//! Ending a bridge's work without blocking a thread.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::Bridge;
use crate::driver::CLEANUP_TIMEOUT;

const POLL: Duration = Duration::from_millis(10);

impl Bridge {
    /// [Interrupts](Self::interrupt) every run, and waits until they and all that were dropped have
    /// tried to give their leases back. [`leases`](Self::leases) then shows what is still held.
    ///
    /// Unlike a drop it lets the caller's runtime go on, which matters if that serves the product.
    /// An [`Accepted`](crate::Accepted) run that is neither run nor dropped is waited for 35 s.
    pub async fn close(&self) {
        self.interrupt("its bridge was closed");
        let runs_ended = async {
            while !self.services.active.is_empty() {
                sleep(POLL).await;
            }
        };
        _ = timeout(CLEANUP_TIMEOUT, runs_ended).await;
        self.cleanup.idle().await;
    }

    /// Whether no run is under way, and no clean-up of one that was dropped.
    pub fn is_idle(&self) -> bool {
        self.services.active.is_empty() && self.cleanup.is_idle()
    }

    /// Lets the last clone be dropped without waiting for clean-up, for when waiting cannot help.
    /// What is not back when the process ends is left to a sweep.
    pub fn detach_cleanup(&self) {
        self.cleanup.detach();
    }
}
