//! Small documents on shelves.

use std::sync::Arc;

use async_trait::async_trait;
use bridge_core::store::{Documents, StoreError};
use bridge_core::{Value, json};
use futures::TryStreamExt as _;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Document, doc};

use super::MongoStore;
use super::link::{Db, Error, READ, is_duplicate};
use crate::stored;

const DOCUMENTS: &str = "documents";

fn id(shelf: &str, key: &str) -> String {
    json!([shelf, key]).to_string()
}

/// `write` names this write, by which a repeated attempt knows its own work.
fn written(shelf: &str, key: &str, value: &Value) -> Result<Document, StoreError> {
    Ok(
        doc! { "_id": id(shelf, key), "shelf": shelf, "key": key, "value": stored::encode(value)?, "write": ObjectId::new() },
    )
}

fn value(stored: &Document) -> Result<Value, Error> {
    Ok(stored::decode(stored.get_str("value")?, "a document").map_err(StoreError::Failed)?)
}

async fn get(db: Arc<Db>, id: String) -> Result<Option<Value>, Error> {
    db.collection(DOCUMENTS).find_one(doc! { "_id": id }).await?.as_ref().map(value).transpose()
}

async fn list(db: Arc<Db>, shelf: String) -> Result<Vec<(String, Value)>, Error> {
    let all: Vec<Document> = db
        .collection(DOCUMENTS)
        .find(doc! { "shelf": shelf })
        .sort(doc! { "key": 1 })
        .await?
        .try_collect()
        .await?;
    all.iter().map(|one| Ok((one.get_str("key")?.to_owned(), value(one)?))).collect()
}

async fn put(db: Arc<Db>, id: String, new: Option<Document>) -> Result<(), Error> {
    let (documents, it) = (db.collection(DOCUMENTS), doc! { "_id": id });
    Ok(match new {
        Some(new) => documents.replace_one(it, new).upsert(true).await.map(drop),
        None => documents.delete_one(it).await.map(drop),
    }?)
}

async fn swap(db: Arc<Db>, old: Option<Value>, new: Document) -> Result<bool, Error> {
    let documents = db.collection(DOCUMENTS);
    match documents.find_one(doc! { "_id": new.get("_id") }).await? {
        Some(current) if current.get("write") == new.get("write") => Ok(true),
        Some(current) if old == Some(value(&current)?) => Ok(documents
            .replace_one(doc! { "_id": new.get("_id"), "write": current.get("write") }, new)
            .await?
            .matched_count
            == 1),
        None if old.is_none() => match documents.insert_one(new).await {
            Err(error) if is_duplicate(&error) => Ok(false),
            inserted => Ok(inserted.map(|_| true)?),
        },
        _ => Ok(false),
    }
}

#[async_trait]
impl Documents for MongoStore {
    async fn get(&self, shelf: &str, key: &str) -> Result<Option<Value>, StoreError> {
        let id = id(shelf, key);
        self.0.run(Some((shelf, key)), move |db| get(db, id.clone())).await
    }

    async fn list(&self, shelf: &str) -> Result<Vec<(String, Value)>, StoreError> {
        let shelf = shelf.to_owned();
        self.0.run(READ, move |db| list(db, shelf.clone())).await
    }

    async fn put(&self, shelf: &str, key: &str, value: Option<&Value>) -> Result<(), StoreError> {
        let (id, new) =
            (id(shelf, key), value.map(|value| written(shelf, key, value)).transpose()?);
        self.0.run(Some((shelf, key)), move |db| put(db, id.clone(), new.clone())).await
    }

    async fn swap(
        &self,
        shelf: &str,
        key: &str,
        old: Option<&Value>,
        new: &Value,
    ) -> Result<bool, StoreError> {
        let (old, new) = (old.cloned(), written(shelf, key, new)?);
        self.0.run(Some((shelf, key)), move |db| swap(db, old.clone(), new.clone())).await
    }
}
