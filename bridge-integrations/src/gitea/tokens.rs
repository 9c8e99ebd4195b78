//! An access token for each run, named after its lease.

use bridge_core::capability::{Credentials, Issued, Site};
use bridge_core::lease::Lease;
use bridge_core::{Fault, Secret, async_trait, json};
use serde::Deserialize;

use super::Gitea;
use super::api::found;
use crate::client::{Call, Method};

/// What the tools and the wiki need. The role, not the token, decides what is allowed.
const SCOPES: [&str; 2] = ["write:issue", "write:repository"];

#[derive(Deserialize)]
struct Token {
    id: u64,
    sha1: String,
}

#[async_trait]
impl Credentials for Gitea {
    async fn issue(&self, site: &Site, lease: &Lease) -> Result<Issued, Fault> {
        let body = json!({ "name": lease.key, "scopes": SCOPES });
        let answer =
            self.tokens(site, lease, Method::POST)?.json(&body).fetch().await?.success()?;
        // Not `Answer::json`, whose fault would quote a body that may hold the token.
        match serde_json::from_slice::<Token>(answer.bytes()) {
            Ok(token) if !token.sha1.is_empty() => {
                Ok(Issued::new(Secret::new(token.sha1)).with_id(token.id))
            }
            _ => Err(Fault::product(format!("{} answered without a token", answer.name()))),
        }
    }

    async fn revoke(&self, site: &Site, lease: &Lease) -> Result<(), Fault> {
        if found(self.tokens(site, lease, Method::DELETE)?.segment(&lease.key)).await?.is_none() {
            site.scope().note_not_found(lease);
        }
        Ok(())
    }
}

impl Gitea {
    fn tokens(&self, site: &Site, lease: &Lease, method: Method) -> Result<Call, Fault> {
        Ok(self.admin(site, method)?.path("users").segment(&lease.who.login).path("tokens"))
    }
}
