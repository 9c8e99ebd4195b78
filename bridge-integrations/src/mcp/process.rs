//! A server's process, as a lease.

use std::collections::VecDeque;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use bridge_core::capability::{Scope, Site};
use bridge_core::lease::{Lease, Lessor};
use bridge_core::{Fault, excerpt};
use tokio::io::{AsyncRead, AsyncReadExt as _};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use bridge_core::os::{self, Group, Pipes};

/// How much of the end of standard error is kept.
const KEPT: usize = 4096;
/// How many of those lines a fault quotes.
const QUOTED: usize = 12;
/// How long a server has to leave once its input is closed, and then once it is asked to.
const NOTICE: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const POLL: Duration = Duration::from_millis(5);

/// One server's process group. The default holds none, which is how the sweep meets it.
#[derive(Default)]
pub(super) struct Process {
    group: Mutex<Option<Group>>,
    stderr: Mutex<VecDeque<u8>>,
    stderr_ended: CancellationToken,
    /// Ends the session, which closes the server's input.
    pub(super) hang_up: CancellationToken,
}

impl Process {
    /// Takes out a lease, and then starts the command under it.
    pub(super) async fn start(
        scope: &Scope,
        command: Command,
    ) -> Result<(Arc<Self>, Pipes), Fault> {
        let process = Arc::new(Self::default());
        let lease = scope.lease(process.clone()).await?;
        let started = Group::spawn(command, &lease.key).map(|(group, pipes)| {
            let id = group.id();
            *lock(&process.group) = Some(group);
            (id, pipes)
        });
        // A failure is confirmed too: nothing can appear later, so the marker needs no grace.
        scope.confirm(&lease, started.as_ref().ok().and_then(|(id, _)| *id).into()).await?;
        match started {
            Ok((_, pipes)) => Ok((process, pipes)),
            Err(error) => Err(Fault::ours(format!("it cannot be started: {error}"))),
        }
    }

    /// Reads standard error to its end, so that the server never blocks on it.
    pub(super) async fn drain(self: Arc<Self>, mut stderr: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; KEPT];
        while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
            let mut kept = lock(&self.stderr);
            kept.extend(&buffer[..count]);
            let excess = kept.len().saturating_sub(KEPT);
            kept.drain(..excess);
        }
        self.stderr_ended.cancel();
    }

    /// How the process ended and what it last wrote, as clauses to follow a fault's cause.
    pub(super) async fn last_words(&self) -> String {
        // A dying server's output closes a moment before its last words have been read.
        _ = timeout(NOTICE[0], self.stderr_ended.cancelled()).await;
        self.wait(NOTICE[0]).await;
        let ending = lock(&self.group).as_ref().and_then(Group::ending);
        let mut words = ending.map(|how| format!("; it {how}")).unwrap_or_default();
        let tail = tail(lock(&self.stderr).make_contiguous());
        if !tail.is_empty() {
            words = format!("{words}; its standard error ends: {tail}");
        }
        words
    }

    /// Closes the server's input, then asks its group to stop, then kills what is left of it.
    pub(super) async fn stop(&self) {
        self.hang_up.cancel();
        for (notice, signal) in NOTICE.into_iter().zip([Group::terminate, Group::kill]) {
            self.wait(notice).await;
            if let Some(group) = &*lock(&self.group) {
                signal(group);
            }
        }
        self.wait(NOTICE[1]).await;
        drop(lock(&self.group).take());
    }

    async fn wait(&self, patience: Duration) {
        let deadline = Instant::now() + patience;
        let running = || lock(&self.group).as_ref().is_some_and(|group| group.ending().is_none());
        while running() && Instant::now() < deadline {
            sleep(POLL).await;
        }
    }
}

#[async_trait]
impl Lessor for Process {
    fn kind(&self) -> &str {
        "mcp-process"
    }

    async fn give_back(&self, _site: &Site, lease: &Lease) -> Result<(), Fault> {
        self.stop().await;
        // The label finds what has left the group, and everything after a kill of Bridge itself.
        let group = lease.id.as_u64().and_then(|id| u32::try_from(id).ok());
        loop {
            let key = lease.key.clone();
            let search = tokio::task::spawn_blocking(move || os::kill_labelled(&key, group));
            match search.await.unwrap_or_else(|error| Err(error.into())) {
                Ok(true) => sleep(POLL * 4).await,
                Ok(false) => return Ok(()),
                Err(error) => return Err(Fault::ours(format!("its processes: {error}"))),
            }
        }
    }
}

/// The last lines. One that lost its start is left out: half a secret would pass the scrubber.
fn tail(kept: &[u8]) -> String {
    let text = String::from_utf8_lossy(kept);
    let whole = text.lines().skip(usize::from(kept.len() == KEPT));
    let lines: Vec<_> = whole.map(excerpt).filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(QUOTED)..].join(" | ")
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
