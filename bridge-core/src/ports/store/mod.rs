//! Where records, leases and small documents are kept.

mod memory;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

pub use memory::*;

use crate::base::{Handle, StoreError};
use crate::data::{Entry, Marker, Opening, Query, Summary};
use crate::ports::Blobs;

/// The append side of the history.
#[async_trait]
pub trait RunRecorder: Send + Sync + 'static {
    /// Creates a record whose entry 0 is this opening.
    ///
    /// # Errors
    /// [`StoreError::Taken`] if the handle exists. The driver then tries another.
    async fn open(&self, opening: &Opening) -> Result<(), StoreError>;

    /// Appends entries, all or none, and returns the sequence number of the first.
    ///
    /// When it returns, the entries survive the death of the process. If one of them is
    /// [`Entry::Closed`], they also survive a power cut.
    ///
    /// # Errors
    /// [`StoreError::Unknown`] for a run that was never opened, and [`StoreError::Closed`] for
    /// anything but an [annotation](Entry::is_annotation) after the closing entry.
    async fn append(&self, run: Handle, entries: &[Entry]) -> Result<u64, StoreError>;
}

/// The read side of the history.
#[async_trait]
pub trait History: Send + Sync + 'static {
    /// A run's entries in order, so that an entry's index is its sequence number.
    ///
    /// # Errors
    /// [`StoreError::Unknown`] if there is no such run.
    async fn entries(&self, run: Handle) -> Result<Vec<Entry>, StoreError>;

    /// A run's summary.
    ///
    /// # Errors
    /// [`StoreError::Unknown`] if there is no such run.
    async fn summary(&self, run: Handle) -> Result<Summary, StoreError>;

    /// One page of the summaries that [match](Query::matches), the last opened first.
    ///
    /// # Errors
    /// [`StoreError::Unknown`] if [`Query::before`] names no run.
    async fn summaries(&self, query: &Query) -> Result<Vec<Summary>, StoreError>;

    /// Deletes runs for good, and leaves their markers. Those that do not exist are skipped.
    async fn remove(&self, runs: &[Handle]) -> Result<(), StoreError>;

    /// Where it keeps pictures and sound, if it has a place of its own for them.
    fn blobs(&self) -> Option<Arc<dyn Blobs>> {
        None
    }
}

/// What is held now, and by whom.
#[async_trait]
pub trait Ledger: Send + Sync + 'static {
    /// Adds a marker, whose key is new. When it returns, the marker survives a power cut.
    async fn mark(&self, marker: &Marker) -> Result<(), StoreError>;

    /// Replaces the marker of the same key and keeps its owner. If it is gone, it stays gone.
    async fn update(&self, marker: &Marker) -> Result<(), StoreError>;

    /// Removes a marker, whoever owns it, if it is there.
    async fn clear(&self, key: &str) -> Result<(), StoreError>;

    /// Every marker, the first marked first, with [`Marker::orphaned`] set if its owner is dead.
    ///
    /// Learn who is dead *before* reading: what an owner wrote just before it died must be seen.
    async fn markers(&self) -> Result<Vec<Marker>, StoreError>;

    /// The runs that are still open although their owner is dead.
    async fn orphans(&self) -> Result<Vec<Handle>, StoreError>;

    /// Leaves those of these runs that are open and this owner's without an owner, so that they are
    /// never orphans. They wait so for a worker of a [fleet](crate::fleet).
    async fn disown(&self, runs: &[Handle]) -> Result<(), StoreError>;

    /// Makes a run this owner's, if it exists and is open.
    async fn adopt(&self, run: Handle) -> Result<(), StoreError>;
}

/// Small JSON documents on named shelves: the accounts made, actors' notes, the state of findings.
#[async_trait]
pub trait Documents: Send + Sync + 'static {
    /// One document.
    async fn get(&self, shelf: &str, key: &str) -> Result<Option<Value>, StoreError>;

    /// A shelf's documents, in the byte order of their keys.
    async fn list(&self, shelf: &str) -> Result<Vec<(String, Value)>, StoreError>;

    /// Sets a document, or deletes it. The change survives the death of the process.
    async fn put(&self, shelf: &str, key: &str, value: Option<&Value>) -> Result<(), StoreError>;

    /// Sets a document only if it still is what [`get`](Self::get) gave, and says whether it did.
    async fn swap(
        &self,
        shelf: &str,
        key: &str,
        old: Option<&Value>,
        new: &Value,
    ) -> Result<bool, StoreError>;
}

/// All that a [`Bridge`](crate::Bridge) keeps. Implemented for whatever has the four parts.
pub trait Store: RunRecorder + History + Ledger + Documents {}

impl<T: RunRecorder + History + Ledger + Documents + ?Sized> Store for T {}

/// Changes a document without losing what another process writes at the same time.
pub(crate) async fn amend<T>(
    store: &dyn Store,
    shelf: &str,
    key: &str,
    change: impl Fn(&mut T),
) -> Result<T, StoreError>
where
    T: Default + serde::Serialize + serde::de::DeserializeOwned,
{
    loop {
        let old = store.get(shelf, key).await?;
        let mut document = old.as_ref().map(T::deserialize).transpose()?.unwrap_or_default();
        change(&mut document);
        let new = serde_json::to_value(&document)?;
        if store.swap(shelf, key, old.as_ref(), &new).await? {
            return Ok(document);
        }
    }
}

/// Checks that entries may be appended to a record that is, or is not, closed.
///
/// # Errors
/// [`StoreError::Closed`] if anything but an annotation would follow the closing entry.
pub fn check_append(run: Handle, mut closed: bool, entries: &[Entry]) -> Result<(), StoreError> {
    for entry in entries {
        if closed && !entry.is_annotation() {
            return Err(StoreError::Closed(run));
        }
        closed |= matches!(entry, Entry::Closed(_));
    }
    Ok(())
}
