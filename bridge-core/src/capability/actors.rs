use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Site;
use crate::Fault;
use crate::digest::digest;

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

/// An actor as the product knows it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    /// The actor's name, as written in the project.
    pub name: String,
    /// The name marked as synthetic: at most 38 of `a-z`, `0-9` and `-`, starting `bridge-`.
    pub login: String,
    /// The actor's role.
    pub role: Option<String>,
    /// The product's id for the account. Null until it is known, or if there are no accounts.
    pub id: Value,
}

impl Identity {
    /// The identity of a project's actor, before the product has been asked.
    ///
    /// The login ends in a hash of both names, so two projects never share an account.
    ///
    /// ```
    /// let who = bridge_core::capability::Identity::new("acme", "Head Clerk", None);
    /// assert!(who.login.starts_with("bridge-head-clerk-"));
    /// ```
    pub fn new(project: &str, actor: &str, role: Option<&str>) -> Self {
        let hash = digest(&[project, actor]);
        let login = format!("bridge-{}-{}", crate::text::slug(actor, 24, "actor"), &hash[..6]);
        Self { name: actor.to_owned(), login, role: role.map(str::to_owned), id: Value::Null }
    }

    /// The same identity with the product's id.
    #[must_use]
    pub fn with_id(self, id: impl Into<Value>) -> Self {
        Self { id: id.into(), ..self }
    }
}
