//! The relay's listener. It has a thread of its own, and lives while some run has a token.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bridge_core::voice::{Audio, Ear};
use bridge_core::{Ceiling, Fault, FaultKind, Value, excerpt};
use futures::{SinkExt as _, StreamExt as _};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{ErrorResponse, Request, Response};
use tokio_tungstenite::tungstenite::http::StatusCode;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::lock;

const HANDSHAKE: Duration = Duration::from_secs(10);

/// A run that waits for its application.
pub(super) struct WaitingRun {
    pub(super) ear: Ear,
    pub(super) outgoing: mpsc::Receiver<Message>,
    pub(super) arrived: oneshot::Sender<()>,
}

#[derive(Default)]
pub(super) struct Admissions {
    /// By token. It is `None` once the token has been used.
    pub(super) runs: Mutex<HashMap<String, Option<WaitingRun>>>,
    pub(super) rejected: AtomicUsize,
}

pub(super) struct Server {
    pub(super) address: SocketAddr,
    pub(super) admissions: Arc<Admissions>,
    thread: Option<(oneshot::Sender<()>, std::thread::JoinHandle<()>)>,
}

impl Server {
    pub(super) fn start(address: SocketAddr) -> std::io::Result<Self> {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let (address, admissions) = (listener.local_addr()?, Arc::<Admissions>::default());
        let ((stop, stopped), shared) = (oneshot::channel(), Arc::clone(&admissions));
        let accept = async move {
            let Ok(listener) = TcpListener::from_std(listener) else { return };
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => drop(tokio::spawn(serve(stream, Arc::clone(&shared)))),
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                }
            }
        };
        let thread =
            std::thread::Builder::new().name("bridge-relay".to_owned()).spawn(move || {
                if let Ok(runtime) =
                    tokio::runtime::Builder::new_current_thread().enable_all().build()
                {
                    runtime.spawn(accept);
                    _ = runtime.block_on(stopped);
                }
            })?;
        Ok(Self { address, admissions, thread: Some((stop, thread)) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting frees the port for the next run.
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

impl Admissions {
    fn admit(&self, path: &str) -> Result<WaitingRun, (StatusCode, &'static str)> {
        let token = path.rsplit('/').next().unwrap_or_default();
        let admitted = match lock(&self.runs).get_mut(token) {
            Some(run) => run.take().ok_or((StatusCode::CONFLICT, "this token has been used")),
            None => Err((StatusCode::UNAUTHORIZED, "no run has this token")),
        };
        self.rejected.fetch_add(usize::from(admitted.is_err()), Ordering::Relaxed);
        admitted
    }
}

async fn serve(stream: TcpStream, admissions: Arc<Admissions>) {
    let mut admitted = None;
    let check = |request: &Request, response: Response| {
        admitted = Some(admissions.admit(request.uri().path()).map_err(|(status, why)| {
            let mut refusal = ErrorResponse::new(Some(why.to_owned()));
            *refusal.status_mut() = status;
            refusal
        })?);
        Ok(response)
    };
    _ = stream.set_nodelay(true);
    let most = Some(Ceiling::REPLY.get());
    let config = WebSocketConfig::default().max_message_size(most).max_frame_size(most);
    let accepting = tokio_tungstenite::accept_hdr_async_with_config(stream, check, Some(config));
    let accepted = tokio::time::timeout(HANDSHAKE, accepting).await;
    let (Ok(Ok(mut socket)), Some(WaitingRun { ear, mut outgoing, arrived })) =
        (accepted, admitted)
    else {
        return;
    };
    let (_, mut rate) = (arrived.send(()), None);
    let (kind, problem) = loop {
        tokio::select! {
            message = outgoing.recv() => match message {
                Some(message) => drop(socket.send(message).await),
                None => return drop(socket.close(None).await),
            },
            message = socket.next() => match message {
                Some(Ok(Message::Close(_)) | Err(_)) | None => break (FaultKind::Disconnected, "left the relay".to_owned()),
                Some(Ok(message)) => if let Err(problem) = hear(message, &ear, &mut rate) {
                    break (FaultKind::InvalidResponse, format!("sent {problem}"));
                },
            },
        }
    };
    ear.fail(Fault::product(format!("the application {problem}")).with_kind(kind));
}

fn hear(message: Message, ear: &Ear, rate: &mut Option<u32>) -> Result<(), String> {
    match message {
        Message::Binary(pcm) => {
            let rate = rate.ok_or("sound before an `audio` message with its rate")?;
            ear.audio(
                &Audio::from_pcm(pcm, rate)
                    .map_err(|why| format!("audio in an unexpected format: {why}"))?,
            );
        }
        Message::Text(text) => {
            let mut message: Value = serde_json::from_str(&text).unwrap_or_default();
            match (message["type"].as_str(), message["text"].as_str(), message["rate"].as_u64()) {
                (Some("text"), Some(text), _) => ear.text(text),
                (Some("audio"), _, Some(hertz)) => {
                    *rate = Some(u32::try_from(hertz).unwrap_or(u32::MAX))
                }
                (Some("screen"), ..) => ear.extra(message["content"].take()),
                (Some("clear"), ..) => ear.clear(),
                (Some("done"), ..) => ear.done(),
                _ => {
                    return Err(format!(
                        "a message that the relay does not know: {}",
                        excerpt(&text)
                    ));
                }
            }
        }
        _ => {}
    }
    Ok(())
}
