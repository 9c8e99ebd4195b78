//! Writing a run's scrubbed entries to its recorders.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt as _;
use futures::future::BoxFuture;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::Stop;
use crate::base::{Outcome, StoreError, lock};
use crate::data::{Closing, Entry, Event, EventKind, Opening, Summary};
use crate::driver::{MirrorState, Services, without_panic};
use crate::ports::Scope;

/// A store that takes longer than this has failed, and so has another recorder after half of it.
pub(super) const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
const AFTER_CANCEL: Duration = Duration::from_secs(1);

pub(super) struct Writer {
    cancel: CancellationToken,
    services: Arc<Services>,
    scope: Scope,
    summary: Summary,
    pending: Vec<Entry>,
    /// Kept here and not in a caller's future, so that a drop neither loses nor repeats a write.
    writing: Option<BoxFuture<'static, Written>>,
    /// Ends the write's wait for other recorders. A timer could not move to another runtime with it.
    late: CancellationToken,
    mirrors: Arc<MirrorState>,
    /// How many of the pending entries the other recorders have had already.
    mirrored: usize,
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
        let (late, mirrors) = (CancellationToken::new(), Arc::<MirrorState>::default());
        let summary = Summary::new(&opening);
        let opening = open(Arc::clone(&services), opening, Arc::clone(&mirrors), late.clone());
        Self {
            cancel: services.active.enter(summary.handle, None),
            summary,
            writing: Some(opening.boxed()),
            late,
            mirrors,
            mirrored: 0,
            services,
            scope,
            pending: Vec::new(),
            state: State::Opening,
            problem: None,
        }
    }

    pub(super) async fn open(&mut self) -> Result<(), StoreError> {
        self.settle().await;
        match &self.problem {
            Some(problem) if self.was_refused() => Err(problem.clone()),
            _ => Ok(()),
        }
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

    /// Returns once everything pushed so far is recorded, or soon after the run is cancelled: a
    /// recorder must not keep it from its revoke. The write then goes on when the run closes.
    pub(super) async fn flush(&mut self) -> Result<(), Stop> {
        let cancel = self.cancel.clone();
        tokio::select! {
            biased;
            flushed = self.flush_fully() => flushed,
            () = async { cancel.cancelled().await; Box::pin(tokio::time::sleep(AFTER_CANCEL)).await } => {
                Err(Stop::cancelled(&self.services.active))
            }
        }
    }

    /// As [`flush`](Self::flush), whether or not the run is cancelled.
    pub(super) async fn flush_fully(&mut self) -> Result<(), Stop> {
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
        let write = Write {
            services: Arc::clone(&self.services),
            scope: self.scope.clone(),
            entries: std::mem::take(&mut self.pending),
            is_marked: false,
        };
        let (mirrors, mirrored) = (Arc::clone(&self.mirrors), std::mem::take(&mut self.mirrored));
        let appending = write.append(self.problem.clone(), mirrors, mirrored, self.late.clone());
        self.writing = Some(appending.boxed());
    }

    async fn settle(&mut self) {
        let Some(writing) = &mut self.writing else { return };
        let mut written = timeout(WRITE_TIMEOUT / 2, &mut *writing).await;
        if written.is_err() {
            std::mem::take(&mut self.late).cancel();
            written = timeout(WRITE_TIMEOUT / 2, writing).await;
        }
        let written = written.unwrap_or_else(|_| {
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
        let Some((error, entries)) = written.refused else {
            self.problem = self.problem.take().or(written.mirror);
            return;
        };
        match self.state {
            State::Open => {
                // They get one more chance, with the closing entry.
                self.mirrored = entries.len();
                self.pending.splice(..0, entries);
            }
            State::Closing => self.leave_to_sweep(entries, written.closed, &error),
            State::Opening | State::Refused => {}
        }
        self.problem.get_or_insert(error);
    }

    /// No other process takes the run for dead while this one lives, so its own sweep must close it.
    fn leave_to_sweep(
        &mut self,
        mut entries: Vec<Entry>,
        closed: Option<Entry>,
        error: &StoreError,
    ) {
        let closed = closed.unwrap_or_else(|| {
            let reason = self.scope.scrub(unrecorded(error));
            Entry::Closed(Closing::new(Outcome::Errored, reason, self.services.clock.now()).into())
        });
        self.summary.absorb(&closed);
        // The sweep has the last word on a lease that is held.
        entries.retain(|entry| matches!(entry, Entry::Lease(ended) if !ended.is_held()));
        entries.push(closed);
        if !matches!(error, StoreError::Closed(_) | StoreError::Unknown(_)) {
            lock(&self.services.unclosed).insert(self.summary.handle, entries);
        }
    }
}

async fn open(
    services: Arc<Services>,
    opening: Opening,
    mirrors: Arc<MirrorState>,
    late: CancellationToken,
) -> Written {
    if !opening.is_for_fleet {
        if let Err(error) = without_panic(services.store.open(&opening)).await {
            return Written { refused: Some((error, Vec::new())), ..Written::default() };
        }
        services.announce(Event { run: opening.handle, kind: EventKind::Opened, seq: 0 });
    }
    let opened = mirrors.write(&services.mirrors, &late, |mirror| mirror.open(&opening)).await;
    Written { mirror: opened.err(), ..Written::default() }
}

/// Entries on their way to every recorder.
struct Write {
    services: Arc<Services>,
    scope: Scope,
    entries: Vec<Entry>,
    is_marked: bool,
}

impl Write {
    /// `earlier` is a write that has failed already. The other recorders skip `mirrored` entries.
    async fn append(
        mut self,
        earlier: Option<StoreError>,
        mirrors: Arc<MirrorState>,
        mirrored: usize,
        late: CancellationToken,
    ) -> Written {
        let run = self.scope.handle();
        if let Some(problem) = &earlier {
            self.mark_closing(problem);
        }
        // The store comes last, so that its closing entry can still tell of another recorder's failure.
        let new = &self.entries[mirrored..];
        let mirror = mirrors
            .write(&self.services.mirrors, &late, |mirror| mirror.append(run, new))
            .await
            .err();
        if let Some(problem) = &mirror {
            self.mark_closing(problem);
        }
        let closes = matches!(self.entries.last(), Some(Entry::Closed(_)));
        let mut stored = without_panic(self.services.append(run, &self.entries)).await;
        if let Some(error) = stored.as_ref().err().filter(|_| closes) {
            // A store that has no room for the steps may have room for the end.
            self.mark_closing(error);
            self.entries.retain(|entry| matches!(entry, Entry::Lease(_) | Entry::Closed(_)));
            stored = without_panic(self.services.append(run, &self.entries)).await;
        }
        let closed = self.entries.pop_if(|_| closes);
        Written { refused: stored.err().map(|error| (error, self.entries)), mirror, closed }
    }

    /// Puts the first failure into a closing entry.
    fn mark_closing(&mut self, problem: &StoreError) {
        if let Some(Entry::Closed(closing)) = self.entries.last_mut()
            && !std::mem::replace(&mut self.is_marked, true)
        {
            let (outcome, reason) = (closing.outcome, &closing.reason);
            let unrecorded = self.scope.scrub(unrecorded(problem));
            // A run that stopped for this very failure has said so.
            if *reason != unrecorded {
                closing.reason = format!("{unrecorded} (it had ended as {outcome}: {reason})");
            }
            (closing.outcome, closing.basis) = (Outcome::Errored, None);
            closing.set_findings([]);
        }
    }
}

fn unrecorded(problem: &StoreError) -> String {
    format!("the run could not be recorded: {problem}")
}
