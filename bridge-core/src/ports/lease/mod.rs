//! Things that must be given back: a credential, a child process, a device.

mod account;
mod give_back;
mod holdings;
mod unsettled;

use std::sync::Arc;

use async_trait::async_trait;

pub(crate) use account::*;
pub(crate) use give_back::*;
pub(crate) use holdings::*;
pub(crate) use unsettled::*;

use crate::base::{Fault, digest};
use crate::data::{CREDENTIAL, Lease, Revocation};
use crate::ports::{Credentials, Site};

/// Whoever takes a kind of lease back.
#[async_trait]
pub trait Lessor: Send + Sync + 'static {
    /// The kind of lease, such as `process`. Markers store it, so it must not change.
    fn kind(&self) -> &str;

    /// What [`give_back`](Self::give_back) needs.
    fn revocation(&self) -> Revocation {
        Revocation::ByKey
    }

    /// All but the address and the secrets that decides where `give_back` goes. A sweep gives a
    /// lease back only while this is what it was when the lease was taken out.
    fn recipe(&self) -> Option<String> {
        None
    }

    /// Gives the thing back. One that is already gone, or never came to be, counts as given back.
    ///
    /// After a kill, another process calls this with only what the marker holds.
    ///
    /// # Errors
    /// A fault is retried with back-off. One of the kind [`NotFound`](crate::FaultKind::NotFound)
    /// says that the lessor cannot tell which thing it is, and leaves the lease held at once.
    async fn give_back(&self, site: &Site, lease: &Lease) -> Result<(), Fault>;
}

/// A lessor's recipe as a marker has it.
pub(crate) fn recipe_digest(lessor: &dyn Lessor) -> Option<String> {
    lessor.recipe().map(|recipe| digest(&[&recipe])[..16].to_owned())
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
        CREDENTIAL
    }

    fn revocation(&self) -> Revocation {
        self.0.revocation()
    }

    fn recipe(&self) -> Option<String> {
        self.0.recipe()
    }

    async fn give_back(&self, site: &Site, lease: &Lease) -> Result<(), Fault> {
        self.0.revoke(site, lease).await
    }
}
