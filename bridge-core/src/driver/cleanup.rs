//! The thread that finishes what a dropped future cannot await.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::base::lock;

/// How long a run may take to give its leases back, and a little more.
pub(crate) const CLEANUP_TIMEOUT: Duration = Duration::from_secs(35);

type Task = BoxFuture<'static, ()>;

/// Runs clean-up on a runtime of its own, which it starts when first needed. Dropping it waits.
#[derive(Default)]
pub(crate) struct CleanupThread {
    thread: Mutex<Option<Thread>>,
    /// Each task holds a receiver until it ends.
    pending: watch::Sender<()>,
    is_detached: AtomicBool,
}

struct Thread {
    tasks: UnboundedSender<Task>,
    /// Nothing is ever sent: it disconnects when the thread ends.
    ended: mpsc::Receiver<()>,
}

impl CleanupThread {
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let pending = self.pending.subscribe();
        let task = async move {
            task.await;
            drop(pending);
        };
        let mut thread = lock(&self.thread);
        if thread.get_or_insert_with(Thread::start).tasks.send(Box::pin(task)).is_err() {
            tracing::error!("there is no clean-up thread; a sweep will give back what is held");
            *thread = None;
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.pending.is_closed()
    }

    pub(crate) async fn idle(&self) {
        self.pending.closed().await;
    }

    pub(crate) fn detach(&self) {
        self.is_detached.store(true, Ordering::Relaxed);
    }
}

impl Thread {
    fn start() -> Self {
        let (tasks, queue) = unbounded_channel();
        let (alive, ended) = mpsc::channel();
        // If the thread cannot start, the queue is dropped and `spawn` says so.
        _ = std::thread::Builder::new().name("bridge-clean-up".to_owned()).spawn(move || {
            let _alive: mpsc::Sender<()> = alive;
            if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build()
            {
                runtime.block_on(work(queue));
                runtime.shutdown_background();
            }
        });
        Self { tasks, ended }
    }
}

async fn work(mut queue: UnboundedReceiver<Task>) {
    let mut running = JoinSet::new();
    loop {
        tokio::select! {
            Some(task) = queue.recv() => drop(running.spawn(task)),
            Some(_) = running.join_next() => {}
            else => break,
        }
    }
}

impl Drop for CleanupThread {
    fn drop(&mut self) {
        if let Some(Thread { tasks, ended }) = lock(&self.thread).take()
            && !*self.is_detached.get_mut()
        {
            drop(tasks);
            _ = ended.recv_timeout(CLEANUP_TIMEOUT);
        }
    }
}
