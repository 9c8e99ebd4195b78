//! The connection, as its user holds it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bridge_core::Fault;
use serde_json::Value;

use super::packet::{self, Kind, Message, Packet};
use super::reader::{MOST_ATTACHMENTS, Reader};
use super::{AckId, Data, Incoming};
use crate::client::Call;
use crate::websocket::{self, Mailbox, Payload, Sender};

/// How to join a server.
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    namespace: Option<String>,
    auth: Value,
}

impl Options {
    /// The namespace to join, in place of `/`.
    pub fn namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(format!("/{}", namespace.trim_start_matches('/'))), ..self }
    }

    /// The object that the server finds in its handshake's `auth`.
    pub fn auth(self, auth: Value) -> Self {
        Self { auth, ..self }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("namespace", &self.namespace).finish_non_exhaustive()
    }
}

/// A connection to one namespace. It is read in the background, on the runtime that made it.
#[derive(Debug)]
pub struct Client {
    id: String,
    emitter: Emitter,
    mailbox: Mailbox<Incoming>,
}

impl Client {
    /// Connects through a `GET` of the server's path, which is usually `/socket.io/`. The call's
    /// headers go with the handshake.
    ///
    /// # Errors
    /// If the server cannot be reached, does not speak Socket.IO 5, or refuses the namespace.
    pub async fn connect(call: Call, options: &Options) -> Result<Self, Fault> {
        let call = call.path("/").query("EIO", 4).query("transport", "websocket");
        let name = call.name();
        let socket = websocket::connect(call).await?;
        let (sender, namespace) = (socket.0.clone(), options.namespace.as_deref().unwrap_or("/"));
        let (reader, id) = Reader::join(socket, namespace, options.auth.clone())
            .await
            .map_err(|fault| fault.context(name))?;
        let emitter = Emitter {
            sender,
            namespace: namespace.into(),
            max_payload: reader.terms.max_payload as usize,
            next_id: Arc::default(),
        };
        Ok(Self { id, emitter, mailbox: Mailbox::fill(reader.into_stream()) })
    }

    /// The id that the server gave this client.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The sending half. Clone it to send while waiting in [`next`](Self::next).
    pub fn emitter(&self) -> &Emitter {
        &self.emitter
    }

    /// The next thing from the server, or `None` once it has said goodbye. Cancel safe.
    ///
    /// # Errors
    /// If the connection broke, the pings stopped or the server sent something that is no packet.
    pub async fn next(&mut self) -> Result<Option<Incoming>, Fault> {
        self.mailbox.next().await
    }

    /// Says goodbye, if the server is still there.
    pub async fn close(&mut self) {
        _ = self.emitter.send(Kind::Disconnect, None, Value::Null, Vec::new()).await;
        self.emitter.sender.close().await;
    }
}

/// The sending half of a [`Client`]. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Emitter {
    sender: Sender,
    namespace: Arc<str>,
    max_payload: usize,
    next_id: Arc<AtomicU64>,
}

impl Emitter {
    /// The most bytes that the server takes in one event or attachment. Split what is larger.
    pub fn max_payload(&self) -> usize {
        self.max_payload
    }

    /// Sends an event.
    ///
    /// # Errors
    /// If the connection is gone, or the event is more than the server takes.
    pub async fn emit(&self, event: &str, data: impl Into<Data>) -> Result<(), Fault> {
        self.event(event, data.into(), None).await
    }

    /// Sends an event that wants an acknowledgement, which will come as [`Incoming::Ack`].
    ///
    /// # Errors
    /// As [`emit`](Self::emit).
    pub async fn ask(&self, event: &str, data: impl Into<Data>) -> Result<AckId, Fault> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.event(event, data.into(), Some(id)).await.map(|()| AckId(id))
    }

    /// Answers an event that wants an acknowledgement.
    ///
    /// # Errors
    /// As [`emit`](Self::emit).
    pub async fn acknowledge(&self, id: AckId, data: impl Into<Data>) -> Result<(), Fault> {
        let Data { arguments, attachments } = data.into();
        self.send(Kind::Ack, Some(id.0), arguments.into(), attachments).await
    }

    async fn event(&self, event: &str, data: Data, id: Option<u64>) -> Result<(), Fault> {
        let arguments = [event.into()].into_iter().chain(data.arguments).collect();
        self.send(Kind::Event, id, arguments, data.attachments).await
    }

    async fn send(
        &self,
        kind: Kind,
        id: Option<u64>,
        data: Value,
        binaries: Vec<bytes::Bytes>,
    ) -> Result<(), Fault> {
        let (namespace, attachments) = (self.namespace.to_string(), binaries.len());
        let head = Packet::Message(Message { kind, namespace, attachments, id, data });
        let head = Payload::Text(packet::encode(&head));
        let frames: Vec<_> =
            [head].into_iter().chain(binaries.into_iter().map(Payload::Binary)).collect();
        // The server would hang up without a word, and that would be blamed on it.
        let most = self.max_payload;
        if attachments > MOST_ATTACHMENTS || frames.iter().any(|frame| frame.len() > most) {
            let limit = format!("{most} bytes a frame and {MOST_ATTACHMENTS} attachments");
            let message = format!("the event is too large: the server takes {limit}; split it");
            return Err(Fault::ours(message).without_effect());
        }
        self.sender.send(frames).await
    }
}
