//! One WebSocket per conversation, and what the protocols on top of one share.

use std::sync::Arc;
use std::time::Duration;

use bridge_core::capability::{Channel, Conversation, Visit};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait};
use serde::Deserialize;

use super::frame::Frame;
use super::reading::{Listener, Reading};
use super::turn::{Dialect, Turn, Turns};
use crate::client::{Call, Method};
use crate::request::{Endpoint, Payload, UrlPath, Values};
use crate::websocket::{self, Mailbox, Sender};

/// The pause that ends a turn where nothing else does.
pub(super) const QUIET: Duration = Duration::from_secs(1);

/// Where a socket is.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) endpoint: Endpoint,
    path: UrlPath,
}

impl Place {
    pub(super) fn read(
        table: &Section,
        endpoint: &Endpoint,
        default: &str,
    ) -> Result<Self, Refusals> {
        let at = table.at("path");
        let written = at.optional::<String>()?;
        let path = UrlPath::parse(written.as_deref().unwrap_or(default), &endpoint.placeholders());
        Ok(Self { endpoint: endpoint.clone(), path: path.map_err(|why| at.refuse(why))? })
    }

    /// The `GET` that is to be upgraded.
    pub(super) fn call(&self, visit: &Visit) -> Result<Call, Fault> {
        self.request(Method::GET, visit)
    }

    pub(super) fn request(&self, method: Method, visit: &Visit) -> Result<Call, Fault> {
        let values = self.endpoint.values(visit);
        let call =
            self.endpoint.client().request(method, super::over_http(&self.path.url(&values)?));
        Ok(call.visit(visit).headers(self.endpoint.headers().fill(&values)))
    }
}

/// The keys that `websocket` and `socketio` share.
#[derive(Clone)]
pub(super) struct Framing {
    pub(super) place: Place,
    /// Without one, the message is sent as it is.
    payload: Option<Arc<Payload>>,
    pub(super) reading: Arc<Reading>,
}

impl Framing {
    /// Reads them, and returns the rest of the table.
    pub(super) fn read(
        table: &Section,
        endpoint: &Endpoint,
        default_path: &str,
        refusals: &mut Refusals,
    ) -> (Option<Self>, Section) {
        let place = refusals.keep(Place::read(table, endpoint, default_path));
        let payload = refusals.keep(Self::read_payload(&table.at("payload"), endpoint));
        let reading = table.only(&Reading::KEYS).read_partial(refusals).map(Arc::new);
        let all = place.zip(payload).zip(reading);
        let framing = all.map(|((place, payload), reading)| Self { place, payload, reading });
        (framing, table.without(Reading::KEYS).without(["path", "payload"]))
    }

    fn read_payload(at: &Section, endpoint: &Endpoint) -> Result<Option<Arc<Payload>>, Refusals> {
        let Some(written) = at.optional::<Value>()? else { return Ok(None) };
        let payload = Payload::read(at, &super::placeholders(endpoint))?;
        let inner = written.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        if inner.is_some_and(|inner| inner.is_object() || inner.is_array()) {
            Err(at
                .refuse("write JSON as a TOML table, so that a quote in a message stays text")
                .into())
        } else if !payload.names().contains(&"message") {
            Err(at.refuse("it must hold {{message}}").into())
        } else {
            Ok(Some(Arc::new(payload)))
        }
    }

    pub(super) fn fill(&self, values: &Values, listener: &Listener, text: &str) -> Value {
        let Some(payload) = &self.payload else { return text.into() };
        payload
            .fill(&values.clone().with("message", text).with("session", listener.session.clone()))
    }

    /// The dialect as a channel, ready for the first message or for the greeting.
    pub(super) async fn channel(&self, dialect: impl Dialect + 'static) -> Box<dyn Channel> {
        let quiet = self.reading.quiet.or(self.reading.done.is_none().then_some(QUIET));
        let mut turns = Turns::new(dialect, quiet);
        if !self.reading.greets {
            turns.settle().await;
        }
        Box::new(turns)
    }
}

/// An orderly close may end a turn, but cannot stand for one.
pub(super) fn hung_up(listener: &Listener, turn: &mut Turn) -> Result<(), Fault> {
    if turn.has_begun() {
        return listener.finish(turn);
    }
    listener.verify()?;
    Err(websocket::closed())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoOtherKey {}

struct WebSocket {
    framing: Framing,
    /// Sent once, on connecting.
    start: Option<Payload>,
}

pub(super) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    let mut refusals = Refusals::default();
    let (framing, rest) = Framing::read(table, endpoint, "", &mut refusals);
    rest.without(["start"]).read_partial::<NoOtherKey>(&mut refusals);
    if table.at("receive").exists() {
        refusals.push(table.at("receive").refuse("a WebSocket has no events; filter in `reply`"));
    }
    let start = table.at("start");
    let start = start.exists().then(|| Payload::read(&start, &endpoint.placeholders()));
    match framing.zip(refusals.keep(start.transpose())) {
        Some((framing, start)) => refusals.into_result(Arc::new(WebSocket { framing, start })),
        None => Err(refusals),
    }
}

#[async_trait]
impl Conversation for WebSocket {
    fn greets(&self) -> bool {
        self.framing.reading.greets
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let call = self.framing.place.call(visit)?;
        let name = call.name();
        let (sender, receiver) = websocket::connect(call).await?;
        let socket = OpenSocket {
            framing: self.framing.clone(),
            values: self.framing.place.endpoint.values(visit),
            listener: Listener::new(&self.framing.reading, visit.scope()),
            mailbox: Mailbox::fill(receiver.into_stream()),
            sender,
            name,
        };
        if let Some(start) = &self.start {
            socket
                .send(start.fill(&socket.values))
                .await
                .map_err(|fault| fault.context(&socket.name))?;
        }
        Ok(self.framing.channel(socket).await)
    }
}

struct OpenSocket {
    framing: Framing,
    values: Values,
    listener: Listener,
    mailbox: Mailbox<websocket::Payload>,
    sender: Sender,
    name: String,
}

impl OpenSocket {
    /// A string goes as bare text, and anything else as JSON.
    async fn send(&self, payload: Value) -> Result<(), Fault> {
        let text = payload.as_str().map_or_else(|| payload.to_string(), str::to_owned);
        self.sender.send([websocket::Payload::Text(text)]).await
    }
}

#[async_trait]
impl Dialect for OpenSocket {
    async fn say(&mut self, text: &str) -> Result<(), Fault> {
        self.listener.begin();
        self.send(self.framing.fill(&self.values, &self.listener, text)).await
    }

    async fn listen(&mut self, turn: &mut Turn) -> Result<(), Fault> {
        let frame = match self.mailbox.next().await? {
            Some(websocket::Payload::Text(text)) => Frame::text(None, text),
            // Some servers send their JSON as bytes. Other bytes, such as audio, are no message.
            Some(websocket::Payload::Binary(bytes)) => match serde_json::from_slice(&bytes) {
                Ok(json @ Value::Object(_)) => Frame::text(None, json.to_string()),
                _ => return Ok(()),
            },
            None => return hung_up(&self.listener, turn),
        };
        self.listener.hear(&frame, false, turn)
    }

    async fn close(&mut self) {
        self.sender.close().await;
    }

    fn mismatch(&self) -> Option<String> {
        self.listener.mismatch()
    }

    fn name(&self) -> &str {
        &self.name
    }
}
