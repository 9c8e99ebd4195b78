//! A store with fault points.

// A default that is not forwarded would change what is wrapped.
#![deny(clippy::missing_trait_methods)]

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use bridge_core::blob::Blobs;
use bridge_core::lease::Marker;
use bridge_core::record::{Entry, Opening};
use bridge_core::store::{Documents, History, Ledger, Query, RunRecorder, Store, StoreError};
use bridge_core::{Handle, Summary, Value};

use super::{Faults, Faulty};
use crate::Call;

/// Emptied by a crash, which is how other owners of the store learn of it.
type Slot<S> = Arc<Mutex<Option<Arc<S>>>>;

impl Faults {
    /// The same store, with a fault point before and after each call.
    ///
    /// Give it an owner of its own, such as a [sibling](bridge_core::store::MemoryStore::sibling),
    /// and keep no clone: a crash drops it.
    pub fn store<S: Store>(&self, store: S) -> impl Store + use<S> {
        let slot = Arc::new(Mutex::new(Some(Arc::new(store))));
        let weak = Arc::downgrade(&slot);
        self.on_crash(move || {
            if let Some(slot) = weak.upgrade() {
                slot.lock().unwrap_or_else(PoisonError::into_inner).take();
            }
        });
        self.wrap(slot)
    }
}

impl<S> Faulty<Slot<S>> {
    fn store(&self) -> Result<Arc<S>, StoreError> {
        let store = self.inner.lock().unwrap_or_else(PoisonError::into_inner).clone();
        store.ok_or_else(|| StoreError::failed("the process has crashed"))
    }
}

#[async_trait]
impl<S: Store> RunRecorder for Faulty<Slot<S>> {
    async fn open(&self, opening: &Opening) -> Result<(), StoreError> {
        self.faults.around(Call::OpenRecord, async { self.store()?.open(opening).await }).await
    }

    async fn append(&self, run: Handle, entries: &[Entry]) -> Result<u64, StoreError> {
        self.faults.around(Call::Append, async { self.store()?.append(run, entries).await }).await
    }
}

#[async_trait]
impl<S: Store> History for Faulty<Slot<S>> {
    fn blobs(&self) -> Option<Arc<dyn Blobs>> {
        self.store().ok()?.blobs()
    }

    async fn entries(&self, run: Handle) -> Result<Vec<Entry>, StoreError> {
        self.faults.around(Call::ReadEntries, async { self.store()?.entries(run).await }).await
    }

    async fn summary(&self, run: Handle) -> Result<Summary, StoreError> {
        self.faults.around(Call::ReadSummary, async { self.store()?.summary(run).await }).await
    }

    async fn summaries(&self, query: &Query) -> Result<Vec<Summary>, StoreError> {
        self.faults.around(Call::ListRuns, async { self.store()?.summaries(query).await }).await
    }

    async fn remove(&self, runs: &[Handle]) -> Result<(), StoreError> {
        self.faults.around(Call::RemoveRuns, async { self.store()?.remove(runs).await }).await
    }
}

#[async_trait]
impl<S: Store> Ledger for Faulty<Slot<S>> {
    async fn mark(&self, marker: &Marker) -> Result<(), StoreError> {
        self.faults.around(Call::Mark, async { self.store()?.mark(marker).await }).await
    }

    async fn update(&self, marker: &Marker) -> Result<(), StoreError> {
        self.faults.around(Call::UpdateMarker, async { self.store()?.update(marker).await }).await
    }

    async fn clear(&self, key: &str) -> Result<(), StoreError> {
        self.faults.around(Call::ClearMarker, async { self.store()?.clear(key).await }).await
    }

    async fn markers(&self) -> Result<Vec<Marker>, StoreError> {
        self.faults.around(Call::ListMarkers, async { self.store()?.markers().await }).await
    }

    async fn orphans(&self) -> Result<Vec<Handle>, StoreError> {
        self.faults.around(Call::ListOrphans, async { self.store()?.orphans().await }).await
    }

    async fn disown(&self, runs: &[Handle]) -> Result<(), StoreError> {
        self.store()?.disown(runs).await
    }

    async fn adopt(&self, run: Handle) -> Result<(), StoreError> {
        self.store()?.adopt(run).await
    }
}

#[async_trait]
impl<S: Store> Documents for Faulty<Slot<S>> {
    async fn get(&self, shelf: &str, key: &str) -> Result<Option<Value>, StoreError> {
        self.faults.around(Call::GetDocument, async { self.store()?.get(shelf, key).await }).await
    }

    async fn list(&self, shelf: &str) -> Result<Vec<(String, Value)>, StoreError> {
        self.faults.around(Call::ListDocuments, async { self.store()?.list(shelf).await }).await
    }

    async fn put(&self, shelf: &str, key: &str, value: Option<&Value>) -> Result<(), StoreError> {
        let put = async { self.store()?.put(shelf, key, value).await };
        self.faults.around(Call::PutDocument, put).await
    }

    async fn swap(
        &self,
        shelf: &str,
        key: &str,
        old: Option<&Value>,
        new: &Value,
    ) -> Result<bool, StoreError> {
        let swap = async { self.store()?.swap(shelf, key, old, new).await };
        self.faults.around(Call::SwapDocument, swap).await
    }
}
