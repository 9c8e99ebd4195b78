//! Things that must be given back: a credential, a child process, a device.
//!
//! The driver mints a key and makes a [`Marker`] durable *before* it asks for the thing, so a crash
//! at any moment leaves a name to revoke. A run gives its leases back on every exit that it lives
//! to see, and [`Bridge::sweep`](crate::Bridge::sweep) covers the others.

mod give_back;
mod holdings;
mod keeper;
mod marker;
mod noting;
mod sweep;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use holdings::Holdings;
pub(crate) use keeper::Keeper;
pub use marker::{Ending, Marker, Place, Return};
pub use sweep::Swept;

use crate::capability::{Credentials, Identity, Site};
use crate::file::duration;
use crate::{Fault, Secret};

/// One thing on loan.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Lease {
    /// The name that the driver minted for it: `bridge-`, the run's handle and a number.
    pub key: String,
    /// The lessor's id for it. Null until the lessor has answered.
    pub id: Value,
    /// The actor that a credential is for. Empty for other kinds of lease.
    pub who: Identity,
    /// The credential itself, while the process that received it lives.
    pub secret: Option<Secret>,
}

impl Lease {
    /// A lease outside any run, for trying a capability in a unit test.
    pub fn new(key: impl Into<String>, who: Identity) -> Self {
        Self { key: key.into(), id: Value::Null, who, secret: None }
    }
}

/// What it takes to give a lease back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Revocation {
    /// [`Lease::key`], which is known from the start. Only this covers every crash.
    #[serde(rename = "key")]
    ByKey,
    /// [`Lease::id`], which is lost if the process dies before the lessor's answer is stored.
    #[serde(rename = "id")]
    ById,
    /// [`Lease::secret`], as a log-out does. It is lost with the process.
    #[serde(rename = "secret")]
    BySecret {
        /// How long the credential lasts if nobody logs out.
        #[serde(default, with = "duration::optional")]
        lifetime: Option<Duration>,
    },
    /// Nothing can: it only expires.
    Expiry {
        /// After how long.
        #[serde(default, with = "duration::optional")]
        lifetime: Option<Duration>,
    },
}

/// Whoever takes a kind of lease back.
#[async_trait]
pub trait Lessor: Send + Sync + 'static {
    /// The kind of lease, such as `process`. Markers store it, so it must not change.
    fn kind(&self) -> &str;

    /// What [`give_back`](Self::give_back) needs.
    fn revocation(&self) -> Revocation {
        Revocation::ByKey
    }

    /// Gives the thing back. One that is already gone, or never came to be, counts as given back.
    ///
    /// After a kill, another process calls this with only what the marker holds.
    ///
    /// # Errors
    /// Any fault is retried with back-off.
    async fn give_back(&self, site: &Site, lease: &Lease) -> Result<(), Fault>;
}

/// [`Credentials`] as a lessor.
pub(crate) struct CredentialLessor(Arc<dyn Credentials>);

impl CredentialLessor {
    pub(crate) fn shared(credentials: Arc<dyn Credentials>) -> Arc<dyn Lessor> {
        Arc::new(Self(credentials))
    }
}

#[async_trait]
impl Lessor for CredentialLessor {
    fn kind(&self) -> &str {
        "credential"
    }

    fn revocation(&self) -> Revocation {
        self.0.revocation()
    }

    async fn give_back(&self, site: &Site, lease: &Lease) -> Result<(), Fault> {
        self.0.revoke(site, lease).await
    }
}
