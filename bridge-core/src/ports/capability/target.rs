use async_trait::async_trait;

use super::Site;
use crate::base::Fault;
use crate::data::Health;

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
