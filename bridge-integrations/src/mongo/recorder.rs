//! Opening runs and appending to them.
//!
//! Each append is stored in pieces under a name of its own, which point at the append before. One
//! compare-and-set on the run's document then makes it the last. So an append is whole or absent,
//! and no document nears MongoDB's 16 MB.

use std::sync::Arc;

use async_trait::async_trait;
use bridge_core::record::{Entry, FORMAT, Opening};
use bridge_core::store::{RunRecorder, StoreError, check_append};
use bridge_core::{Handle, Summary};
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Document, doc};

use super::MongoStore;
use super::link::{Db, Error, is_duplicate};
use crate::stored;

const PIECE: usize = 4 << 20;

/// Entries on their way, a line each.
struct Append {
    run: Handle,
    name: ObjectId,
    lines: String,
}

impl Append {
    fn new(run: Handle, entries: &[Entry]) -> Result<Self, StoreError> {
        let lines: Vec<String> = entries.iter().map(stored::encode).collect::<Result<_, _>>()?;
        Ok(Self { run, name: ObjectId::new(), lines: lines.join("\n") })
    }

    async fn store(&self, db: &Db, previous: Option<ObjectId>) -> Result<(), Error> {
        let mut rest = self.lines.as_str();
        for piece in 0.. {
            let text;
            (text, rest) = rest.split_at(rest.floor_char_boundary(PIECE));
            let stored = doc! { "run": self.run.as_str(), "append": self.name, "piece": piece, "previous": previous, "text": text };
            db.collection("entries")
                .replace_one(doc! { "_id": format!("{}-{piece}", self.name) }, stored)
                .upsert(true)
                .await?;
            if rest.is_empty() {
                break;
            }
        }
        Ok(())
    }
}

pub(super) fn label(name: &str, value: &str) -> String {
    bridge_core::json!([name, value]).to_string()
}

pub(super) fn summary(run: &Document) -> Result<Summary, Error> {
    let format = run.get_i64("format").ok().and_then(|format| u32::try_from(format).ok());
    if let Some(found) = format.filter(|found| *found > FORMAT) {
        return Err(StoreError::Newer { found, known: FORMAT }.into());
    }
    Ok(stored::decode(run.get_str("summary")?, "a run's summary").map_err(StoreError::Failed)?)
}

#[async_trait]
impl RunRecorder for MongoStore {
    async fn open(&self, opening: &Opening) -> Result<(), StoreError> {
        let (run, labels) =
            (opening.handle, opening.labels.iter().map(|(name, value)| label(name, value)));
        let append = Append::new(run, &[Entry::Opened(opening.clone().into())])?;
        let fixed = doc! {
            "_id": run.as_str(), "project": &opening.project, "job": &opening.job, "labels": Vec::from_iter(labels),
            "format": i64::from(opening.format),
            "summary": stored::encode(&Summary::new(opening))?, "first": append.name, "last": append.name, "length": 1_i64,
        };
        let shared = Arc::new((append, fixed));
        let open = move |db: Arc<Db>| {
            let shared = Arc::clone(&shared);
            async move {
                let (append, mut head) = (&shared.0, shared.1.clone());
                append.store(&db, None).await?;
                head.extend(doc! { "order": db.next_number().await?, "owner": db.owner.id() });
                match db.collection("runs").insert_one(head).await {
                    // An earlier attempt may have got through.
                    Err(error) if is_duplicate(&error) => {
                        let ours = db
                            .collection("runs")
                            .find_one(doc! { "_id": run.as_str(), "first": append.name })
                            .await?;
                        ours.map(drop).ok_or(StoreError::Taken(run).into())
                    }
                    inserted => Ok(inserted.map(drop)?),
                }
            }
        };
        self.0.run(Some(run), open).await
    }

    async fn append(&self, run: Handle, entries: &[Entry]) -> Result<u64, StoreError> {
        let append = Append::new(run, entries)?;
        let notable =
            entries.iter().zip(append.lines.lines()).filter(|(entry, _)| entry.changes_summary());
        let notable: Vec<Entry> =
            notable.map(|(_, line)| stored::reread(line)).collect::<Result<_, _>>()?;
        let (allowed, count) =
            ([false, true].map(|closed| check_append(run, closed, entries)), entries.len() as i64);
        let shared = Arc::new((append, notable, allowed));
        let append = move |db: Arc<Db>| {
            let shared = Arc::clone(&shared);
            async move {
                let ((append, notable, allowed), runs) = (&*shared, db.collection("runs"));
                loop {
                    let head = runs
                        .find_one(doc! { "_id": run.as_str() })
                        .await?
                        .ok_or(StoreError::Unknown(run))?;
                    let (last, length, mut summary) =
                        (head.get_object_id("last")?, head.get_i64("length")?, summary(&head)?);
                    if last == append.name || count == 0 {
                        return Ok((length - count).unsigned_abs());
                    }
                    allowed[usize::from(summary.outcome.is_some())].clone()?;
                    append.store(&db, Some(last)).await?;
                    notable.iter().for_each(|entry| summary.absorb(entry));
                    let (text, outcome) =
                        (stored::encode(&summary)?, summary.outcome.map(|outcome| outcome.name()));
                    let mut change = doc! { "$set": { "last": append.name, "length": length + count, "summary": text, "outcome": outcome } };
                    change.extend(
                        outcome.map(|_| ("$unset".to_owned(), doc! { "owner": true }.into())),
                    );
                    if runs
                        .update_one(doc! { "_id": run.as_str(), "last": last }, change)
                        .await?
                        .matched_count
                        == 1
                    {
                        return Ok(length.unsigned_abs());
                    }
                }
            }
        };
        self.0.run(Some(run), append).await
    }
}
