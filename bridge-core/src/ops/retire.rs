//! Retiring the accounts that a project made.

use serde::Serialize;

use super::Bridge;
use crate::base::{Fault, StoreError};
use crate::data::Identity;
use crate::define::Project;
use crate::driver::{ACCOUNT_SHELF, CreatedAccount};
use crate::ports::Site;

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
        for (key, made) in self.store().list(ACCOUNT_SHELF).await? {
            let CreatedAccount { who, .. } = match serde_json::from_value::<CreatedAccount>(made)? {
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
                self.store().put(ACCOUNT_SHELF, &key, None).await?;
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
