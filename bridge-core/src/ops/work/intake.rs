//! Batches from many callers, under one limit: the rules of a service.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, watch};

use super::Batch;
use crate::base::{Handle, Outcome, StoreError, digest, later};
use crate::data::Query;
use crate::define::Plan;
use crate::ops::{Bridge, Fleet};

/// What each idempotency key has led to.
const SHELF: &str = "requests";
/// The label that ties runs to their key, in case the process dies before it has noted them.
const LABEL: &str = "request";
const KEPT: Duration = Duration::from_secs(24 * 3600);
/// A request that has not noted its runs after this long has died.
const IN_DOUBT: Duration = Duration::from_secs(60);

/// Accepts batches at once and runs them as there is room. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Intake {
    bridge: Bridge,
    capacity: usize,
    slots: Arc<Semaphore>,
    load: watch::Sender<Load>,
    fleet: Option<Arc<dyn Fleet>>,
}

#[derive(Debug, Default)]
struct Load {
    runs: usize,
    draining: bool,
}

/// Why a batch was not accepted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Declined {
    /// There is no room now.
    #[error("the queue of {0} runs has no room for these; try again later")]
    Full(usize),
    /// There never will be.
    #[error("that is {runs} runs, and the queue holds {capacity}")]
    TooLarge {
        /// The batch's runs.
        runs: usize,
        /// The most that can wait.
        capacity: usize,
    },
    /// It is shutting down.
    #[error("no more runs are accepted, since this process is stopping")]
    Draining,
    /// The idempotency key came before with another request.
    #[error("this idempotency key was used for another request")]
    KeyReused,
    /// The first request with this key has not been answered yet.
    #[error("a request with this idempotency key is still being accepted; try again")]
    InDoubt,
    /// The fleet did not take them.
    #[error("{0}")]
    Fleet(String),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Serialize, Deserialize)]
struct Noted {
    request: String,
    at: Timestamp,
    handles: Option<Vec<Handle>>,
}

/// Places in the queue, which are free again when it is dropped.
struct Places(watch::Sender<Load>, usize);

impl Places {
    fn free(&mut self, count: usize) {
        let count = count.min(self.1);
        self.1 -= count;
        self.0.send_modify(|load| load.runs -= count);
    }
}

impl Drop for Places {
    fn drop(&mut self) {
        self.free(usize::MAX);
    }
}

impl Bridge {
    /// An intake that holds at most `capacity` runs, of which `parallelism` go at once.
    pub fn intake(&self, capacity: usize, parallelism: usize) -> Intake {
        Intake {
            bridge: self.clone(),
            capacity,
            slots: slots(parallelism),
            load: watch::Sender::default(),
            fleet: None,
        }
    }
}

fn slots(parallelism: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(parallelism.clamp(1, Semaphore::MAX_PERMITS)))
}

impl Intake {
    /// Sends the projects' own jobs to a fleet, which has no limit on the runs that wait.
    #[must_use]
    pub fn with_fleet(self, fleet: Arc<dyn Fleet>) -> Self {
        Self { fleet: Some(fleet), ..self }
    }

    /// Opens the record of every run of a batch, and starts on them in the background.
    ///
    /// # Errors
    /// If they are not all accepted. Any that were are closed as `interrupted`.
    pub async fn submit(&self, mut batch: Batch) -> Result<Vec<Handle>, Declined> {
        if let Some(fleet) =
            self.fleet.as_ref().filter(|_| batch.plans().iter().all(Plan::is_listed))
        {
            let _places = self.reserve(self.bridge.queue(batch.clone()).await.total())?;
            let submitted = self.bridge.submit(batch, fleet).await;
            return submitted
                .map(|runs| runs.handles())
                .map_err(|fault| Declined::Fleet(fault.to_string()));
        }
        // Each run waits by itself, so that one which is cancelled ends at once.
        batch.slots = vec![slots(batch.parallelism), Arc::clone(&self.slots)];
        let mut queue = self.bridge.queue(batch.parallelism(usize::MAX)).await;
        let mut places = self.reserve(queue.total())?;
        let runs = queue.accept_all().await?;
        tokio::spawn(async move {
            while queue.next().await.is_some() {
                places.free(1);
            }
        });
        Ok(runs.into_iter().map(|run| run.handle).collect())
    }

    /// As [`submit`](Self::submit), but for a day the same key and request give the same runs
    /// again, in any process that shares the store.
    ///
    /// # Errors
    /// Also if the key came with another request, or its first is still under way.
    pub async fn submit_once(
        &self,
        batch: Batch,
        key: &str,
        request: &str,
    ) -> Result<Vec<Handle>, Declined> {
        let (store, key) = (self.bridge.store(), digest(&[key])[..24].to_owned());
        let mut noted = Noted { request: digest(&[request]), at: self.bridge.now(), handles: None };
        let old = store.get(SHELF, &key).await?;
        if let Some(first) =
            old.as_ref().map(Noted::deserialize).transpose().map_err(StoreError::from)?
        {
            match first.handles {
                _ if first.request != noted.request => return Err(Declined::KeyReused),
                Some(handles) => return Ok(handles),
                None if later(first.at, IN_DOUBT) > noted.at => return Err(Declined::InDoubt),
                None => {}
            }
            if let Some(handles) = self.recover(&batch, &key, first.at).await? {
                return Ok(handles);
            }
        }
        if !store.swap(SHELF, &key, old.as_ref(), &serde_json::json!(noted)).await? {
            return Err(Declined::InDoubt);
        }
        let accepted = self.submit(batch.label(LABEL, &key)).await;
        noted.handles = accepted.clone().ok();
        // If this fails, the label still leads to the runs.
        _ = store
            .put(SHELF, &key, accepted.is_ok().then(|| serde_json::json!(noted)).as_ref())
            .await;
        accepted
    }

    /// The runs of a request that died unanswered, if it had opened them all. If it had not, those
    /// that never started are removed.
    async fn recover(
        &self,
        batch: &Batch,
        key: &str,
        since: Timestamp,
    ) -> Result<Option<Vec<Handle>>, StoreError> {
        let mut runs = self.bridge.runs(&Query::default().label(LABEL, key)).await?;
        runs.retain(|run| run.opened_at >= since);
        if runs.len() >= self.bridge.queue(batch.clone()).await.total() {
            return Ok(Some(runs.iter().rev().map(|run| run.handle).collect()));
        }
        runs.retain(|run| {
            run.turns == 0 && matches!(run.outcome, None | Some(Outcome::Interrupted))
        });
        let unstarted = Vec::from_iter(runs.iter().map(|run| run.handle));
        self.bridge.store().remove(&unstarted).await.map(|()| None)
    }

    /// Forgets idempotency keys that are a day old.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn tidy(&self) -> Result<(), StoreError> {
        for (key, noted) in self.bridge.store().list(SHELF).await? {
            if later(Noted::deserialize(noted)?.at, KEPT) < self.bridge.now() {
                self.bridge.store().put(SHELF, &key, None).await?;
            }
        }
        Ok(())
    }

    /// How many runs wait or are under way.
    pub fn load(&self) -> usize {
        self.load.borrow().runs
    }

    /// Whether it has begun to [drain](Self::drain).
    pub fn is_draining(&self) -> bool {
        self.load.borrow().draining
    }

    /// Accepts no more, and waits until every run that it has accepted has ended. To hurry that,
    /// [interrupt](Bridge::interrupt) the bridge.
    pub async fn drain(&self) {
        self.load.send_modify(|load| load.draining = true);
        _ = self.load.subscribe().wait_for(|load| load.runs == 0).await;
    }

    fn reserve(&self, runs: usize) -> Result<Places, Declined> {
        let (capacity, mut declined) = (self.capacity, None);
        self.load.send_modify(|load| match load {
            _ if load.draining || self.bridge.is_interrupted() => {
                declined = Some(Declined::Draining)
            }
            _ if runs > capacity => declined = Some(Declined::TooLarge { runs, capacity }),
            _ if load.runs + runs > capacity => declined = Some(Declined::Full(capacity)),
            _ => load.runs += runs,
        });
        declined.map_or_else(|| Ok(Places(self.load.clone(), runs)), Err)
    }
}
