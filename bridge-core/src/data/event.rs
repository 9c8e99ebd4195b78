//! Word that something was recorded. An event carries a reference, never content.

use serde::Serialize;
use tokio::sync::broadcast;
use tokio::sync::broadcast::error::RecvError;

use crate::base::Handle;
use crate::data::Entry;

/// Word that a run's record has a new entry. Fetch the entry from the history.
///
/// It is `Copy`, so it cannot hold text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// The run.
    pub run: Handle,
    /// The kind of entry.
    pub kind: EventKind,
    /// The entry's index in [`History::entries`](crate::store::History::entries).
    pub seq: u64,
}

/// The kind of [`Entry`] that an event refers to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// The run was accepted.
    Opened,
    /// Its grant, briefing and checks are settled.
    Prepared,
    /// A step was taken.
    Step,
    /// A lease ended.
    Lease,
    /// It has its outcome.
    Closed,
    /// An evaluation arrived.
    Evaluation,
}

impl EventKind {
    pub(crate) fn of(entry: &Entry) -> Self {
        match entry {
            Entry::Opened(_) => Self::Opened,
            Entry::Prepared(_) => Self::Prepared,
            Entry::Step(_) => Self::Step,
            Entry::Lease(_) => Self::Lease,
            Entry::Closed(_) => Self::Closed,
            Entry::Evaluation(_) => Self::Evaluation,
        }
    }
}

/// A subscription. A reader that falls behind misses events, and never holds a run up.
#[derive(Debug)]
pub struct Events(pub(crate) broadcast::Receiver<Event>);

/// The reader fell behind by so many events. The history has all that they referred to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0} events were missed")]
pub struct Missed(pub u64);

impl Events {
    /// The next event, or `None` once the bridge and its runs are gone.
    pub async fn next(&mut self) -> Option<Result<Event, Missed>> {
        match self.0.recv().await {
            Ok(event) => Some(Ok(event)),
            Err(RecvError::Lagged(count)) => Some(Err(Missed(count))),
            Err(RecvError::Closed) => None,
        }
    }
}
