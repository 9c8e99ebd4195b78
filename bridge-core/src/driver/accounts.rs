//! Finding, making and retiring the accounts of synthetic staff.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Services;
use crate::base::{Fault, Handle, StoreError};
use crate::data::{Identity, Place};
use crate::define::Project;
use crate::ports::{Actors, Site};

/// The accounts that projects have made. `retire` touches no others.
pub(crate) const ACCOUNT_SHELF: &str = "accounts";

/// A run that has not made its account after this long is taken to have died.
const CLAIM_TIMEOUT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
pub(crate) struct CreatedAccount {
    pub(crate) place: Place,
    pub(crate) who: Identity,
    /// The run that made it, which also makes each claim differ from the last.
    #[serde(default)]
    by: Option<Handle>,
    /// Whether that run is still making it.
    #[serde(default)]
    is_pending: bool,
}

/// Lets the runs of one bridge wait for an account in turn, and not all poll for it.
#[derive(Default)]
pub(crate) struct Accounts(tokio::sync::Mutex<()>);

impl Services {
    /// The actor as the product knows it, with an account that has the rights of its role.
    pub(crate) async fn identify(
        &self,
        project: &Project,
        site: &Site,
        who: Identity,
    ) -> Result<Identity, Fault> {
        let Some(actors) = project.integration().actors() else { return Ok(who) };
        if !who.login.starts_with("bridge-") {
            return Err(Fault::ours(
                "only a synthetic account is looked up or made; remove the actor's `login`",
            ));
        }
        let id = match actors.find(site, &who).await? {
            Some(id) => id,
            None => self.create(project.place(), &**actors, site, &who).await?,
        };
        let who = who.with_id(id);
        actors.align(site, &who).await.map(|()| who)
    }

    async fn create(
        &self,
        place: Place,
        actors: &dyn Actors,
        site: &Site,
        who: &Identity,
    ) -> Result<Value, Fault> {
        let _alone = self.accounts.0.lock().await;
        let key = format!("{} {}", place.address, who.login);
        let by = Some(site.scope().handle());
        let claim = CreatedAccount { place, who: who.clone(), by, is_pending: true };
        // Noted first, so that an account made just before a crash can still be retired.
        if let Some(id) = self.claim(&key, &claim, actors, site).await? {
            return Ok(id);
        }
        let made = match actors.create(site, who).await {
            // A process with another store may have got there first.
            Err(fault) => actors.find(site, who).await.ok().flatten().ok_or(fault),
            made => made,
        };
        let released = json!(CreatedAccount { is_pending: false, ..claim });
        // If this fails, others wait a while before they make an account that they cannot find.
        _ = self.store.put(ACCOUNT_SHELF, &key, Some(&released)).await;
        made
    }

    /// Takes the right to make an account from every process that shares the store, or else gives
    /// the id of the one that another run has made.
    async fn claim(
        &self,
        key: &str,
        claim: &CreatedAccount,
        actors: &dyn Actors,
        site: &Site,
    ) -> Result<Option<Value>, Fault> {
        let unnoted = |error: StoreError| Fault::ours(format!("it could not be noted: {error}"));
        let (mut seen, mut seen_since) = (None, Instant::now());
        loop {
            let old = self.store.get(ACCOUNT_SHELF, key).await.map_err(unnoted)?;
            if old != seen {
                (seen, seen_since) = (old, Instant::now());
            }
            if seen.is_some()
                && let Some(id) = actors.find(site, &claim.who).await?
            {
                return Ok(Some(id));
            }
            let is_pending = seen.as_ref().is_some_and(|theirs| theirs["is_pending"] == true);
            if is_pending && seen_since.elapsed() < CLAIM_TIMEOUT {
                sleep(POLL).await;
                continue;
            }
            let claim = json!(claim);
            if self.store.swap(ACCOUNT_SHELF, key, seen.as_ref(), &claim).await.map_err(unnoted)? {
                return Ok(None);
            }
        }
    }
}
