//! Writing a run's scrubbed entries to its recorders.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt as _;
use futures::future::BoxFuture;

use super::Stop;
use crate::base::{Outcome, StoreError, catch_panic};
use crate::data::{Closing, Entry, Event, EventKind, Opening, Summary};
use crate::driver::Services;
use crate::ports::Scope;

/// A recorder that takes longer than this has failed.
pub(super) const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Writer {
    services: Arc<Services>,
    scope: Scope,
    summary: Summary,
    pending: Vec<Entry>,
    /// Kept here and not in a caller's future, so that a drop neither loses nor repeats a write.
    writing: Option<BoxFuture<'static, Written>>,
    state: State,
    problem: Option<StoreError>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Opening,
    Refused,
    Open,
    Closing,
}

/// What became of a write.
#[derive(Default)]
struct Written {
    /// The store's error, with the entries that it did not take.
    refused: Option<(StoreError, Vec<Entry>)>,
    mirror: Option<StoreError>,
    /// The closing entry as it was written, if there was one.
    closed: Option<Entry>,
}

impl Writer {
    pub(super) fn new(services: Arc<Services>, scope: Scope, opening: Opening) -> Self {
        Self {
            summary: Summary::new(&opening),
            writing: Some(open(Arc::clone(&services), opening).boxed()),
            services,
            scope,
            pending: Vec::new(),
            state: State::Opening,
            problem: None,
        }
    }

    pub(super) async fn open(&mut self) -> Result<(), StoreError> {
        self.settle().await;
        self.problem.clone().filter(|_| self.was_refused()).map_or(Ok(()), Err)
    }

    /// Whether the store never opened a record for it.
    pub(super) fn was_refused(&self) -> bool {
        self.state == State::Refused
    }

    pub(super) fn summary(&self) -> &Summary {
        &self.summary
    }

    pub(super) fn push(&mut self, entry: Entry) {
        self.summary.absorb(&entry);
        self.pending.push(entry);
    }

    /// Returns once everything pushed so far is recorded.
    pub(super) async fn flush(&mut self) -> Result<(), Stop> {
        self.settle().await;
        if self.problem.is_none() && !self.pending.is_empty() {
            self.write();
            self.settle().await;
        }
        self.problem.as_ref().map_or(Ok(()), |problem| Err(Stop::errored(unrecorded(problem))))
    }

    /// Writes what is left, and the closing entry. A run that is not on record has not passed.
    pub(super) async fn close(&mut self, closing: Closing) -> Summary {
        self.settle().await;
        if self.state == State::Open {
            self.state = State::Closing;
            self.pending.push(Entry::Closed(closing.into()));
            self.write();
            self.settle().await;
        }
        self.summary.clone()
    }

    fn write(&mut self) {
        let entries = std::mem::take(&mut self.pending);
        let (services, scope) = (Arc::clone(&self.services), self.scope.clone());
        self.writing = Some(append(services, scope, entries, self.problem.clone()).boxed());
    }

    async fn settle(&mut self) {
        let Some(writing) = &mut self.writing else { return };
        let written = tokio::time::timeout(WRITE_TIMEOUT, writing).await.unwrap_or_else(|_| {
            let late = StoreError::failed("the recorder did not answer within a minute");
            Written { refused: Some((late, Vec::new())), ..Written::default() }
        });
        self.writing = None;
        if self.state == State::Opening {
            self.state = if written.refused.is_some() { State::Refused } else { State::Open };
        }
        if let Some(closed) = &written.closed {
            self.summary.absorb(closed);
        }
        let (refused, mut entries) = written.refused.unzip();
        if let Some(entries) = entries.as_mut().filter(|_| self.state == State::Open) {
            // They get one more chance, with the closing entry.
            self.pending.splice(..0, entries.drain(..));
        }
        if let (Some(error), State::Closing, None) = (&refused, self.state, &written.closed) {
            let mut closing = Closing::new(Outcome::Errored, "", self.services.clock.now());
            closing.reason = self.scope.scrub(unrecorded(error));
            self.summary.absorb(&Entry::Closed(closing.into()));
        }
        self.problem = self.problem.take().or(refused).or(written.mirror);
    }
}

async fn open(services: Arc<Services>, opening: Opening) -> Written {
    if !opening.is_for_fleet {
        if let Err(error) = without_panic(services.store.open(&opening)).await {
            return Written { refused: Some((error, Vec::new())), ..Written::default() };
        }
        services.announce(Event { run: opening.handle, kind: EventKind::Opened, seq: 0 });
    }
    let mut written = Written::default();
    for mirror in &services.mirrors {
        written.mirror = without_panic(mirror.open(&opening)).await.err().or(written.mirror);
    }
    written
}

/// `earlier` is a write that has failed already. The first failure is put into a closing entry.
async fn append(
    services: Arc<Services>,
    scope: Scope,
    mut entries: Vec<Entry>,
    earlier: Option<StoreError>,
) -> Written {
    let (run, mut is_marked) = (scope.handle(), false);
    let mut mark_closing = |entries: &mut [Entry], problem: &StoreError| {
        if let Some(Entry::Closed(closing)) = entries.last_mut()
            && !std::mem::replace(&mut is_marked, true)
        {
            let (outcome, reason) = (closing.outcome, &closing.reason);
            let unrecorded = scope.scrub(unrecorded(problem));
            // A run that stopped for this very failure has said so.
            if *reason != unrecorded {
                closing.reason = format!("{unrecorded} (it had ended as {outcome}: {reason})");
            }
            (closing.outcome, closing.basis) = (Outcome::Errored, None);
            closing.set_findings([]);
        }
    };
    if let Some(problem) = &earlier {
        mark_closing(&mut entries, problem);
    }
    let mut written = Written::default();
    // The store comes last, so that its closing entry can still tell of another recorder's failure.
    for mirror in &services.mirrors {
        if let Err(error) = without_panic(mirror.append(run, &entries)).await {
            mark_closing(&mut entries, &error);
            written.mirror = Some(error);
        }
    }
    let closes = matches!(entries.last(), Some(Entry::Closed(_)));
    let mut stored = without_panic(services.append(run, &entries)).await;
    if let Some(error) = stored.as_ref().err().filter(|_| closes) {
        // A store that has no room for the steps may have room for the end.
        mark_closing(&mut entries, error);
        entries.retain(|entry| matches!(entry, Entry::Lease(_) | Entry::Closed(_)));
        stored = without_panic(services.append(run, &entries)).await;
    }
    written.closed = entries.pop_if(|_| closes);
    written.refused = stored.err().map(|error| (error, entries));
    written
}

async fn without_panic<T>(
    write: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    let panicked = |panic| Err(StoreError::failed(format!("the recorder {panic}")));
    catch_panic(write).await.unwrap_or_else(panicked)
}

fn unrecorded(problem: &StoreError) -> String {
    format!("the run could not be recorded: {problem}")
}
