//! What all runs of a bridge share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::broadcast;

use super::{Accounts, ActiveRuns, Lessons, Meters, OPTIONAL_WRITE_TIMEOUT, without_panic};
use crate::base::{Clock, Handle, Scrubber, Secret, SharedSecrets, StoreError};
use crate::data::{Entry, Event, EventKind, Record};
use crate::define::Project;
use crate::ports::{Album, Blobs, HeldLeases, RunRecorder, Scope, Site, Store, Unsettled};

/// How far a subscriber may fall behind.
pub(crate) const EVENTS_KEPT: usize = 4096;

/// What all runs of a bridge share.
pub(crate) struct Services {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) mirrors: Vec<Box<dyn RunRecorder>>,
    pub(crate) blobs: Arc<dyn Blobs>,
    pub(crate) blob_prefix: String,
    pub(crate) clock: Clock,
    pub(crate) active: ActiveRuns,
    pub(crate) accounts: Accounts,
    pub(crate) unsettled: Unsettled,
    pub(crate) credentials: Arc<SharedSecrets>,
    /// The last entries of ended runs, which the store refused.
    pub(crate) unclosed: Mutex<HashMap<Handle, Vec<Entry>>>,
    pub(crate) meters: Meters,
    pub(crate) lessons: Lessons,
    pub(crate) events: broadcast::Sender<Event>,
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
            let writing = without_panic(mirror.append(run, entries));
            _ = tokio::time::timeout(OPTIONAL_WRITE_TIMEOUT, writing).await;
        }
        Ok(())
    }

    /// Closes the records that their runs could not.
    pub(crate) async fn close_unclosed(&self) -> Result<(), StoreError> {
        let unclosed = crate::base::lock(&self.unclosed).clone();
        for (run, entries) in unclosed {
            match self.append(run, &entries).await {
                Ok(()) | Err(StoreError::Closed(_) | StoreError::Unknown(_)) => {
                    crate::base::lock(&self.unclosed).remove(&run);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub(crate) fn announce(&self, event: Event) {
        tracing::debug!(run = %event.run, kind = ?event.kind, seq = event.seq, "recorded");
        _ = self.events.send(event);
    }

    /// The site of one run or probe.
    pub(crate) fn site(
        &self,
        run: Handle,
        project: &Project,
        secrets: Arc<std::collections::BTreeMap<String, Secret>>,
        scrubber: Scrubber,
    ) -> Site {
        let holdings = HeldLeases::new(run, project.place(), self.store.clone(), self.clock)
            .in_bridge(Arc::clone(project.integration().target()), self.unsettled.clone());
        let scrubber = scrubber.with_shared(Arc::clone(&self.credentials));
        Site::within(Scope::new(holdings, scrubber), project.shared_address(), secrets)
    }

    /// A site that belongs to no run.
    pub(crate) fn own_site(&self, project: &Project) -> Site {
        self.site(Handle::random(), project, project.found_secrets().into(), project.scrubber())
    }
}
