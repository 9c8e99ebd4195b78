//! One Socket.IO connection per conversation, with events that the project names.

use std::sync::Arc;

use bridge_core::capability::{Channel, Conversation, Visit};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, async_trait};
use serde::Deserialize;

use super::frame::Frame;
use super::reading::Listener;
use super::turn::{Dialect, Turn};
use super::websocket::{Framing, hung_up};
use crate::request::{Endpoint, Payload, Values};
use crate::socketio::{AckId, Client, Data, Incoming, Options};

pub(super) const PATH: &str = "/socket.io/";

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    send: String,
    namespace: String,
    ack: bool,
}

impl Default for Keys {
    fn default() -> Self {
        Self { send: "message".to_owned(), namespace: "/".to_owned(), ack: false }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StartKeys {
    send: String,
}

/// An event that is sent once, on connecting.
struct Start {
    event: String,
    payload: Option<Payload>,
}

struct SocketIo {
    framing: Framing,
    keys: Arc<Keys>,
    auth: Option<Payload>,
    start: Option<Start>,
}

pub(super) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    let mut refusals = Refusals::default();
    let (framing, rest) = Framing::read(table, endpoint, PATH, &mut refusals);
    let keys = rest.without(["auth", "start"]).read_partial(&mut refusals).map(Arc::new);
    let payload = |at: Section| at.exists().then(|| Payload::read(&at, &endpoint.placeholders()));
    let auth = refusals.keep(payload(table.at("auth")).transpose()).flatten();
    let start = table.at("start");
    let event = refusals.keep(start.without(["payload"]).optional::<StartKeys>()).flatten();
    let payload = refusals.keep(payload(start.at("payload")).transpose()).flatten();
    let start = event.map(|keys| Start { event: keys.send, payload });
    match framing.zip(keys) {
        Some((framing, keys)) => {
            refusals.into_result(Arc::new(SocketIo { framing, keys, auth, start }))
        }
        None => Err(refusals),
    }
}

#[async_trait]
impl Conversation for SocketIo {
    fn greets(&self) -> bool {
        self.framing.reading.greets
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let (call, values) =
            (self.framing.place.call(visit)?, self.framing.place.endpoint.values(visit));
        let auth = self.auth.as_ref().map(|auth| auth.fill(&values)).unwrap_or_default();
        let options = Options::default().namespace(&self.keys.namespace).auth(auth);
        let name = call.name();
        let client = Client::connect(call, &options).await?;
        // It stands until `session` finds the product's own.
        visit.scope().set_session(client.id());
        if let Some(Start { event, payload }) = &self.start {
            let data =
                payload.as_ref().map(|one| Data::from(one.fill(&values))).unwrap_or_default();
            client.emitter().emit(event, data).await.map_err(|fault| fault.context(&name))?;
        }
        let (framing, keys) = (self.framing.clone(), Arc::clone(&self.keys));
        let listener = Listener::new(&framing.reading, visit.scope());
        let line = Line { framing, keys, values, listener, client, owed: None, name };
        Ok(self.framing.channel(line).await)
    }
}

struct Line {
    framing: Framing,
    keys: Arc<Keys>,
    values: Values,
    listener: Listener,
    client: Client,
    /// An event that the server waits to have acknowledged.
    owed: Option<AckId>,
    name: String,
}

impl Line {
    async fn acknowledge(&mut self) -> Result<(), Fault> {
        if let Some(id) = self.owed {
            self.client.emitter().acknowledge(id, Data::default()).await?;
            self.owed = None;
        }
        Ok(())
    }
}

#[async_trait]
impl Dialect for Line {
    async fn say(&mut self, text: &str) -> Result<(), Fault> {
        self.acknowledge().await?;
        self.listener.begin();
        let payload = self.framing.fill(&self.values, &self.listener, text);
        let (emitter, event) = (self.client.emitter(), &self.keys.send);
        if self.keys.ack {
            emitter.ask(event, payload).await.map(drop)
        } else {
            emitter.emit(event, payload).await
        }
    }

    async fn listen(&mut self, turn: &mut Turn) -> Result<(), Fault> {
        self.acknowledge().await?;
        let frame = match self.client.next().await? {
            Some(Incoming::Event { name, data, ack }) => {
                self.owed = ack;
                Frame::event(Some(name), data.arguments)
            }
            Some(Incoming::Ack { data, .. }) => Frame::event(None, data.arguments),
            None => return hung_up(&self.listener, turn),
        };
        self.listener.hear(&frame, false, turn)
    }

    async fn close(&mut self) {
        self.client.close().await;
    }

    fn mismatch(&self) -> Option<String> {
        self.listener.mismatch()
    }

    fn name(&self) -> &str {
        &self.name
    }
}
