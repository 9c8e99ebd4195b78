//! Reading runs, and removing them.

use std::sync::Arc;

use async_trait::async_trait;
use bridge_core::blob::{Blobs, FolderBlobs};
use bridge_core::record::{Entry, check_format};
use bridge_core::store::{History, Query, StoreError};
use bridge_core::{Handle, Outcome, Summary};
use rusqlite::{Connection, OptionalExtension, ToSql};

use super::database::Survives;
use super::{Error, SqliteStore};

/// How many summaries one job reads, so that a long listing does not hold up writes.
const STRIDE: usize = 512;

#[async_trait]
impl History for SqliteStore {
    fn blobs(&self) -> Option<Arc<dyn Blobs>> {
        Some(Arc::new(FolderBlobs::new(self.folder())))
    }

    async fn entries(&self, run: Handle) -> Result<Vec<Entry>, StoreError> {
        self.worker.read(move |sql, _| entries(sql, run)).await
    }

    async fn summary(&self, run: Handle) -> Result<Summary, StoreError> {
        self.worker.read(move |sql, _| summary(sql, run)).await
    }

    async fn summaries(&self, query: &Query) -> Result<Vec<Summary>, StoreError> {
        let mut below = Some(match query.before {
            Some(run) => self.worker.read(move |sql, _| id(sql, run)).await?,
            None => i64::MAX,
        });
        let (mut found, limit) = (Vec::new(), query.limit.unwrap_or(usize::MAX));
        while let Some(start) = below.filter(|_| found.len() < limit) {
            let rest = query.clone().limit(limit - found.len());
            let (more, next) = self.worker.read(move |sql, _| stride(sql, &rest, start)).await?;
            found.extend(more);
            below = next;
        }
        Ok(found)
    }

    async fn remove(&self, runs: &[Handle]) -> Result<(), StoreError> {
        let runs = runs.to_vec();
        self.worker
            .write(Survives::Kill, move |transaction| delete(transaction.sql, &runs))
            .await?;
        // The runs are gone either way, and pages that stay in the file are used again.
        if let Err(error) = self.worker.read(|sql, _| give_space_back(sql)).await {
            tracing::warn!(%error, "the store could not shrink");
        }
        Ok(())
    }
}

fn id(sql: &Connection, run: Handle) -> Result<i64, Error> {
    let mut select = sql.prepare_cached("SELECT id FROM runs WHERE handle = ?")?;
    let id = select.query_row([run.as_str()], |row| row.get(0)).optional()?;
    Ok(id.ok_or(StoreError::Unknown(run))?)
}

fn entries(sql: &Connection, run: Handle) -> Result<Vec<Entry>, Error> {
    let mut select = sql.prepare_cached(
        "SELECT entry FROM entries WHERE run = (SELECT id FROM runs WHERE handle = ?)
         ORDER BY sequence",
    )?;
    let what = format!("an entry of {run}");
    let texts = select.query_map([run.as_str()], |row| row.get::<_, String>(0))?;
    let mut entries = Vec::new();
    for text in texts {
        let text = text?;
        if entries.is_empty() {
            check_format(&text)?;
        }
        entries.push(super::decode(&text, &what)?);
    }
    if entries.is_empty() { Err(StoreError::Unknown(run).into()) } else { Ok(entries) }
}

pub(super) fn summary(sql: &Connection, run: Handle) -> Result<Summary, Error> {
    let mut select = sql.prepare_cached("SELECT summary FROM runs WHERE handle = ?")?;
    let text: Option<String> = select.query_row([run.as_str()], |row| row.get(0)).optional()?;
    let summary =
        super::decode(&text.ok_or(StoreError::Unknown(run))?, &format!("the summary of {run}"));
    summary.or_else(|damage| check_record(sql, id(sql, run)?).and(Err(damage)))
}

/// A summary has no version of its own, so one that cannot be read is judged by its record's.
fn check_record(sql: &Connection, id: i64) -> Result<(), Error> {
    let select = "SELECT entry FROM entries WHERE run = ? AND sequence = 0";
    Ok(check_format(&sql.query_row(select, [id], |row| row.get::<_, String>(0))?)?)
}

/// The matches among the next runs below an id, and the id to go on from if there may be more.
fn stride(
    sql: &Connection,
    query: &Query,
    below: i64,
) -> Result<(Vec<Summary>, Option<i64>), Error> {
    let filters = [
        ("job", query.job.as_deref()),
        ("outcome", query.outcome.map(Outcome::name)),
        ("project", query.project.as_deref()),
    ];
    let mut text = String::from("SELECT id, summary FROM runs WHERE id < ?");
    let mut values: Vec<&dyn ToSql> = vec![&below];
    for (column, value) in filters.iter().filter(|(_, value)| value.is_some()) {
        // A unary plus rules out a column's index, which leaves the most selective one.
        text += &format!(" AND {}{column} = ?", if values.len() > 1 { "+" } else { "" });
        values.push(value);
    }
    let mut select = sql.prepare_cached(&(text + " ORDER BY id DESC"))?;
    let mut rows = select.query(&*values)?;

    let (mut found, mut last) = (Vec::new(), None);
    for _ in 0..STRIDE {
        let Some(row) = rows.next()? else { return Ok((found, None)) };
        last = Some(row.get(0)?);
        let summary = super::decode(&row.get::<_, String>(1)?, "a run's summary")
            .or_else(|damage| check_record(sql, row.get(0)?).and(Err(damage)))?;
        found.extend(query.matches(&summary).then_some(summary));
        if Some(found.len()) == query.limit {
            break;
        }
    }
    Ok((found, last))
}

fn delete(sql: &Connection, runs: &[Handle]) -> Result<(), Error> {
    let mut entries = sql
        .prepare_cached("DELETE FROM entries WHERE run = (SELECT id FROM runs WHERE handle = ?)")?;
    let mut summary = sql.prepare_cached("DELETE FROM runs WHERE handle = ?")?;
    for run in runs {
        entries.execute([run.as_str()])?;
        summary.execute([run.as_str()])?;
    }
    Ok(())
}

fn give_space_back(sql: &Connection) -> Result<(), Error> {
    // Each step frees one page.
    sql.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
    Ok(sql.pragma(None, "wal_checkpoint", "TRUNCATE", |_| Ok(()))?)
}
