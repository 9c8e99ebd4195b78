//! Stand-in products that pause, break off and hold their connections open on cue.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, Response, Uri};
use bridge_core::Value;
use futures::{SinkExt as _, StreamExt as _, stream};
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{WebSocketStream, accept_async};

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let address = format!("http://{}", listener.local_addr().expect("its address"));
    (listener, address)
}

pub(super) async fn pause(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}

#[derive(Clone)]
pub(super) struct Asked {
    pub(super) method: Method,
    pub(super) uri: String,
    pub(super) headers: HeaderMap,
    pub(super) json: Value,
}

pub(super) struct Product {
    pub(super) address: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Product {
    pub(super) async fn start(
        answer: impl Fn(&Asked) -> Response<Body> + Send + Sync + 'static,
    ) -> Self {
        let (listener, address) = listen().await;
        let (asked, answer) = (Arc::<Mutex<Vec<Asked>>>::default(), Arc::new(answer));
        let log = Arc::clone(&asked);
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let json = serde_json::from_slice(&body).unwrap_or_default();
            let request = Asked { method, uri: uri.to_string(), headers, json };
            log.lock().expect("the log").push(request.clone());
            answer(&request)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { address, asked }
    }

    pub(super) fn asked(&self) -> Vec<Asked> {
        self.asked.lock().expect("the log").clone()
    }
}

pub(super) fn answer(status: u16, content_type: &str, body: impl Into<Body>) -> Response<Body> {
    let head = Response::builder().status(status).header("content-type", content_type);
    head.body(body.into()).expect("a response")
}

pub(super) fn json_answer(body: Value) -> Response<Body> {
    answer(200, "application/json", body.to_string())
}

pub(super) fn with_header(
    mut response: Response<Body>,
    name: &'static str,
    value: &str,
) -> Response<Body> {
    response.headers_mut().append(name, value.parse().expect("a header"));
    response
}

/// What a streamed body does after its last byte.
#[derive(Clone, Copy)]
pub(super) enum Then {
    End,
    Hold,
    Break,
}

/// A body that arrives one byte at a time.
pub(super) fn streamed(content_type: &str, text: &str, then: Then) -> Response<Body> {
    let bytes: Vec<_> = text.bytes().map(|byte| Ok(vec![byte])).collect();
    let tail = match then {
        Then::End => stream::empty().boxed(),
        Then::Hold => stream::pending().boxed(),
        // The pause lets the server flush what came before.
        Then::Break => stream::once(pause(50)).map(|()| Err(io::Error::other("cue"))).boxed(),
    };
    answer(200, content_type, Body::from_stream(stream::iter(bytes).chain(tail)))
}

/// The server's end of a WebSocket.
pub(super) struct Peer(WebSocketStream<TcpStream>);

impl Peer {
    /// Plays `part` to each client, and returns the address. A part that returns drops its client.
    pub(super) async fn serve<F>(part: impl Fn(Self) -> F + Send + 'static) -> String
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (listener, address) = listen().await;
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                // The health check connects and leaves.
                if let Ok(socket) = accept_async(stream).await {
                    tokio::spawn(part(Self(socket)));
                }
            }
        });
        address
    }

    pub(super) async fn say(&mut self, text: impl ToString) {
        _ = self.0.send(Message::text(text.to_string())).await;
    }

    /// The next text. When the client has gone, this waits for the test to end.
    pub(super) async fn hear(&mut self) -> String {
        while let Some(Ok(message)) = self.0.next().await {
            if let Message::Text(text) = message {
                return text.to_string();
            }
        }
        std::future::pending().await
    }

    /// Keeps the connection open, and says no more.
    pub(super) async fn stay(&mut self) {
        while let Some(Ok(_)) = self.0.next().await {}
    }

    pub(super) async fn hang_up(&mut self) {
        _ = self.0.close(None).await;
        self.stay().await;
    }

    /// Opens as a Socket.IO server, and returns the client's `auth`.
    pub(super) async fn admit(&mut self) -> Value {
        self.say(r#"0{"sid":"engine"}"#).await;
        let auth = serde_json::from_str(&self.hear().await[2..]).unwrap_or_default();
        self.say(r#"40{"sid":"socket"}"#).await;
        auth
    }

    pub(super) async fn emit(&mut self, event: &str, data: Value) {
        self.say(format!("42{}", bridge_core::json!([event, data]))).await;
    }

    /// The next event or acknowledgement, as its array.
    pub(super) async fn event(&mut self) -> Value {
        let text = self.hear().await;
        serde_json::from_str(text.trim_start_matches(char::is_numeric)).unwrap_or_default()
    }
}
