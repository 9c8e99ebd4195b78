//! A store that lasts as long as the process.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use async_trait::async_trait;
use indexmap::IndexMap;
use serde_json::Value;

use super::{Documents, History, Ledger, RunRecorder, check_append};
use crate::base::{Handle, StoreError};
use crate::data::{Entry, Marker, Opening, Query, Summary};

/// A store in memory, for tests and for hosts that keep nothing.
///
/// A clone is the same owner. A [`sibling`](Self::sibling) is another, like a second process.
#[derive(Debug, Clone, Default)]
pub struct MemoryStore {
    contents: Arc<Mutex<Contents>>,
    life: Arc<()>,
}

#[derive(Debug, Default)]
struct Contents {
    runs: IndexMap<Handle, Run>,
    markers: IndexMap<String, (Marker, Weak<()>)>,
    shelves: BTreeMap<String, BTreeMap<String, Value>>,
}

#[derive(Debug)]
struct Run {
    summary: Summary,
    entries: Vec<Entry>,
    owner: Option<Weak<()>>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// Another owner of the same contents. It counts as dead once it and its clones are dropped.
    #[must_use]
    pub fn sibling(&self) -> Self {
        Self { contents: Arc::clone(&self.contents), life: Arc::default() }
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        crate::base::lock(&self.contents)
    }

    fn with_run<T>(&self, run: Handle, read: impl FnOnce(&mut Run) -> T) -> Result<T, StoreError> {
        self.contents().runs.get_mut(&run).map(read).ok_or(StoreError::Unknown(run))
    }
}

#[async_trait]
impl RunRecorder for MemoryStore {
    async fn open(&self, opening: &Opening) -> Result<(), StoreError> {
        let mut contents = self.contents();
        let indexmap::map::Entry::Vacant(free) = contents.runs.entry(opening.handle) else {
            return Err(StoreError::Taken(opening.handle));
        };
        free.insert(Run {
            summary: Summary::new(opening),
            entries: vec![Entry::Opened(Box::new(opening.clone()))],
            owner: Some(Arc::downgrade(&self.life)),
        });
        Ok(())
    }

    async fn append(&self, run: Handle, entries: &[Entry]) -> Result<u64, StoreError> {
        self.with_run(run, |kept| {
            check_append(run, kept.summary.outcome.is_some(), entries)?;
            let first = kept.entries.len() as u64;
            entries.iter().for_each(|entry| kept.summary.absorb(entry));
            kept.entries.extend_from_slice(entries);
            Ok(first)
        })?
    }
}

#[async_trait]
impl History for MemoryStore {
    async fn entries(&self, run: Handle) -> Result<Vec<Entry>, StoreError> {
        self.with_run(run, |kept| kept.entries.clone())
    }

    async fn summary(&self, run: Handle) -> Result<Summary, StoreError> {
        self.with_run(run, |kept| kept.summary.clone())
    }

    async fn summaries(&self, query: &Query) -> Result<Vec<Summary>, StoreError> {
        let runs = &self.contents().runs;
        let end = match query.before {
            Some(run) => runs.get_index_of(&run).ok_or(StoreError::Unknown(run))?,
            None => runs.len(),
        };
        let earlier = runs[..end].values().rev().map(|kept| &kept.summary);
        let matching = earlier.filter(|summary| query.matches(summary));
        Ok(matching.take(query.limit.unwrap_or(usize::MAX)).cloned().collect())
    }

    async fn remove(&self, runs: &[Handle]) -> Result<(), StoreError> {
        let gone: HashSet<_> = runs.iter().collect();
        self.contents().runs.retain(|handle, _| !gone.contains(handle));
        Ok(())
    }
}

#[async_trait]
impl Ledger for MemoryStore {
    async fn mark(&self, marker: &Marker) -> Result<(), StoreError> {
        let owned = (marker.clone(), Arc::downgrade(&self.life));
        self.contents().markers.insert(marker.key.clone(), owned);
        Ok(())
    }

    async fn update(&self, marker: &Marker) -> Result<(), StoreError> {
        if let Some((kept, _)) = self.contents().markers.get_mut(&marker.key) {
            kept.clone_from(marker);
        }
        Ok(())
    }

    async fn clear(&self, key: &str) -> Result<(), StoreError> {
        self.contents().markers.shift_remove(key);
        Ok(())
    }

    async fn markers(&self) -> Result<Vec<Marker>, StoreError> {
        let seen = |(marker, owner): &(Marker, Weak<()>)| Marker {
            orphaned: owner.strong_count() == 0,
            ..marker.clone()
        };
        Ok(self.contents().markers.values().map(seen).collect())
    }

    async fn orphans(&self) -> Result<Vec<Handle>, StoreError> {
        let orphaned = |run: &&Run| {
            run.summary.outcome.is_none()
                && run.owner.as_ref().is_some_and(|owner| owner.strong_count() == 0)
        };
        Ok(self.contents().runs.values().filter(orphaned).map(|run| run.summary.handle).collect())
    }

    async fn disown(&self, runs: &[Handle]) -> Result<(), StoreError> {
        for run in runs {
            _ = self.with_run(*run, |kept| {
                kept.owner.take_if(|owner| owner.as_ptr() == Arc::as_ptr(&self.life))
            });
        }
        Ok(())
    }

    async fn adopt(&self, run: Handle) -> Result<(), StoreError> {
        _ = self.with_run(run, |kept| kept.owner = Some(Arc::downgrade(&self.life)));
        Ok(())
    }
}

#[async_trait]
impl Documents for MemoryStore {
    async fn get(&self, shelf: &str, key: &str) -> Result<Option<Value>, StoreError> {
        Ok(self.contents().shelves.get(shelf).and_then(|shelf| shelf.get(key)).cloned())
    }

    async fn list(&self, shelf: &str) -> Result<Vec<(String, Value)>, StoreError> {
        Ok(self.contents().shelves.get(shelf).cloned().into_iter().flatten().collect())
    }

    async fn put(&self, shelf: &str, key: &str, value: Option<&Value>) -> Result<(), StoreError> {
        let mut contents = self.contents();
        let shelf = contents.shelves.entry(shelf.to_owned()).or_default();
        match value {
            Some(value) => shelf.insert(key.to_owned(), value.clone()),
            None => shelf.remove(key),
        };
        Ok(())
    }

    async fn swap(
        &self,
        shelf: &str,
        key: &str,
        old: Option<&Value>,
        new: &Value,
    ) -> Result<bool, StoreError> {
        let mut contents = self.contents();
        let shelf = contents.shelves.entry(shelf.to_owned()).or_default();
        let unchanged = shelf.get(key) == old;
        if unchanged {
            shelf.insert(key.to_owned(), new.clone());
        }
        Ok(unchanged)
    }
}
