//! The receiving half: the handshake, pings, and packets that span several frames.

use std::collections::VecDeque;
use std::time::Duration;

use bridge_core::file::duration;
use bridge_core::{Fault, FaultKind, excerpt};
use futures::Stream;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use super::packet::{self, Kind, Message, Packet};
use super::{AckId, Data, Incoming};
use crate::websocket::{self, Payload, Receiver, Sender};

/// The reference parser's limit.
pub(super) const MOST_ATTACHMENTS: usize = 10;
/// Some servers emit from their connect handler, before they accept the connection.
const MOST_EARLY_EVENTS: usize = 64;

/// What the server's open packet says. The defaults are the reference server's.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Terms {
    ping_interval: f64,
    ping_timeout: f64,
    pub(super) max_payload: f64,
}

impl Default for Terms {
    fn default() -> Self {
        Self { ping_interval: 25_000.0, ping_timeout: 20_000.0, max_payload: 1e6 }
    }
}

impl Terms {
    /// How long the server may send nothing, not even a ping.
    fn silence(&self) -> Duration {
        let millis = (self.ping_interval + self.ping_timeout).clamp(1e3, 3.6e6);
        Duration::from_secs_f64(millis / 1e3)
    }
}

pub(super) struct Reader {
    receiver: Receiver,
    sender: Sender,
    namespace: String,
    pub(super) terms: Terms,
    early: VecDeque<(Incoming, usize)>,
}

impl Reader {
    /// Joins a namespace, and returns the id that the server gave this client.
    pub(super) async fn join(
        (sender, receiver): (Sender, Receiver),
        namespace: &str,
        auth: Value,
    ) -> Result<(Self, String), Fault> {
        let (namespace, terms) = (namespace.to_owned(), Terms::default());
        let mut reader = Self { receiver, sender, namespace, terms, early: VecDeque::new() };
        let Payload::Text(first) = reader.frame().await?.ok_or_else(websocket::closed)? else {
            return Err(not_a_packet("a binary frame"));
        };
        let Some(Packet::Open(terms)) = packet::decode(&first) else {
            return Err(not_a_packet(&first));
        };
        reader.terms = serde_json::from_value(terms).map_err(|_| not_a_packet(&first))?;

        let (kind, namespace) = (Kind::Connect, reader.namespace.clone());
        reader
            .send(Packet::Message(Message {
                kind,
                namespace,
                attachments: 0,
                id: None,
                data: auth,
            }))
            .await?;
        while reader.early.len() <= MOST_EARLY_EVENTS {
            let (message, size) = reader.message().await?.ok_or_else(websocket::closed)?;
            match message.kind {
                Kind::Connect => {
                    return Ok((reader, message.data["sid"].as_str().unwrap_or_default().into()));
                }
                Kind::ConnectError => return Err(refused(&message)),
                Kind::Disconnect => return Err(websocket::closed()),
                Kind::Event | Kind::Ack => {
                    let incoming = reader.complete(message, size).await?;
                    reader.early.push_back(incoming);
                }
            }
        }
        Err(Fault::product("the server sends events, but never accepts the connection"))
    }

    /// Everything that comes from here on, each with its size.
    pub(super) fn into_stream(self) -> impl Stream<Item = Result<(Incoming, usize), Fault>> {
        futures::stream::try_unfold(self, |mut reader| async move {
            Ok(reader.next().await?.map(|incoming| (incoming, reader)))
        })
    }

    async fn next(&mut self) -> Result<Option<(Incoming, usize)>, Fault> {
        if let Some(early) = self.early.pop_front() {
            return Ok(Some(early));
        }
        while let Some((message, size)) = self.message().await? {
            match message.kind {
                Kind::Event | Kind::Ack => return self.complete(message, size).await.map(Some),
                Kind::ConnectError => return Err(refused(&message)),
                Kind::Disconnect => break,
                Kind::Connect => {}
            }
        }
        Ok(None)
    }

    /// The next packet for our namespace, or `None` after Engine.IO's own goodbye.
    async fn message(&mut self) -> Result<Option<(Message, usize)>, Fault> {
        loop {
            let Payload::Text(text) = self.frame().await?.ok_or_else(websocket::closed)? else {
                continue;
            };
            match packet::decode(&text).ok_or_else(|| not_a_packet(&text))? {
                Packet::Message(message) if message.namespace == self.namespace => {
                    return Ok(Some((message, text.len())));
                }
                Packet::Ping(probe) => self.send(Packet::Pong(probe)).await?,
                Packet::Close => return Ok(None),
                _ => {}
            }
        }
    }

    /// Reads the attachments that follow an event or an acknowledgement.
    async fn complete(
        &mut self,
        message: Message,
        mut size: usize,
    ) -> Result<(Incoming, usize), Fault> {
        let mut attachments = Vec::new();
        while attachments.len() < message.attachments {
            if message.attachments > MOST_ATTACHMENTS || size > bridge_core::Ceiling::REPLY.get() {
                return Err(Fault::product("an event has too many or too large attachments"));
            }
            match self.frame().await?.ok_or_else(websocket::closed)? {
                Payload::Binary(bytes) => {
                    size += bytes.len();
                    attachments.push(bytes);
                }
                Payload::Text(text) => match packet::decode(&text) {
                    Some(Packet::Ping(probe)) => self.send(Packet::Pong(probe)).await?,
                    _ => return Err(Fault::product("an event's attachments are missing")),
                },
            }
        }
        let mut arguments = match message.data {
            Value::Array(arguments) => arguments.into_iter(),
            _ => Vec::new().into_iter(),
        };
        let incoming = match (message.kind, message.id.map(AckId)) {
            (Kind::Ack, Some(id)) => {
                Incoming::Ack { id, data: Data { arguments: arguments.collect(), attachments } }
            }
            (_, ack) => {
                let name = arguments.next().unwrap_or_default();
                let name = name.as_str().map_or_else(|| name.to_string(), str::to_owned);
                let data = Data { arguments: arguments.collect(), attachments };
                Incoming::Event { name, data, ack }
            }
        };
        Ok((incoming, size))
    }

    async fn frame(&mut self) -> Result<Option<Payload>, Fault> {
        let silence = self.terms.silence();
        timeout(silence, self.receiver.next()).await.unwrap_or_else(|_| {
            Err(Fault::product(format!("the server sent no ping for {}", duration::show(silence)))
                .with_kind(FaultKind::Timeout))
        })
    }

    async fn send(&mut self, packet: Packet) -> Result<(), Fault> {
        self.sender.send([Payload::Text(packet::encode(&packet))]).await
    }
}

fn not_a_packet(frame: &str) -> Fault {
    Fault::product(format!("expected a Socket.IO 5 packet, and got: {}", excerpt(frame)))
        .with_kind(FaultKind::InvalidResponse)
}

fn refused(message: &Message) -> Fault {
    let reason = message.data["message"].as_str();
    let reason = excerpt(&reason.map_or_else(|| message.data.to_string(), str::to_owned));
    let namespace = &message.namespace;
    Fault::ours(format!(
        "the server refused the namespace {namespace}: {reason}; check `namespace`, `auth` and \
         the actor's credential"
    ))
}
