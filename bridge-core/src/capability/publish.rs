use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::Visit;
use crate::Fault;

/// Work leaving here and landing there. Granted as `publish`.
#[async_trait]
pub trait Publish: Send + Sync + 'static {
    /// Publishes under the actor's own credential, and returns a reference such as a URL.
    ///
    /// # Errors
    /// A [`Fault::product`] if the product breaks or turns the artifact down.
    async fn publish(&self, visit: &Visit, artifact: &Artifact) -> Result<String, Fault>;
}

/// A piece of finished work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Artifact {
    /// Its title.
    pub title: String,
    /// Its text.
    pub body: String,
}

impl Artifact {
    /// An artifact.
    pub fn new(title: impl Into<String>, body: impl Into<String>) -> Self {
        Self { title: title.into(), body: body.into() }
    }
}
