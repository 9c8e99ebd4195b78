//! Bringing the ledger up to date with how a lease ended.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::timeout;

use crate::base::{catch_panic, later, lock};
use crate::data::{Ending, Marker, Return};
use crate::ports::Ledger;

/// How long after its first revocation an unanswered request might still land.
const GRACE: Duration = Duration::from_secs(15 * 60);
const WRITE_TIMEOUT: Duration = Duration::from_secs(8);

/// The leases of ended runs whose markers could not be written, say to a full disk.
///
/// The ledger shows them as in use while this process lives, so its own sweeps must finish them.
#[derive(Clone, Default)]
pub(crate) struct Unsettled(Arc<Mutex<HashMap<String, (Marker, Return)>>>);

impl Unsettled {
    /// Updates or clears a lease's marker, or else remembers the lease for a sweep.
    ///
    /// Put the ending on the record first: once the marker is gone, no sweep can make up for that.
    pub(crate) async fn settle(&self, mut marker: Marker, ended: &Return, ledger: &dyn Ledger) {
        marker.problem.clone_from(&ended.problem);
        let stays = match ended.ending {
            Ending::GivenBack if !marker.confirmed => {
                ended.at < *marker.grace_until.get_or_insert_with(|| later(ended.at, GRACE))
            }
            _ => ended.is_held(),
        };
        let write = async {
            if stays { ledger.update(&marker).await } else { ledger.clear(&marker.key).await }
        };
        if matches!(timeout(WRITE_TIMEOUT, catch_panic(write)).await, Ok(Ok(Ok(())))) {
            self.forget(&marker.key);
        } else {
            tracing::warn!(lease = marker.key, "the ledger could not be updated");
            lock(&self.0).insert(marker.key.clone(), (marker, ended.clone()));
        }
    }

    pub(crate) fn forget(&self, key: &str) {
        lock(&self.0).remove(key);
    }

    /// Each marker as it should be, and how its lease ended, by key.
    pub(crate) fn all(&self) -> HashMap<String, (Marker, Return)> {
        lock(&self.0).clone()
    }
}
