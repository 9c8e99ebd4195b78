//! Whether the server is up, and the project fit to work in it.

use bridge_core::capability::{Health, Site, Target};
use bridge_core::{Fault, async_trait, excerpt};
use serde::Deserialize;

use super::Gitea;
use super::accounts::User;
use super::api::{ADMIN_USER, found};
use crate::client::{self, Method};

#[derive(Deserialize)]
struct Healthz {
    status: String,
}

#[derive(Deserialize)]
pub(super) struct Repository {
    pub(super) private: bool,
}

#[async_trait]
impl Target for Gitea {
    async fn health(&self, site: &Site) -> Result<Health, Fault> {
        let call = self.client.get(site.address()).path("api/healthz").scope(site.scope());
        let answer = call.fetch().await?.success()?;
        let Healthz { status } = answer.json()?;
        let said = format!("{} says `{}`", answer.name(), excerpt(&status));
        if !matches!(status.as_str(), "pass" | "warn") {
            return Ok(Health::down(said));
        }
        // A wrong setting shows here, before any account is made for it.
        self.check_admin(site).await?;
        let access = if self.repository(site).await?.private { "private" } else { "public" };
        Ok(Health::up(format!("{said}; {} is {access}", self.full_name())))
    }

    fn check_address(&self, address: &str) -> Result<(), String> {
        client::check_address(address)?;
        if address.trim_end_matches('/').ends_with("/api/v1") {
            return Err("give the address of Gitea's home page, without `/api/v1`".to_owned());
        }
        Ok(())
    }
}

impl Gitea {
    async fn check_admin(&self, site: &Site) -> Result<(), Fault> {
        let call = self.admin(site, Method::GET)?.path("user");
        let answer = call.fetch().await?.success();
        let user: User =
            answer.map_err(|fault| fault.context("signing in as the admin"))?.json()?;
        if user.is_admin {
            return Ok(());
        }
        Err(Fault::ours(format!("the secret `{ADMIN_USER}` must name a site administrator")))
    }

    pub(super) async fn repository(&self, site: &Site) -> Result<Repository, Fault> {
        match found(self.admin_in_repo(site, Method::GET)?).await? {
            Some(answer) => answer.json(),
            None => Err(Fault::ours(format!(
                "Gitea has no repository `{}`; create it, or correct `repo` under [settings]",
                self.full_name()
            ))),
        }
    }
}
