use async_trait::async_trait;
use serde_json::Value;

use super::Site;
use crate::base::Fault;
use crate::data::Identity;

/// Accounts and roles as the product knows them.
///
/// Each run calls `find`, then `create` if there was no account, then `align`. Accounts outlive
/// runs. If `create` fails because another process got there first, the driver looks again.
#[async_trait]
pub trait Actors: Send + Sync + 'static {
    /// The roles that an actor may have. Empty means that any role, or none, will do.
    fn roles(&self) -> Vec<String> {
        Vec::new()
    }

    /// The product's id for the account named [`Identity::login`], if there is one.
    ///
    /// # Errors
    /// Fail if the account exists but is not marked as synthetic: it is a person's.
    async fn find(&self, site: &Site, who: &Identity) -> Result<Option<Value>, Fault>;

    /// Creates the account, marked as synthetic wherever the product allows, and returns its id.
    async fn create(&self, site: &Site, who: &Identity) -> Result<Value, Fault>;

    /// Gives the account the rights of its role, and no more. The role may have changed since the
    /// account was made.
    async fn align(&self, _site: &Site, _who: &Identity) -> Result<(), Fault> {
        Ok(())
    }
}

/// Removing the accounts that [`Actors`] made.
#[async_trait]
pub trait Retire: Send + Sync + 'static {
    /// Removes or disables the account. One that is already gone counts as retired.
    async fn retire(&self, site: &Site, who: &Identity) -> Result<(), Fault>;
}
