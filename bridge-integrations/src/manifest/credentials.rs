//! `[credentials]`: one for each run, and its revocation.

use std::sync::Arc;
use std::time::Duration;

use bridge_core::capability::{self, Issued, Site};
use bridge_core::check::Path;
use bridge_core::file::{Section, duration};
use bridge_core::lease::{Lease, Revocation};
use bridge_core::{Fault, Refusals, async_trait};
use serde::Deserialize;

use crate::client::{Answer, Call, StatusCode};
use crate::request::Request;
use crate::tables::admin::Admin;
use crate::tables::login::{Source, pick};
use crate::tables::step::Step;

pub(super) struct Credentials {
    admin: Arc<Admin>,
    issue: Step<Issue>,
    source: Source,
    revoke: Option<Step>,
    revocation: Revocation,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    #[serde(default, with = "duration::optional")]
    lifetime: Option<Duration>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Issue {
    id: Option<Path>,
}

impl Credentials {
    pub(super) fn read(
        table: &Section,
        admin: &Arc<Admin>,
        refusals: &mut Refusals,
    ) -> Option<Self> {
        let Keys { lifetime } =
            table.without(["issue", "revoke"]).read_partial(refusals).unwrap_or_default();
        let known = admin.placeholders().with_actor().with(["lease.key"]);
        let issue = Step::read(&table.at("issue").without(Source::KEYS), &known, refusals);
        let source = Source::read(&table.at("issue"), refusals);
        let known = known.with(["lease.id", "credential"]);
        let revoke: Option<Step> = Step::optional(&table.at("revoke"), &known, refusals);

        let issue = issue?;
        let revocation = revocation(&issue, revoke.as_ref().map(|step| &step.request), lifetime);
        let revocation = refusals.keep(revocation.map_err(|why| table.at("revoke").refuse(why)))?;
        Some(Self { admin: Arc::clone(admin), issue, source: source?, revoke, revocation })
    }

    async fn send(&self, site: &Site, request: &Request, lease: &Lease) -> Result<Answer, Fault> {
        let values = (self.admin.values(site)?.with_actor(&lease.who))
            .with("lease.key", lease.key.as_str())
            .with("lease.id", lease.id.clone())
            .with_secret("credential", lease.secret.as_ref());
        // Followed, a redirect would lose a cookie, or pass a login page off as success.
        self.admin.fetch_with(site, request, &values, Call::without_redirects).await
    }
}

/// The scarcest thing that `revoke` needs decides which crashes it covers.
fn revocation(
    issue: &Step<Issue>,
    revoke: Option<&Request>,
    lifetime: Option<Duration>,
) -> Result<Revocation, &'static str> {
    let Some(revoke) = revoke else { return Ok(Revocation::Expiry { lifetime }) };
    // Each of these mistakes would get a 404, which counts as revoked.
    if revoke.uses("lease.id") && issue.keys.id.is_none() {
        Err("it uses {{lease.id}}, so `issue` needs `id`, a JSONPath")
    } else if revoke.uses("lease.key") && !issue.request.uses("lease.key") {
        Err("it uses {{lease.key}}, which `issue` never tells the product")
    } else if revoke.uses("credential") {
        Ok(Revocation::BySecret { lifetime })
    } else if revoke.uses("lease.id") {
        Ok(Revocation::ById)
    } else if revoke.uses("lease.key") {
        Ok(Revocation::ByKey)
    } else {
        Err("it must name one run's credential, by {{lease.key}}, {{lease.id}} or {{credential}}, \
             since two runs may share an actor")
    }
}

#[async_trait]
impl capability::Credentials for Credentials {
    fn revocation(&self) -> Revocation {
        self.revocation
    }

    async fn issue(&self, site: &Site, lease: &Lease) -> Result<Issued, Fault> {
        let answer = self.send(site, &self.issue.request, lease).await?;
        let issued = Issued::new(self.source.take(&answer, site.scope())?);
        let Some(path) = &self.issue.keys.id else { return Ok(issued) };
        Ok(issued.with_id(pick(&answer, path)?))
    }

    async fn revoke(&self, site: &Site, lease: &Lease) -> Result<(), Fault> {
        let Some(Step { request, .. }) = &self.revoke else { return Ok(()) };
        let answer = self.send(site, request, lease).await?;
        let is_logout = request.headers().uses("credential");
        match answer.status() {
            StatusCode::NOT_FOUND | StatusCode::GONE => Ok(()),
            StatusCode::UNAUTHORIZED | StatusCode::FOUND | StatusCode::SEE_OTHER if is_logout => {
                Ok(())
            }
            _ => answer.success().map(drop),
        }
    }
}
