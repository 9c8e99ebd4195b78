//! The recorders that a host adds beside the store.

use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::CleanupThread;
use crate::base::{Handle, StoreError, catch_panic, lock};
use crate::data::{Entry, Opening};
use crate::ports::RunRecorder;

/// How long a write is waited for when no run depends on it.
pub(crate) const OPTIONAL_WRITE_TIMEOUT: Duration = Duration::from_secs(5);
/// How many writes may wait for a best-effort recorder.
const BACKLOG: usize = 4096;
/// How long it has for them when its bridge is dropped.
const LAST_DELIVERY: Duration = Duration::from_secs(2);

/// The recorders that have hung in one run, by index. That run does not wait for them again.
#[derive(Default)]
pub(crate) struct MirrorState(Mutex<Vec<usize>>);

impl MirrorState {
    /// Writes to all at once until `late` fires, and gives the first failure.
    pub(crate) async fn write<'a, T, F: Future<Output = Result<T, StoreError>>>(
        &self,
        mirrors: &'a [Box<dyn RunRecorder>],
        late: &CancellationToken,
        write: impl Fn(&'a dyn RunRecorder) -> F,
    ) -> Result<(), StoreError> {
        let answering = (0..mirrors.len()).filter(|index| !lock(&self.0).contains(index));
        let writes = Vec::from_iter(answering.map(|index| {
            let writing = without_panic(write(&*mirrors[index]));
            async move {
                late.run_until_cancelled(writing)
                    .await
                    .unwrap_or_else(|| {
                        lock(&self.0).push(index);
                        Err(StoreError::failed("a recorder did not answer in time"))
                    })
                    .map(drop)
            }
        }));
        join_all(writes).await.into_iter().collect()
    }
}

pub(crate) async fn without_panic<T>(
    write: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    let panicked = |panic| Err(StoreError::failed(format!("the recorder {panic}")));
    catch_panic(write).await.unwrap_or_else(panicked)
}

/// Takes every write at once, and passes it on from a thread of its own, in order and at most once.
pub(crate) struct BestEffort {
    queue: mpsc::Sender<Queued>,
    _dropped: DropGuard,
    /// Last, because dropping it waits for the queue.
    _thread: CleanupThread,
}

enum Queued {
    Open(Box<Opening>),
    Append(Handle, Vec<Entry>),
}

impl BestEffort {
    pub(crate) fn new(recorder: impl RunRecorder) -> Self {
        let ((queue, queued), dropped) = (mpsc::channel(BACKLOG), CancellationToken::new());
        let (thread, guard) = (CleanupThread::default(), dropped.clone().drop_guard());
        thread.spawn(async move {
            tokio::select! {
                () = deliver(&recorder, queued) => {}
                () = async { dropped.cancelled().await; sleep(LAST_DELIVERY).await } => {}
            }
        });
        Self { queue, _dropped: guard, _thread: thread }
    }

    fn push(&self, write: Queued) {
        if self.queue.try_send(write).is_err() {
            tracing::warn!("a best-effort recorder is too far behind, and misses a write");
        }
    }
}

#[async_trait]
impl RunRecorder for BestEffort {
    async fn open(&self, opening: &Opening) -> Result<(), StoreError> {
        self.push(Queued::Open(opening.clone().into()));
        Ok(())
    }

    /// Only the store's sequence numbers are used.
    async fn append(&self, run: Handle, entries: &[Entry]) -> Result<u64, StoreError> {
        self.push(Queued::Append(run, entries.to_vec()));
        Ok(0)
    }
}

async fn deliver(recorder: &dyn RunRecorder, mut queued: mpsc::Receiver<Queued>) {
    while let Some(write) = queued.recv().await {
        let writing = async {
            match &write {
                Queued::Open(opening) => recorder.open(opening).await,
                Queued::Append(run, entries) => recorder.append(*run, entries).await.map(drop),
            }
        };
        if !matches!(timeout(OPTIONAL_WRITE_TIMEOUT, without_panic(writing)).await, Ok(Ok(()))) {
            tracing::warn!("a best-effort recorder failed, and misses a write");
        }
    }
}
