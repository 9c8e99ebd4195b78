//! Connections between requests. They are kept by tokio runtime, since each dies with its own.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::runtime::{Handle, Id};

use super::Connection;
use crate::MOST_IDLE_CONNECTIONS;

/// Shorter than any common server's keep-alive. A request that crosses the server's hang-up cannot
/// be sent again, and would look like the product's fault.
pub(super) const IDLE: Duration = Duration::from_secs(1);

/// Some servers hang up after every answer without saying so. One that has not after this long keeps
/// its connections, which may from then on be used again at once.
const SETTLED: Duration = Duration::from_millis(20);

/// Cheap to clone.
#[derive(Clone, Default)]
pub(super) struct Pool(Arc<Mutex<Shelves>>);

type Shelves = Vec<(Id, Weak<Shelf>)>;

/// One runtime's connections by origin. A task owns it for as long as it has any.
type Shelf = Mutex<HashMap<String, Idle>>;

#[derive(Default)]
struct Idle {
    /// Oldest first, each with the end of its last answer.
    connections: VecDeque<(Instant, Connection)>,
    are_kept: bool,
}

impl Idle {
    fn take(&mut self) -> Option<Connection> {
        loop {
            let (since, mut connection) = match self.are_kept {
                true => self.connections.pop_back()?,
                false => self.connections.pop_front_if(|(since, _)| since.elapsed() >= SETTLED)?,
            };
            if since.elapsed() < IDLE {
                self.are_kept = connection.is_quiet();
                if self.are_kept {
                    return Some(connection);
                }
            }
        }
    }
}

impl Pool {
    /// The pool of every client without certificates or a proxy of its own.
    pub(super) fn common() -> Self {
        static COMMON: LazyLock<Pool> = LazyLock::new(Pool::default);
        COMMON.clone()
    }

    pub(super) fn take(&self, runtime: &Handle, origin: &str) -> Option<Connection> {
        let shelf = find(&mut lock(&self.0), runtime)?;
        lock(&shelf).get_mut(origin)?.take()
    }

    pub(super) fn put(&self, origin: String, mut connection: Connection) {
        let Ok(runtime) = Handle::try_current() else { return };
        if runtime.id() != connection.runtime || !connection.unread.is_empty() {
            return;
        }
        connection.unread = Bytes::new();
        let mut shelves = lock(&self.0);
        let shelf = find(&mut shelves, &runtime).unwrap_or_else(|| {
            let shelf = Arc::default();
            shelves.push((runtime.id(), Arc::downgrade(&shelf)));
            runtime.spawn(close_the_idle(Arc::clone(&shelf)));
            shelf
        });
        let mut shelf = lock(&shelf);
        let idle = &mut shelf.entry(origin).or_default().connections;
        if idle.len() < MOST_IDLE_CONNECTIONS {
            idle.push_back((Instant::now(), connection));
        }
    }
}

fn find(shelves: &mut Shelves, runtime: &Handle) -> Option<Arc<Shelf>> {
    // Tokio may reuse the id of a runtime that has gone.
    shelves.retain(|(_, shelf)| shelf.strong_count() > 0);
    shelves.iter().find(|(id, _)| *id == runtime.id())?.1.upgrade()
}

async fn close_the_idle(shelf: Arc<Shelf>) {
    loop {
        tokio::time::sleep(IDLE).await;
        let mut shelf = lock(&shelf);
        shelf.retain(|_, Idle { connections, .. }| {
            connections.retain(|(since, _)| since.elapsed() < IDLE);
            !connections.is_empty()
        });
        if shelf.is_empty() {
            return;
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
