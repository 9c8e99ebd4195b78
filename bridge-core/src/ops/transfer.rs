//! A history as lines of JSON, to move it between stores.

use std::collections::HashSet;
use std::io::{BufRead, Read as _, Write};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Bridge;
use super::related::Relations;
use crate::base::{Ceiling, Outcome, StoreError};
use crate::data::{Entry, Marker, Query, Record, check_format};

/// The version of the lines that this release writes.
const FORMAT: u32 = 2;
/// A blob goes in pieces of this size.
const PIECE: u64 = 4 << 20;
/// The shelves that outlast a process's own work.
const SHELVES: [&str; 8] = [
    "accounts",
    "budgets",
    "configurations",
    "findings",
    "learned",
    "notes",
    "roster",
    "test-cases",
];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum HistoryLine {
    BridgeHistory(u32),
    Document {
        shelf: String,
        key: String,
        value: Value,
    },
    /// It comes before the run that refers to it.
    Blob {
        key: String,
        offset: u64,
        base64: String,
    },
    Run(Vec<Entry>),
    Marker(Box<Marker>),
    End,
}

/// What was moved.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Moved {
    /// So many runs.
    pub runs: u64,
    /// So many were left out: from an export those still open, from an import those already there.
    pub left_out: u64,
}

impl Bridge {
    /// Writes the closed runs that match, oldest first, with their pictures and sound, the leases
    /// that they still hold, and the store's documents. A scenario's parts and a finding's witness go
    /// with their run.
    ///
    /// # Errors
    /// If the store or the writer fails.
    pub async fn export(&self, query: &Query, mut out: impl Write) -> Result<Moved, StoreError> {
        let unwritten =
            |error| StoreError::failed(format!("the history cannot be written: {error}"));
        let mut write = |line: HistoryLine| {
            let written = serde_json::to_writer(&mut out, &line).map_err(std::io::Error::from);
            written
                .and_then(|()| out.write_all(b"\n"))
                .and_then(|()| out.flush())
                .map_err(unwritten)
        };
        write(HistoryLine::BridgeHistory(FORMAT))?;
        for shelf in SHELVES {
            let mut documents = self.store().list(shelf).await?.into_iter();
            documents.try_for_each(|(key, value)| {
                write(HistoryLine::Document { shelf: shelf.to_owned(), key, value })
            })?;
        }
        let (mut all, mut matching, mut relations) = (Vec::new(), Vec::new(), Relations::default());
        self.each_run(query, |run| matching.push(run.handle)).await?;
        self.each_run(&Query::default(), |run| {
            relations.add(&run);
            all.push((run.handle, run.outcome.is_some()));
        })
        .await?;
        let (wanted, mut closed, mut moved) =
            (relations.extend(matching), Vec::new(), Moved::default());
        for (run, is_closed) in all.into_iter().filter(|(run, _)| wanted.contains(run)) {
            if is_closed { closed.push(run) } else { moved.left_out += 1 }
        }
        for run in closed.iter().rev() {
            let entries = match self.store().entries(*run).await {
                // It was pruned after it was listed.
                Err(StoreError::Unknown(_)) => continue,
                entries => entries?,
            };
            for blob in entries.iter().filter_map(|entry| {
                if let Entry::Step(step) = entry { step.deed.blob() } else { None }
            }) {
                let size = self.blobs().size(&blob.key).await?.unwrap_or_default();
                for offset in (0..size).step_by(PIECE as usize) {
                    let piece = offset..size.min(offset + PIECE);
                    let bytes = match self.blobs().read(&blob.key, piece).await {
                        Err(_) if self.blobs().size(&blob.key).await?.is_none() => break,
                        bytes => bytes?,
                    };
                    write(HistoryLine::Blob {
                        key: blob.key.clone(),
                        offset,
                        base64: BASE64_STANDARD.encode(bytes),
                    })?;
                }
            }
            write(HistoryLine::Run(entries))?;
            moved.runs += 1;
        }
        let closed = HashSet::<_>::from_iter(closed);
        let mut markers =
            self.store().markers().await?.into_iter().filter(|marker| closed.contains(&marker.run));
        markers.try_for_each(|marker| write(HistoryLine::Marker(marker.into())))?;
        write(HistoryLine::End).map(|()| moved)
    }

    /// Adds what [`export`](Self::export) wrote. Runs and documents that are here already stay as
    /// they are, so it can be done again after an interruption.
    ///
    /// # Errors
    /// If it is no such history, is newer or is cut short, or the store fails. What came before
    /// the error has been added.
    pub async fn import(&self, mut input: impl BufRead) -> Result<Moved, StoreError> {
        let (store, mut moved) = (self.store(), Moved::default());
        for (number, text) in (1..).zip(std::iter::from_fn(|| read_line(&mut input).transpose())) {
            let text = text.map_err(|error| {
                StoreError::failed(format!("line {number} cannot be read: {error}"))
            })?;
            let mut reader =
                serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
            let foreign = || {
                StoreError::failed(format!(
                    "line {number} is no part of a history from `bridge export`"
                ))
            };
            match HistoryLine::deserialize(&mut reader) {
                Ok(HistoryLine::BridgeHistory(found)) if found > FORMAT => {
                    return Err(StoreError::Newer { found, known: FORMAT });
                }
                Ok(HistoryLine::BridgeHistory(_)) => {}
                _ if number == 1 => return Err(foreign()),
                Ok(HistoryLine::Document { shelf, key, value }) => {
                    _ = store.swap(&shelf, &key, None, &value).await?
                }
                Ok(HistoryLine::Blob { key, offset, base64 }) => {
                    if self.blobs().size(&key).await?.unwrap_or_default() == offset {
                        self.blobs()
                            .append(
                                &key,
                                BASE64_STANDARD.decode(base64).map_err(|_| foreign())?.into(),
                            )
                            .await?;
                    }
                }
                Ok(HistoryLine::Run(entries)) if self.import_run(&entries).await? => {
                    moved.runs += 1
                }
                Ok(HistoryLine::Run(_)) => moved.left_out += 1,
                Ok(HistoryLine::Marker(marker)) => store.mark(&marker).await?,
                Ok(HistoryLine::End) => return Ok(moved),
                Err(_) if text.trim().is_empty() => {}
                Err(_) => return check_run_format(&text).and(Err(foreign())),
            }
        }
        Err(StoreError::failed(format!("the history is cut short, after {} new runs", moved.runs)))
    }

    /// Says whether it was new.
    async fn import_run(&self, entries: &[Entry]) -> Result<bool, StoreError> {
        Record::from_entries(entries.iter().take(1).cloned())?;
        let [first @ Entry::Opened(opening), rest @ ..] = entries else { return Ok(false) };
        match self.store().open(opening).await {
            Err(StoreError::Taken(run)) => match self.store().entries(run).await?.as_slice() {
                [only] if only == first => {}
                // An import was killed here, and a sweep took the run for one that had died.
                [same, swept @ Entry::Closed(closing)]
                    if same == first
                        && closing.outcome == Outcome::Interrupted
                        && !rest.contains(swept) =>
                {
                    self.store().remove(&[run]).await?;
                    self.store().open(opening).await?;
                }
                [same, ..] if same == first => return Ok(false),
                _ => {
                    return Err(StoreError::failed(format!(
                        "another run has the handle {run} here"
                    )));
                }
            },
            opened => opened?,
        }
        self.store().append(opening.handle, rest).await.map(|_| true)
    }
}

/// Tells a run of a later release from a line that is damaged.
fn check_run_format(line: &str) -> Result<(), StoreError> {
    let line: Value = serde_json::from_str(line).unwrap_or_default();
    check_format(&line["run"][0].to_string())
}

fn read_line(input: &mut impl BufRead) -> std::io::Result<Option<String>> {
    let (mut line, most) = (Vec::new(), Ceiling::RECORD.get());
    match input.take((most as u64).saturating_add(1)).read_until(b'\n', &mut line)? {
        0 => Ok(None),
        read if read > most => {
            Err(std::io::Error::other(format!("it is longer than {}", Ceiling::RECORD)))
        }
        _ => String::from_utf8(line).map(Some).map_err(std::io::Error::other),
    }
}
