//! The protocols of today's assistant frameworks. In each, a message or the answer to a request
//! for approval is one `POST`, and the turn is a stream of JSON events.

pub(super) mod ag_ui;
pub(super) mod ai_sdk;
mod channel;
pub(super) mod langgraph;
mod reply;
pub(super) mod responses;

use std::sync::Arc;

use bridge_core::capability::{CallReporting, Channel, Conversation, Visit};
use bridge_core::file::Section;
use bridge_core::{Fault, FaultKind, Refusals, Value, async_trait, excerpt};
use serde::de::DeserializeOwned;
use serde_json::Map;

use crate::client::Call;
use crate::request::{Endpoint, Payload, UrlPath};
use channel::Streaming;
use reply::ReplyBuilder;

/// The result that a history needs for a call which the product left to its client.
const NOT_RUN: &str = "This client cannot run the tool.";

/// A protocol with the keys that only it has.
#[async_trait]
trait Protocol: DeserializeOwned + Send + Sync + 'static {
    type Thread: Thread;

    /// Where requests go if the table has no `path`.
    const PATH: &str;
    /// The keys of the body that hold the conversation, which `extra` may not replace.
    const RESERVED: &[&str];

    /// Begins a conversation at `call`, and says where its turns go.
    async fn start(&self, call: Call, visit: &Visit) -> Result<(Call, Self::Thread), Fault>;
}

/// One conversation's history, as the protocol's own client would keep it.
trait Thread: Send + 'static {
    /// Whether a turn may be one JSON document, which is then its only event.
    const MAY_BE_WHOLE: bool = false;

    /// The body of the request that says something.
    fn say(&mut self, text: &str) -> Value;

    /// The body of the request that answers every open request for approval.
    fn approve(&mut self, approved: bool) -> Result<Value, Fault>;

    /// Takes one event.
    fn take(&mut self, name: Option<&str>, event: Value) -> Result<Progress, Fault>;

    /// Whether the stream may close now, without an event that ends it.
    fn may_close(&self) -> bool {
        false
    }

    /// Describes what has come since the last request.
    fn report(&self, reply: &mut ReplyBuilder);
}

/// What an event means for the turn.
enum Progress {
    /// It has a part of what the user reads.
    Text,
    End,
    Other,
}

struct Assistant<P> {
    endpoint: Endpoint,
    path: Option<UrlPath>,
    extra: Payload,
    protocol: P,
}

fn read<P: Protocol>(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    let (mut refusals, known) = (Refusals::default(), endpoint.placeholders());
    let protocol = table.without(["path", "extra"]).read_partial::<P>(&mut refusals);
    let path = refusals.keep(match table.at("path") {
        path if path.exists() => UrlPath::read(&path, &known).map(Some),
        _ if P::PATH.is_empty() => Ok(None),
        path => UrlPath::parse(P::PATH, &known).map(Some).map_err(|why| path.refuse(why).into()),
    });
    let extra = table.at("extra");
    refusals.keep(extra.read::<Map<String, Value>>());
    for key in P::RESERVED.iter().map(|key| extra.at(key)).filter(Section::exists) {
        refusals.push(key.refuse("Bridge writes this key itself; leave it out"));
    }
    let extra = refusals.keep(Payload::read(&extra, &known));
    let (Some(protocol), Some(path), Some(extra)) = (protocol, path, extra) else {
        return Err(refusals);
    };
    refusals.into_result(Arc::new(Assistant { endpoint: endpoint.clone(), path, extra, protocol }))
}

#[async_trait]
impl<P: Protocol> Conversation for Assistant<P> {
    fn call_reporting(&self) -> CallReporting {
        CallReporting::Always
    }

    fn stays_connected(&self) -> bool {
        false
    }

    fn asks_approval(&self) -> bool {
        true
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let values = self.endpoint.values(visit);
        let url = match &self.path {
            Some(path) => path.url(&values)?,
            None => visit.address().to_owned(),
        };
        let call = self.endpoint.client().post(url).visit(visit);
        let call = call.headers(self.endpoint.headers().fill(&values));
        let (call, thread) = self.protocol.start(call, visit).await?;
        let extra = match self.extra.fill(&values) {
            Value::Object(extra) => extra,
            _ => Map::new(),
        };
        Ok(Box::new(Streaming::new(call, extra, thread)))
    }
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// A failure that the product reports inside its stream.
fn reported(error: &Value) -> Fault {
    let said = error.as_str().or(error["message"].as_str());
    let said = said.map_or_else(|| excerpt(&error.to_string()), excerpt);
    Fault::product(format!("the stream holds an error: {said}")).with_kind(FaultKind::Server)
}

fn invalid(problem: impl Into<String>) -> Fault {
    Fault::product(problem).with_kind(FaultKind::InvalidResponse)
}

/// The items of what may be a list.
fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Copies those of these keys that an event has to an object.
fn copy(event: &Value, keys: &[&str], to: &mut Value) {
    for &key in keys.iter().filter(|key| !event[**key].is_null()) {
        to[key] = event[key].clone();
    }
}
