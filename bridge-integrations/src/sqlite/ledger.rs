//! Markers, and what dead owners left behind.

use std::collections::BTreeSet;

use async_trait::async_trait;
use bridge_core::Handle;
use bridge_core::lease::{Marker, Revocation};
use bridge_core::store::{Ledger, StoreError};
use rusqlite::{Connection, params};

use super::database::Survives;
use super::owner::{self, NOBODY, OwnerId};
use super::{Error, Folder, SqliteStore};
use crate::stored;

#[async_trait]
impl Ledger for SqliteStore {
    async fn mark(&self, marker: &Marker) -> Result<(), StoreError> {
        let (key, text) = (marker.key.clone(), stored::encode(marker)?);
        let mark = self.worker.write(Survives::PowerCut, move |transaction| {
            let mut insert = transaction.sql.prepare_cached(
                "INSERT INTO markers (key, owner, marker) VALUES (?1, ?2, ?3)
                 ON CONFLICT (key) DO UPDATE SET owner = ?2, marker = ?3",
            )?;
            Ok(insert.execute(params![key, transaction.owner, text]).map(drop)?)
        });
        mark.await
    }

    async fn update(&self, marker: &Marker) -> Result<(), StoreError> {
        let (key, text) = (marker.key.clone(), stored::encode(marker)?);
        let update = self.worker.write(survives_update(marker), move |transaction| {
            let sql = transaction.sql;
            let mut update = sql.prepare_cached("UPDATE markers SET marker = ? WHERE key = ?")?;
            Ok(update.execute([&text, &key]).map(drop)?)
        });
        update.await
    }

    async fn clear(&self, key: &str) -> Result<(), StoreError> {
        let key = key.to_owned();
        // A marker that comes back after a power cut only costs a second revoke.
        let clear = self.worker.write(Survives::Kill, move |transaction| {
            let mut delete = transaction.sql.prepare_cached("DELETE FROM markers WHERE key = ?")?;
            Ok(delete.execute([&key]).map(drop)?)
        });
        clear.await
    }

    async fn markers(&self) -> Result<Vec<Marker>, StoreError> {
        self.worker.read(markers).await
    }

    async fn orphans(&self) -> Result<Vec<Handle>, StoreError> {
        self.worker.read(orphans).await
    }

    async fn disown(&self, runs: &[Handle]) -> Result<(), StoreError> {
        let runs = runs.to_vec();
        let disown = self.worker.write(Survives::Kill, move |transaction| {
            let mut update = transaction
                .sql
                .prepare_cached("UPDATE runs SET owner = ? WHERE handle = ? AND owner = ?")?;
            Ok(runs.iter().try_for_each(|run| {
                update.execute(params![NOBODY, run.as_str(), transaction.owner]).map(drop)
            })?)
        });
        disown.await
    }

    async fn adopt(&self, run: Handle) -> Result<(), StoreError> {
        let adopt = self.worker.write(Survives::Kill, move |transaction| {
            let mut update = transaction.sql.prepare_cached(
                "UPDATE runs SET owner = ? WHERE handle = ? AND owner IS NOT NULL",
            )?;
            Ok(update.execute(params![transaction.owner, run.as_str()]).map(drop)?)
        });
        adopt.await
    }
}

/// An id that a revoke depends on is as precious as the marker itself.
fn survives_update(marker: &Marker) -> Survives {
    match marker.revocation {
        Revocation::ById => Survives::PowerCut,
        _ => Survives::Kill,
    }
}

fn markers(sql: &Connection, folder: &Folder) -> Result<Vec<Marker>, Error> {
    let dead = dead_among(sql, folder, "SELECT DISTINCT owner FROM markers")?;
    let mut select = sql.prepare_cached("SELECT owner, marker FROM markers ORDER BY id")?;
    let markers = select.query_and_then([], |row| {
        let mut marker: Marker = super::decode(&row.get::<_, String>(1)?, "a lease's marker")?;
        marker.orphaned = dead.contains(&row.get(0)?);
        Ok(marker)
    });
    markers?.collect()
}

fn orphans(sql: &Connection, folder: &Folder) -> Result<Vec<Handle>, Error> {
    owner::forget_the_dead(folder);
    let dead = dead_among(sql, folder, "SELECT DISTINCT owner FROM runs WHERE owner IS NOT NULL")?;
    let mut select = sql.prepare_cached("SELECT id, handle FROM runs WHERE owner = ?")?;
    let mut runs = Vec::<(i64, String)>::new();
    for owner in dead {
        for run in select.query_map([owner], |row| row.try_into())? {
            runs.push(run?);
        }
    }
    runs.sort_unstable();
    let parse = |handle: &str| handle.parse().map_err(|_| Error::Damaged("a bad handle".into()));
    runs.iter().map(|(_, handle)| parse(handle)).collect()
}

/// The dead among the owners that a query lists. What is read after this has their last writes.
fn dead_among(sql: &Connection, folder: &Folder, query: &str) -> Result<BTreeSet<OwnerId>, Error> {
    let mut dead = BTreeSet::new();
    for owner in sql.prepare_cached(query)?.query_map([], |row| row.get(0))? {
        let owner = owner?;
        dead.extend(owner::is_dead(folder, owner)?.then_some(owner));
    }
    Ok(dead)
}
