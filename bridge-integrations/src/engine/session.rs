//! `http://host?key=agent:…`: a session on an engine, standing in for the client.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bridge_core::capability::{Channel, Conversation, Medium, Site, Visit};
use bridge_core::device::{Device, Offer, Scheme, Wanted};
use bridge_core::file::{Section, duration};
use bridge_core::lease::{Lease, Lessor};
use bridge_core::voice::{Audio, Call, Ear, Mouth, Turns};
use bridge_core::{Fault, Refusals, SecretRef, Value, async_trait, json};
use serde::Deserialize;

use super::link::{Access, Heard, Link, Outlet};
use super::part::Part;
use crate::client::Url;
use crate::protocol::promethist;
use crate::request::Endpoint;
use crate::task::Task;

/// A server that is no Socket.IO server may hold the handshake open.
const HANDSHAKE: Duration = Duration::from_secs(10);

/// The scheme of engine sessions: over Socket.IO, or else the HTTP text pipeline.
#[derive(Debug, Default)]
pub struct Sessions {
    access: Access,
    keys: Keys,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    #[serde(with = "duration::optional")]
    silence: Option<Duration>,
}

impl Sessions {
    pub(crate) fn read(table: &Section) -> Result<Self, Refusals> {
        Ok(Self { keys: table.without(Access::KEYS).read()?, access: Access::read(table)? })
    }
}

/// The engine's address and the agent's key.
fn locate(wanted: &Wanted) -> Result<(String, String), String> {
    let form = "write an engine session as http://HOST?key=agent:NAME; for a web page, start with browser:";
    let mut url = Url::parse(&format!("{}:{}", wanted.scheme, wanted.rest)).map_err(|_| form)?;
    let key = url.query_pairs().find(|(name, _)| name == "key").ok_or(form)?.1.into_owned();
    url.set_query(None);
    promethist::check_key(&key).map(|()| (url.as_str().trim_end_matches('/').to_owned(), key))
}

#[async_trait]
impl Scheme for Sessions {
    fn offer(&self, wanted: &Wanted) -> Result<Offer, String> {
        locate(wanted).map(|_| Offer::default().with_conversation(Medium::Either))
    }

    fn secrets(&self) -> Vec<SecretRef> {
        self.access.token.iter().cloned().collect()
    }

    fn lessors(&self) -> Vec<Arc<dyn Lessor>> {
        vec![Arc::new(Reader::default())]
    }

    async fn open(&self, wanted: &Wanted, visit: &Visit) -> Result<Box<dyn Device>, Fault> {
        let ((address, key), scope) = (locate(wanted).map_err(Fault::ours)?, visit.scope());
        let (description, reader) =
            (format!("a session with {key} on {address}"), Arc::new(Reader::default()));
        scope.confirm(&scope.lease(reader.clone()).await?, Value::Null).await?;
        let silent =
            |_| Err(Fault::product("the engine did not accept a Socket.IO connection in time"));
        let mut link = match tokio::time::timeout(HANDSHAKE, self.access.connect(&address))
            .await
            .unwrap_or_else(silent)
        {
            Ok(link) => link,
            Err(_) if !wanted.voice && self.access.token.is_none() => {
                let conversation =
                    promethist::at(Endpoint::new(self.access.client.clone()), address, key);
                return Ok(Box::new(Session {
                    description: format!("{description}, as text"),
                    conversation,
                }));
            }
            Err(fault) => return Err(fault),
        };
        let started = link
            .ask(
                |events| &events.start,
                json!({ "key": key, "role": "product", "audio": wanted.voice }),
            )
            .await?;
        if let Some(id) = started["session"].as_str() {
            scope.set_session(id);
        }
        let (ear, outlet, turns) =
            (Ear::new(scope), link.outlet.clone(), Turns::after(self.keys.silence).announced(true));
        reader.replace(Some(Task::spawn(listen(link, ear.clone()))));
        let line = SessionConversation { outlet, ear, turns, greets: started["greets"] == true };
        Ok(Box::new(Session { description, conversation: Box::new(line) }))
    }
}

async fn listen(mut link: Link, ear: Ear) {
    loop {
        match link.next().await {
            Ok(Heard::Part(Part::Text(text))) => ear.text(&text),
            Ok(Heard::Part(Part::Audio(audio))) => ear.audio(&audio),
            Ok(Heard::Part(Part::Content(content))) => ear.extra(content),
            Ok(Heard::Part(_)) => {}
            Ok(Heard::Command { name, .. }) if name == "exit" || name == "sessionShouldEnd" => {
                ear.done()
            }
            Ok(Heard::Command { name, args }) => {
                ear.extra(json!({ "command": name, "args": args }))
            }
            Err(fault) => return ear.fail(fault),
        }
    }
}

/// A session ends with its connection, so a sweep has nothing to do.
#[derive(Default)]
struct Reader(Mutex<Option<Task>>);

impl Reader {
    fn replace(&self, task: Option<Task>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = task;
    }
}

#[async_trait]
impl Lessor for Reader {
    fn kind(&self) -> &str {
        "engine session"
    }

    async fn give_back(&self, _site: &Site, _lease: &Lease) -> Result<(), Fault> {
        self.replace(None);
        Ok(())
    }
}

struct Session {
    description: String,
    conversation: Box<dyn Conversation>,
}

impl Device for Session {
    fn description(&self) -> String {
        self.description.clone()
    }

    fn conversation(&self) -> Option<&dyn Conversation> {
        Some(&*self.conversation)
    }
}

#[derive(Clone)]
struct SessionConversation {
    outlet: Outlet,
    ear: Ear,
    turns: Turns,
    greets: bool,
}

#[async_trait]
impl Conversation for SessionConversation {
    fn greets(&self) -> bool {
        self.greets
    }

    async fn open(&self, _visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        Ok(Box::new(Call::new(self.clone(), self.ear.clone(), self.turns)))
    }
}

#[async_trait]
impl Mouth for SessionConversation {
    async fn write(&mut self, text: &str) -> Result<(), Fault> {
        self.outlet.send(Part::Text(text.to_owned())).await?;
        self.finish().await
    }

    async fn sound(&mut self, piece: &Audio) -> Result<(), Fault> {
        self.outlet.send(Part::Audio(piece.clone())).await
    }

    async fn finish(&mut self) -> Result<(), Fault> {
        self.outlet.send(Part::Done).await
    }
}
