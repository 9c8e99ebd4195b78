//! Pictures, sound and video on S3 or Azure Blob Storage.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bridge_core::blob::Blobs;
use bridge_core::store::StoreError;
use bridge_core::{Bytes, excerpt};
use futures::{StreamExt as _, TryStreamExt as _};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::buffered::BufWriter;
use object_store::client::{HttpClient, HttpConnector};
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, ObjectMeta, ObjectStore, ObjectStoreExt as _};
use tokio::io::AsyncWriteExt as _;

use crate::client::{self, Client, Url};

/// [`Blobs`] in an object store. An object cannot be added to, so what is added is kept as parts
/// beside it until the whole replaces them.
#[derive(Debug, Clone)]
pub struct CloudBlobs(Arc<dyn ObjectStore>);

impl CloudBlobs {
    /// Blobs under `s3://BUCKET/PATH` or `az://CONTAINER/PATH`. The account and any endpoint come
    /// from the usual `AWS_*` or `AZURE_*` variables.
    ///
    /// # Errors
    /// If the URL is neither, or the settings are incomplete.
    pub fn from_env(url: &str) -> Result<Self, StoreError> {
        let unknown =
            || StoreError::failed("write the storage's URL as s3://BUCKET or az://CONTAINER");
        let parsed = Url::parse(url).map_err(|_| unknown())?;
        let store: Box<dyn ObjectStore> = match parsed.scheme() {
            "s3" => Box::new(
                AmazonS3Builder::from_env()
                    .with_url(url)
                    .with_http_connector(Unpooled)
                    .build()
                    .map_err(failed)?,
            ),
            "az" => Box::new(
                MicrosoftAzureBuilder::from_env()
                    .with_url(url)
                    .with_http_connector(Unpooled)
                    .build()
                    .map_err(failed)?,
            ),
            _ => return Err(unknown()),
        };
        Ok(Self(Arc::new(PrefixStore::new(store, parsed.path()))))
    }

    /// The objects that make up a blob, in order.
    async fn objects(&self, key: &str) -> Result<Vec<ObjectMeta>, StoreError> {
        match self.0.head(&key.into()).await {
            Err(object_store::Error::NotFound { .. }) => {
                let mut parts: Vec<_> =
                    self.0.list(Some(&parts(key))).try_collect().await.map_err(failed)?;
                parts.sort_by(|a, b| a.location.cmp(&b.location));
                Ok(parts)
            }
            whole => Ok(vec![whole.map_err(failed)?]),
        }
    }

    async fn remove_under(&self, folder: &Path) -> Result<(), StoreError> {
        // One at a time: not every server that is like S3 or Azure deletes in bulk.
        let found =
            self.0.list(Some(folder)).map_ok(async |object| self.0.delete(&object.location).await);
        found.try_buffer_unordered(8).boxed().try_collect().await.map_err(failed)
    }
}

fn parts(key: &str) -> Path {
    format!("{key}.parts").into()
}

fn failed(error: impl std::fmt::Display) -> StoreError {
    StoreError::failed(format!("the storage: {}", excerpt(&error.to_string())))
}

#[async_trait]
impl Blobs for CloudBlobs {
    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), StoreError> {
        self.0.put(&key.into(), bytes.into()).await.map(drop).map_err(failed)
    }

    async fn append(&self, key: &str, bytes: Bytes) -> Result<(), StoreError> {
        // The one writer waits for each part, so the time puts them in order.
        self.put(
            &format!("{}/{:020}", parts(key), bridge_core::Timestamp::now().as_nanosecond()),
            bytes,
        )
        .await
    }

    async fn upload(&self, key: &str, file: &std::path::Path) -> Result<(), StoreError> {
        let mut writer = BufWriter::new(Arc::clone(&self.0), key.into());
        tokio::io::copy(&mut tokio::fs::File::open(file).await.map_err(failed)?, &mut writer)
            .await
            .map_err(failed)?;
        writer.shutdown().await.map_err(failed)?;
        self.remove_under(&parts(key)).await
    }

    async fn size(&self, key: &str) -> Result<Option<u64>, StoreError> {
        Ok(self.objects(key).await?.iter().map(|object| object.size).reduce(|sum, size| sum + size))
    }

    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        let (mut bytes, mut start) = (Vec::new(), 0);
        for ObjectMeta { location, size, .. } in self.objects(key).await? {
            let own = range.start.saturating_sub(start)..size.min(range.end.saturating_sub(start));
            if !own.is_empty() {
                bytes.extend(self.0.get_range(&location, own).await.map_err(failed)?);
            }
            start += size;
        }
        Ok(bytes.into())
    }

    async fn remove(&self, folder: &str) -> Result<(), StoreError> {
        self.remove_under(&folder.into()).await
    }
}

/// The shared configuration, and no connection that could outlive the runtime that made it.
#[derive(Debug)]
struct Unpooled;

impl HttpConnector for Unpooled {
    fn connect(&self, _options: &ClientOptions) -> object_store::Result<HttpClient> {
        let made = Client::new().builder().and_then(|builder| {
            // An object is read as it was stored, whatever encoding it declares.
            let builder = builder.no_brotli().no_deflate().no_gzip().no_zstd();
            let builder = builder.redirect(reqwest::redirect::Policy::default());
            client::build(builder.pool_max_idle_per_host(0).timeout(Duration::from_secs(60)))
        });
        let failed =
            |fault| object_store::Error::Generic { store: "HTTP", source: Box::new(fault) };
        made.map(HttpClient::new).map_err(failed)
    }
}
