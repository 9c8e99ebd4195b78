//! A store in MongoDB, which processes on many hosts can share.
//!
//! It needs no replica set: every change is one write to one document. Owners show that they live
//! by a heartbeat on the server's clock.

mod documents;
mod history;
mod ledger;
mod link;
mod owner;
mod recorder;

use std::sync::Arc;
use std::time::Duration;

use bridge_core::Secret;
use bridge_core::store::StoreError;

use link::Link;

/// A [`Store`](bridge_core::store::Store) in a MongoDB database. A clone is the same owner.
///
/// It keeps no pictures or sound: give the bridge [blobs](bridge_core::Builder::blobs) too.
#[derive(Clone)]
pub struct MongoStore(Arc<Link>);

impl MongoStore {
    /// How long an owner may miss its heartbeat, unless it is set otherwise.
    pub const LIVENESS: Duration = Duration::from_secs(15);

    /// Connects, and lays the database out if it is new. The URL's path names it; the default is
    /// `bridge`. If this process shows no life for `liveness`, others take it for dead.
    ///
    /// # Errors
    /// [`StoreError::Newer`] if a later release wrote the database, and [`StoreError::Failed`] if
    /// it cannot be reached.
    pub async fn connect(url: &Secret, liveness: Duration) -> Result<Self, StoreError> {
        Link::open(url, liveness).await.map(|link| Self(Arc::new(link)))
    }
}

impl std::fmt::Debug for MongoStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MongoStore").finish_non_exhaustive()
    }
}
