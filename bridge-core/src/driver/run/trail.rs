//! The only way from a run to its recorders. All that passes is scrubbed.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt as _;
use futures::future::BoxFuture;

use super::Stop;
use crate::base::{Handle, Outcome, StoreError, catch_panic};
use crate::data::{Closing, Deed, Entry, Event, EventKind, Opening, Step, Summary};
use crate::driver::Services;
use crate::ports::Scope;

/// A recorder that takes longer than this has failed.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Trail {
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

impl Trail {
    pub(super) fn new(services: Arc<Services>, scope: Scope, mut opening: Opening) -> Self {
        opening.scrub(&scope.scrubber());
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
        self.pending.push(entry);
    }

    pub(super) fn step(&mut self, turn: u32, deed: Deed) {
        self.push(Entry::Step(Step::new(turn, self.services.clock.now(), deed)));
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
    pub(super) async fn close(&mut self, mut closing: Closing) -> Summary {
        self.settle().await;
        if self.state == State::Open {
            self.state = State::Closing;
            self.problem.iter().for_each(|problem| spoil(&mut closing, problem));
            self.push(Entry::Closed(closing.into()));
            self.write();
            self.settle().await;
        }
        self.summary.clone()
    }

    fn write(&mut self) {
        let mut entries = std::mem::take(&mut self.pending);
        let scrubber = self.scope.scrubber();
        let mut replies: Vec<&mut String> = (entries.iter_mut())
            .filter_map(|entry| match entry {
                Entry::Step(Step { deed: Deed::Replied { reply, .. }, .. }) => {
                    Some(&mut reply.text)
                }
                _ => None,
            })
            .collect();
        if replies.len() > 1 {
            scrubber.parts(&mut replies);
        }
        for entry in &mut entries {
            entry.scrub(&scrubber);
            self.summary.absorb(entry);
        }
        let (services, scope) = (Arc::clone(&self.services), self.scope.clone());
        self.writing = Some(append(services, scope, self.summary.handle, entries).boxed());
    }

    async fn settle(&mut self) {
        let Some(writing) = &mut self.writing else { return };
        let written = tokio::time::timeout(PATIENCE, writing).await.unwrap_or_else(|_| {
            let late = StoreError::failed("the recorder did not answer within a minute");
            Written { refused: Some((late, Vec::new())), ..Written::default() }
        });
        self.writing = None;
        if self.state == State::Opening {
            self.state = if written.refused.is_some() { State::Refused } else { State::Open };
        }
        written.closed.iter().for_each(|entry| self.summary.absorb(entry));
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
        if let Err(error) = calm(services.store.open(&opening)).await {
            return Written { refused: Some((error, Vec::new())), ..Written::default() };
        }
        services.announce(Event { run: opening.handle, kind: EventKind::Opened, seq: 0 });
    }
    let mut written = Written::default();
    for mirror in &services.mirrors {
        written.mirror = calm(mirror.open(&opening)).await.err().or(written.mirror);
    }
    written
}

async fn append(
    services: Arc<Services>,
    scope: Scope,
    run: Handle,
    mut entries: Vec<Entry>,
) -> Written {
    let spoil_closing = |entries: &mut [Entry], problem: &StoreError| {
        if let Some(Entry::Closed(closing)) = entries.last_mut() {
            spoil(closing, problem);
            scope.scrubber().string(&mut closing.reason);
        }
    };
    let mut written = Written::default();
    // The store comes last, so that its closing entry can still tell of another recorder's failure.
    for mirror in &services.mirrors {
        if let Err(error) = calm(mirror.append(run, &entries)).await {
            spoil_closing(&mut entries, &error);
            written.mirror = Some(error);
        }
    }
    let closes = matches!(entries.last(), Some(Entry::Closed(_)));
    let mut stored = calm(services.append(run, &entries)).await;
    if let Some(error) = stored.as_ref().err().filter(|_| closes) {
        // A store that has no room for the steps may have room for the end.
        spoil_closing(&mut entries, error);
        entries.retain(|entry| matches!(entry, Entry::Lease(_) | Entry::Closed(_)));
        stored = calm(services.append(run, &entries)).await;
    }
    written.closed = entries.pop_if(|_| closes);
    written.refused = stored.err().map(|error| (error, entries));
    written
}

async fn calm<T>(write: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
    let panicked = |panic| Err(StoreError::failed(format!("the recorder {panic}")));
    catch_panic(write).await.unwrap_or_else(panicked)
}

const UNRECORDED: &str = "the run could not be recorded";

fn unrecorded(problem: &StoreError) -> String {
    format!("{UNRECORDED}: {problem}")
}

fn spoil(closing: &mut Closing, problem: &StoreError) {
    if !closing.reason.starts_with(UNRECORDED) {
        let (outcome, reason) = (closing.outcome, &closing.reason);
        closing.reason = format!("{} (it had ended as {outcome}: {reason})", unrecorded(problem));
        (closing.outcome, closing.basis, closing.finding) = (Outcome::Errored, None, None);
    }
}
