//! The value through which a host does everything.

use std::fmt;
use std::sync::Arc;

use tokio::sync::broadcast;

use crate::base::{Clock, Handle, StoreError};
use crate::data::{Events, Query, Record, Summary};
use crate::define::Project;
use crate::driver::{
    Accepted, Accounts, ActiveRuns, BestEffort, CleanupThread, EVENTS_KEPT, Meters, Order, Running,
    Services,
};
use crate::ports::{Blobs, MemoryBlobs, MemoryStore, PREFIX, RunRecorder, Store, Unsettled};

/// Runs plans and keeps their records. Cheap to clone; two bridges can share a process.
///
/// Dropping the last clone waits, for at most 35 s, until runs that were dropped have given their
/// leases back. That blocks the thread; in async code, [`close`](Self::close) it first.
#[derive(Clone)]
pub struct Bridge {
    pub(crate) services: Arc<Services>,
    /// Kept apart from the services, because the clean-up that it runs holds those.
    pub(crate) cleanup: Arc<CleanupThread>,
}

/// The settings of a [`Bridge`].
#[must_use]
pub struct Builder(Services);

impl Bridge {
    /// A bridge that keeps everything in this store.
    pub fn new(store: impl Store) -> Self {
        Self::builder(Arc::new(store)).build()
    }

    /// A bridge that keeps nothing beyond the process.
    pub fn in_memory() -> Self {
        Self::new(MemoryStore::new())
    }

    /// A bridge with further settings.
    pub fn builder(store: Arc<dyn Store>) -> Builder {
        Builder(Services {
            blobs: store.blobs().unwrap_or_else(|| Arc::new(MemoryBlobs::default())),
            blob_prefix: PREFIX.to_owned(),
            store,
            mirrors: Vec::new(),
            clock: Clock::default(),
            active: ActiveRuns::default(),
            accounts: Accounts::default(),
            unsettled: Unsettled::default(),
            credentials: Arc::default(),
            unclosed: Default::default(),
            lessons: Default::default(),
            meters: Meters::default(),
            events: broadcast::Sender::new(EVENTS_KEPT),
        })
    }

    /// Runs a plan once in the background, and waits for it.
    ///
    /// # Errors
    /// Only if no record could be opened. Whatever goes wrong later is the run's outcome.
    pub async fn run(&self, order: impl Into<Order>) -> Result<Summary, StoreError> {
        Ok(self.start(order).await?.await)
    }

    /// Starts a run in the background. It goes on if the handle is dropped.
    ///
    /// # Errors
    /// If no record could be opened.
    pub async fn start(&self, order: impl Into<Order>) -> Result<Running, StoreError> {
        Ok(self.accept(order).await?.spawn())
    }

    /// Opens a run's record, and leaves it to the caller where and when it runs.
    ///
    /// # Errors
    /// If no record could be opened.
    pub async fn accept(&self, order: impl Into<Order>) -> Result<Accepted, StoreError> {
        Accepted::open(&self.services, &self.cleanup, order.into()).await
    }

    /// Everything about one run.
    ///
    /// # Errors
    /// If there is no such run, or the store fails.
    pub async fn record(&self, run: Handle) -> Result<Record, StoreError> {
        let mut record = self.services.record(run).await?;
        for part in record.with.values() {
            match self.services.record(*part).await {
                Ok(part) => record.parts.push(part),
                // It has been pruned, or was never opened.
                Err(StoreError::Unknown(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(record)
    }

    /// The runs that match, newest first.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn runs(&self, query: &Query) -> Result<Vec<Summary>, StoreError> {
        self.store().summaries(query).await
    }

    /// Visits the runs that match, newest first, with only a page of them in memory.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn each_run(
        &self,
        query: &Query,
        mut visit: impl FnMut(Summary),
    ) -> Result<(), StoreError> {
        let mut pages = self.pages(query);
        loop {
            match pages.next().await? {
                page if page.is_empty() => return Ok(()),
                page => page.into_iter().for_each(&mut visit),
            }
        }
    }

    /// The notes that an actor has kept, oldest first: the latest 20.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn notes(&self, project: &Project, actor: &str) -> Result<Vec<String>, StoreError> {
        self.services.notes(project, actor).await
    }

    /// Subscribes to what this bridge records from now on.
    pub fn subscribe(&self) -> Events {
        Events(self.services.events.subscribe())
    }

    /// Its store.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.services.store
    }

    /// Where the pictures and sound that its records refer to are.
    pub fn blobs(&self) -> &Arc<dyn Blobs> {
        &self.services.blobs
    }

    /// The time on its clock.
    pub fn now(&self) -> jiff::Timestamp {
        self.services.clock.now()
    }
}

impl Builder {
    /// Reads the time of day from this clock.
    pub fn clock(mut self, clock: Clock) -> Self {
        self.0.clock = clock;
        self
    }

    /// Keeps pictures and sound here, under a prefix such as [`PREFIX`]. By default they are
    /// where the store keeps them, or else in memory.
    pub fn blobs(mut self, blobs: Arc<dyn Blobs>, prefix: &str) -> Self {
        (self.0.blobs, self.0.blob_prefix) = (blobs, prefix.trim_matches('/').to_owned());
        self
    }

    /// Also sends every entry here, at most once. A run that it fails to take within 30 s is `errored`.
    pub fn recorder(mut self, recorder: impl RunRecorder) -> Self {
        self.0.mirrors.push(Box::new(recorder));
        self
    }

    /// Also sends entries here, in order and at most once, without ever slowing or failing a run.
    ///
    /// It misses a write that it fails to take within 5 s, or that comes while 4,096 others wait.
    /// When the bridge is dropped, it has 2 s to catch up.
    pub fn best_effort_recorder(self, recorder: impl RunRecorder) -> Self {
        self.recorder(BestEffort::new(recorder))
    }

    /// The bridge.
    pub fn build(self) -> Bridge {
        Bridge { services: Arc::new(self.0), cleanup: Arc::default() }
    }
}

impl fmt::Debug for Bridge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bridge").finish_non_exhaustive()
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}
