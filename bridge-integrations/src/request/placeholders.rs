//! Which placeholders a part of a file may use.

use bridge_core::{excerpt, suggest};

/// The names that have a value in some kind of request. Any other is refused when it is read.
#[derive(Debug, Clone)]
#[must_use]
pub struct Placeholders(Vec<String>);

impl Placeholders {
    /// Only `run.handle`.
    pub fn new() -> Self {
        Self(vec!["run.handle".to_owned()])
    }

    /// Adds names. One that ends in `.*` stands for all that start so.
    pub fn with(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.extend(names.into_iter().map(Into::into));
        self
    }

    /// Adds the `actor.*` names.
    pub fn with_actor(self) -> Self {
        self.with(["actor.name", "actor.login", "actor.role", "actor.id"])
    }

    pub(super) fn check(&self, name: &str) -> Result<(), String> {
        let covers = |known: &String| {
            known == name || known.strip_suffix('*').is_some_and(|start| name.starts_with(start))
        };
        if self.0.iter().any(covers) {
            return Ok(());
        }
        let group = name.split('.').next().unwrap_or(name);
        let is_absent = !self.0.iter().any(|known| known.split('.').next() == Some(group));
        let hint = match group {
            "secrets" if is_absent => "a secret is declared under [secrets] and goes only into \
                admin requests (target, actors, credentials, oracle); an actor has {{credential}}"
                .to_owned(),
            "args" if is_absent => "declare it under `params`".to_owned(),
            _ => suggest(name, self.0.iter().filter(|known| !known.ends_with('*'))),
        };
        Err(format!("the placeholder `{}` has no value here; {hint}", excerpt(name)))
    }
}

impl Default for Placeholders {
    fn default() -> Self {
        Self::new()
    }
}
