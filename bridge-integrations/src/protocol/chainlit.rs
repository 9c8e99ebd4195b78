//! A Chainlit app, reached as its own web page reaches it.

use std::collections::HashSet;
use std::sync::Arc;

use bridge_core::capability::{
    CallReporting, CallStatus, Channel, Conversation, Reply, ToolCall, Visit,
};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait, excerpt, json};
use serde::Deserialize;
use uuid::Uuid;

use super::calls::{call, decoded};
use super::turn::{Dialect, Turn, Turns};
use super::websocket::Place;
use crate::client::encode;
use crate::request::Endpoint;
use crate::socketio::{AckId, Client, Data, Incoming, Options};
use crate::websocket::closed;

const MOST_CALLS: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    profile: Option<String>,
    greets: bool,
}

struct Chainlit {
    place: Place,
    keys: Keys,
}

pub(super) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    let mut refusals = Refusals::default();
    let keys = table.without(["path"]).read_partial(&mut refusals);
    match refusals.keep(Place::read(table, endpoint, "/ws/socket.io/")).zip(keys) {
        Some((place, keys)) => refusals.into_result(Arc::new(Chainlit { place, keys })),
        None => Err(refusals),
    }
}

#[async_trait]
impl Conversation for Chainlit {
    fn call_reporting(&self) -> CallReporting {
        CallReporting::Optional
    }

    fn greets(&self) -> bool {
        self.keys.greets
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let mut call = self.place.call(visit)?;
        if let Some(token) = visit.credential() {
            call = call.header("cookie", format!("access_token={}", token.expose()));
        }
        let session = Uuid::new_v4().to_string();
        let profile = self.keys.profile.as_deref().map(|name| encode(name).to_string());
        // Chainlit 2.6.6 to 2.11 never answers a client that sends no `userEnv`.
        let auth = json!({ "sessionId": session, "clientType": "webapp", "chatProfile": profile, "userEnv": "{}" });
        let name = call.name();
        let mut client = Client::connect(call, &Options::default().auth(auth)).await?;
        visit.scope().set_session(session);
        begin(&mut client).await.map_err(|fault| fault.context(&name))?;

        let author = visit.who().login.clone();
        let mut turns = Turns::new(
            App {
                client,
                author,
                drafts: Vec::new(),
                calls: Vec::new(),
                reported: HashSet::new(),
                asked: None,
                name,
            },
            None,
        );
        if !self.keys.greets {
            turns.settle().await;
        }
        Ok(Box::new(turns))
    }
}

/// Starts the chat. Chainlit answers with a `task_end` that ends no turn.
async fn begin(client: &mut Client) -> Result<(), Fault> {
    client.emitter().emit("connection_successful", Data::default()).await?;
    loop {
        if matches!(client.next().await?.ok_or_else(closed)?, Incoming::Event { name, .. } if name == "task_end")
        {
            return Ok(());
        }
    }
}

/// A question that the app waits on. Its answer is an acknowledgement, not a new message.
struct Question {
    id: AckId,
    kind: String,
    actions: Vec<Value>,
}

struct App {
    client: Client,
    author: String,
    /// Messages by id. Until the task ends, each can still grow, change or be deleted.
    drafts: Vec<(Value, Reply)>,
    /// This turn's steps of the type `tool`.
    calls: Vec<ToolCall>,
    /// The ids of earlier ones. A tool that asks a question ends in a later turn.
    reported: HashSet<String>,
    asked: Option<Question>,
    name: String,
}

impl App {
    fn draft(&mut self, id: &Value) -> &mut Reply {
        let found = self.drafts.iter().rposition(|(known, _)| known == id);
        let index = found.unwrap_or_else(|| {
            self.drafts.push((id.clone(), Reply::default()));
            self.drafts.len() - 1
        });
        &mut self.drafts[index].1
    }

    fn deliver(&mut self, turn: &mut Turn) {
        if !self.calls.is_empty() {
            self.reported.extend(self.calls.iter().map(|call| call.id.clone()));
            let first = self.drafts.first().map(|(id, _)| id.clone()).unwrap_or_default();
            self.draft(&first).calls = std::mem::take(&mut self.calls);
        }
        for (_, reply) in self.drafts.drain(..) {
            turn.message(reply);
        }
    }

    fn hear_tool(&mut self, step: &Value) -> Result<(), Fault> {
        let mut made = call(&step["id"], &step["name"], &step["input"]);
        made.result = step.get("output").filter(|output| *output != "").map(decoded);
        if step["isError"] == true {
            made.status = CallStatus::Failed;
        }
        match self.calls.iter().position(|known| known.id == made.id) {
            Some(index) => self.calls[index] = made,
            None if self.reported.contains(&made.id) => {}
            None if self.calls.len() < MOST_CALLS => self.calls.push(made),
            None => {
                return Err(Fault::product(format!(
                    "the reply did not end within {MOST_CALLS} calls"
                )));
            }
        }
        Ok(())
    }

    fn hear(
        &mut self,
        event: &str,
        data: Value,
        ack: Option<AckId>,
        turn: &mut Turn,
    ) -> Result<(), Fault> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let size = data.to_string().len();
        match event {
            "new_message" | "update_message" | "stream_start"
                if data["type"] == "assistant_message" =>
            {
                if data["isError"] == true {
                    self.deliver(turn);
                    let error = excerpt(&text(&data["output"]));
                    return Err(Fault::product(format!("the app raised an error: {error}")));
                }
                self.draft(&data["id"]).text = text(&data["output"]);
                turn.part(size);
            }
            "new_message" | "update_message" | "stream_start" if data["type"] == "tool" => {
                self.hear_tool(&data)?
            }
            // Tokens of a tool's or a model's step are not said to the user.
            "stream_token" if self.drafts.iter().any(|(id, _)| *id == data["id"]) => {
                let draft = self.draft(&data["id"]);
                if data["isSequence"] == true {
                    draft.text.clear();
                }
                draft.text.push_str(&text(&data["token"]));
                turn.part(size);
            }
            "delete_message" => self.drafts.retain(|(id, _)| *id != data["id"]),
            "action" | "element" => {
                self.draft(&data["forId"]).extras.push(json!({ event: data }));
                turn.part(size);
            }
            "ask" => {
                let draft = self.draft(&data["msg"]["id"]);
                draft.text = text(&data["msg"]["output"]);
                let actions =
                    draft.extras.iter().filter_map(|one| one.get("action")).cloned().collect();
                self.asked =
                    ack.map(|id| Question { id, kind: text(&data["spec"]["type"]), actions });
                self.conclude(turn);
            }
            "ask_timeout" => self.asked = None,
            "task_start" => turn.busy = true,
            "task_end" if turn.busy => self.conclude(turn),
            _ => {}
        }
        if turn.has_ended() && !turn.busy {
            self.deliver(turn);
        }
        Ok(())
    }

    fn conclude(&mut self, turn: &mut Turn) {
        self.deliver(turn);
        turn.busy = false;
        turn.end();
    }
}

impl Question {
    fn answer(&self, text: &str, message: Value) -> Result<Value, Fault> {
        if self.kind == "text" {
            return Ok(message);
        }
        let label = |action: &Value| action["label"].as_str().unwrap_or_default().to_lowercase();
        let pressed =
            self.actions.iter().find(|action| label(action) == text.trim().to_lowercase());
        pressed.cloned().ok_or_else(|| {
            let labels = excerpt(&self.actions.iter().map(label).collect::<Vec<_>>().join(", "));
            let wanted = match self.kind.as_str() {
                "action" => format!("a button; say one of its labels: {labels}"),
                kind => format!("a `{}`, which cannot be said", excerpt(kind)),
            };
            Fault::ours(format!("the app waits for {wanted}")).without_effect()
        })
    }
}

#[async_trait]
impl Dialect for App {
    async fn say(&mut self, text: &str) -> Result<(), Fault> {
        let message = json!({
            "id": Uuid::new_v4().to_string(),
            "name": self.author,
            "type": "user_message",
            "output": text,
            "createdAt": bridge_core::Timestamp::now(),
        });
        let emitter = self.client.emitter();
        match self.asked.take() {
            Some(question) => {
                emitter.acknowledge(question.id, question.answer(text, message)?).await
            }
            None => emitter.emit("client_message", json!({ "message": message })).await,
        }
    }

    async fn listen(&mut self, turn: &mut Turn) -> Result<(), Fault> {
        match self.client.next().await?.ok_or_else(closed)? {
            Incoming::Event { name, data, ack } => {
                self.hear(&name, data.arguments.into_iter().next().unwrap_or_default(), ack, turn)
            }
            Incoming::Ack { .. } => Ok(()),
        }
    }

    async fn close(&mut self) {
        // Otherwise the server keeps the session for an hour, in case we come back.
        _ = self.client.emitter().emit("clear_session", Data::default()).await;
        self.client.close().await;
    }

    fn name(&self) -> &str {
        &self.name
    }
}
