//! The sessions that a product gives a page. Each is a credential of the run.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use bridge_core::capability::{Scope, Site, Visit};
use bridge_core::lease::{Lease, Lessor, Revocation};
use bridge_core::{Fault, FaultKind, Secret, Value, async_trait};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use url::Url;

use crate::origins::Origins;
use crate::{http, lock};

/// A shorter value is a setting, such as a language, and concealing it would garble the record.
const SHORTEST_TOKEN: usize = 16;
const TELLING_NAMES: [&str; 5] = ["sess", "sid", "token", "auth", "jwt"];

/// As DevTools and WebDriver both describe it.
#[derive(Clone, Deserialize)]
pub(crate) struct Cookie {
    name: String,
    value: String,
    #[serde(default)]
    domain: String,
    #[serde(default, rename = "httpOnly")]
    http_only: bool,
}

/// One frame's local storage.
#[derive(Deserialize)]
pub(super) struct Storage {
    origin: String,
    items: Vec<(String, String)>,
}

/// The cookie or storage item in which `sign_in` put the run's credential.
pub(crate) struct CredentialPlace {
    pub(crate) name: String,
    /// What stands before and after the credential.
    pub(crate) wrapping: (String, String),
}

/// The request that ends the session whose cookies it carries.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SignOut {
    Get(String),
    Post(String),
}

pub(crate) struct Sessions {
    scope: Scope,
    origins: Origins,
    place: Option<CredentialPlace>,
    sign_out: Option<Arc<SignedOut>>,
    state: tokio::sync::Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The values that are accounted for.
    known: HashSet<String>,
    /// Those of them that the sign-out is to end.
    to_sign_out: HashSet<String>,
    has_expiring: bool,
}

impl Sessions {
    pub(crate) fn new(
        visit: &Visit,
        origins: &Origins,
        place: Option<CredentialPlace>,
        sign_out: Option<&SignOut>,
    ) -> Result<Self, String> {
        let known = visit.credential().map(|secret| secret.expose().to_owned());
        let request = sign_out.map(|how| how.request(origins)).transpose()?;
        Ok(Self {
            scope: visit.scope().clone(),
            origins: origins.clone(),
            place,
            sign_out: request
                .map(|it| Arc::new(SignedOut { request: Some(it), ..Default::default() })),
            state: State { known: known.into_iter().collect(), ..State::default() }.into(),
        })
    }

    /// Accounts for each session among the cookies that the browser holds now.
    pub(super) async fn note_cookies(&self, mut cookies: Vec<Cookie>) -> Result<(), Fault> {
        let mut state = self.state.lock().await;
        cookies.retain(|cookie| self.origins.hosts().any(|host| cookie.goes_to(&host)));
        for cookie in &cookies {
            let sign_out = self.sign_out.as_ref().filter(|it| it.takes(cookie));
            let Some(value) = self.unaccounted(&mut state, cookie).await? else { continue };
            let Some(sign_out) = sign_out else {
                self.leave_to_expire(&mut state).await?;
                continue;
            };
            if state.to_sign_out.is_empty() {
                self.lease(sign_out.clone()).await?;
            }
            state.to_sign_out.insert(value);
        }
        if let Some(sign_out) = &self.sign_out {
            sign_out.keep(&cookies, &state.to_sign_out);
        }
        Ok(())
    }

    /// The same for local storage, which a sign-out does not send.
    pub(super) async fn note_storage(&self, storage: Vec<Storage>) -> Result<(), Fault> {
        let mut state = self.state.lock().await;
        let own = storage.into_iter().filter(|one| self.origins.permit(&one.origin).is_ok());
        for (name, value) in own.flat_map(|one| one.items) {
            let item = Cookie { name, value, domain: String::new(), http_only: false };
            if self.unaccounted(&mut state, &item).await?.is_some() {
                self.leave_to_expire(&mut state).await?;
            }
        }
        Ok(())
    }

    /// Conceals a new session, and gives its value unless the integration will revoke it.
    async fn unaccounted(&self, state: &mut State, item: &Cookie) -> Result<Option<String>, Fault> {
        let renewed = self.place.as_ref().filter(|place| place.name == item.name).map(|place| {
            let (before, after) = &place.wrapping;
            let bare = item.value.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
            bare.unwrap_or(&item.value)
        });
        let value = renewed.or(item.is_session().then_some(&item.value)).unwrap_or_default();
        if value.is_empty() || !state.known.insert(value.to_owned()) {
            return Ok(None);
        }
        let secret = Secret::new(value);
        self.scope.conceal(&secret);
        let is_revoked = renewed.is_some() && self.scope.renew(&secret).await?;
        Ok((!is_revoked).then(|| item.value.clone()))
    }

    async fn leave_to_expire(&self, state: &mut State) -> Result<(), Fault> {
        if !std::mem::replace(&mut state.has_expiring, true) {
            self.lease(Arc::new(Expiring)).await?;
        }
        Ok(())
    }

    async fn lease(&self, lessor: Arc<dyn Lessor>) -> Result<(), Fault> {
        self.scope.confirm(&self.scope.lease(lessor).await?, Value::Null).await
    }
}

impl Cookie {
    fn goes_to(&self, host: &str) -> bool {
        let parent = self.domain.starts_with('.') && host.ends_with(&self.domain);
        parent || host == self.domain.trim_start_matches('.')
    }

    /// Pages also keep the address to return to in a cookie that scripts cannot read.
    fn is_session(&self) -> bool {
        let (name, value) = (self.name.to_lowercase(), self.value.to_lowercase());
        let is_address = ["/", "%2f", "http:", "https:", "http%3a", "https%3a"]
            .iter()
            .any(|start| value.starts_with(start));
        let is_telling = self.http_only || TELLING_NAMES.iter().any(|word| name.contains(word));
        is_telling && !is_address && value.len() >= SHORTEST_TOKEN
    }
}

impl SignOut {
    pub(crate) fn request(&self, origins: &Origins) -> Result<(Method, Url), String> {
        let (method, url) = match self {
            Self::Get(url) => (Method::GET, url),
            Self::Post(url) => (Method::POST, url),
        };
        Ok((method, origins.permit(url).map_err(|why| format!("`sign_out`: {why}"))?))
    }
}

/// Who accounts for pages' sessions in a sweep.
pub(crate) fn session_lessors() -> [Arc<dyn Lessor>; 2] {
    [Arc::new(Expiring), Arc::new(SignedOut::default())]
}

/// Sessions that nothing can end. The record says so.
struct Expiring;

#[async_trait]
impl Lessor for Expiring {
    fn kind(&self) -> &str {
        "page session"
    }

    fn revocation(&self) -> Revocation {
        Revocation::Expiry { lifetime: None }
    }

    async fn give_back(&self, _site: &Site, _lease: &Lease) -> Result<(), Fault> {
        Err(Fault::ours("there is no `sign_out` for it"))
    }
}

/// Sessions that `sign_out` ends. In a sweep it has neither the request nor the cookies.
#[derive(Default)]
struct SignedOut {
    request: Option<(Method, Url)>,
    /// The `Cookie` headers under which the page has had a session, the oldest first.
    jars: Mutex<Vec<Secret>>,
    /// The sessions that one of those holds.
    kept: Mutex<HashSet<String>>,
}

impl SignedOut {
    fn takes(&self, cookie: &Cookie) -> bool {
        let host = self.request.as_ref().and_then(|(_, url)| url.host_str());
        host.is_some_and(|host| cookie.goes_to(host))
    }

    /// A session that the page has dropped may still be alive, so each gets a sign-out.
    fn keep(&self, cookies: &[Cookie], sessions: &HashSet<String>) {
        let cookies = Vec::from_iter(cookies.iter().filter(|cookie| self.takes(cookie)));
        let (mut kept, mut is_new) = (lock(&self.kept), false);
        for cookie in cookies.iter().filter(|cookie| sessions.contains(&cookie.value)) {
            is_new |= kept.insert(cookie.value.clone());
        }
        let pairs = cookies.iter().map(|cookie| format!("{}={}", cookie.name, cookie.value));
        lock(&self.jars).extend(is_new.then(|| Secret::new(Vec::from_iter(pairs).join("; "))));
    }
}

#[async_trait]
impl Lessor for SignedOut {
    fn kind(&self) -> &str {
        "page sign-in"
    }

    async fn give_back(&self, _site: &Site, lease: &Lease) -> Result<(), Fault> {
        let Some((method, url)) = &self.request else {
            let why = format!(
                "its cookies ended with the process; end the session in the product or let it \
                 expire, then run `bridge leases --forget {}`",
                lease.key
            );
            return Err(Fault::ours(why).with_kind(FaultKind::NotFound));
        };
        let client = http::client(url.as_str())?;
        // Each leaves the list when it is done, so that another attempt goes on from there.
        while let Some(jar) = { lock(&self.jars).last().cloned() } {
            let request =
                client.request(method.clone(), url.clone()).header("cookie", jar.expose());
            let (status, _) = http::send(request.header("content-length", 0)).await?;
            let is_ended = status.is_success()
                || matches!(
                    status,
                    StatusCode::FOUND | StatusCode::SEE_OTHER | StatusCode::UNAUTHORIZED
                );
            if !is_ended {
                let why = format!("{method} {} answered {status}", url.path());
                return Err(Fault::ours(why).with_status(status.as_u16()));
            }
            lock(&self.jars).pop();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cookie(name: &str, value: &str, domain: &str, http_only: bool) -> Cookie {
        Cookie { name: name.into(), value: value.into(), domain: domain.into(), http_only }
    }

    #[test]
    fn a_token_is_a_session_and_a_setting_or_an_address_is_not() {
        for (name, value, http_only, is_session) in [
            ("i_like_gitea", "0123456789abcdef", true, true),
            ("access_token", "0123456789abcdef", false, true),
            ("_ga", "GA1.1.0123456789.0123456789", false, false),
            ("lang", "en-US", true, false),
            ("redirect_to", "%2Facme%2Fhandbook%2Fissues", true, false),
        ] {
            assert_eq!(cookie(name, value, "", http_only).is_session(), is_session, "{name}");
        }
    }

    #[test]
    fn a_cookie_goes_to_its_own_host_and_a_domain_cookie_to_those_under_it() {
        let goes = |domain, host| cookie("a", "b", domain, true).goes_to(host);
        assert!(goes("shop.example", "shop.example") && goes(".shop.example", "a.shop.example"));
        assert!(
            !goes("shop.example", "a.shop.example") && !goes(".shop.example", "myshop.example")
        );
    }
}
