use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::Site;
use crate::Fault;

/// Who you are talking to, and whether it is up.
#[async_trait]
pub trait Target: Send + Sync + 'static {
    /// Asks the product whether it is up, without changing anything. Called first in every run.
    ///
    /// # Errors
    /// A [`Fault::product`] (or no answer in time) means that it is down: the run is `unfair`.
    /// A [`Fault::ours`] means that we could not tell: the run is `errored`.
    async fn health(&self, site: &Site) -> Result<Health, Fault>;

    /// Checks the form of a project's address when a job is defined, without any I/O.
    ///
    /// # Errors
    /// What is wrong with it, without quoting it.
    fn check_address(&self, _address: &str) -> Result<(), String> {
        Ok(())
    }
}

/// The product's state at the start of a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Health {
    /// Whether it can be tested.
    pub up: bool,
    /// What was asked and answered.
    pub detail: String,
}

impl Health {
    /// The product is up.
    pub fn up(detail: impl Into<String>) -> Self {
        Self { up: true, detail: detail.into() }
    }

    /// The product is down.
    pub fn down(detail: impl Into<String>) -> Self {
        Self { up: false, detail: detail.into() }
    }
}
