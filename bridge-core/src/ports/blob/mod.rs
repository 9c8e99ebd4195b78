//! Pictures, sound and video. A record holds a [`Blob`], and the bytes are kept in [`Blobs`].

mod folder;
mod memory;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

pub use folder::*;
pub use memory::*;

use crate::base::{Handle, StoreError};
use crate::data::Blob;

/// Where every run's blobs are, unless the bridge [says otherwise](crate::Builder::blobs).
pub const PREFIX: &str = "recording/bridge";

/// A store of bytes by key. Calls come from any tokio runtime.
#[async_trait]
pub trait Blobs: Send + Sync + 'static {
    /// Sets a blob, whole or not at all.
    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), StoreError>;

    /// Adds to the end of a blob, which need not exist. What has been added survives the death of
    /// the process. A blob has one writer, who does not add to it after setting it.
    async fn append(&self, key: &str, bytes: Bytes) -> Result<(), StoreError>;

    /// Sets a blob from a file that may be large, in place of whatever was added to it.
    async fn upload(&self, key: &str, file: &Path) -> Result<(), StoreError>;

    /// A blob's length in bytes, or `None` if there is no such blob.
    async fn size(&self, key: &str) -> Result<Option<u64>, StoreError>;

    /// The bytes of a range that lies within a blob.
    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError>;

    /// Removes every blob whose key starts with `folder` and a `/`.
    async fn remove(&self, folder: &str) -> Result<(), StoreError>;
}

impl dyn Blobs {
    /// A whole blob, if it exists.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn get(&self, key: &str) -> Result<Option<Bytes>, StoreError> {
        match self.size(key).await? {
            Some(size) => self.read(key, 0..size).await.map(Some),
            None => Ok(None),
        }
    }
}

/// Where one run keeps its blobs.
#[derive(Clone)]
pub struct Album {
    blobs: Arc<dyn Blobs>,
    folder: String,
}

impl Album {
    pub(crate) fn new(blobs: Arc<dyn Blobs>, prefix: &str, run: Handle) -> Self {
        Self { blobs, folder: format!("{prefix}/{run}") }
    }

    /// The store.
    pub fn blobs(&self) -> &dyn Blobs {
        &*self.blobs
    }

    /// The reference that a blob of this name has.
    pub fn blob(&self, name: &str, media_type: &str) -> Blob {
        Blob { key: format!("{}/{name}", self.folder), media_type: media_type.to_owned() }
    }

    pub(crate) async fn remove(&self) -> Result<(), StoreError> {
        self.blobs.remove(&self.folder).await
    }
}

impl std::fmt::Debug for Album {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Album").field(&self.folder).finish()
    }
}
