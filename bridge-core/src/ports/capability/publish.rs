use async_trait::async_trait;

use super::Visit;
use crate::base::Fault;
use crate::data::Artifact;

/// Work leaving here and landing there. Granted as `publish`.
#[async_trait]
pub trait Publish: Send + Sync + 'static {
    /// Publishes under the actor's own credential, and returns a reference such as a URL.
    ///
    /// # Errors
    /// A [`Fault::product`] if the product breaks or turns the artifact down.
    async fn publish(&self, visit: &Visit, artifact: &Artifact) -> Result<String, Fault>;
}
