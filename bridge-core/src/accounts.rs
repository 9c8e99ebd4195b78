//! Finding, making and retiring the accounts of synthetic staff.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bridge::Services;
use crate::capability::{Actors, Identity, Site};
use crate::lease::Place;
use crate::store::StoreError;
use crate::{Bridge, Fault, Project};

/// The accounts that projects have made. `retire` touches no others.
const SHELF: &str = "accounts";

#[derive(Serialize, Deserialize)]
struct Made {
    place: Place,
    who: Identity,
}

/// Keeps two runs of one bridge from both making an account.
#[derive(Default)]
pub(crate) struct Accounts(tokio::sync::Mutex<()>);

/// What became of one account in [`Bridge::retire`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Retired {
    /// The actor's name.
    pub actor: String,
    /// The account's login.
    pub login: String,
    /// Why it is still there, if it is.
    pub problem: Option<String>,
}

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
            let made = serde_json::to_value(Made { place, who: who.clone() })?;
            self.store.put(SHELF, &key, Some(&made)).await
        };
        note.await.map_err(|error| Fault::ours(format!("it could not be noted: {error}")))?;
        match actors.create(site, who).await {
            // Someone else may have got there first.
            Err(fault) => actors.find(site, who).await.ok().flatten().ok_or(fault),
            made => made,
        }
    }
}

impl Bridge {
    /// Removes or disables the accounts that this project made through this store, and no others.
    /// An account that holds a credential now is left alone.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn retire(&self, project: &Project) -> Result<Vec<Retired>, StoreError> {
        let (probe, place) = (self.probe(project), project.place());
        let markers = self.store().markers().await?;
        let mut retired = Vec::new();
        for (key, made) in self.store().list(SHELF).await? {
            let Made { who, .. } = match serde_json::from_value::<Made>(made)? {
                made if made.place == place => made,
                _ => continue,
            };
            let at_work = markers
                .iter()
                .find(|m| m.is_held() && m.place == place && m.who.login == who.login);
            let problem = match at_work {
                Some(marker) => Some(format!("the run {} holds a credential of it", marker.run)),
                None => probe
                    .ask(retire(project, probe.site(), &who))
                    .await
                    .err()
                    .map(|f| f.to_string()),
            };
            if problem.is_none() {
                self.store().put(SHELF, &key, None).await?;
            }
            retired.push(Retired { actor: who.name, login: who.login, problem });
        }
        probe.finish().await;
        Ok(retired)
    }
}

async fn retire(project: &Project, site: &Site, who: &Identity) -> Result<(), Fault> {
    let integration = project.integration();
    let (Some(actors), Some(retire)) = (integration.actors(), integration.retire()) else {
        let name = integration.name();
        return Err(Fault::ours(format!("the integration `{name}` cannot retire accounts")));
    };
    match actors.find(site, who).await? {
        Some(id) => retire.retire(site, &who.clone().with_id(id)).await,
        None => Ok(()),
    }
}
