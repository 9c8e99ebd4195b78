//! The relay: the application connects to the run, takes the tester's speech or text, and returns its own.

mod server;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use bridge_core::capability::{Channel, Conversation, Medium, Site, Visit};
use bridge_core::device::{Device, Offer, Scheme, Wanted};
use bridge_core::file::{Section, duration};
use bridge_core::lease::{Lease, Lessor};
use bridge_core::voice::{Audio, Call, Ear, Mouth, Turns};
use bridge_core::{Fault, FaultKind, Refusals, Secret, Value, async_trait, json};
use serde::Deserialize;
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::Message;

use crate::{http, lock};
use server::{Server, WaitingRun};

/// A WebSocket server for applications that cannot be spoken into. Each run has a token of its own,
/// which lets in one connection.
#[derive(Default)]
pub struct Relay {
    keys: Keys,
    server: Mutex<Weak<Server>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    listen: Option<SocketAddr>,
    public_url: Option<String>,
    announce: Option<String>,
    greets: bool,
    #[serde(with = "duration::optional")]
    silence: Option<Duration>,
    #[serde(with = "duration::optional")]
    connect_within: Option<Duration>,
}

impl Relay {
    /// Reads `[devices.relay]`.
    ///
    /// # Errors
    /// Every unknown key and bad value.
    pub fn read(table: &Section) -> Result<Self, Refusals> {
        let keys: Keys = table.read()?;
        if keys.announce.as_ref().is_some_and(|path| !path.starts_with('/')) {
            return Err(table
                .at("announce")
                .refuse("write a path under the project's address")
                .into());
        }
        Ok(Self { keys, server: Mutex::default() })
    }

    fn server(&self) -> Result<Arc<Server>, Fault> {
        let mut current = lock(&self.server);
        let address = self.keys.listen.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
        let start = || Server::start(address).map(Arc::new);
        let server = current.upgrade().map_or_else(start, Ok);
        let server = server.map_err(|error| {
            Fault::ours(format!("the relay cannot listen on {address}: {error}"))
        })?;
        *current = Arc::downgrade(&server);
        Ok(server)
    }
}

#[async_trait]
impl Scheme for Relay {
    fn offer(&self, _wanted: &Wanted) -> Result<Offer, String> {
        Ok(Offer::default().with_conversation(Medium::Either))
    }

    fn lessors(&self) -> Vec<Arc<dyn Lessor>> {
        vec![Arc::new(Token::default())]
    }

    async fn open(&self, _wanted: &Wanted, visit: &Visit) -> Result<Box<dyn Device>, Fault> {
        let (scope, held, mut random) = (visit.scope(), Arc::new(Token::default()), [0; 24]);
        scope.confirm(&scope.lease(held.clone()).await?, Value::Null).await?;
        getrandom::fill(&mut random)
            .map_err(|error| Fault::ours(format!("no token can be made: {error}")))?;
        let (token, server, ear) =
            (BASE64_URL_SAFE_NO_PAD.encode(random), self.server()?, Ear::new(scope));
        scope.conceal(&Secret::new(&token));
        let ((sender, outgoing), (arrived, arrival)) = (mpsc::channel(64), oneshot::channel());
        lock(&server.admissions.runs)
            .insert(token.clone(), Some(WaitingRun { ear: ear.clone(), outgoing, arrived }));
        let base =
            self.keys.public_url.clone().unwrap_or_else(|| format!("ws://{}", server.address));
        let url = Secret::new(format!("{}/relay/{token}", base.trim_end_matches('/')));
        let admissions = Arc::clone(&server.admissions);
        *lock(&held.0) = Some((server, token));

        if let Some(path) = &self.keys.announce {
            let request = http::client(visit.address())?.post(format!("{}{path}", visit.address()));
            let request = visit
                .credential()
                .into_iter()
                .fold(request, |request, token| request.bearer_auth(token.expose()));
            let (status, _) = http::send(http::with_json(
                request,
                &json!({ "relay": url.expose(), "run": scope.handle() }),
            ))
            .await?;
            if !status.is_success() {
                return Err(Fault::product(format!(
                    "POST {path} answered {status} to the relay's invitation"
                ))
                .with_status(status.as_u16()));
            }
        }
        let pending = Mutex::new(Some((arrival, RelaySender { sender, speaking: false })));
        Ok(Box::new(Invitation { url, keys: self.keys.clone(), ear, admissions, pending }))
    }
}

/// A run's token. It dies with the process, so a sweep has nothing to do.
#[derive(Default)]
struct Token(Mutex<Option<(Arc<Server>, String)>>);

#[async_trait]
impl Lessor for Token {
    fn kind(&self) -> &str {
        "relay token"
    }

    async fn give_back(&self, _site: &Site, _lease: &Lease) -> Result<(), Fault> {
        if let Some((server, token)) = lock(&self.0).take() {
            lock(&server.admissions.runs).remove(&token);
        }
        Ok(())
    }
}

struct Invitation {
    url: Secret,
    keys: Keys,
    ear: Ear,
    admissions: Arc<server::Admissions>,
    pending: Mutex<Option<(oneshot::Receiver<()>, RelaySender)>>,
}

impl Device for Invitation {
    fn description(&self) -> String {
        "the relay".to_owned()
    }

    fn conversation(&self) -> Option<&dyn Conversation> {
        Some(self)
    }

    fn invitation(&self) -> Option<Secret> {
        Some(self.url.clone())
    }
}

#[async_trait]
impl Conversation for Invitation {
    fn greets(&self) -> bool {
        self.keys.greets
    }

    async fn open(&self, _visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let (arrival, sender) = lock(&self.pending)
            .take()
            .ok_or_else(|| Fault::ours("the relay has one connection"))?;
        let limit = self.keys.connect_within.unwrap_or(Duration::from_secs(30));
        if !matches!(tokio::time::timeout(limit, arrival).await, Ok(Ok(()))) {
            let (time, others) =
                (duration::show(limit), self.admissions.rejected.load(Ordering::Relaxed));
            let others = if others > 0 {
                format!("; connections with a wrong or used token: {others}")
            } else {
                String::new()
            };
            return Err(Fault::product(format!(
                "the application did not connect to the relay within {time}{others}"
            ))
            .with_kind(FaultKind::Timeout));
        }
        Ok(Box::new(Call::new(sender, self.ear.clone(), Turns::after(self.keys.silence))))
    }
}

struct RelaySender {
    sender: mpsc::Sender<Message>,
    speaking: bool,
}

impl RelaySender {
    async fn send(&self, message: Message) -> Result<(), Fault> {
        self.sender.send(message).await.map_err(|_| {
            Fault::product("the application left the relay").with_kind(FaultKind::Disconnected)
        })
    }

    async fn tell(&self, message: Value) -> Result<(), Fault> {
        self.send(Message::text(message.to_string())).await
    }
}

#[async_trait]
impl Mouth for RelaySender {
    async fn write(&mut self, text: &str) -> Result<(), Fault> {
        self.tell(json!({ "type": "text", "text": text })).await
    }

    async fn sound(&mut self, piece: &Audio) -> Result<(), Fault> {
        if !std::mem::replace(&mut self.speaking, true) {
            self.tell(json!({ "type": "audio", "rate": piece.rate() })).await?;
        }
        self.send(Message::Binary(piece.pcm().clone())).await
    }

    async fn finish(&mut self) -> Result<(), Fault> {
        self.speaking = false;
        self.tell(json!({ "type": "done" })).await
    }
}

impl std::fmt::Debug for Relay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Relay").finish_non_exhaustive()
    }
}
