//! An actor as the product knows it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{Handle, digest};

/// An actor as the product knows it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    /// The actor's name, as written in the project.
    pub name: String,
    /// The name marked as synthetic: at most 38 of `a-z`, `0-9` and `-`, starting `bridge-`.
    /// Without the `Actors` capability, it may be the name of an account that the project gives.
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
        let login = format!("bridge-{}-{}", crate::base::slug(actor, 24, "actor"), &hash[..6]);
        Self { name: actor.to_owned(), login, role: role.map(str::to_owned), id: Value::Null }
    }

    /// The identity of a `fresh` actor in one run.
    pub(crate) fn fresh(project: &str, actor: &str, role: Option<&str>, run: Handle) -> Self {
        let hash = digest(&[project, actor, run.as_str()]);
        let login = format!("bridge-{}-{}", crate::base::slug(actor, 20, "actor"), &hash[..10]);
        Self { login, ..Self::new(project, actor, role) }
    }

    /// The same identity with the product's id.
    #[must_use]
    pub fn with_id(self, id: impl Into<Value>) -> Self {
        Self { id: id.into(), ..self }
    }
}
