//! Requests under the project's secrets: `[headers.admin]` and `[login]`.

use bridge_core::capability::{Args, Site};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Secret};
use tokio::sync::Mutex;

use super::login::Source;
use super::step::Step;
use crate::client::{Answer, Call, Client, StatusCode};
use crate::request::{Headers, Placeholders, Request, Values};

/// The product as its administrator reaches it. Nothing else here can read a secret.
pub(crate) struct Admin {
    client: Client,
    secrets: Vec<String>,
    settings: Args,
    known: Placeholders,
    headers: Headers,
    login: Option<(Step, Source)>,
}

/// What `[login]` gave one run.
#[derive(Default)]
struct Session(Mutex<Option<Secret>>);

impl Admin {
    pub(crate) fn read(
        manifest: &Section,
        client: Client,
        secrets: Vec<String>,
        settings: Args,
        refusals: &mut Refusals,
    ) -> Self {
        let known = Placeholders::new()
            .with(secrets.iter().map(|name| format!("secrets.{name}")))
            .with(settings.keys().map(|name| format!("settings.{name}")));
        let table = manifest.at("login");
        let login = Step::optional(&table.without(Source::KEYS), &known, refusals);
        let login = login.zip(Source::read(&table, refusals));
        let known = known.with(table.exists().then_some("login"));
        let headers =
            Headers::read(&manifest.at("headers").at("admin"), &known.clone().with_actor());
        let headers = refusals.keep(headers).unwrap_or_default();
        Self { client, secrets, settings, known, headers, login }
    }

    /// The settings that decide where a request goes, and as whom.
    pub(crate) fn settings_of(&self, request: &Request) -> Args {
        let is_used = |name: &str| {
            let in_login = self.login.as_ref().is_some_and(|(step, _)| step.request.uses(name));
            request.uses(name) || self.headers.uses(name) || in_login
        };
        let mut settings = self.settings.clone();
        settings.retain(|name, _| is_used(&format!("settings.{name}")));
        settings
    }

    /// What every admin request may use.
    pub(crate) fn placeholders(&self) -> Placeholders {
        self.known.clone()
    }

    #[cfg(any(feature = "mcp", feature = "sql-postgres", feature = "sql-sqlite"))]
    pub(crate) fn settings(&self) -> &Args {
        &self.settings
    }

    #[cfg(any(feature = "sql-postgres", feature = "sql-sqlite"))]
    pub(crate) fn transport(&self) -> &crate::client::Transport {
        self.client.transport()
    }

    pub(crate) fn body_limit(&self) -> usize {
        self.client.transport().body_limit()
    }

    /// The values of [`placeholders`](Self::placeholders), but for `login`.
    pub(crate) fn values(&self, site: &Site) -> Result<Values, Fault> {
        let values =
            Values::new(site.address(), site.scope()).with("settings", self.settings.clone());
        self.secrets.iter().try_fold(values, |values, name| {
            Ok(values.with_secret(format!("secrets.{name}"), Some(site.secret(name)?)))
        })
    }

    pub(crate) async fn fetch(
        &self,
        site: &Site,
        request: &Request,
        values: &Values,
    ) -> Result<Answer, Fault> {
        self.fetch_with(site, request, values, |call| call).await
    }

    /// Sends a request as `adjust` leaves it.
    pub(crate) async fn fetch_with(
        &self,
        site: &Site,
        request: &Request,
        values: &Values,
        adjust: impl Fn(Call) -> Call,
    ) -> Result<Answer, Fault> {
        let send = async |token: Option<&Secret>| {
            let values = values.clone().with_secret("login", token);
            adjust(request.call(&self.client, &self.headers, &values)?).fetch().await
        };
        let needs_login = self.headers.uses("login") || request.uses("login");
        let Some(login) = self.login.as_ref().filter(|_| needs_login) else {
            return send(None).await;
        };
        let session = site.scope().state::<Session>();
        let mut session = session.0.lock().await;
        if let Some(token) = session.as_ref() {
            let answer = send(Some(token)).await?;
            // A 401 changed nothing, so the request can be repeated under a fresh login.
            if answer.status() != StatusCode::UNAUTHORIZED {
                return Ok(answer);
            }
        }
        let token = self.log_in(site, login).await;
        let token = token.map_err(|fault| fault.context("logging in").without_effect())?;
        send(Some(session.insert(token))).await
    }

    async fn log_in(&self, site: &Site, (step, source): &(Step, Source)) -> Result<Secret, Fault> {
        let call = step.request.call(&self.client, &self.headers, &self.values(site)?)?;
        let answer = call.without_redirects().fetch().await?;
        source.take(&answer, site.scope()).map_err(|fault| {
            // Short of a 5xx, the product is up and has turned our secrets down.
            if answer.status().is_server_error() { fault } else { Fault::ours(fault.to_string()) }
        })
    }
}

/// For a library that sends its own requests.
#[cfg(feature = "mcp")]
impl Admin {
    pub(crate) fn has_headers(&self) -> bool {
        !self.headers.is_empty()
    }

    /// `[headers.admin]`, after logging in if they need it.
    pub(crate) async fn headers(
        &self,
        site: &Site,
        values: &Values,
    ) -> Result<crate::client::header::HeaderMap, Fault> {
        let Some(login) = self.login.as_ref().filter(|_| self.headers.uses("login")) else {
            return Ok(self.headers.fill(values));
        };
        let session = site.scope().state::<Session>();
        let mut session = session.0.lock().await;
        if session.is_none() {
            let token = self.log_in(site, login).await;
            *session = Some(token.map_err(|fault| fault.context("logging in"))?);
        }
        Ok(self.headers.fill(&values.clone().with_secret("login", session.as_ref())))
    }
}
