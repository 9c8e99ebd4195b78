//! Making a request.

use std::fmt;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::capability::{Scope, Visit};
use bridge_core::{Fault, Secret, excerpt};
use bytes::Bytes;
use http::Method;
use http::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;
use url::{Url, form_urlencoded};

use super::{Client, address, failure};

/// A request that has not been sent. A mistake in making it is reported by [`send`](Self::send).
#[derive(Clone)]
#[must_use]
pub struct Call {
    pub(super) client: Client,
    pub(super) method: Method,
    /// Or the first mistake.
    pub(super) url: Result<Url, Fault>,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<Bytes>,
    pub(super) timeout: Option<Duration>,
    pub(super) limit: usize,
    pub(super) follow: bool,
    pub(super) visit: Option<Visit>,
    /// A cookie that is no secret, and may stand on the record.
    pub(super) public_cookie: Option<&'static str>,
    /// Whether an earlier request, which led to this one, has changed something.
    pub(super) follows_write: bool,
}

impl Call {
    pub(super) fn new(client: Client, method: Method, url: &str) -> Self {
        let url =
            address::parse(url).map_err(|why| unsent(format!("the address cannot be used: {why}")));
        Self {
            limit: client.transport().body_limit(),
            client,
            method,
            url,
            headers: HeaderMap::new(),
            body: None,
            timeout: None,
            follow: true,
            visit: None,
            public_cookie: None,
            follows_write: false,
        }
    }

    /// Adds to the path, as written. For a value from outside, use [`segment`](Self::segment).
    pub fn path(mut self, path: &str) -> Self {
        if let Ok(url) = &mut self.url {
            let (start, end) = (url.path().trim_end_matches('/'), path.trim_start_matches('/'));
            url.set_path(&format!("{start}/{end}"));
        }
        self
    }

    /// Adds one path segment, which stays one whatever it holds. `.`, `..` and nothing cannot.
    pub fn segment(self, value: impl fmt::Display) -> Self {
        match value.to_string() {
            text if address::is_segment(&text) => self.path(&address::encode(&text).to_string()),
            text => self.fail(format!("`{text}` cannot be a path segment")),
        }
    }

    /// Adds a query parameter.
    pub fn query(mut self, name: &str, value: impl fmt::Display) -> Self {
        if let Ok(url) = &mut self.url {
            let before = url.query().map(|query| format!("{query}&")).unwrap_or_default();
            let value = value.to_string();
            let (name, value) = (address::encode(name), address::encode(&value));
            url.set_query(Some(&format!("{before}{name}={value}")));
        }
        self
    }

    /// Sets a header.
    pub fn header(mut self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        let (name, value) = (name.as_ref(), value.as_ref().as_bytes());
        let (Ok(name), Ok(mut value)) =
            (HeaderName::try_from(name), HeaderValue::from_bytes(value))
        else {
            return self.fail(format!("the header `{}` has a forbidden character", excerpt(name)));
        };
        value.set_sensitive(true);
        self.headers.insert(name, value);
        self
    }

    /// Sets several headers.
    pub fn headers(mut self, headers: HeaderMap) -> Self {
        self.headers.extend(headers);
        self
    }

    /// Sets `traceparent` and `x-bridge-run`, by which the product's logs lead back to the run.
    pub fn scope(self, scope: &Scope) -> Self {
        self.header("traceparent", scope.traceparent())
            .header("x-bridge-run", scope.handle().to_string())
    }

    /// Makes it an actor's request. It gets the run's [`scope`](Self::scope) and the actor's
    /// cookies, and goes on the record of the step that sends it.
    pub fn visit(self, visit: &Visit) -> Self {
        Self { visit: Some(visit.clone()), ..self }.scope(visit.scope())
    }

    /// Names a cookie that is not to be concealed.
    #[cfg(feature = "promethist")]
    pub(crate) fn public_cookie(self, name: &'static str) -> Self {
        Self { public_cookie: Some(name), ..self }
    }

    /// Authorizes with a bearer token.
    pub fn bearer(self, token: &Secret) -> Self {
        self.header("authorization", format!("Bearer {}", token.expose()))
    }

    /// Authorizes with a user name and a password, and keeps their encoded form off the record.
    pub fn basic(self, user: &str, password: &Secret, scope: &Scope) -> Self {
        self.header("authorization", basic(&format!("{user}:{}", password.expose()), scope))
    }

    /// Sets a JSON body.
    pub fn json(self, body: &impl Serialize) -> Self {
        match serde_json::to_vec(body) {
            Ok(bytes) => self.body("application/json", bytes),
            Err(error) => self.fail(format!("the body cannot be written as JSON: {error}")),
        }
    }

    /// Sets a form as the body.
    pub fn form(
        self,
        fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.body("application/x-www-form-urlencoded", form)
    }

    /// Sets the body and its type.
    pub fn body(self, content_type: &str, body: impl Into<Bytes>) -> Self {
        Self { body: Some(body.into()), ..self }.header(CONTENT_TYPE, content_type)
    }

    /// Bounds the time to the end of the answer. By default only the run's own limits do.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Sets the most bytes of the answer's body, or of one of its lines or events.
    pub fn limit(self, bytes: usize) -> Self {
        Self { limit: bytes, ..self }
    }

    /// Takes a 302 or 303 as the answer, as a login form's cookie needs. A redirect that only
    /// says where the resource has moved is still followed.
    pub fn without_redirects(self) -> Self {
        Self { follow: false, ..self }
    }

    /// The same request to a link that the product gave, which must stay within the origin.
    pub fn at(self, link: &str) -> Self {
        let Ok(url) = &self.url else { return self };
        match url.join(link) {
            Ok(next) if next.origin() == url.origin() => Self { url: Ok(next), ..self },
            _ => {
                let problem = format!(
                    "the link after {} leads to another origin, and nothing was sent there",
                    self.name()
                );
                Self { url: Err(failure::invalid(problem).without_effect()), ..self }
            }
        }
    }

    /// A `GET` of the link at which this request's outcome can be asked for.
    #[cfg(feature = "http")]
    pub(crate) fn poll(mut self, link: &str) -> Self {
        self.headers.remove(CONTENT_TYPE);
        Self { method: Method::GET, body: None, follows_write: true, ..self }.at(link)
    }

    /// The method and the path, for messages. The query is left out, as it may hold a secret.
    pub fn name(&self) -> String {
        match &self.url {
            Ok(url) => format!("{} {}", self.method, excerpt(url.path())),
            Err(_) => self.method.to_string(),
        }
    }

    pub(super) fn fail(self, mistake: String) -> Self {
        Self { url: self.url.and(Err(unsent(mistake))), ..self }
    }
}

/// The value of an `Authorization` header for `user:password`.
pub(crate) fn basic(pair: &str, scope: &Scope) -> String {
    let encoded = BASE64_STANDARD.encode(pair);
    scope.conceal(&Secret::new(&encoded));
    format!("Basic {encoded}")
}

fn unsent(mistake: String) -> Fault {
    Fault::ours(mistake).without_effect()
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("method", &self.method).finish_non_exhaustive()
    }
}
