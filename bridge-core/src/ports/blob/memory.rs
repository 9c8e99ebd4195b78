use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use async_trait::async_trait;
use bytes::Bytes;

use super::Blobs;
use crate::base::{StoreError, lock};

/// Blobs that last as long as the process.
#[derive(Debug, Default)]
pub struct MemoryBlobs(Mutex<BTreeMap<String, Vec<u8>>>);

#[async_trait]
impl Blobs for MemoryBlobs {
    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), StoreError> {
        lock(&self.0).insert(key.to_owned(), bytes.into());
        Ok(())
    }

    async fn append(&self, key: &str, bytes: Bytes) -> Result<(), StoreError> {
        lock(&self.0).entry(key.to_owned()).or_default().extend(bytes);
        Ok(())
    }

    async fn upload(&self, key: &str, file: &Path) -> Result<(), StoreError> {
        self.put(key, std::fs::read(file).map_err(StoreError::failed)?.into()).await
    }

    async fn size(&self, key: &str) -> Result<Option<u64>, StoreError> {
        Ok(lock(&self.0).get(key).map(|bytes| bytes.len() as u64))
    }

    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        let range = range.start as usize..range.end as usize;
        let part =
            lock(&self.0).get(key).and_then(|all| all.get(range)).map(Bytes::copy_from_slice);
        part.ok_or_else(|| StoreError::failed(format!("the blob {key} has no such range")))
    }

    async fn remove(&self, folder: &str) -> Result<(), StoreError> {
        let start = format!("{folder}/");
        lock(&self.0).retain(|key, _| !key.starts_with(&start));
        Ok(())
    }
}
