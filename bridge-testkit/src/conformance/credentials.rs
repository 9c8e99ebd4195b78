//! The suite for credentials.

use std::time::Duration;

use bridge_core::capability::{Credentials, Identity};
use bridge_core::lease::{Lease, Revocation};
use bridge_core::{Fault, Secret};

use super::report::{Part, ensure};
use super::suite::Trial;
use super::witness::Witness;

const ISSUED: &str = "each run is issued a token of its own";
const WORKS: &str = "the token works";
const DIES: &str = "a revoked token stops working";
const SPARES: &str = "revoking one token leaves the actor's others alive";
const NO_WITNESS: &str = "nothing that the actor is permitted both only reads and needs a token";

/// A product may cache its tokens for a moment.
const LAG: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(400), Duration::from_millis(1500)];

impl Trial<'_> {
    pub(super) async fn check_credentials(&self, mut part: Part<'_>) {
        let Some(credentials) = self.project().integration().credentials() else {
            return self.check_static_credentials(part).await;
        };
        let Some(who) = self.best_placed() else {
            return part.skip("every rule", "the project has no actor with an account");
        };
        for colleague in self.staff.iter().filter(|other| other.name != who.name) {
            self.check_issue(colleague, &mut part).await;
        }
        let Some([(lease, secret), (_, other)]) = part.note(ISSUED, self.issue_two(who).await)
        else {
            return;
        };
        let witness = self.check_works(WORKS, who, &secret, &mut part).await;
        if let Revocation::Expiry { .. } = credentials.revocation() {
            return part.skip(DIES, "the integration says that its tokens can only expire");
        }
        let revoked = self.revoke(&**credentials, &lease).await;
        if part.note("a token can be revoked from what its marker holds", revoked).is_none() {
            return;
        }
        match &witness {
            Some(witness) => {
                let dead = self.stops_working(witness, &secret).await;
                let why = format!(
                    "the token still works after revoke; remove the tokens of `{}` by hand",
                    who.login
                );
                part.note(DIES, ensure(dead, why));
                let alive = self.works(witness, &other).await;
                part.note(SPARES, ensure(alive, "revoking one token ended another run's token"));
            }
            None => [DIES, SPARES].into_iter().for_each(|rule| part.skip(rule, NO_WITNESS)),
        }
        let again = self.revoke(&**credentials, &lease).await;
        let again = again.map_err(|fault| fault.context("revoking a token a second time fails"));
        part.note("revoking again succeeds", again);
        if credentials.revocation() == Revocation::ByKey {
            let unknown = Lease::new(format!("{}-never", lease.key), who.clone());
            let revoked = self.revoke(&**credentials, &unknown).await;
            let why = "revoking a token that was never issued fails";
            part.note("revoking an unknown key succeeds", revoked.map_err(|f| f.context(why)));
        }
    }

    /// One actor's login can fail where another's works, so each is tried.
    async fn check_issue(&self, who: &Identity, part: &mut Part<'_>) {
        let name = &who.name;
        let issued = part.note(&format!("`{name}` is issued a token"), self.issue(who).await);
        if let Some((_, secret)) = issued {
            self.check_works(&format!("the token of `{name}` works"), who, &secret, part).await;
        }
    }

    async fn check_static_credentials(&self, mut part: Part<'_>) {
        for who in &self.staff {
            if let Some(secret) = self.probe.static_credential(&who.name) {
                let rule = format!("the static token of `{}` works", who.name);
                self.check_works(&rule, who, &secret, &mut part).await;
            }
        }
    }

    async fn check_works(
        &self,
        rule: &str,
        who: &Identity,
        secret: &Secret,
        part: &mut Part<'_>,
    ) -> Option<Witness> {
        let found = self.find_witness(who, secret).await.transpose();
        if found.is_none() {
            part.skip(rule, NO_WITNESS);
        }
        part.note(rule, found?)
    }

    async fn issue_two(&self, who: &Identity) -> Result<[(Lease, Secret); 2], Fault> {
        let (first, second) = (self.issue(who).await?, self.issue(who).await?);
        ensure(first.1.expose() != second.1.expose(), "two runs are given the same token")?;
        Ok([first, second])
    }

    async fn issue(&self, who: &Identity) -> Result<(Lease, Secret), Fault> {
        let whose = |fault: Fault| fault.context(format!("`{}` gets no token", who.name));
        let issued = self.probe.issue(who).await.map_err(whose)?;
        let issued = issued.and_then(|lease| Some((lease.clone(), lease.secret?)));
        let (lease, secret) = (issued.filter(|(_, secret)| !secret.expose().is_empty()))
            .ok_or_else(|| Fault::product("the token that was issued is empty"))?;
        let revocation = self.project().integration().credentials().map(|it| it.revocation());
        if revocation == Some(Revocation::ById) {
            ensure(!lease.id.is_null(), "tokens are revoked by id, but none comes with an id")?;
            let telling = lease.id.to_string().contains(secret.expose());
            ensure(!telling, "the token is its own id, so nothing can revoke it after a crash")?;
        }
        Ok((lease, secret))
    }

    /// Revokes with no more than the integration says it needs, as a sweep may have to.
    async fn revoke(&self, credentials: &dyn Credentials, lease: &Lease) -> Result<(), Fault> {
        let mut bare = Lease::new(&lease.key, lease.who.clone());
        match credentials.revocation() {
            Revocation::ByKey => {}
            Revocation::ById => bare.id = lease.id.clone(),
            _ => bare = lease.clone(),
        }
        let sweep = self.suite.bridge.probe(self.project());
        lease.secret.iter().for_each(|secret| sweep.site().scope().conceal(secret));
        let revoked = self.probe.ask(sweep.ask(credentials.revoke(sweep.site(), &bare))).await;
        sweep.finish().await;
        revoked
    }

    async fn stops_working(&self, witness: &Witness, secret: &Secret) -> bool {
        for pause in LAG {
            if !self.works(witness, secret).await {
                return true;
            }
            tokio::time::sleep(pause).await;
        }
        !self.works(witness, secret).await
    }
}
