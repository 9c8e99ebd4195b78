//! Small documents on shelves.

use async_trait::async_trait;
use bridge_core::store::{Documents, StoreError};
use rusqlite::{Connection, OptionalExtension};
use serde_json::Value;

use super::database::Survives;
use super::{Error, SqliteStore};
use crate::stored;

#[async_trait]
impl Documents for SqliteStore {
    async fn get(&self, shelf: &str, key: &str) -> Result<Option<Value>, StoreError> {
        let (shelf, key) = (shelf.to_owned(), key.to_owned());
        self.worker.read(move |sql, _| get(sql, &shelf, &key)).await
    }

    async fn list(&self, shelf: &str) -> Result<Vec<(String, Value)>, StoreError> {
        let shelf = shelf.to_owned();
        self.worker.read(move |sql, _| list(sql, &shelf)).await
    }

    async fn put(&self, shelf: &str, key: &str, value: Option<&Value>) -> Result<(), StoreError> {
        let (shelf, key) = (shelf.to_owned(), key.to_owned());
        let text = value.map(stored::encode).transpose()?;
        let put = self.worker.write(Survives::Kill, move |transaction| match &text {
            Some(text) => set(transaction.sql, &shelf, &key, text),
            None => delete(transaction.sql, &shelf, &key),
        });
        put.await
    }

    async fn swap(
        &self,
        shelf: &str,
        key: &str,
        old: Option<&Value>,
        new: &Value,
    ) -> Result<bool, StoreError> {
        let (shelf, key) = (shelf.to_owned(), key.to_owned());
        let (old, new) = (old.cloned(), stored::encode(new)?);
        let swap = self.worker.write(Survives::Kill, move |transaction| {
            let unchanged = get(transaction.sql, &shelf, &key)? == old;
            if unchanged {
                set(transaction.sql, &shelf, &key, &new)?;
            }
            Ok(unchanged)
        });
        swap.await
    }
}

fn get(sql: &Connection, shelf: &str, key: &str) -> Result<Option<Value>, Error> {
    let mut select =
        sql.prepare_cached("SELECT document FROM documents WHERE shelf = ? AND key = ?")?;
    let text: Option<String> = select.query_row([shelf, key], |row| row.get(0)).optional()?;
    text.map(|text| super::decode(&text, "a document")).transpose()
}

fn list(sql: &Connection, shelf: &str) -> Result<Vec<(String, Value)>, Error> {
    let mut select =
        sql.prepare_cached("SELECT key, document FROM documents WHERE shelf = ? ORDER BY key")?;
    let documents = select.query_and_then([shelf], |row| {
        Ok((row.get(0)?, super::decode(&row.get::<_, String>(1)?, "a document")?))
    });
    documents?.collect()
}

fn set(sql: &Connection, shelf: &str, key: &str, text: &str) -> Result<(), Error> {
    let mut insert = sql.prepare_cached(
        "INSERT INTO documents (shelf, key, document) VALUES (?1, ?2, ?3)
         ON CONFLICT (shelf, key) DO UPDATE SET document = ?3",
    )?;
    Ok(insert.execute([shelf, key, text]).map(drop)?)
}

fn delete(sql: &Connection, shelf: &str, key: &str) -> Result<(), Error> {
    let mut delete = sql.prepare_cached("DELETE FROM documents WHERE shelf = ? AND key = ?")?;
    Ok(delete.execute([shelf, key]).map(drop)?)
}
