use async_trait::async_trait;
use serde_json::Value;

use super::Site;
use crate::base::{Fault, Secret};
use crate::data::{Lease, Revocation};

/// A credential for one run, and its revocation.
///
/// The driver makes a marker durable before it calls `issue`, and calls `revoke` on every exit.
/// After a kill, another process calls `revoke` with only what the marker holds.
#[async_trait]
pub trait Credentials: Send + Sync + 'static {
    /// What `revoke` needs. By key is the only way that also covers a crash during `issue`.
    fn revocation(&self) -> Revocation {
        Revocation::ByKey
    }

    /// All but the address and the secrets that decides where `revoke` goes, such as its path and
    /// a tenant's name. A sweep revokes only while this is what it was at `issue`.
    fn recipe(&self) -> Option<String> {
        None
    }

    /// Issues a new credential for [`Lease::who`], named [`Lease::key`] in the product.
    ///
    /// Never hand out one credential twice, and never send the request a second time.
    ///
    /// # Errors
    /// Unless the fault is [`without_effect`](Fault::without_effect), `revoke` is still called.
    async fn issue(&self, site: &Site, lease: &Lease) -> Result<Issued, Fault>;

    /// Revokes that one credential, and leaves the actor's others alive.
    ///
    /// It may be called many times, and for a credential that was never issued: that is success.
    /// Tell the driver of such an answer with [`Scope::note_not_found`](super::Scope::note_not_found).
    ///
    /// # Errors
    /// Any fault is retried with back-off.
    async fn revoke(&self, site: &Site, lease: &Lease) -> Result<(), Fault>;
}

/// A credential that the product has just issued.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Issued {
    /// What the actor presents.
    pub secret: Secret,
    /// The product's id for it, or null. It is stored, so it must not be secret.
    pub id: Value,
}

impl Issued {
    /// A credential without an id.
    pub fn new(secret: Secret) -> Self {
        Self { secret, id: Value::Null }
    }

    /// Adds the id that [`Revocation::ById`] needs.
    #[must_use]
    pub fn with_id(self, id: impl Into<Value>) -> Self {
        Self { id: id.into(), ..self }
    }
}
