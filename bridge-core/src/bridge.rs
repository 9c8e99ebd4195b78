//! The value through which a host does everything.

use std::fmt;
use std::sync::Arc;

use tokio::sync::broadcast;

use crate::accounts::Accounts;
use crate::blob::{self, Album, Blobs, MemoryBlobs};
use crate::cancel::Living;
use crate::lease::Keeper;
use crate::record::Entry;
use crate::run::Meters;
use crate::store::{MemoryStore, Query, RunRecorder, Store, StoreError};
use crate::{Accepted, Clock, Event, EventKind, Events, Handle, Order, Record, Running, Summary};

/// How far a subscriber may fall behind.
const EVENTS_KEPT: usize = 4096;

/// Runs plans and keeps their records. Cheap to clone; two bridges can share a process.
///
/// Dropping the last clone waits, for at most 35 s, until runs that were dropped have given their
/// leases back.
#[derive(Clone)]
pub struct Bridge {
    pub(crate) services: Arc<Services>,
    /// Kept apart from the services, because the clean-up that it runs holds those.
    pub(crate) keeper: Arc<Keeper>,
}

/// What all runs of a bridge share.
pub(crate) struct Services {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) mirrors: Vec<Box<dyn RunRecorder>>,
    blobs: Arc<dyn Blobs>,
    blob_prefix: String,
    pub(crate) clock: Clock,
    pub(crate) living: Living,
    pub(crate) accounts: Accounts,
    pub(crate) meters: Meters,
    events: broadcast::Sender<Event>,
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
            blob_prefix: blob::PREFIX.to_owned(),
            store,
            mirrors: Vec::new(),
            clock: Clock::default(),
            living: Living::default(),
            accounts: Accounts::default(),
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
        Accepted::open(self, order.into()).await
    }

    /// Everything about one run.
    ///
    /// # Errors
    /// If there is no such run, or the store fails.
    pub async fn record(&self, run: Handle) -> Result<Record, StoreError> {
        self.services.record(run).await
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
        let (mut query, mut left) = (query.clone(), query.limit.unwrap_or(usize::MAX));
        while left > 0 {
            query.limit = Some(left.min(1000));
            let page = self.runs(&query).await?;
            let Some(last) = page.last() else { break };
            (query.before, left) = (Some(last.handle), left.saturating_sub(page.len()));
            page.into_iter().for_each(&mut visit);
        }
        Ok(())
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

    /// Keeps pictures and sound here, under a prefix such as [`blob::PREFIX`]. By default they are
    /// where the store keeps them, or else in memory.
    pub fn blobs(mut self, blobs: Arc<dyn Blobs>, prefix: &str) -> Self {
        (self.0.blobs, self.0.blob_prefix) = (blobs, prefix.trim_matches('/').to_owned());
        self
    }

    /// Also sends every entry here. A run that it fails to take is `errored`.
    pub fn recorder(mut self, recorder: impl RunRecorder) -> Self {
        self.0.mirrors.push(Box::new(recorder));
        self
    }

    /// The bridge.
    pub fn build(self) -> Bridge {
        Bridge { services: Arc::new(self.0), keeper: Arc::default() }
    }
}

impl Services {
    pub(crate) fn album(&self, run: Handle) -> Album {
        Album::new(Arc::clone(&self.blobs), &self.blob_prefix, run)
    }

    pub(crate) async fn record(&self, run: Handle) -> Result<Record, StoreError> {
        Record::from_entries(self.store.entries(run).await?)
    }

    /// Appends scrubbed entries to the store, and announces them.
    pub(crate) async fn append(&self, run: Handle, entries: &[Entry]) -> Result<(), StoreError> {
        let first = self.store.append(run, entries).await?;
        for (seq, entry) in (first..).zip(entries) {
            self.announce(Event { run, kind: EventKind::of(entry), seq });
        }
        Ok(())
    }

    /// Appends entries from outside their run, such as a sweep's. Other recorders may not know the
    /// run, so only the store has a say.
    pub(crate) async fn annotate(&self, run: Handle, entries: &[Entry]) -> Result<(), StoreError> {
        self.append(run, entries).await?;
        for mirror in &self.mirrors {
            _ = crate::sync::catch_panic(mirror.append(run, entries)).await;
        }
        Ok(())
    }

    pub(crate) fn announce(&self, event: Event) {
        tracing::debug!(run = %event.run, kind = ?event.kind, seq = event.seq, "recorded");
        _ = self.events.send(event);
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
