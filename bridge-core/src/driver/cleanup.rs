//! The thread that finishes what a dropped future cannot await.

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;

use crate::base::lock;

/// The longest that dropping the cleanup waits: a run's patience with a revoke, and a little more.
const LAST_WAIT: Duration = Duration::from_secs(35);

type Task = BoxFuture<'static, ()>;

/// Runs clean-up on a runtime of its own, which it starts when first needed. Dropping it waits.
#[derive(Default)]
pub(crate) struct CleanupThread(Mutex<Option<Thread>>);

struct Thread {
    tasks: UnboundedSender<Task>,
    /// Nothing is ever sent: it disconnects when the thread ends.
    ended: mpsc::Receiver<()>,
}

impl CleanupThread {
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut thread = lock(&self.0);
        if thread.get_or_insert_with(Thread::start).tasks.send(Box::pin(task)).is_err() {
            tracing::error!("there is no clean-up thread; a sweep will give back what is held");
            *thread = None;
        }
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
        if let Some(Thread { tasks, ended }) = lock(&self.0).take() {
            drop(tasks);
            _ = ended.recv_timeout(LAST_WAIT);
        }
    }
}
