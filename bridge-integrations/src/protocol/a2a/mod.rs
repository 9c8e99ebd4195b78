//! The Agent2Agent protocol over JSON-RPC, in versions 1.0 and 0.3.

mod card;
mod task;

use std::sync::Arc;
use std::time::Duration;

use bridge_core::capability::{CallReporting, Channel, Conversation, Scope, Visit};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait, excerpt, json};
use serde::Deserialize;
use uuid::Uuid;

use super::turn::{Dialect, Turn, Turns};
use crate::client::{Call, Events, Method, StatusCode};
use crate::request::{Endpoint, UrlPath};
use card::Version;
use task::Progress;

/// Between two looks at a task that is still at work.
const POLL: Duration = Duration::from_millis(500);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    version: Option<Version>,
    stream: Option<bool>,
}

struct A2a {
    endpoint: Endpoint,
    /// With one, the agent's card is not read.
    path: Option<UrlPath>,
    keys: Keys,
}

pub(super) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    let mut refusals = Refusals::default();
    let keys = table.without(["path"]).read_partial(&mut refusals).unwrap_or_default();
    let at = table.at("path");
    let path = at.exists().then(|| refusals.keep(UrlPath::read(&at, &endpoint.placeholders())));
    refusals.into_result(Arc::new(A2a { endpoint: endpoint.clone(), path: path.flatten(), keys }))
}

#[async_trait]
impl Conversation for A2a {
    fn call_reporting(&self) -> CallReporting {
        CallReporting::Optional
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let values = self.endpoint.values(visit);
        let request = |method, url: &str| {
            let call = self.endpoint.client().request(method, url).visit(visit);
            call.headers(self.endpoint.headers().fill(&values))
        };
        let (call, version, streams, tenant) = match &self.path {
            Some(path) => (
                request(Method::POST, &path.url(&values)?),
                self.keys.version.unwrap_or(Version::One),
                false,
                None,
            ),
            None => {
                let offer =
                    card::read(request(Method::GET, visit.address()), self.keys.version).await?;
                (
                    request(Method::POST, visit.address()).at(&offer.path),
                    offer.version,
                    offer.streams,
                    offer.tenant,
                )
            }
        };
        let agent = Agent {
            name: call.name(),
            call: call.header("a2a-version", version.number()),
            version,
            tenant,
            streams: self.keys.stream.unwrap_or(streams),
            scope: visit.scope().clone(),
            progress: Progress::default(),
            source: Source::Poll,
        };
        Ok(Box::new(Turns::new(agent, None).idle()))
    }
}

/// Where the next news of the turn comes from.
enum Source {
    Answer(Value),
    Stream(Box<Events>),
    Poll,
}

struct Agent {
    call: Call,
    version: Version,
    tenant: Option<String>,
    streams: bool,
    scope: Scope,
    progress: Progress,
    source: Source,
    name: String,
}

impl Agent {
    fn rpc(&self, method: &str, mut params: Value) -> Call {
        if let Some(tenant) = &self.tenant {
            params["tenant"] = tenant.as_str().into();
        }
        let id = Uuid::new_v4().to_string();
        let body = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        self.call.clone().json(&body)
    }

    /// The next JSON-RPC response, or `None` if a stream has ended or a poll must be repeated.
    async fn next(&mut self) -> Result<Option<Value>, Fault> {
        match std::mem::replace(&mut self.source, Source::Poll) {
            Source::Answer(response) => Ok(Some(response)),
            Source::Stream(mut events) => {
                let Some(event) = events.next().await? else { return Ok(None) };
                self.source = Source::Stream(events);
                let nonsense =
                    |_| Fault::product(format!("an event is not JSON: {}", excerpt(&event.data)));
                serde_json::from_str(&event.data).map(Some).map_err(nonsense)
            }
            Source::Poll => {
                let unknown = || Fault::product("the answer holds neither a message nor a task");
                let params = json!({ "id": self.progress.task().ok_or_else(unknown)? });
                tokio::time::sleep(POLL).await;
                let method = self.version.pick("GetTask", "tasks/get");
                let answer = self.rpc(method, params).fetch().await?;
                if answer.status() == StatusCode::TOO_MANY_REQUESTS {
                    tokio::time::sleep(answer.retry_after().unwrap_or_default()).await;
                    return Ok(None);
                }
                answer.success()?.json().map(Some)
            }
        }
    }
}

fn result(response: &Value) -> Result<&Value, Fault> {
    const METHOD_NOT_FOUND: i64 = -32601;
    const VERSION_NOT_SUPPORTED: i64 = -32009;
    if let Some(result) = response.get("result").filter(|result| result.is_object()) {
        return Ok(result);
    }
    let quoted = excerpt(&response.get("error").unwrap_or(response).to_string());
    Err(match response["error"]["code"].as_i64() {
        Some(METHOD_NOT_FOUND | VERSION_NOT_SUPPORTED) => {
            Fault::ours(format!("the agent answered {quoted}; check `version` and `stream`"))
        }
        _ => Fault::product(format!("the agent answered with no result: {quoted}")),
    })
}

#[async_trait]
impl Dialect for Agent {
    async fn say(&mut self, text: &str) -> Result<(), Fault> {
        let mut message = match self.version {
            Version::One => json!({ "role": "ROLE_USER", "parts": [{ "text": text }] }),
            Version::Legacy => {
                json!({ "kind": "message", "role": "user", "parts": [{ "kind": "text", "text": text }] })
            }
        };
        message["messageId"] = Uuid::new_v4().to_string().into();
        for (key, id) in [("contextId", self.progress.context()), ("taskId", self.progress.task())]
        {
            if let Some(id) = id {
                message[key] = id.into();
            }
        }
        let (method, accept) = if self.streams {
            (self.version.pick("SendStreamingMessage", "message/stream"), "text/event-stream")
        } else {
            (self.version.pick("SendMessage", "message/send"), "application/json")
        };
        let call = self.rpc(method, json!({ "message": message })).header("accept", accept);
        let response = call.send().await?.success().await?;
        self.source = match response.media_type().as_str() {
            "text/event-stream" => Source::Stream(Box::new(response.events())),
            _ => Source::Answer(response.read().await?.json()?),
        };
        Ok(())
    }

    /// It is not dropped midway: no pause ends a turn here, and nothing comes late.
    async fn listen(&mut self, turn: &mut Turn) -> Result<(), Fault> {
        let Some(response) = self.next().await? else { return Ok(()) };
        let streaming = matches!(self.source, Source::Stream(_));
        let heard = self.progress.hear(result(&response)?, streaming, turn);
        if let Some(context) = self.progress.context() {
            self.scope.set_session(context);
        }
        heard
    }

    fn name(&self) -> &str {
        &self.name
    }
}
