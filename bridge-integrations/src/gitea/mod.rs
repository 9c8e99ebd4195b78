//! Synthetic staff in one repository of a [Gitea](https://about.gitea.com) server.
//!
//! It uses only what this crate and `bridge-core` make public, so it can serve as a model for your
//! own integration.
//!
//! ```
//! use bridge_core::{Actor, Project, SecretRef};
//! use bridge_integrations::gitea::Gitea;
//!
//! let gitea = Gitea::new("acme/handbook")?.into_integration();
//! let project = Project::new("acme-forge", gitea, "https://git.acme.example")
//!     .with_secret("admin_user", SecretRef::env("GITEA_ADMIN_USER"))
//!     .with_secret("admin_password", SecretRef::env("GITEA_ADMIN_PASSWORD"))
//!     .with_actor("clerk", Actor::new().role("write").permit(["*_issue*"]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod accounts;
mod api;
mod oracle;
mod target;
mod tokens;
mod tools;
mod wiki;

use std::sync::Arc;

use bridge_core::{Integration, Refusals, Registry, Setup, excerpt};
use serde::Deserialize;

use crate::client::{Client, Transport};

const NAME: &str = "gitea";
const VERSION: &str = "1.0.0";

/// One repository of a Gitea server. The project gives the address.
#[derive(Debug, Clone)]
#[must_use]
pub struct Gitea {
    client: Client,
    owner: String,
    repo: String,
}

/// A repository's name is not of the form `OWNER/NAME`.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a repository; write OWNER/NAME, as in `acme/handbook`")]
pub struct InvalidRepo(String);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    repo: String,
}

impl Gitea {
    /// The repository `OWNER/NAME`.
    ///
    /// # Errors
    /// If Gitea could not have a repository of that name.
    pub fn new(repo: &str) -> Result<Self, InvalidRepo> {
        let is_name = |name: &str| {
            name.chars().any(|c| c != '.')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
        };
        match repo.split_once('/') {
            Some((owner, repo)) if is_name(owner) && is_name(repo) => {
                Ok(Self { client: Client::new(), owner: owner.into(), repo: repo.into() })
            }
            _ => Err(InvalidRepo(excerpt(repo))),
        }
    }

    /// Reaches the server through this client, for a private CA or a proxy.
    pub fn with_client(self, client: Client) -> Self {
        Self { client, ..self }
    }

    /// The integration, with every capability but a conversation.
    pub fn into_integration(self) -> Integration {
        let guide = format!(
            "You work in the Gitea repository {}. Search its issues before you open one. An \
             artifact becomes a page of its wiki, in Markdown.",
            self.full_name()
        );
        let gitea = Arc::new(self);
        Integration::new(NAME, VERSION, gitea.clone())
            .with_about("One repository of a Gitea server: its issues, files and wiki.")
            .with_guide(guide)
            .with_secret(api::ADMIN_USER, "The user name of a site administrator.")
            .with_secret(api::ADMIN_PASSWORD, "That user's password. A token cannot issue tokens.")
            .with_actors(gitea.clone())
            .with_retire(gitea.clone())
            .with_credentials(gitea.clone())
            .with_tools(gitea.clone())
            .with_oracle(gitea.clone())
            .with_publish(gitea)
    }

    /// Adds `gitea` to the integrations that a project file can name.
    pub(crate) fn register(registry: Registry) -> Registry {
        let example = "[settings]\nrepo = \"acme/handbook\"\n";
        registry.with_configurable(NAME, VERSION, example, |setup| {
            Self::read(setup).map(Self::into_integration)
        })
    }

    fn read(setup: &Setup) -> Result<Self, Refusals> {
        let (table, mut refusals) = (setup.section("settings"), Refusals::default());
        let gitea = table.read_partial::<Settings>(&mut refusals).and_then(|settings| {
            refusals.keep(Self::new(&settings.repo).map_err(|why| table.at("repo").refuse(why)))
        });
        match (gitea, refusals.keep(Transport::read(&setup.section("transport")))) {
            (Some(gitea), Some(transport)) => {
                refusals.into_result(gitea.with_client(Client::with_transport(transport)))
            }
            _ => Err(refusals),
        }
    }

    fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.repo)
    }
}
