//! What the placeholders of one request stand for.

use std::collections::BTreeMap;
use std::fmt;

use bridge_core::capability::{Identity, Scope, Visit};
use bridge_core::{Secret, Value};

/// Where a request goes, for which run, and the values of its placeholders.
#[derive(Clone)]
#[must_use]
pub struct Values {
    pub(super) address: String,
    pub(super) scope: Scope,
    /// Whose request it is, if an actor's.
    pub(super) visit: Option<Visit>,
    named: BTreeMap<String, Value>,
}

impl Values {
    /// Only `run.handle`.
    pub fn new(address: &str, scope: &Scope) -> Self {
        Self {
            address: address.to_owned(),
            scope: scope.clone(),
            visit: None,
            named: BTreeMap::new(),
        }
        .with("run.handle", scope.handle().to_string())
    }

    /// As [`new`](Self::new), for a request that [is an actor's](crate::client::Call::visit).
    pub(super) fn for_visit(visit: &Visit) -> Self {
        Self { visit: Some(visit.clone()), ..Self::new(visit.address(), visit.scope()) }
    }

    /// Sets a value. The fields of an object are reached with dots, as in `args.title`. Null
    /// counts as no value.
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.named.insert(name.into(), value.into());
        self
    }

    /// Sets a secret value, if there is one.
    pub fn with_secret(self, name: impl Into<String>, secret: Option<&Secret>) -> Self {
        self.with(name, secret.map(Secret::expose))
    }

    /// Sets the `actor.*` values.
    pub fn with_actor(self, who: &Identity) -> Self {
        self.with("actor.name", who.name.as_str())
            .with("actor.login", who.login.as_str())
            .with("actor.role", who.role.as_deref())
            .with("actor.id", who.id.clone())
    }

    /// A null that stands inside an object was given on purpose, and is returned.
    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        if let Some(value) = self.named.get(name) {
            return Some(value).filter(|value| !value.is_null());
        }
        // A field's own name may hold dots.
        let mut dots = name.rmatch_indices('.').map(|(at, _)| (&name[..at], &name[at + 1..]));
        let (root, rest) = dots.find(|(root, _)| self.named.contains_key(*root))?;
        let root = self.named.get(root)?;
        root.get(rest).or_else(|| rest.split('.').try_fold(root, |value, key| value.get(key)))
    }
}

impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.named.keys()).finish()
    }
}
