//! One connection from the server's side: enough of Socket.IO for the reference engine.

use std::time::Duration;

use bridge_core::{Fault, Value, excerpt, json};
use futures::{SinkExt as _, StreamExt as _};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message as Frame;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use super::packet::{self, Kind, Message, Packet};
use super::reader::MOST_ATTACHMENTS;
use super::{AckId, Data, Incoming};

const PING: Duration = Duration::from_secs(25);
const MAX_PAYLOAD: usize = 1_000_000;

/// What a server sends: an event by name, or the answer to one.
pub(crate) enum Outgoing {
    Event(String, Data),
    Ack(AckId, Data),
}

/// Serves a connection in the namespace `/`, until either side is done. Pings go on meanwhile.
pub(crate) async fn serve(
    stream: TcpStream,
    admits: impl FnOnce(&Value) -> bool,
    incoming: mpsc::Sender<Incoming>,
    mut outgoing: mpsc::Receiver<Outgoing>,
) -> Result<(), Fault> {
    let config = WebSocketConfig::default().max_message_size(Some(MAX_PAYLOAD));
    let socket =
        tokio_tungstenite::accept_async_with_config(stream, Some(config)).await.map_err(broken)?;
    let (mut peer, id) = (Peer(socket), bridge_core::Handle::random());
    let terms = json!({ "sid": id, "upgrades": [], "pingInterval": PING.as_millis(), "pingTimeout": 20_000, "maxPayload": MAX_PAYLOAD });
    peer.0.send(Frame::text(packet::encode(&Packet::Open(terms)))).await.map_err(broken)?;
    let first = peer.0.next().await.transpose().map_err(broken)?;
    let hello = first.and_then(|frame| packet::decode(frame.to_text().ok()?));
    if !matches!(&hello, Some(Packet::Message(hello)) if hello.kind == Kind::Connect && admits(&hello.data))
    {
        return peer
            .send(Kind::ConnectError, None, json!({ "message": "not authorized" }), Vec::new())
            .await;
    }
    peer.send(Kind::Connect, None, json!({ "sid": id }), Vec::new()).await?;
    let mut pings = tokio::time::interval_at(tokio::time::Instant::now() + PING, PING);
    loop {
        tokio::select! {
            _ = pings.tick() => peer.0.send(Frame::text("2")).await.map_err(broken)?,
            next = outgoing.recv() => match next {
                Some(Outgoing::Event(name, Data { arguments, attachments })) => {
                    peer.send(Kind::Event, None, [name.into()].into_iter().chain(arguments).collect(), attachments).await?;
                }
                Some(Outgoing::Ack(AckId(id), data)) => peer.send(Kind::Ack, Some(id), data.arguments.into(), data.attachments).await?,
                None => return peer.send(Kind::Disconnect, None, Value::Null, Vec::new()).await,
            },
            frame = peer.0.next() => match frame.transpose().map_err(broken)? {
                Some(Frame::Text(text)) => if let Some(event) = peer.event(&text).await? {
                    _ = incoming.send(event).await;
                },
                Some(Frame::Close(_)) | None => return Ok(()),
                Some(_) => {}
            },
        }
    }
}

struct Peer(WebSocketStream<TcpStream>);

impl Peer {
    async fn send(
        &mut self,
        kind: Kind,
        id: Option<u64>,
        data: Value,
        binaries: Vec<bytes::Bytes>,
    ) -> Result<(), Fault> {
        let message =
            Message { kind, namespace: "/".to_owned(), attachments: binaries.len(), id, data };
        let head = Frame::text(packet::encode(&Packet::Message(message)));
        for frame in [head].into_iter().chain(binaries.into_iter().map(Frame::Binary)) {
            self.0.send(frame).await.map_err(broken)?;
        }
        Ok(())
    }

    /// The event that a packet begins, with the attachments that follow it.
    async fn event(&mut self, text: &str) -> Result<Option<Incoming>, Fault> {
        let packet =
            packet::decode(text).ok_or_else(|| broken(format!("no packet: {}", excerpt(text))))?;
        let Packet::Message(Message {
            kind: Kind::Event,
            attachments: count,
            id,
            data: Value::Array(mut arguments),
            ..
        }) = packet
        else {
            return Ok(None);
        };
        let (name, mut attachments) =
            (arguments.remove(0).as_str().unwrap_or_default().to_owned(), Vec::new());
        while attachments.len() < count.min(MOST_ATTACHMENTS) {
            if let Frame::Binary(bytes) =
                self.0.next().await.ok_or_else(|| broken("it has closed"))?.map_err(broken)?
            {
                attachments.push(bytes);
            }
        }
        Ok(Some(Incoming::Event {
            name,
            data: Data { arguments, attachments },
            ack: id.map(AckId),
        }))
    }
}

fn broken(cause: impl std::fmt::Display) -> Fault {
    Fault::product(format!("the connection broke: {cause}"))
}
