//! Markers, and what dead owners left behind.

use std::sync::Arc;

use async_trait::async_trait;
use bridge_core::Handle;
use bridge_core::lease::Marker;
use bridge_core::store::{Ledger, StoreError};
use futures::TryStreamExt as _;
use mongodb::bson::{Document, doc};

use super::MongoStore;
use super::link::{Db, Error, READ};
use crate::stored;

const MARKERS: &str = "markers";

async fn write(db: Arc<Db>, key: String, text: Option<String>, is_new: bool) -> Result<(), Error> {
    let (markers, it) = (db.collection(MARKERS), doc! { "_id": key });
    let mut fields = match text {
        Some(text) => doc! { "marker": text },
        None => return Ok(markers.delete_one(it).await.map(drop)?),
    };
    if is_new {
        fields.extend(doc! { "owner": db.owner.id(), "order": db.next_number().await? });
    }
    Ok(markers.update_one(it, doc! { "$set": fields }).upsert(is_new).await.map(drop)?)
}

async fn markers(db: Arc<Db>) -> Result<Vec<Marker>, Error> {
    let dead = db.owner.dead_in(&db, MARKERS).await?;
    let stored: Vec<Document> =
        db.collection(MARKERS).find(doc! {}).sort(doc! { "order": 1 }).await?.try_collect().await?;
    let read = |stored: &Document| {
        let mut marker: Marker = stored::decode(stored.get_str("marker")?, "a lease's marker")
            .map_err(StoreError::Failed)?;
        marker.orphaned = dead.contains(&stored.get_object_id("owner")?);
        Ok(marker)
    };
    stored.iter().map(read).collect()
}

async fn orphans(db: Arc<Db>) -> Result<Vec<Handle>, Error> {
    let (dead, runs) =
        (Vec::from_iter(db.owner.dead_in(&db, "runs").await?), db.collection("runs"));
    let runs: Vec<Document> = runs
        .find(doc! { "owner": { "$in": dead } })
        .projection(doc! { "_id": true })
        .await?
        .try_collect()
        .await?;
    runs.iter().map(|run| Ok(run.get_str("_id")?.parse().map_err(StoreError::failed)?)).collect()
}

impl MongoStore {
    async fn write_marker(
        &self,
        key: &str,
        marker: Option<&Marker>,
        is_new: bool,
    ) -> Result<(), StoreError> {
        let (own, text) = (key.to_owned(), marker.map(stored::encode).transpose()?);
        self.0.run(Some(key), move |db| write(db, own.clone(), text.clone(), is_new)).await
    }
}

#[async_trait]
impl Ledger for MongoStore {
    async fn mark(&self, marker: &Marker) -> Result<(), StoreError> {
        self.write_marker(&marker.key, Some(marker), true).await
    }

    async fn update(&self, marker: &Marker) -> Result<(), StoreError> {
        self.write_marker(&marker.key, Some(marker), false).await
    }

    async fn clear(&self, key: &str) -> Result<(), StoreError> {
        self.write_marker(key, None, false).await
    }

    async fn markers(&self) -> Result<Vec<Marker>, StoreError> {
        self.0.run(READ, markers).await
    }

    async fn orphans(&self) -> Result<Vec<Handle>, StoreError> {
        self.0.run(READ, orphans).await
    }

    async fn disown(&self, runs: &[Handle]) -> Result<(), StoreError> {
        let among = doc! { "$in": Vec::from_iter(runs.iter().map(Handle::as_str)) };
        let disown = move |db: Arc<Db>| {
            let own = doc! { "_id": &among, "owner": db.owner.id() };
            async move {
                Ok(db
                    .collection("runs")
                    .update_many(own, doc! { "$unset": { "owner": true } })
                    .await
                    .map(drop)?)
            }
        };
        self.0.run(Some("disown"), disown).await
    }

    async fn adopt(&self, run: Handle) -> Result<(), StoreError> {
        let adopt = move |db: Arc<Db>| async move {
            let (open, own) = (
                doc! { "_id": run.as_str(), "outcome": null },
                doc! { "$set": { "owner": db.owner.id() } },
            );
            Ok(db.collection("runs").update_one(open, own).await.map(drop)?)
        };
        self.0.run(Some(run), adopt).await
    }
}
