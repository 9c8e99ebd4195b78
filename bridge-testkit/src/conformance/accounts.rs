//! The suites for the target and for accounts.

use bridge_core::capability::{Actors, Identity, Site};
use bridge_core::{Actor, Fault, Probe};

use super::Suite;
use super::report::{Part, ensure};

impl Suite {
    /// Says whether there is any point in going on.
    pub(super) async fn check_target(&self, probe: &Probe, mut part: Part<'_>) -> bool {
        let up = async {
            self.project.check_access().map_err(|refused| Fault::ours(refused.to_string()))?;
            let health = self.project.integration().target().health(probe.site()).await?;
            ensure(health.up, format!("the product is down: {}", health.detail))
        };
        part.note("the product is up", probe.ask(up).await).is_some()
    }

    /// Returns the actors that the product knows.
    pub(super) async fn check_actors(&self, probe: &Probe, mut part: Part<'_>) -> Vec<Identity> {
        let mut staff = Vec::new();
        let Some(actors) = self.project.integration().actors() else {
            for (name, _) in self.project.actors() {
                staff.extend(probe.identify(name).await);
            }
            return staff;
        };
        for (name, _) in self.project.actors() {
            let known = async {
                let who = probe.identify(name).await?;
                probe.ask(is_found_again(&**actors, probe.site(), &who)).await.map(|()| who)
            };
            let rule = format!("`{name}` has an account, and it is found again");
            staff.extend(part.note(&rule, known.await));
        }
        let nobody = Identity::new(self.project.name(), "never made by anyone", None);
        let role = staff.first().and_then(|who| who.role.as_deref());
        let unknown = async {
            let mut nobody = nobody.clone();
            nobody.role = role.map(str::to_owned);
            let found = actors.find(probe.site(), &nobody).await?;
            ensure(found.is_none(), format!("`find` finds {}, which nobody made", nobody.login))
        };
        part.note("an account that was never made is not found", probe.ask(unknown).await);
        self.check_retire(&**actors, role, part).await;
        staff
    }

    async fn check_retire(&self, actors: &dyn Actors, role: Option<&str>, mut part: Part<'_>) {
        const RULE: &str = "an account can be retired, and retiring it again succeeds";
        const LEAVER: &str = "conformance leaver";
        let Some(retire) = self.project.integration().retire() else { return };
        if !self.retires {
            return part.skip(RULE, "the suite was not asked to retire an account");
        }
        let role = role.map(str::to_owned).or_else(|| actors.roles().into_iter().next());
        let leaver = role.map_or_else(Actor::new, |role| Actor::new().role(role));
        let probe = self.bridge.probe(&self.project.clone().with_actor(LEAVER, leaver));
        let retired = async {
            let who = probe.identify(LEAVER).await?;
            retire.retire(probe.site(), &who).await?;
            let again = retire.retire(probe.site(), &who).await;
            again.map_err(|fault| fault.context("retiring an account a second time fails"))
        };
        part.note(RULE, probe.ask(retired).await);
        probe.finish().await;
    }
}

async fn is_found_again(actors: &dyn Actors, site: &Site, who: &Identity) -> Result<(), Fault> {
    let Identity { login, id, .. } = who;
    let lost = || Fault::product(format!("{login} is not found after it was made"));
    let found = actors.find(site, who).await?.ok_or_else(lost)?;
    ensure(found == *id, format!("{login} had the id {id}, and is now found as {found}"))?;
    let again = actors.align(site, who).await;
    again.map_err(|fault| fault.context("giving an account its role a second time fails"))
}
