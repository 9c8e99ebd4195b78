//! Reading runs, and removing them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use bridge_core::record::{Entry, check_format};
use bridge_core::store::{History, Query, StoreError};
use bridge_core::{Handle, Summary};
use futures::TryStreamExt as _;
use mongodb::bson::{Document, doc};

use super::MongoStore;
use super::link::{Db, Error, READ};
use super::recorder::{label, summary};
use crate::stored;

async fn head(db: &Db, run: Handle) -> Result<Document, Error> {
    Ok(db
        .collection("runs")
        .find_one(doc! { "_id": run.as_str() })
        .await?
        .ok_or(StoreError::Unknown(run))?)
}

async fn entries(db: Arc<Db>, run: Handle) -> Result<Vec<Entry>, Error> {
    let mut next = head(&db, run).await?.get_object_id("last").ok();
    let pieces: Vec<Document> =
        db.collection("entries").find(doc! { "run": run.as_str() }).await?.try_collect().await?;
    let (mut appends, mut newest_first) =
        (HashMap::<_, (_, BTreeMap<i32, &str>)>::new(), Vec::new());
    for piece in &pieces {
        let append = appends.entry(piece.get_object_id("append")?).or_default();
        append.0 = piece.get_object_id("previous").ok();
        append.1.insert(piece.get_i32("piece")?, piece.get_str("text")?);
    }
    while let Some(name) = next {
        let missing = || StoreError::failed(format!("a part of the record of {run} is missing"));
        let (previous, texts) = appends.remove(&name).ok_or_else(missing)?;
        newest_first.push(String::from_iter(texts.into_values()));
        next = previous;
    }
    let lines = newest_first.iter().rev().flat_map(|text| text.lines());
    check_format(lines.clone().next().unwrap_or_default())?;
    Ok(lines
        .map(|line| stored::decode(line, "an entry"))
        .collect::<Result<_, _>>()
        .map_err(StoreError::Failed)?)
}

async fn summaries(db: Arc<Db>, query: Query) -> Result<Vec<Summary>, Error> {
    let named = [
        ("project", query.project.as_deref()),
        ("job", query.job.as_deref()),
        ("outcome", query.outcome.map(|one| one.name())),
    ];
    let mut filter = Document::from_iter(
        named.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into()))),
    );
    if !query.labels.is_empty() {
        filter.insert("labels", doc! { "$all": Vec::from_iter(query.labels.iter().map(|(name, value)| label(name, value))) });
    }
    if let Some(before) = query.before {
        filter.insert("order", doc! { "$lt": head(&db, before).await?.get_i64("order")? });
    }
    // To MongoDB, a limit of 0 is none.
    let limit = match query.limit {
        Some(0) => return Ok(Vec::new()),
        limit => limit.and_then(|limit| i32::try_from(limit).ok()).unwrap_or(0),
    };
    let runs = db.collection("runs");
    let found = runs
        .find(filter)
        .sort(doc! { "order": -1 })
        .projection(doc! { "summary": true, "format": true })
        .limit(limit.into())
        .await?;
    found.err_into().and_then(async |run| summary(&run)).try_collect().await
}

#[async_trait]
impl History for MongoStore {
    async fn entries(&self, run: Handle) -> Result<Vec<Entry>, StoreError> {
        self.0.run(Some(run), move |db| entries(db, run)).await
    }

    async fn summary(&self, run: Handle) -> Result<Summary, StoreError> {
        self.0.run(Some(run), move |db| async move { summary(&head(&db, run).await?) }).await
    }

    async fn summaries(&self, query: &Query) -> Result<Vec<Summary>, StoreError> {
        let query = query.clone();
        self.0.run(READ, move |db| summaries(db, query.clone())).await
    }

    async fn remove(&self, runs: &[Handle]) -> Result<(), StoreError> {
        let among = doc! { "$in": Vec::from_iter(runs.iter().map(Handle::as_str)) };
        let remove = move |db: Arc<Db>| {
            let among = among.clone();
            async move {
                db.collection("runs").delete_many(doc! { "_id": &among }).await?;
                Ok(db.collection("entries").delete_many(doc! { "run": among }).await.map(drop)?)
            }
        };
        self.0.run(Some("remove"), remove).await
    }
}
