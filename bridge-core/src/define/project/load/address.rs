//! A project's `address`: written out, or in an environment variable.

use serde::Deserialize;

use crate::base::{Refusals, excerpt};
use crate::define::{Project, Section};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a URL, or { env = \"NAME\" }")]
struct Variable {
    env: String,
}

/// It is empty if its variable is not set, since the caller may still give one.
pub(super) fn read(key: &Section) -> Result<String, Refusals> {
    match key.optional::<String>() {
        Ok(written) => Ok(written.unwrap_or_default()),
        Err(_) => Ok(std::env::var(key.read::<Variable>()?.env).unwrap_or_default()),
    }
}

impl Project {
    /// Why it has no address, if its file leaves that to the environment.
    pub(crate) fn unset_address(&self) -> Option<String> {
        let file = self.0.origin.0.as_ref().filter(|_| self.address().is_empty())?;
        let Variable { env } = file.at("address").read().ok()?;
        Some(format!("the environment variable {} is not set", excerpt(&env)))
    }
}
