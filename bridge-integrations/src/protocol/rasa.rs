//! Rasa's REST and Socket.IO channels.

use std::sync::Arc;
use std::time::Duration;

use bridge_core::capability::{Channel, Conversation, Reply, Visit};
use bridge_core::file::{Section, duration};
use bridge_core::{Fault, Refusals, Value, async_trait, json};
use serde::Deserialize;

use super::frame::is_set;
use super::turn::{Dialect, Turn, Turns};
use super::websocket::{Place, QUIET};
use crate::client::{Call, Method};
use crate::request::{Endpoint, Payload};
use crate::socketio::{Client, Incoming, Options};
use crate::websocket::closed;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    channel: Kind,
    send: Option<String>,
    receive: Option<String>,
    namespace: Option<String>,
    #[serde(with = "duration::optional")]
    quiet: Option<Duration>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[default]
    Rest,
    SocketIo,
}

struct Rasa {
    place: Place,
    keys: Arc<Keys>,
    metadata: Payload,
}

pub(super) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    let mut refusals = Refusals::default();
    let keys: Keys =
        table.without(["path", "metadata"]).read_partial(&mut refusals).unwrap_or_default();
    let path = match keys.channel {
        Kind::Rest => {
            let idle = table.only(&["send", "receive", "namespace", "quiet"]).keys();
            let why = "it applies only with `channel = \"socketio\"`";
            refusals.extend(idle.iter().map(|key| table.at(key).refuse(why)));
            "/webhooks/rest/webhook"
        }
        Kind::SocketIo => super::socketio::PATH,
    };
    let place = refusals.keep(Place::read(table, endpoint, path));
    let metadata = refusals.keep(Payload::read(&table.at("metadata"), &endpoint.placeholders()));
    match place.zip(metadata) {
        Some((place, metadata)) => {
            refusals.into_result(Arc::new(Rasa { place, keys: Arc::new(keys), metadata }))
        }
        None => Err(refusals),
    }
}

#[async_trait]
impl Conversation for Rasa {
    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let metadata = self.metadata.fill(&self.place.endpoint.values(visit));
        if self.keys.channel == Kind::Rest {
            let session = format!("bridge-{}", visit.scope().handle());
            visit.scope().set_session(&session);
            let call = self.place.request(Method::POST, visit)?;
            let rest = Rest { name: call.name(), call, session, metadata, messages: Vec::new() };
            return Ok(Box::new(Turns::new(rest, None).idle()));
        }

        let auth = visit.credential().map(|token| json!({ "token": token.expose() }));
        let options = Options::default().namespace(self.keys.namespace.as_deref().unwrap_or("/"));
        let call = self.place.call(visit)?;
        let name = call.name();
        let mut client = Client::connect(call, &options.auth(auth.unwrap_or_default())).await?;
        let confirms = self.keys.namespace.as_deref().is_none_or(|namespace| namespace == "/");
        let session = begin(&mut client, confirms).await.map_err(|fault| fault.context(&name))?;
        visit.scope().set_session(&session);
        let socket = Socket { keys: Arc::clone(&self.keys), client, session, metadata, name };
        Ok(Box::new(Turns::new(socket, self.keys.quiet.or(Some(QUIET)))))
    }
}

/// Asks for a session, and returns its id. Rasa confirms it only in the default namespace.
async fn begin(client: &mut Client, confirms: bool) -> Result<String, Fault> {
    // The tracker is named after the socket, or with `session_persistence` after the session.
    let session = client.id().to_owned();
    client.emitter().emit("session_request", json!({ "session_id": session })).await?;
    if !confirms {
        return Ok(session);
    }
    loop {
        if let Incoming::Event { name, data, .. } = client.next().await?.ok_or_else(closed)?
            && name == "session_confirm"
        {
            return Ok(data
                .arguments
                .first()
                .and_then(Value::as_str)
                .map_or(session, str::to_owned));
        }
    }
}

/// All that a message has beside its text is shown: buttons, an image, a custom payload.
fn reply(message: &Value) -> Reply {
    let fields = message.as_object().into_iter().flatten();
    let shown = fields
        .filter(|(key, value)| !["text", "recipient_id"].contains(&key.as_str()) && is_set(value));
    let text = Reply::text(message["text"].as_str().unwrap_or_default());
    shown.fold(text, |reply, (key, value)| reply.with_extra(json!({ key: value })))
}

struct Rest {
    call: Call,
    session: String,
    metadata: Value,
    messages: Vec<Value>,
    name: String,
}

#[async_trait]
impl Dialect for Rest {
    async fn say(&mut self, text: &str) -> Result<(), Fault> {
        let body = json!({ "sender": self.session, "message": text, "metadata": self.metadata });
        let answer = self.call.clone().json(&body).fetch().await?.success()?;
        self.messages = answer.json()?;
        if self.messages.is_empty() {
            return Err(answer.nonsense("no message, as it does when an action crashes"));
        }
        Ok(())
    }

    async fn listen(&mut self, turn: &mut Turn) -> Result<(), Fault> {
        self.messages.drain(..).for_each(|message| turn.message(reply(&message)));
        turn.exhaust();
        Ok(())
    }

    fn name(&self) -> &str {
        &self.name
    }
}

struct Socket {
    keys: Arc<Keys>,
    client: Client,
    session: String,
    metadata: Value,
    name: String,
}

#[async_trait]
impl Dialect for Socket {
    async fn say(&mut self, text: &str) -> Result<(), Fault> {
        let data =
            json!({ "session_id": self.session, "message": text, "metadata": self.metadata });
        self.client.emitter().emit(self.keys.send.as_deref().unwrap_or("user_uttered"), data).await
    }

    async fn listen(&mut self, turn: &mut Turn) -> Result<(), Fault> {
        if let Incoming::Event { name, data, .. } = self.client.next().await?.ok_or_else(closed)?
            && name == self.keys.receive.as_deref().unwrap_or("bot_uttered")
        {
            data.arguments.iter().for_each(|message| turn.message(reply(message)));
        }
        Ok(())
    }

    async fn close(&mut self) {
        self.client.close().await;
    }

    fn name(&self) -> &str {
        &self.name
    }
}
