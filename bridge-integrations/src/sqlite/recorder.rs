//! Opening runs and appending to them.

use async_trait::async_trait;
use bridge_core::record::{Entry, Opening};
use bridge_core::store::{RunRecorder, StoreError, check_append};
use bridge_core::{Handle, Outcome, Summary};
use rusqlite::{Connection, OptionalExtension, params};

use super::database::Survives;
use super::{Error, SqliteStore, history};
use crate::stored;

#[async_trait]
impl RunRecorder for SqliteStore {
    async fn open(&self, opening: &Opening) -> Result<(), StoreError> {
        let (run, project, job) = (opening.handle, opening.project.clone(), opening.job.clone());
        let summary = stored::encode(&Summary::new(opening))?;
        let entry = [stored::encode(&Entry::Opened(Box::new(opening.clone())))?];
        let open = self.worker.write(Survives::Kill, move |transaction| {
            let sql = transaction.sql;
            let mut insert = sql.prepare_cached(
                "INSERT INTO runs (handle, owner, project, job, summary) VALUES (?, ?, ?, ?, ?)
                 ON CONFLICT (handle) DO NOTHING",
            )?;
            match insert.execute(params![run.as_str(), transaction.owner, project, job, summary])? {
                0 => Err(StoreError::Taken(run).into()),
                _ => insert_entries(sql, sql.last_insert_rowid(), 0, &entry),
            }
        });
        open.await
    }

    async fn append(&self, run: Handle, entries: &[Entry]) -> Result<u64, StoreError> {
        let texts = entries.iter().map(stored::encode).collect::<Result<Vec<_>, _>>()?;
        let notable = entries.iter().zip(&texts).filter(|(entry, _)| entry.changes_summary());
        let notable: Vec<Entry> =
            notable.map(|(_, text)| stored::reread(text)).collect::<Result<_, _>>()?;
        let closes = notable.iter().any(|entry| matches!(entry, Entry::Closed(_)));
        let [if_open, if_closed] = [false, true].map(|closed| check_append(run, closed, entries));

        let survives = if closes { Survives::PowerCut } else { Survives::Kill };
        let append = self.worker.write(survives, move |transaction| {
            let sql = transaction.sql;
            let End { id, closed, next } = End::of(sql, run)?;
            if closed { &if_closed } else { &if_open }.clone()?;
            if !notable.is_empty() {
                update_summary(sql, run, &notable)?;
            }
            insert_entries(sql, id, next, &texts)?;
            Ok(next.unsigned_abs())
        });
        append.await
    }
}

/// Where a record stands.
struct End {
    id: i64,
    closed: bool,
    next: i64,
}

impl End {
    fn of(sql: &Connection, run: Handle) -> Result<Self, Error> {
        let mut select = sql.prepare_cached(
            "SELECT id, owner IS NULL, (SELECT max(sequence) FROM entries WHERE run = runs.id) + 1
             FROM runs WHERE handle = ?",
        )?;
        let end = select.query_row([run.as_str()], |row| {
            Ok(Self { id: row.get(0)?, closed: row.get(1)?, next: row.get(2)? })
        });
        Ok(end.optional()?.ok_or(StoreError::Unknown(run))?)
    }
}

fn insert_entries(sql: &Connection, run: i64, first: i64, texts: &[String]) -> Result<(), Error> {
    let mut insert =
        sql.prepare_cached("INSERT INTO entries (run, sequence, entry) VALUES (?, ?, ?)")?;
    for (sequence, text) in (first..).zip(texts) {
        insert.execute(params![run, sequence, text])?;
    }
    Ok(())
}

fn update_summary(sql: &Connection, run: Handle, entries: &[Entry]) -> Result<(), Error> {
    let mut summary = history::summary(sql, run)?;
    entries.iter().for_each(|entry| summary.absorb(entry));
    let mut update = sql.prepare_cached(
        "UPDATE runs SET summary = ?1, outcome = ?2, owner = iif(?2 IS NULL, owner, NULL)
         WHERE handle = ?3",
    )?;
    let outcome = summary.outcome.map(Outcome::name);
    update.execute(params![stored::encode(&summary)?, outcome, run.as_str()])?;
    Ok(())
}
