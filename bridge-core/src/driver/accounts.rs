//! Finding, making and retiring the accounts of synthetic staff.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Services;
use crate::base::Fault;
use crate::data::{Identity, Place};
use crate::define::Project;
use crate::ports::{Actors, Site};

/// The accounts that projects have made. `retire` touches no others.
pub(crate) const ACCOUNT_SHELF: &str = "accounts";

#[derive(Serialize, Deserialize)]
pub(crate) struct CreatedAccount {
    pub(crate) place: Place,
    pub(crate) who: Identity,
}

/// Keeps two runs of one bridge from both making an account.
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
        let _alone = match self.accounts.0.try_lock() {
            Ok(alone) => alone,
            Err(_) => {
                let alone = self.accounts.0.lock().await;
                if let Some(id) = actors.find(site, who).await? {
                    return Ok(id);
                }
                alone
            }
        };
        // Noted first, so that an account made just before a crash can still be retired.
        let key = format!("{} {}", place.address, who.login);
        let note = async {
            let made = serde_json::to_value(CreatedAccount { place, who: who.clone() })?;
            self.store.put(ACCOUNT_SHELF, &key, Some(&made)).await
        };
        note.await.map_err(|error| Fault::ours(format!("it could not be noted: {error}")))?;
        match actors.create(site, who).await {
            // Someone else may have got there first.
            Err(fault) => actors.find(site, who).await.ok().flatten().ok_or(fault),
            made => made,
        }
    }
}
