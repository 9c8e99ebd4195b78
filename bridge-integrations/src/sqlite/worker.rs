//! The thread that owns the connection.
//!
//! It takes all that is queued, commits the writes together in their order, and then does the reads.
//! It belongs to no runtime, and a job that is queued is done whether or not its caller still waits.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bridge_core::store::StoreError;
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::database::{Database, Survives, Transaction};
use super::{Error, Folder};

/// Bounds how long other processes wait for the write lock.
const LARGEST_GROUP: usize = 2048;
/// After a group of this size the next gets a moment to gather, since a commit costs more than a write.
const BUSY: usize = 8;
const GATHERING: Duration = Duration::from_millis(1);

pub(super) struct Worker {
    folder: Folder,
    queue: Sender<Job>,
    /// Dropped after `queue`, whose closing ends the thread.
    _thread: Joined,
}

enum Job {
    Read(Box<dyn FnOnce(&mut Database) + Send>),
    Write(Box<dyn Write>),
}

impl Worker {
    pub(super) fn spawn(database: Database) -> Result<Self, Error> {
        let folder = database.folder().clone();
        let (queue, jobs) = mpsc::channel();
        let thread = thread::Builder::new().name("bridge-store".into());
        let thread = thread.spawn(move || work(database, &jobs))?;
        Ok(Self { folder, queue, _thread: Joined(Some(thread)) })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs `read` outside any transaction, after every write that was queued before it.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection, &Folder) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (reply, answer) = oneshot::channel();
        let job = move |database: &mut Database| {
            let folder = database.folder().clone();
            let found = database.read(|sql| read(sql, &folder));
            let _ = reply.send(found.map_err(|error| error.at(folder.path())));
        };
        self.ask(Job::Read(Box::new(job)), answer).await
    }

    /// Runs `write` in a transaction, and again if a neighbour spoils that transaction.
    ///
    /// It may refuse with [`Error::Store`] only before it has changed anything: a refusal is not
    /// rolled back.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        survives: Survives,
        write: impl Fn(&Transaction<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (reply, answer) = oneshot::channel();
        let job = Pending { survives, write, result: None, reply };
        self.ask(Job::Write(Box::new(job)), answer).await
    }

    async fn ask<T>(
        &self,
        job: Job,
        answer: oneshot::Receiver<Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        // A job that cannot be sent is dropped with its reply, which the next line notices.
        let _ = self.queue.send(job);
        answer.await.unwrap_or_else(|_| {
            let folder = self.folder().display();
            Err(StoreError::Failed(format!("the store at {folder} has stopped; open it again")))
        })
    }
}

fn work(mut database: Database, jobs: &Receiver<Job>) {
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    while let Ok(first) = jobs.recv() {
        for job in std::iter::once(first).chain(jobs.try_iter()).take(LARGEST_GROUP) {
            match job {
                Job::Read(read) => reads.push(read),
                Job::Write(write) => writes.push(write),
            }
        }
        let is_busy = writes.len() >= BUSY;
        commit(&mut database, std::mem::take(&mut writes));
        reads.drain(..).for_each(|read| read(&mut database));
        if is_busy {
            thread::sleep(GATHERING);
        }
    }
}

/// Commits a group. If that fails, each write is tried alone, so that only the culprit fails.
fn commit(database: &mut Database, mut group: Vec<Box<dyn Write>>) {
    let Some(survives) = group.iter().map(|write| write.survives()).max() else { return };
    let mut began = false;
    let committed = database.write(survives, |transaction| {
        began = true;
        group.iter_mut().try_for_each(|write| write.apply(transaction))
    });
    if committed.is_err() && began && group.len() > 1 {
        return group.into_iter().for_each(|write| commit(database, vec![write]));
    }
    let committed = committed.map_err(|error| error.at(database.folder().path()));
    group.into_iter().for_each(|write| write.answer(committed.clone()));
}

/// A [`Pending`] write without its types.
trait Write: Send {
    fn survives(&self) -> Survives;
    fn apply(&mut self, transaction: &Transaction<'_>) -> Result<(), Error>;
    fn answer(self: Box<Self>, committed: Result<(), StoreError>);
}

struct Pending<F, T> {
    survives: Survives,
    write: F,
    result: Option<Result<T, StoreError>>,
    reply: oneshot::Sender<Result<T, StoreError>>,
}

impl<F, T> Write for Pending<F, T>
where
    F: Fn(&Transaction<'_>) -> Result<T, Error> + Send,
    T: Send,
{
    fn survives(&self) -> Survives {
        self.survives
    }

    fn apply(&mut self, transaction: &Transaction<'_>) -> Result<(), Error> {
        self.result = Some(match (self.write)(transaction) {
            Ok(value) => Ok(value),
            Err(Error::Store(refusal)) => Err(refusal),
            Err(failure) => return Err(failure),
        });
        Ok(())
    }

    fn answer(self: Box<Self>, committed: Result<(), StoreError>) {
        if let Some(result) = committed.err().map(Err).or(self.result) {
            let _ = self.reply.send(result);
        }
    }
}

/// Waits for its thread when dropped.
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        // Waking a task can drop it, and with it the last clone of the store, on the thread itself.
        if let Some(thread) = self.0.take_if(|it| it.thread().id() != thread::current().id()) {
            let _ = thread.join();
        }
    }
}
