//! Reaching a product outside any run, under the same promise about leases.

use std::fmt;
use std::time::Duration;

use super::Bridge;
use crate::base::{Fault, Secret, catch_panic};
use crate::data::{Identity, Lease, Return};
use crate::define::Project;
use crate::ports::Site;

const CALL_TIMEOUT: Duration = Duration::from_secs(60);

/// A visit to a product that leaves no record, for checks and tasks.
///
/// What it leases is in the ledger, and goes back on [`finish`](Self::finish), on drop, or in a
/// sweep.
pub struct Probe {
    bridge: Bridge,
    project: Project,
    site: Site,
    finished: bool,
}

impl Bridge {
    /// Reaches a project's product outside any run.
    pub fn probe(&self, project: &Project) -> Probe {
        let site = self.services.own_site(project);
        Probe { bridge: self.clone(), project: project.clone(), site, finished: false }
    }
}

impl Probe {
    /// The product as its administrator reaches it.
    pub fn site(&self) -> &Site {
        &self.site
    }

    /// Awaits a call to a capability for at most a minute.
    ///
    /// # Errors
    /// The call's fault, scrubbed. A panic, silence or an interrupt is a fault too.
    pub async fn ask<T>(&self, call: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let bounded = tokio::time::timeout(CALL_TIMEOUT, catch_panic(call));
        let answer = match self.bridge.services.active.all().run_until_cancelled(bounded).await {
            Some(Ok(Ok(answer))) => answer,
            Some(Ok(Err(panic))) => Err(Fault::ours(format!("it {panic}"))),
            Some(Err(_)) => Err(Fault::product("there was no answer within a minute")),
            None => Err(Fault::ours(self.bridge.services.active.reason())),
        };
        answer.map_err(|fault| fault.scrubbed(&self.site.scope().scrubber()))
    }

    /// One of the project's actors as the product knows it. Its account is made if need be.
    ///
    /// # Errors
    /// If there is no such actor, or its account cannot be had.
    pub async fn identify(&self, actor: &str) -> Result<Identity, Fault> {
        let unknown = || Fault::ours(format!("the project has no actor `{actor}`"));
        let who =
            self.project.actor(actor).ok_or_else(unknown)?.identity(self.project.name(), actor);
        self.ask(self.bridge.services.identify(&self.project, &self.site, who)).await
    }

    /// Has a credential issued under a lease. `None` if the product issues none.
    ///
    /// # Errors
    /// If it is not issued.
    pub async fn issue(&self, who: &Identity) -> Result<Option<Lease>, Fault> {
        let Some(credentials) = self.project.integration().credentials() else { return Ok(None) };
        self.ask(self.site.scope().holdings().issue(&self.site, credentials, who)).await.map(Some)
    }

    /// An actor's static credential.
    pub fn static_credential(&self, actor: &str) -> Option<Secret> {
        self.project.actor(actor)?.credential.as_ref()?.get().ok().cloned()
    }

    /// Gives back what it has leased, and says how each lease ended.
    pub async fn finish(mut self) -> Vec<Return> {
        let returns = self.site.give_back().await;
        self.finished = true;
        returns
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        if !self.finished {
            let site = self.site.clone();
            self.bridge.cleanup.spawn(async move { drop(site.give_back().await) });
        }
    }
}

impl fmt::Debug for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Probe").field("project", &self.project.name()).finish_non_exhaustive()
    }
}
