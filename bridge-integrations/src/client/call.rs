//! One request, from its making to the head of its answer.

use std::fmt;
use std::io;
use std::pin::pin;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::capability::Scope;
use bridge_core::{Fault, Secret, excerpt};
use bytes::Bytes;
use http::header::{
    ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION, PROXY_AUTHORIZATION,
    USER_AGENT,
};
use http::{Method, Request, StatusCode};
use serde::Serialize;
use tokio::runtime::Handle;
use tokio::time::Instant;
use url::{Url, form_urlencoded};

use super::response::before;
use super::wire::Message;
use super::{Answer, Client, Connection, Response, address, connect, failure};

const MOST_REDIRECTS: usize = 5;

/// A request that has not been sent. A mistake in making it is reported by [`send`](Self::send).
#[derive(Clone)]
#[must_use]
pub struct Call {
    client: Client,
    method: Method,
    /// Or the first mistake.
    url: Result<Url, Fault>,
    headers: HeaderMap,
    body: Option<Bytes>,
    timeout: Option<Duration>,
    limit: usize,
    follow: bool,
}

impl Call {
    pub(super) fn new(client: Client, method: Method, url: &str) -> Self {
        let url =
            address::parse(url).map_err(|why| unsent(format!("the address cannot be used: {why}")));
        let (headers, limit) = (HeaderMap::new(), client.transport().body_limit());
        Self { client, method, url, headers, body: None, timeout: None, limit, follow: true }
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
            text => self.spoil(format!("`{text}` cannot be a path segment")),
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
            return self.spoil(format!("the header `{}` has a forbidden character", excerpt(name)));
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
            Err(error) => self.spoil(format!("the body cannot be written as JSON: {error}")),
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
                Self { url: Err(Fault::product(problem).without_effect()), ..self }
            }
        }
    }

    /// The method and the path, for messages. The query is left out, as it may hold a secret.
    pub fn name(&self) -> String {
        match &self.url {
            Ok(url) => format!("{} {}", self.method, excerpt(url.path())),
            Err(_) => self.method.to_string(),
        }
    }

    /// Sends it once, and reads the whole answer.
    ///
    /// # Errors
    /// As [`send`](Self::send) and [`Response::read`].
    pub async fn fetch(self) -> Result<Answer, Fault> {
        self.send().await?.read().await
    }

    /// Sends it once, and waits for the head of the answer. Any status is an answer.
    ///
    /// # Errors
    /// If there is no answer, or it is a redirect to another origin.
    pub async fn send(mut self) -> Result<Response, Fault> {
        let name = self.name();
        self.follow(&name).await.map_err(|fault| fault.context(name))
    }

    async fn follow(&mut self, name: &str) -> Result<Response, Fault> {
        let mut url = self.url.clone()?;
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        for hop in 0..=MOST_REDIRECTS {
            let response = self.exchange(name, &url, deadline).await.map_err(|fault| {
                // The first request did arrive, whatever became of this one.
                if hop == 0 { fault } else { Fault::product(format!("after a redirect, {fault}")) }
            })?;
            let handled = matches!(response.status(), StatusCode::FOUND | StatusCode::SEE_OTHER);
            let Some(next) = redirect(&url, &response).filter(|_| self.follow || !handled) else {
                return Ok(response);
            };
            if next.origin() != url.origin() {
                return Err(elsewhere(&next));
            }
            if handled && !self.method.is_safe() {
                (self.method, self.body) = (Method::GET, None);
                self.headers.remove(CONTENT_TYPE);
            }
            url = next;
        }
        Err(Fault::product(format!("it was redirected more than {MOST_REDIRECTS} times")))
    }

    async fn exchange(
        &self,
        name: &str,
        url: &Url,
        deadline: Option<Instant>,
    ) -> Result<Response, Fault> {
        let (message, connection) =
            Box::pin(self.ready(url, deadline)).await.map_err(Fault::without_effect)?;
        let answered = before(deadline, pin!(message.exchange(connection))).await;
        let (head, body) = answered.map_err(|error| failure::unanswered(&error, url))?;
        let home = (self.client.pool.clone(), address::origin(url).to_owned());
        Ok(Response::new(name.to_owned(), head, body, home, self.limit, deadline))
    }

    /// The request as it goes out, and a connection for it.
    async fn ready(
        &self,
        url: &Url,
        deadline: Option<Instant>,
    ) -> Result<(Message, Connection), Fault> {
        let Client { connector, pool } = &self.client;
        let runtime = Handle::try_current().map_err(|error| Fault::ours(error.to_string()))?;
        let (uri, proxy) = (address::uri(url)?, connector.proxy(url)?);
        let forwarder = proxy.as_ref().filter(|_| !connect::is_secure(&uri));

        let mut request = Request::new(());
        (*request.method_mut(), *request.uri_mut()) = (self.method.clone(), uri.clone());
        let headers = request.headers_mut();
        headers.clone_from(&self.headers);
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        headers.entry(USER_AGENT).or_insert(connect::BRIDGE);
        headers.extend(
            forwarder.and_then(|proxy| Some((PROXY_AUTHORIZATION, proxy.authorization.clone()?))),
        );
        let message = Message::new(request, self.body.clone(), forwarder.is_some())
            .map_err(|error| Fault::ours(format!("it cannot be sent: {error}")))?;

        if let Some(connection) = pool.take(&runtime, address::origin(url)) {
            return Ok((message, connection));
        }
        let patience = Instant::now() + connect::PATIENCE;
        let connecting = Box::pin(connector.connect(&uri, proxy.as_ref()));
        let connected = before(deadline.into_iter().chain([patience]).min(), connecting).await;
        let unconnected = |error: io::Error| failure::unconnected(&error, url, proxy.is_some());
        Ok((message, connected.map_err(unconnected)?))
    }

    fn spoil(self, mistake: String) -> Self {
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

fn redirect(url: &Url, response: &Response) -> Option<Url> {
    let moved = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
    let location = response.headers().get(LOCATION).filter(|_| moved)?;
    url.join(&String::from_utf8_lossy(location.as_bytes())).ok()
}

fn elsewhere(next: &Url) -> Fault {
    Fault::product(format!(
        "it was redirected to another origin, {}, and nothing was sent there; if the product has \
         moved, change the address",
        excerpt(&next.origin().ascii_serialization())
    ))
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("method", &self.method).finish_non_exhaustive()
    }
}
