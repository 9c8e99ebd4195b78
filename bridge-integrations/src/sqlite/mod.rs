//! The store on disk: a folder that many processes can use at once.
//!
//! ```
//! # use bridge_core::store::{History, Query};
//! # use bridge_integrations::sqlite::SqliteStore;
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let project = tempfile::tempdir()?;
//! let store = SqliteStore::open(project.path().join(".bridge"))?;
//! let latest = store.summaries(&Query::default().limit(20)).await?;
//! # assert!(latest.is_empty());
//! # Ok(())
//! # }
//! ```

mod database;
mod documents;
mod error;
mod folder;
mod history;

mod ledger;
mod owner;
mod recorder;
mod worker;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bridge_core::store::StoreError;

use database::Database;
use error::Error;
use folder::Folder;
use worker::Worker;

/// A [`Store`](bridge_core::store::Store) in a folder on a local disk.
///
/// A clone is the same owner, and opening the folder again makes another. Dropping the last clone
/// waits for the writes that are queued.
#[derive(Clone)]
pub struct SqliteStore {
    worker: Arc<Worker>,
}

impl SqliteStore {
    /// Opens the store in this folder for writing, and creates both if need be.
    ///
    /// # Errors
    /// [`StoreError::Newer`] if a later release wrote the store, and [`StoreError::Failed`] if it is
    /// damaged, is not a store, or cannot be written to. What is there is never replaced.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, StoreError> {
        Self::start(folder.as_ref(), Database::create_or_open)
    }

    /// Opens a store that is already there, even on a disk that is read-only or full.
    ///
    /// It can be written to whenever the disk allows that.
    ///
    /// # Errors
    /// [`StoreError::Newer`] if a later release wrote the store, and [`StoreError::Failed`] if there
    /// is none or it cannot be read.
    pub fn open_existing(folder: impl AsRef<Path>) -> Result<Self, StoreError> {
        Self::start(folder.as_ref(), Database::open)
    }

    /// Whether this folder has a store, sound or not.
    pub fn exists(folder: impl AsRef<Path>) -> bool {
        folder.as_ref().join(folder::DATABASE).exists()
    }

    /// The store's folder, as an absolute path.
    pub fn folder(&self) -> &Path {
        self.worker.folder()
    }

    fn start(path: &Path, open: fn(Folder) -> Result<Database, Error>) -> Result<Self, StoreError> {
        let worker = Folder::new(path).and_then(open).and_then(Worker::spawn);
        Ok(Self { worker: Arc::new(worker.map_err(|error| error.at(path))?) })
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqliteStore").field(&self.folder()).finish()
    }
}

fn decode<T: serde::de::DeserializeOwned>(text: &str, what: &str) -> Result<T, Error> {
    crate::stored::decode(text, what).map_err(Error::Damaged)
}
