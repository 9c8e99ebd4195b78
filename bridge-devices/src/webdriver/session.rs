//! A WebDriver session: a lease that is kept alive, and always closed.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use bridge_core::capability::{Scope, Site};
use bridge_core::lease::{Lease, Lessor};
use bridge_core::{Fault, FaultKind, Secret, Value, async_trait, excerpt, json};
use futures::FutureExt as _;
use futures::future::{BoxFuture, Shared};
use reqwest::{Client, Method, RequestBuilder};
use tokio::task::AbortHandle;

use crate::{disconnected, http, lock, rejected};

/// The errors after which a session can go on.
const REFUSALS: [&str; 11] = [
    "unexpected alert open",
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

/// The session's id, `false` if certainly none was made, and null if that is not known.
fn lease_id(made: &Result<Value, Fault>) -> Value {
    match made {
        Ok(made) => made["sessionId"].clone(),
        Err(fault) if fault.may_have_acted() => Value::Null,
        Err(_) => false.into(),
    }
}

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
            id = lease_id(&creating.await);
        }
        let id = match &id {
            Value::String(id) => id,
            Value::Bool(false) => return Ok(()),
            _ => {
                let why = format!(
                    "the answer with its id was lost; close it on the server or let it time out, \
                     then run `bridge leases --forget {}`",
                    lease.key
                );
                return Err(Fault::ours(why).with_kind(FaultKind::NotFound));
            }
        };
        let fresh = Self::new(&self.url, self.account.clone());
        match fresh.send(Method::DELETE, &format!("session/{id}"), None).await? {
            Err((error, words))
                if error != "invalid session id"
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
            let refused = |(error, words): (String, String)| {
                let fault = Fault::ours(format!("{} gave no session: {error}: {words}", asked.url));
                // A bare status is a gateway's, behind which the session may have been made.
                let is_in_doubt =
                    error.parse().is_ok_and(|status: u16| !(400..500).contains(&status));
                if is_in_doubt { fault } else { fault.without_effect() }
            };
            asked.send(Method::POST, "session", Some(&wanted)).await?.map_err(refused)
        };
        let creating = lock(&server.creating).insert(create.boxed().shared()).clone();
        let made = creating.await;
        scope.confirm(&lease, lease_id(&made)).await?;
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
            Err((error, words)) if REFUSALS.contains(&error.as_str()) => Ok(Err(words)),
            Err((error, words)) if error == "invalid session id" => Err(lost(words)),
            Err((error, words)) => {
                Err(Fault::ours(format!("the device answered `{path}` with {error}: {words}")))
            }
        }
    }

    /// The inner error says why the page did not load.
    pub(super) async fn navigate(&self, url: &str) -> Result<Result<(), String>, Fault> {
        let (path, body) = (format!("session/{}/url", self.id), json!({ "url": url }));
        let Err((_, words)) = self.server.send(Method::POST, &path, Some(&body)).await? else {
            return Ok(Ok(()));
        };
        // Each browser has its own words for a network error. If it still answers, it was one.
        self.ask("url", None).await.map(|_| Err(words))
    }

    /// Whether its platform is this one.
    pub(super) fn is_on(&self, platform: &str) -> bool {
        self.capabilities["platformName"]
            .as_str()
            .is_some_and(|it| it.eq_ignore_ascii_case(platform))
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
    ) -> Result<(), Fault> {
        let button = |kind| json!({ "type": kind, "button": 0 });
        let start =
            path.iter().take(1).map(|point| move_to(*point, 0)).chain([button("pointerDown")]);
        let moves = path.iter().skip(1).map(|point| move_to(*point, ms / (path.len() - 1)));
        self.point(pointer, start.chain(moves).chain([button("pointerUp")]).collect()).await
    }

    pub(super) async fn hover(&self, point: (f64, f64)) -> Result<(), Fault> {
        self.point("mouse", vec![move_to(point, 0)]).await
    }

    async fn point(&self, pointer: &str, actions: Vec<Value>) -> Result<(), Fault> {
        let kind = json!({ "pointerType": pointer });
        self.perform(
            json!({ "type": "pointer", "id": pointer, "parameters": kind, "actions": actions }),
        )
        .await
    }

    pub(super) async fn perform(&self, sequence: Value) -> Result<(), Fault> {
        let done = self.ask("actions", Some(json!({ "actions": [sequence] }))).await?;
        done.map(drop).map_err(rejected)
    }
}

fn move_to((x, y): (f64, f64), ms: usize) -> Value {
    json!({ "type": "pointerMove", "duration": ms, "x": x as i64, "y": y as i64 })
}

impl Drop for Session {
    fn drop(&mut self) {
        self.keep_alive.abort();
    }
}
