use std::fs::{self, File};
use std::io::{self, ErrorKind, Read as _, Seek as _, SeekFrom, Write as _};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use async_trait::async_trait;
use bytes::Bytes;

use super::Blobs;
use crate::base::StoreError;

/// Blobs as files under a folder, which is made when the first is written.
#[derive(Debug, Clone)]
pub struct FolderBlobs(PathBuf);

impl FolderBlobs {
    /// Blobs under this folder.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    async fn at<T: Send + 'static>(
        &self,
        key: &str,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let stays_inside = |part| matches!(part, Component::Normal(_));
        if key.is_empty() || !Path::new(key).components().all(stays_inside) {
            return Err(StoreError::failed(format!("`{}` is no key", crate::base::excerpt(key))));
        }
        let path = self.0.join(key);
        let work = move || work(&path).map_err(|error| format!("{}: {error}", path.display()));
        let done = tokio::task::spawn_blocking(work).await.map_err(StoreError::failed)?;
        done.map_err(StoreError::Failed)
    }
}

fn replace(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let draft = path.with_added_extension("new");
    write(&draft).and_then(|()| fs::rename(draft, path))
}

fn if_there<T>(found: io::Result<T>) -> io::Result<Option<T>> {
    match found {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

#[async_trait]
impl Blobs for FolderBlobs {
    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), StoreError> {
        self.at(key, move |path| replace(path, |draft| fs::write(draft, bytes))).await
    }

    async fn append(&self, key: &str, bytes: Bytes) -> Result<(), StoreError> {
        let append = move |path: &Path| {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::options().append(true).create(true).open(path)?.write_all(&bytes)
        };
        self.at(key, append).await
    }

    async fn upload(&self, key: &str, file: &Path) -> Result<(), StoreError> {
        let file = file.to_owned();
        self.at(key, move |path| replace(path, |draft| fs::copy(file, draft).map(drop))).await
    }

    async fn size(&self, key: &str) -> Result<Option<u64>, StoreError> {
        self.at(key, |path| if_there(path.metadata().map(|file| file.len()))).await
    }

    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        let read = move |path: &Path| {
            let (mut file, mut bytes) = (File::open(path)?, Vec::new());
            file.seek(SeekFrom::Start(range.start))?;
            file.take(range.end.saturating_sub(range.start)).read_to_end(&mut bytes)?;
            Ok(bytes.into())
        };
        self.at(key, read).await
    }

    async fn remove(&self, folder: &str) -> Result<(), StoreError> {
        self.at(folder, |path| if_there(fs::remove_dir_all(path)).map(drop)).await
    }
}
