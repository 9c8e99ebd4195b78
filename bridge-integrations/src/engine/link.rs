//! A connection to an engine.

use std::collections::VecDeque;
use std::sync::Arc;

use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, SecretRef, SecretSource, Value, excerpt, json};
use serde::Deserialize;

use super::part::Part;
use crate::client::{self, Transport};
use crate::socketio::{Client, Data, Emitter, Incoming, Options};

/// So many events may come ahead of an answer.
const MOST_EARLY: usize = 1000;

/// The names of the protocol's events.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Events {
    pub(super) describe: String,
    pub(super) start: String,
    pub(super) input: String,
    pub(super) output: String,
    pub(super) command: String,
    pub(super) end: String,
}

impl Default for Events {
    fn default() -> Self {
        let [describe, start, input, output, command, end] =
            ["describe", "start", "input", "output", "command", "end"].map(str::to_owned);
        Self { describe, start, input, output, command, end }
    }
}

/// How an engine is reached, whatever its address.
#[derive(Debug, Clone, Default)]
pub(super) struct Access {
    pub(super) client: client::Client,
    pub(super) token: Option<SecretRef>,
    path: Option<String>,
    namespace: Option<String>,
    events: Arc<Events>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    token: Option<SecretSource>,
    path: Option<String>,
    namespace: Option<String>,
    events: Events,
}

impl Access {
    pub(super) const KEYS: [&str; 5] = ["token", "path", "namespace", "events", "transport"];

    pub(super) fn read(table: &Section) -> Result<Self, Refusals> {
        let Keys { token, path, namespace, events } =
            table.only(&Self::KEYS).without(["transport"]).read()?;
        let client = client::Client::with_transport(Transport::read(&table.at("transport"))?);
        Ok(Self {
            client,
            token: token.map(|source| table.secret(&source)),
            path,
            namespace,
            events: Arc::new(events),
        })
    }

    pub(super) async fn connect(&self, address: &str) -> Result<Link, Fault> {
        let token = self.token.as_ref().map(SecretRef::get).transpose()?;
        let options = Options::default().namespace(self.namespace.as_deref().unwrap_or("/"));
        let options = token
            .into_iter()
            .fold(options, |options, token| options.auth(json!({ "token": token.expose() })));
        let call = self.client.get(address).path(self.path.as_deref().unwrap_or("/socket.io/"));
        let client = Client::connect(call, &options).await?;
        let outlet = Outlet { emitter: client.emitter().clone(), events: Arc::clone(&self.events) };
        Ok(Link { client, outlet, early: VecDeque::new() })
    }
}

/// What an engine sends.
pub(super) enum Heard {
    Part(Part),
    Command { name: String, args: Value },
}

pub(super) struct Link {
    client: Client,
    pub(super) outlet: Outlet,
    early: VecDeque<(String, Data)>,
}

/// The sending half.
#[derive(Clone)]
pub(super) struct Outlet {
    emitter: Emitter,
    pub(super) events: Arc<Events>,
}

impl Outlet {
    pub(super) async fn send(&self, part: Part) -> Result<(), Fault> {
        self.emitter.emit(&self.events.input, part.write()).await
    }
}

impl Link {
    /// Sends an event, and waits for its acknowledgement.
    pub(super) async fn ask(
        &mut self,
        event: fn(&Events) -> &String,
        question: Value,
    ) -> Result<Value, Fault> {
        let asked = self.outlet.emitter.ask(event(&self.outlet.events), question).await?;
        loop {
            match self.incoming().await? {
                Incoming::Ack { id, data } if id == asked => {
                    let answer = data.arguments.into_iter().next().unwrap_or_default();
                    return match answer["error"].as_str() {
                        Some(error) => {
                            Err(Fault::ours(format!("the engine refused: {}", excerpt(error))))
                        }
                        None => Ok(answer),
                    };
                }
                Incoming::Event { name, data, .. } if self.early.len() < MOST_EARLY => {
                    self.early.push_back((name, data))
                }
                _ => {}
            }
        }
    }

    /// The next output or command. Cancel safe.
    pub(super) async fn next(&mut self) -> Result<Heard, Fault> {
        loop {
            let (name, data) = match self.early.pop_front() {
                Some(early) => early,
                None => match self.incoming().await? {
                    Incoming::Event { name, data, .. } => (name, data),
                    Incoming::Ack { .. } => continue,
                },
            };
            if name == self.outlet.events.output {
                return Part::read(&data)
                    .map(Heard::Part)
                    .map_err(|what| Fault::product(format!("the engine sent {what}")));
            } else if name == self.outlet.events.command {
                let command = data.arguments.first().unwrap_or(&Value::Null);
                let name = command["name"].as_str().unwrap_or_default().to_owned();
                return Ok(Heard::Command { name, args: command["args"].clone() });
            }
        }
    }

    async fn incoming(&mut self) -> Result<Incoming, Fault> {
        let gone = |how| Fault::product(format!("the engine disconnected{how}"));
        self.client
            .next()
            .await
            .map_err(|fault| gone(format!(": {fault}")))?
            .ok_or_else(|| gone(String::new()))
    }
}
