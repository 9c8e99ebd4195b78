//! The connection. It lives on a thread of its own, so that any runtime can use it and a write
//! that has begun is finished.

use std::hash::{BuildHasher as _, Hash, RandomState};
use std::sync::Arc;
use std::time::Duration;

use bridge_core::store::StoreError;
use bridge_core::{Secret, excerpt};
use futures::future::BoxFuture;
use mongodb::bson::{Document, doc};
use mongodb::error::{ErrorKind, WriteFailure};
use mongodb::options::{ClientOptions, IndexOptions, ReadPreference, WriteConcern};
use mongodb::{Client, Collection, Database, IndexModel};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};

use super::owner::Owner;

/// The layout of the collections, and what they may hold. Format 1 has the same layout.
const FORMAT: i32 = 2;
/// An outage is waited out for this long, which is less than a run waits for its recorder.
const OUTAGE_TIMEOUT: Duration = Duration::from_secs(45);
const SERVER_SELECTION: Duration = Duration::from_secs(5);
const LANES: usize = 256;
/// The codes that MongoDB's drivers retry: a server is out of reach, is shutting down, is no longer
/// the primary, or has no majority yet.
const RETRYABLE: [i32; 13] = [6, 7, 89, 91, 134, 189, 262, 9001, 10107, 11600, 11602, 13435, 13436];

pub(super) enum Error {
    Mongo(mongodb::error::Error),
    Store(StoreError),
}

impl From<mongodb::error::Error> for Error {
    fn from(error: mongodb::error::Error) -> Self {
        Self::Mongo(error)
    }
}

impl From<mongodb::bson::error::Error> for Error {
    fn from(error: mongodb::bson::error::Error) -> Self {
        Self::Store(StoreError::failed(format!("stored data is damaged: {error}")))
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        match error {
            Error::Mongo(error) => {
                Self::failed(format!("MongoDB: {}", excerpt(&error.kind.to_string())))
            }
            Error::Store(error) => error,
        }
    }
}

/// Whether an insert found its key taken.
pub(super) fn is_duplicate(error: &mongodb::error::Error) -> bool {
    matches!(&*error.kind, ErrorKind::Write(WriteFailure::WriteError(error)) if error.code == 11000)
}

fn is_outage(error: &mongodb::error::Error) -> bool {
    match &*error.kind {
        ErrorKind::Io(_)
        | ErrorKind::ServerSelection { .. }
        | ErrorKind::ConnectionPoolCleared { .. } => true,
        ErrorKind::Command(error) => RETRYABLE.contains(&error.code),
        ErrorKind::Write(WriteFailure::WriteConcernError(error)) => RETRYABLE.contains(&error.code),
        _ => false,
    }
}

pub(super) struct Db {
    database: Database,
    pub(super) owner: Owner,
    /// Writes to one thing take one lane, and so keep their order.
    lanes: Vec<Mutex<()>>,
    hasher: RandomState,
}

impl Db {
    pub(super) fn collection(&self, name: &str) -> Collection<Document> {
        self.database.collection(name)
    }

    /// A number that is greater than every one before it.
    pub(super) async fn next_number(&self) -> Result<i64, Error> {
        let meta = self.collection("meta");
        let before = meta
            .find_one_and_update(doc! { "_id": "order" }, doc! { "$inc": { "last": 1_i64 } })
            .upsert(true)
            .await?;
        Ok(before.map_or(Ok(0), |before| before.get_i64("last"))? + 1)
    }

    async fn connect(url: &Secret, liveness: Duration) -> Result<Self, Error> {
        let unreadable = |_| {
            StoreError::failed(
                "MongoDB's URL cannot be used; write it as mongodb://HOST:PORT/DATABASE",
            )
        };
        let mut options = ClientOptions::parse(url.expose()).await.map_err(unreadable)?;
        options.server_selection_timeout.get_or_insert(SERVER_SELECTION);
        // Whatever the URL says: a secondary may not have our own writes yet.
        options.selection_criteria = Some(ReadPreference::Primary.into());
        options.max_pool_size.get_or_insert(32);
        options.write_concern.get_or_insert_with(WriteConcern::majority).journal = Some(true);
        let name = options.default_database.clone().unwrap_or_else(|| "bridge".to_owned());
        let (database, lanes) =
            (Client::with_options(options)?.database(&name), (0..LANES).map(|_| Mutex::default()));
        let db = Self {
            database,
            owner: Owner::new(liveness),
            lanes: lanes.collect(),
            hasher: RandomState::new(),
        };
        match db
            .collection("meta")
            .find_one(doc! { "_id": "format" })
            .await?
            .map(|meta| meta.get_i32("version"))
            .transpose()?
        {
            Some(found) if found > FORMAT => {
                return Err(StoreError::Newer {
                    found: found.unsigned_abs(),
                    known: FORMAT.unsigned_abs(),
                }
                .into());
            }
            Some(FORMAT) => {}
            _ => db.lay_out().await?,
        }
        db.owner.beat(&db).await.map(|()| db)
    }

    async fn lay_out(&self) -> Result<(), Error> {
        let indexes = [
            ("runs", doc! { "order": -1 }),
            ("runs", doc! { "project": 1, "order": -1 }),
            ("runs", doc! { "job": 1, "order": -1 }),
            ("runs", doc! { "outcome": 1, "order": -1 }),
            ("runs", doc! { "labels": 1, "order": -1 }),
            ("runs", doc! { "owner": 1 }),
            ("entries", doc! { "run": 1 }),
            ("documents", doc! { "shelf": 1 }),
        ];
        for (collection, keys) in indexes {
            let options = IndexOptions::builder().sparse(keys.contains_key("owner")).build();
            self.collection(collection)
                .create_index(IndexModel::builder().keys(keys).options(options).build())
                .await?;
        }
        let format = doc! { "$max": { "version": FORMAT } };
        Ok(self
            .collection("meta")
            .update_one(doc! { "_id": "format" }, format)
            .upsert(true)
            .await
            .map(drop)?)
    }
}

pub(super) struct Link {
    db: Arc<Db>,
    jobs: Option<mpsc::UnboundedSender<BoxFuture<'static, ()>>>,
    thread: Option<std::thread::JoinHandle<()>>,
}

impl Link {
    pub(super) async fn open(url: &Secret, liveness: Duration) -> Result<Self, StoreError> {
        let ((jobs, queue), (report, connected), url) =
            (mpsc::unbounded_channel(), oneshot::channel(), url.clone());
        let work = async move {
            let db = Db::connect(&url, liveness).await.map(Arc::new).map_err(StoreError::from);
            if let (Ok(()), Ok(db)) = (report.send(db.clone()), db) {
                work(&db, queue).await;
            }
        };
        let thread = std::thread::Builder::new().name("bridge-store".to_owned()).spawn(|| {
            if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build()
            {
                runtime.block_on(work);
                runtime.shutdown_background();
            }
        });
        let thread = thread.map_err(StoreError::failed)?;
        Ok(Self { db: connected.await.map_err(stopped)??, jobs: Some(jobs), thread: Some(thread) })
    }

    /// Does `job`, again and again during an outage, so it must be safe to repeat. Jobs with the
    /// same lane are done in the order of their calls.
    pub(super) async fn run<T, F>(
        &self,
        lane: Option<impl Hash>,
        job: impl Fn(Arc<Db>) -> F + Send + Sync + 'static,
    ) -> Result<T, StoreError>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send,
    {
        let (db, (reply, answer)) = (Arc::clone(&self.db), oneshot::channel());
        let lane = lane.map(|lane| db.hasher.hash_one(lane) as usize % LANES);
        let attempts = async move {
            let deadline = Instant::now() + OUTAGE_TIMEOUT;
            let _turn = match lane {
                Some(lane) => Some(db.lanes[lane].lock().await),
                None => None,
            };
            loop {
                match job(Arc::clone(&db)).await {
                    Err(Error::Mongo(error)) if is_outage(&error) && Instant::now() < deadline => {
                        sleep(Duration::from_millis(250)).await
                    }
                    done => return drop(reply.send(done.map_err(StoreError::from))),
                }
            }
        };
        _ = self.jobs.as_ref().map(|jobs| jobs.send(Box::pin(attempts)));
        answer.await.map_err(stopped)?
    }
}

/// For a job that changes nothing.
pub(super) const READ: Option<()> = None;

async fn work(db: &Db, mut queue: mpsc::UnboundedReceiver<BoxFuture<'static, ()>>) {
    let mut running = tokio::task::JoinSet::new();
    let jobs = async {
        while let Some(job) = queue.recv().await {
            while running.try_join_next().is_some() {}
            running.spawn(job);
        }
        _ = timeout(SERVER_SELECTION, async { while running.join_next().await.is_some() {} }).await;
    };
    tokio::select! {
        () = jobs => {}
        never = db.owner.live(db) => match never {},
    }
    _ = timeout(Duration::from_secs(1), db.owner.leave(db)).await;
}

fn stopped(_: oneshot::error::RecvError) -> StoreError {
    StoreError::failed("the connection to MongoDB has stopped; open it again")
}

impl Drop for Link {
    fn drop(&mut self) {
        self.jobs = None;
        // Waking a task can drop it, and with it the last clone of the store, on the thread itself.
        if let Some(thread) =
            self.thread.take_if(|it| it.thread().id() != std::thread::current().id())
        {
            _ = thread.join();
        }
    }
}
