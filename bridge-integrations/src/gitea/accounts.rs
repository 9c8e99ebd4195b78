//! An account for each actor, with the access to the repository that its role names.

use bridge_core::capability::{Actors, Identity, Retire, Site};
use bridge_core::{Fault, Secret, Value, async_trait, excerpt, json};
use serde::{Deserialize, Serialize};

use super::Gitea;
use super::api::found;
use crate::client::Method;

/// No person can receive mail under `.invalid`, so an address there marks an account as ours.
const MAIL_DOMAIN: &str = "synthetic.invalid";
/// Gitea's limit is 100 characters, and the mark must fit.
const MOST_NAME: usize = 80;

#[derive(Deserialize)]
pub(super) struct User {
    id: u64,
    email: String,
    pub(super) is_admin: bool,
}

/// Access to the repository, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Access {
    None,
    Read,
    Write,
    Admin,
    Owner,
}

const ROLES: [(&str, Access); 3] =
    [("none", Access::None), ("read", Access::Read), ("write", Access::Write)];

#[async_trait]
impl Actors for Gitea {
    fn roles(&self) -> Vec<String> {
        ROLES.map(|(role, _)| role.to_owned()).into()
    }

    async fn find(&self, site: &Site, who: &Identity) -> Result<Option<Value>, Fault> {
        let call = self.admin(site, Method::GET)?.path("users").segment(&who.login);
        let Some(answer) = found(call).await? else { return Ok(None) };
        let user: User = answer.json()?;
        let why = if user.is_admin {
            "is a site administrator"
        } else if !user.email.eq_ignore_ascii_case(&email(who)) {
            "is not marked as synthetic"
        } else {
            return Ok(Some(user.id.into()));
        };
        Err(Fault::ours(format!(
            "the Gitea account `{}` {why}, so it is left alone; rename the actor",
            who.login
        )))
    }

    async fn create(&self, site: &Site, who: &Identity) -> Result<Value, Fault> {
        let password = site.secret("staff_password").cloned().or_else(|_| password())?;
        site.scope().conceal(&password);
        let name: String = who.name.chars().take(MOST_NAME).collect();
        let call = self.admin(site, Method::POST)?.path("admin/users").json(&json!({
            "username": who.login,
            "full_name": format!("{name} (synthetic)"),
            "email": email(who),
            "password": password.expose(),
            "must_change_password": false,
            "send_notify": false,
        }));
        Ok(call.fetch().await?.success()?.json::<User>()?.id.into())
    }

    async fn align(&self, site: &Site, who: &Identity) -> Result<(), Fault> {
        let role = who.role.as_deref().unwrap_or("none");
        let Some((_, wanted)) = ROLES.into_iter().find(|(name, _)| *name == role) else {
            return Err(Fault::ours(format!("`{}` is not a role in Gitea", excerpt(role))));
        };
        if self.access(site, who).await? == wanted {
            return Ok(());
        }
        // What counts is the access afterwards: a change can lose a race with the same change from
        // another run, and can succeed while a team still gives more.
        let changed = self.set_access(site, who, wanted).await;
        let held = self.access(site, who).await?;
        let is_everyones =
            (wanted, held) == (Access::None, Access::Read) && !self.repository(site).await?.private;
        if held == wanted || is_everyones {
            return Ok(());
        }
        changed?;
        Err(Fault::ours(format!(
            "the access of `{}` to {} cannot be set to `{role}`; take the account out of any team",
            who.login,
            self.full_name()
        )))
    }
}

#[async_trait]
impl Retire for Gitea {
    async fn retire(&self, site: &Site, who: &Identity) -> Result<(), Fault> {
        if self.find(site, who).await?.is_some() {
            // Without `purge`, what the account wrote stays.
            found(self.admin(site, Method::DELETE)?.path("admin/users").segment(&who.login))
                .await?;
        }
        Ok(())
    }
}

impl Gitea {
    /// The access that the account has, by whatever road. Fails if it or the repository is gone.
    pub(super) async fn access(&self, site: &Site, who: &Identity) -> Result<Access, Fault> {
        #[derive(Deserialize)]
        struct Rights {
            permission: Access,
        }
        let call = self.admin_in_repo(site, Method::GET)?.path("collaborators").segment(&who.login);
        Ok(call.path("permission").fetch().await?.success()?.json::<Rights>()?.permission)
    }

    async fn set_access(&self, site: &Site, who: &Identity, access: Access) -> Result<(), Fault> {
        let call = match access {
            Access::None => self.admin_in_repo(site, Method::DELETE)?,
            _ => self.admin_in_repo(site, Method::PUT)?.json(&json!({ "permission": access })),
        };
        call.path("collaborators").segment(&who.login).fetch().await?.success().map(drop)
    }
}

fn email(who: &Identity) -> String {
    format!("{}@{MAIL_DOMAIN}", who.login)
}

/// Gitea wants one, and nobody needs to know it. Its start meets every rule of complexity.
fn password() -> Result<Secret, Fault> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Fault::ours(format!("no randomness: {error}")))?;
    Ok(Secret::new(format!("Aa1!{:032x}", u128::from_le_bytes(bytes))))
}
