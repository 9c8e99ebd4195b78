//! The two halves of an open WebSocket.

use std::sync::Arc;

use bridge_core::{Ceiling, Fault, FaultKind, excerpt};
use bytes::Bytes;
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt as _, Stream, StreamExt as _};
use tokio::sync::Mutex;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::client::Connection;

/// The default of 128 KiB would be most of an idle run's memory.
const READ_BUFFER: usize = 8 << 10;

/// One message.
pub(crate) enum Payload {
    Text(String),
    Binary(Bytes),
}

impl Payload {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Binary(bytes) => bytes.len(),
        }
    }
}

pub(super) async fn split(connection: Connection) -> (Sender, Receiver) {
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER)
        .max_message_size(Some(Ceiling::REPLY.get()))
        .max_frame_size(Some(Ceiling::REPLY.get()));
    let socket = WebSocketStream::from_raw_socket(connection, Role::Client, Some(config)).await;
    let (sink, stream) = socket.split();
    (Sender(Arc::new(Mutex::new(sink))), Receiver(stream))
}

/// The sending half. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Sender(Arc<Mutex<SplitSink<WebSocketStream<Connection>, Message>>>);

impl Sender {
    /// Sends messages, with no other between them.
    pub(crate) async fn send(
        &self,
        messages: impl IntoIterator<Item = Payload>,
    ) -> Result<(), Fault> {
        let mut sink = self.0.lock().await;
        for message in messages {
            let message = match message {
                Payload::Text(text) => Message::text(text),
                Payload::Binary(bytes) => Message::Binary(bytes),
            };
            sink.feed(message).await.map_err(broken)?;
        }
        sink.flush().await.map_err(broken)
    }

    /// Says goodbye, if anyone is still there.
    pub(crate) async fn close(&self) {
        let frame = CloseFrame { code: CloseCode::Normal, reason: "".into() };
        _ = self.0.lock().await.send(Message::Close(Some(frame))).await;
    }
}

impl std::fmt::Debug for Sender {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sender").finish_non_exhaustive()
    }
}

/// The receiving half. Pings are answered only while it is being read.
pub(crate) struct Receiver(SplitStream<WebSocketStream<Connection>>);

impl Receiver {
    /// The next message, or `None` after an orderly close.
    pub(crate) async fn next(&mut self) -> Result<Option<Payload>, Fault> {
        loop {
            return match self.0.next().await.transpose().map_err(broken)? {
                Some(Message::Text(text)) => Ok(Some(Payload::Text(text.as_str().to_owned()))),
                Some(Message::Binary(bytes)) => Ok(Some(Payload::Binary(bytes))),
                Some(Message::Close(Some(frame))) if frame.code != CloseCode::Normal => {
                    let how = format!("code {} {}", frame.code, excerpt(&frame.reason));
                    Err(Fault::product(format!("{} with {}", closed(), how.trim_end()))
                        .with_kind(FaultKind::Disconnected))
                }
                Some(Message::Close(_)) | None => Ok(None),
                Some(Message::Ping(_) | Message::Pong(_) | Message::Frame(_)) => continue,
            };
        }
    }

    /// Every message, with its size.
    pub(crate) fn into_stream(self) -> impl Stream<Item = Result<(Payload, usize), Fault>> {
        futures::stream::try_unfold(self, |mut receiver| async move {
            let sized = receiver.next().await?.map(|message| (message.len(), message));
            Ok(sized.map(|(size, message)| ((message, size), receiver)))
        })
    }
}

/// For a close where more was expected.
pub(crate) fn closed() -> Fault {
    Fault::product("the product closed the connection").with_kind(FaultKind::Disconnected)
}

fn broken(error: Error) -> Fault {
    match error {
        Error::ConnectionClosed | Error::AlreadyClosed => closed(),
        Error::Capacity(_) => {
            Fault::product(format!("a message is larger than {}", Ceiling::REPLY))
                .with_kind(FaultKind::TooLarge)
        }
        error => {
            Fault::product(format!("the connection was dropped ({})", excerpt(&error.to_string())))
                .with_kind(FaultKind::Disconnected)
                .with_source(error)
        }
    }
}
