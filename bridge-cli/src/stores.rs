//! The store, the storage and the fleet that the settings choose.

use std::sync::Arc;

use bridge_core::Bridge;
use bridge_core::blob::{self, Blobs, FolderBlobs};
use bridge_core::fleet::Fleet;
use bridge_core::store::Store;
use bridge_integrations::sqlite::SqliteStore;

use crate::context::{Context, stop_on_signals};
use crate::failure::Failure;
use crate::output::warn;

impl Context {
    /// Whether the store is MongoDB. `--store` wins over the settings.
    pub(crate) fn has_shared_store(&self) -> bool {
        self.settings.mongodb_url.is_some() && !self.names_a_store()
    }

    /// A bridge on the store, which is made if need be.
    pub(crate) async fn open_bridge(&self) -> Result<Bridge, Failure> {
        self.bridge_on(if self.has_shared_store() {
            self.mongodb().await?
        } else {
            Arc::new(SqliteStore::open(self.store_folder())?)
        })
    }

    /// A bridge for runs, which signals interrupt.
    pub(crate) async fn working_bridge(&self) -> Result<Bridge, Failure> {
        let bridge = self.open_bridge().await?;
        stop_on_signals(&bridge).map(|()| bridge)
    }

    /// A bridge for runs that are worth doing even if they cannot be kept.
    pub(crate) async fn bridge_or_memory(&self) -> Result<Bridge, Failure> {
        match self.working_bridge().await {
            Err(_) if !self.has_shared_store() && self.settings.storage_url.is_none() => {
                warn(format_args!(
                    "{} cannot be written to, so nothing is kept",
                    self.store_folder().display()
                ));
                let bridge = Bridge::in_memory();
                stop_on_signals(&bridge).map(|()| bridge)
            }
            opened => opened,
        }
    }

    /// A bridge on the store as it is. A folder that has none reads as empty, and none is made.
    pub(crate) async fn stored_bridge(&self) -> Result<Bridge, Failure> {
        let folder = self.store_folder();
        if self.has_shared_store() {
            self.open_bridge().await
        } else if SqliteStore::exists(&folder) {
            self.bridge_on(Arc::new(SqliteStore::open_existing(folder)?))
        } else {
            warn(format_args!("there is no store in {} yet", folder.display()));
            Ok(Bridge::in_memory())
        }
    }

    fn bridge_on(&self, store: Arc<dyn Store>) -> Result<Bridge, Failure> {
        let blobs: Arc<dyn Blobs> = match &self.settings.storage_url {
            Some(url) if url.contains("://") => cloud(url)?,
            Some(folder) => Arc::new(FolderBlobs::new(folder)),
            None => Arc::new(FolderBlobs::new(self.store_folder())),
        };
        Ok(Bridge::builder(store)
            .blobs(blobs, self.settings.storage_prefix.as_deref().unwrap_or(blob::PREFIX))
            .build())
    }

    #[cfg(feature = "service")]
    async fn mongodb(&self) -> Result<Arc<dyn Store>, Failure> {
        use bridge_integrations::mongo::MongoStore;
        let url = self
            .settings
            .mongodb_url
            .as_ref()
            .ok_or_else(|| Failure::refused("set BRIDGE_MONGODB_URL"))?;
        Ok(Arc::new(
            MongoStore::connect(
                url,
                self.settings.mongodb_liveness.unwrap_or(MongoStore::LIVENESS),
            )
            .await?,
        ))
    }

    #[cfg(not(feature = "service"))]
    async fn mongodb(&self) -> Result<Arc<dyn Store>, Failure> {
        Err(Failure::built_without("MongoDB", "service"))
    }

    /// The fleet that runs go to, if there is one.
    pub(crate) async fn fleet(&self) -> Result<Option<Arc<dyn Fleet>>, Failure> {
        match self.settings.temporal.url {
            None => Ok(None),
            #[cfg(feature = "temporal")]
            Some(_) => Ok(Some(Arc::new(self.temporal().await?))),
            #[cfg(not(feature = "temporal"))]
            Some(_) => Err(Failure::built_without("Temporal", "temporal")),
        }
    }

    #[cfg(feature = "temporal")]
    pub(crate) async fn temporal(
        &self,
    ) -> Result<bridge_integrations::temporal::Temporal, Failure> {
        use bridge_integrations::temporal::{Builder, Temporal};
        let set = self.settings.temporal.clone();
        let mut builder = Temporal::at(&set.url.ok_or_else(|| {
            Failure::refused("there is no fleet to join; set BRIDGE_TEMPORAL_URL")
        })?);
        builder = set.namespace.into_iter().fold(builder, Builder::namespace);
        builder = set.fleet.into_iter().fold(builder, Builder::fleet);
        builder = set.heartbeat.into_iter().fold(builder, Builder::heartbeat);
        builder = set.patience.into_iter().fold(builder, Builder::patience);
        builder = set.api_key.into_iter().fold(builder, Builder::api_key);
        builder = set.ca.iter().fold(builder, |builder, pem| builder.authority(pem.expose()));
        builder = match (set.certificate, set.key) {
            (Some(certificate), Some(key)) => builder.identity(certificate.expose(), key),
            (None, None) => builder,
            _ => {
                return Err(Failure::refused(
                    "`temporal.certificate` and `temporal.key` go together",
                ));
            }
        };
        builder.connect().await.map_err(Failure::refused)
    }
}

#[cfg(feature = "service")]
fn cloud(url: &str) -> Result<Arc<dyn Blobs>, Failure> {
    Ok(Arc::new(bridge_integrations::cloud::CloudBlobs::from_env(url)?))
}

#[cfg(not(feature = "service"))]
fn cloud(_url: &str) -> Result<Arc<dyn Blobs>, Failure> {
    Err(Failure::built_without("cloud storage", "service"))
}
