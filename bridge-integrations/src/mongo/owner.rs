//! Who is alive: each owner has a document that it keeps fresh.
//!
//! Whoever finds one stale deletes it, and a heartbeat never brings it back. So an owner that has
//! been taken for dead stays dead, and goes on under a new name.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::TryStreamExt as _;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Document, doc};
use tokio::time::{Instant, sleep, timeout};

use super::link::{Db, Error};

const OWNERS: &str = "owners";

pub(super) struct Owner {
    liveness: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    id: Option<ObjectId>,
    last_beat: Option<Instant>,
    /// When it last found that it had been cut off.
    reconnected: Option<Instant>,
}

impl Owner {
    pub(super) fn new(liveness: Duration) -> Self {
        Self {
            liveness: liveness.clamp(Duration::from_secs(1), Duration::from_secs(3600)),
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn id(&self) -> Option<ObjectId> {
        self.state().id
    }

    pub(super) async fn beat(&self, db: &Db) -> Result<(), Error> {
        let fresh = vec![
            doc! { "$set": { "until": { "$add": ["$$NOW", self.liveness.as_millis() as i64] } } },
        ];
        let (owners, known) = (db.collection(OWNERS), self.id());
        if owners.update_one(doc! { "_id": known }, fresh.clone()).await?.matched_count == 0 {
            let id = ObjectId::new();
            owners.update_one(doc! { "_id": id }, fresh).upsert(true).await?;
            self.state().id = Some(id);
        }
        let (mut state, now) = (self.state(), Instant::now());
        if state.last_beat.replace(now).is_some_and(|last| now - last > self.liveness / 2) {
            state.reconnected = Some(now);
        }
        Ok(())
    }

    pub(super) async fn live(&self, db: &Db) -> Infallible {
        loop {
            sleep(self.liveness / 5).await;
            if !matches!(timeout(self.liveness, self.beat(db)).await, Ok(Ok(()))) {
                tracing::warn!("a heartbeat did not reach MongoDB");
            }
        }
    }

    pub(super) async fn leave(&self, db: &Db) -> Result<(), Error> {
        Ok(db.collection(OWNERS).delete_one(doc! { "_id": self.id() }).await.map(drop)?)
    }

    /// The dead among the owners in a collection. What is read afterwards has their last writes.
    pub(super) async fn dead_in(
        &self,
        db: &Db,
        collection: &str,
    ) -> Result<HashSet<ObjectId>, Error> {
        let (owners, named) = (
            db.collection(OWNERS),
            db.collection(collection)
                .distinct("owner", doc! { "owner": { "$exists": true } })
                .await?,
        );
        if self.may_judge() {
            owners.delete_many(doc! { "$expr": { "$lt": ["$until", "$$NOW"] } }).await?;
        }
        let living: Vec<Document> = owners.find(doc! {}).await?.try_collect().await?;
        let living: HashSet<_> =
            living.iter().filter_map(|owner| owner.get_object_id("_id").ok()).collect();
        Ok(named
            .iter()
            .filter_map(|id| id.as_object_id())
            .filter(|id| !living.contains(id))
            .collect())
    }

    /// After an outage every heartbeat is stale, and the others need time to show that they live.
    fn may_judge(&self) -> bool {
        let State { last_beat, reconnected, .. } = *self.state();
        last_beat.is_some_and(|last| last.elapsed() <= self.liveness / 2)
            && reconnected.is_none_or(|at| at.elapsed() > self.liveness)
    }
}
