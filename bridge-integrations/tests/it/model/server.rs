//! A server that gives its answers in order, the last one for ever, and keeps the requests.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Response, Uri};
use bridge_core::Value;
use futures::StreamExt as _;
use tokio::net::TcpListener;

#[derive(Clone)]
pub(super) struct Canned {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
}

impl Canned {
    pub(super) fn text(status: u16, content_type: &str, body: impl Into<String>) -> Self {
        Self { status, headers: vec![("content-type", content_type.to_owned())], body: body.into() }
    }

    pub(super) fn json(status: u16, body: Value) -> Self {
        Self::text(status, "application/json", body.to_string())
    }

    /// Server-sent events with CRLF and comments. A string is sent as it is.
    pub(super) fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let event = |data: Value| {
            let data = data.as_str().map_or_else(|| data.to_string(), str::to_owned);
            format!(": still here\r\n\r\ndata: {data}\r\n\r\n")
        };
        Self::text(200, "text/event-stream", String::from_iter(events.into_iter().map(event)))
    }

    pub(super) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    /// Sends the body a byte at a time, which splits every character that can be split.
    fn into_response(self) -> Response<Body> {
        let bytes =
            futures::stream::iter(self.body.into_bytes()).map(|b| Ok::<_, Infallible>(vec![b]));
        let head = Response::builder().status(self.status);
        let head =
            self.headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
        head.body(Body::from_stream(bytes)).expect("a valid response")
    }
}

#[derive(Clone)]
pub(super) struct Request {
    pub(super) uri: String,
    pub(super) headers: HeaderMap,
    pub(super) body: Value,
}

pub(super) struct Server {
    pub(super) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Serves until the test's runtime ends.
    pub(super) async fn start(answers: impl IntoIterator<Item = Canned>) -> Self {
        let answers = Vec::from_iter(answers);
        let requests = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&requests);
        let answer = move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let mut kept = kept.lock().expect("no panic");
            let canned = answers[kept.len().min(answers.len() - 1)].clone();
            let body = serde_json::from_slice(&body).unwrap_or_default();
            kept.push(Request { uri: uri.to_string(), headers, body });
            std::future::ready(canned.into_response())
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let url = format!("http://{}/v1", listener.local_addr().expect("its address"));
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        Self { url, requests }
    }

    pub(super) fn requests(&self) -> Vec<Request> {
        self.requests.lock().expect("no panic").clone()
    }

    /// The body of the last request.
    pub(super) fn last(&self) -> Value {
        self.requests().pop().expect("a request").body
    }
}
