//! `[credentials]`: one for each run, and its revocation.

use std::sync::Arc;
use std::time::Duration;

use bridge_core::capability::{self, Issued, Site};
use bridge_core::check::Path;
use bridge_core::file::{Section, duration};
use bridge_core::lease::{Lease, Revocation};
use bridge_core::{Fault, Refusals, Value, async_trait, json};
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
    recipe: Option<String>,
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
        manifest: &Section,
        admin: &Arc<Admin>,
        refusals: &mut Refusals,
    ) -> Option<Self> {
        let table = manifest.at("credentials");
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
        let recipe = revoke.as_ref().map(|step| recipe(manifest, admin, &step.request));
        Some(Self { admin: Arc::clone(admin), issue, source: source?, revoke, revocation, recipe })
    }

    async fn send(&self, site: &Site, request: &Request, lease: &Lease) -> Result<Answer, Fault> {
        let values = (self.admin.values(site)?.with_actor(&lease.who))
            .with("lease.key", lease.key.as_str())
            .with("lease.id", lease.id.clone())
            .with_secret("credential", lease.secret.as_ref());
        // Followed, a redirect would lose a cookie, or pass a login page off as success.
        self.admin.fetch_with(site, request, &values, Call::without_redirects).await
    }

    /// A product that has issued a credential in JSON is unlikely to deny it in a page of text.
    fn is_gateway_page(&self, answer: &Answer, lease: &Lease) -> bool {
        let is_page = answer.media_type().starts_with("text/") && !answer.bytes().is_empty();
        let is_issued = lease.secret.is_some() || lease.is_confirmed;
        is_page && is_issued && matches!(self.source, Source::Secret(_))
    }
}

/// What the files say about a revoke, whatever their layout.
fn recipe(manifest: &Section, admin: &Admin, revoke: &Request) -> String {
    let tables = [
        manifest.at("credentials").at("revoke"),
        manifest.at("headers").at("admin"),
        manifest.at("login"),
    ];
    let written = tables.map(|table| table.optional::<Value>().ok().flatten());
    let mut recipe = json!([written, admin.settings_of(revoke)]);
    recipe.sort_all_objects();
    recipe.to_string()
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

    fn recipe(&self) -> Option<String> {
        self.recipe.clone()
    }

    async fn issue(&self, site: &Site, lease: &Lease) -> Result<Issued, Fault> {
        let answer = self.send(site, &self.issue.request, lease).await?;
        // A gateway that repeats a request is told that the first one has taken the name.
        if answer.status() == StatusCode::CONFLICT && self.revocation == Revocation::ByKey {
            return Err(Fault::product(answer.fault().to_string()).with_status(409));
        }
        let id = self.issue.keys.id.as_ref().map(|path| pick(&answer, path)).transpose();
        let needs_id = self.revoke.as_ref().is_some_and(|step| step.request.uses("lease.id"));
        match (self.source.take(&answer, site.scope()), id) {
            (Ok(_), Err(fault)) if needs_id => Err(fault),
            (Ok(secret), id) => Ok(Issued::new(secret).with_id(id.ok().flatten())),
            (Err(fault), Ok(Some(id))) if needs_id && answer.status().is_success() => {
                // The credential is of no use, but it exists, and its id revokes it.
                _ = site.scope().confirm(lease, id).await;
                Err(fault)
            }
            (Err(fault), _) => Err(fault),
        }
    }

    async fn revoke(&self, site: &Site, lease: &Lease) -> Result<(), Fault> {
        let Some(Step { request, .. }) = &self.revoke else { return Ok(()) };
        let answer = self.send(site, request, lease).await?;
        let is_logout = request.headers().uses("credential");
        match answer.status() {
            StatusCode::FOUND | StatusCode::SEE_OTHER if is_logout => return Ok(()),
            StatusCode::UNAUTHORIZED if is_logout => {}
            StatusCode::NOT_FOUND if !is_logout && self.is_gateway_page(&answer, lease) => {
                return Err(answer.fault());
            }
            StatusCode::NOT_FOUND | StatusCode::GONE => {}
            _ => return answer.success().map(drop),
        }
        site.scope().note_not_found(lease);
        Ok(())
    }
}
