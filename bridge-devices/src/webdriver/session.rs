//! A WebDriver session: a lease that is kept alive, and always closed.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use bridge_core::capability::{Scope, Site};
use bridge_core::lease::{Lease, Lessor};
use bridge_core::{Fault, Secret, Value, async_trait, excerpt, json};
use futures::FutureExt as _;
use futures::future::{BoxFuture, Shared};
use reqwest::{Client, Method, RequestBuilder};
use tokio::task::AbortHandle;

use crate::{disconnected, http, lock};

/// The errors after which a session can go on.
const REFUSALS: [&str; 10] = [
    "no such element",
    "stale element reference",
    "element not interactable",
    "element click intercepted",
    "invalid element state",
    "move target out of bounds",
    "javascript error",
    "no such alert",
    "no such window",
    "invalid argument",
];

/// A server, with the account to use there.
#[derive(Clone)]
pub(crate) struct Server {
    url: String,
    account: Option<(Secret, Secret)>,
    kind: String,
    /// Made on first use, and then kept with its connections.
    client: OnceLock<Client>,
    /// A request for a session whose answer has to be heard before it can be closed.
    creating: Arc<Mutex<Option<Creation>>>,
}

type Creation = Shared<BoxFuture<'static, Result<Value, Fault>>>;

impl Server {
    pub(crate) fn new(url: &str, account: Option<(Secret, Secret)>) -> Self {
        let url = url.trim_end_matches('/').to_owned();
        // A sweep then never takes a session, or an account, to another server.
        let kind = format!("session at {url}");
        Self { kind, url, account, client: OnceLock::new(), creating: Arc::default() }
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, Fault> {
        let client = self.client.get().cloned().map_or_else(|| http::client(&self.url), Ok)?;
        let request =
            self.client.get_or_init(|| client).request(method, format!("{}/{path}", self.url));
        Ok(self.account.iter().fold(request, |request, (user, key)| {
            request.basic_auth(user.expose(), Some(key.expose()))
        }))
    }

    /// The command's value, or the name and the words of its error.
    async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Result<Value, (String, String)>, Fault> {
        let request = body.into_iter().fold(self.request(method, path)?, http::with_json);
        let (status, mut answer) = http::send(request).await?;
        let value = answer.get_mut("value").map(Value::take);
        let text = |key| value.as_ref().and_then(|value| value[key].as_str());
        Ok(match (text("error"), &value) {
            (None, Some(value)) if status.is_success() => Ok(value.clone()),
            (error, _) => {
                let words = text("message").map_or_else(|| answer.to_string(), str::to_owned);
                Err((
                    error.unwrap_or(status.as_str()).to_owned(),
                    excerpt(words.lines().next().unwrap_or_default()),
                ))
            }
        })
    }
}

#[async_trait]
impl Lessor for Server {
    fn kind(&self) -> &str {
        &self.kind
    }

    async fn give_back(&self, _site: &Site, lease: &Lease) -> Result<(), Fault> {
        let (mut id, creating) = (lease.id.clone(), lock(&self.creating).clone());
        if let Some(creating) = creating.filter(|_| id.is_null()) {
            id = creating.await.map(|made| made["sessionId"].clone()).unwrap_or_default();
        }
        // Without its id, a session is left to the server's own limit on idleness.
        let Some(id) = id.as_str() else { return Ok(()) };
        let fresh = Self::new(&self.url, self.account.clone());
        match fresh.send(Method::DELETE, &format!("session/{id}"), None).await? {
            Err((error, words))
                if !matches!(error.as_str(), "invalid session id" | "404")
                    && !words.contains("not started or terminated") =>
            {
                Err(Fault::ours(format!("the session was not closed: {error}: {words}")))
            }
            _ => Ok(()),
        }
    }
}

pub(crate) struct Session {
    server: Server,
    pub(crate) id: String,
    pub(super) capabilities: Value,
    keep_alive: AbortHandle,
}

impl Session {
    pub(crate) async fn start(
        server: &Server,
        scope: &Scope,
        capabilities: Value,
        keep_alive: Duration,
    ) -> Result<Arc<Self>, Fault> {
        let server = Server { creating: Arc::default(), ..server.clone() };
        let lease = scope.lease(Arc::new(server.clone())).await?;
        let asked = Server { creating: Arc::default(), ..server.clone() };
        let create = async move {
            let wanted =
                json!({ "capabilities": { "alwaysMatch": capabilities, "firstMatch": [{}] } });
            let refused = |(error, words)| {
                Fault::ours(format!("{} gave no session: {error}: {words}", asked.url))
            };
            asked.send(Method::POST, "session", Some(&wanted)).await?.map_err(refused)
        };
        let creating = lock(&server.creating).insert(create.boxed().shared()).clone();
        let made = creating.await;
        scope
            .confirm(
                &lease,
                made.as_ref().map(|made| made["sessionId"].clone()).unwrap_or_default(),
            )
            .await?;
        let mut made = made?;
        let id = made["sessionId"]
            .as_str()
            .ok_or_else(|| Fault::ours("the new session has no id"))?
            .to_owned();
        let (pinged, path) = (server.clone(), format!("session/{id}/timeouts"));
        let keep_alive = tokio::spawn(async move {
            loop {
                tokio::time::sleep(keep_alive).await;
                _ = pinged.send(Method::GET, &path, None).await;
            }
        });
        Ok(Arc::new(Self {
            server,
            id,
            capabilities: made["capabilities"].take(),
            keep_alive: keep_alive.abort_handle(),
        }))
    }

    /// A command that may be turned down. Without a body it is a `GET`.
    pub(crate) async fn ask(
        &self,
        path: &str,
        body: Option<Value>,
    ) -> Result<Result<Value, String>, Fault> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let lost = |why| disconnected(format!("the device's session was lost: {why}"));
        let answer =
            self.server.send(method, &format!("session/{}/{path}", self.id), body.as_ref()).await;
        match answer.map_err(|fault| lost(fault.to_string()))? {
            Ok(value) => Ok(Ok(value)),
            Err((error, words))
                if REFUSALS.contains(&error.as_str()) || words.contains("net::ERR") =>
            {
                Ok(Err(words))
            }
            Err((error, words)) if error == "invalid session id" => Err(lost(words)),
            Err((error, words)) => {
                Err(Fault::ours(format!("the device answered `{path}` with {error}: {words}")))
            }
        }
    }

    /// A command that has to succeed.
    pub(super) async fn call(&self, path: &str, body: Option<Value>) -> Result<Value, Fault> {
        self.ask(path, body)
            .await?
            .map_err(|why| Fault::ours(format!("the device refused `{path}`: {why}")))
    }

    /// Presses at the first point, moves through the others in so many milliseconds, and lets go.
    pub(super) async fn stroke(
        &self,
        pointer: &str,
        path: &[(f64, f64)],
        ms: usize,
    ) -> Result<Result<(), String>, Fault> {
        let to = |ms, (x, y): &(f64, f64)| json!({ "type": "pointerMove", "duration": ms, "x": *x as i64, "y": *y as i64 });
        let button = |kind| json!({ "type": kind, "button": 0 });
        let start = path.iter().take(1).map(|point| to(0, point)).chain([button("pointerDown")]);
        let moves = path.iter().skip(1).map(|point| to(ms / (path.len() - 1), point));
        let actions = Value::from_iter(start.chain(moves).chain([button("pointerUp")]));
        self.perform(json!({ "type": "pointer", "id": pointer, "parameters": { "pointerType": pointer }, "actions": actions })).await
    }

    pub(super) async fn perform(&self, sequence: Value) -> Result<Result<(), String>, Fault> {
        Ok(self.ask("actions", Some(json!({ "actions": [sequence] }))).await?.map(drop))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.keep_alive.abort();
    }
}
