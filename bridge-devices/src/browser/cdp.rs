//! The DevTools protocol: calls, and events sorted by browser context.
//!
//! Events are handled where they are read, and no task belongs to a caller's runtime, so runs on
//! different runtimes can share one browser.

use std::collections::HashMap;
use std::io::{BufRead as _, BufReader, Read, Write};
use std::sync::{Arc, Mutex, Weak};

use bridge_core::{Fault, Value, excerpt, json};
use futures::{SinkExt as _, StreamExt as _};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

use super::observer::Observer;
use crate::{disconnected, lock};

/// The browser's answer, or its words for why not.
pub(super) type CallResult = Result<Value, String>;

pub(super) struct Connection {
    outgoing: mpsc::UnboundedSender<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    calls: u64,
    /// By id: the call's session, and who waits.
    pending: HashMap<u64, (String, oneshot::Sender<CallResult>)>,
    by_context: HashMap<String, Arc<Observer>>,
    by_session: HashMap<String, Arc<Observer>>,
    lost: bool,
}

impl Connection {
    fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<String>) {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let connection = Arc::new(Self { outgoing, state: Mutex::default() });
        let pages = json!({
            "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{ "type": "page" }],
        });
        connection.tell("", "Target.setAutoAttach", pages);
        (connection, queue)
    }

    /// Over a local browser's pipes, where each message ends in a NUL.
    pub(super) fn over_pipes(
        mut input: impl Write + Send + 'static,
        output: impl Read + Send + 'static,
    ) -> std::io::Result<Arc<Self>> {
        let (connection, mut queue) = Self::new();
        let reader = Reader(Arc::downgrade(&connection));
        let thread = || std::thread::Builder::new().name("bridge-browser".to_owned());
        thread().spawn(move || {
            while queue
                .blocking_recv()
                .is_some_and(|text| input.write_all((text + "\0").as_bytes()).is_ok())
            {}
        })?;
        thread().spawn(move || {
            BufReader::new(output)
                .split(0)
                .map_while(Result::ok)
                .for_each(|text| reader.hear(&text));
        })?;
        Ok(connection)
    }

    /// Over a WebSocket, for one run.
    pub(super) fn over_socket<S>(socket: WebSocketStream<S>) -> Arc<Self>
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let (connection, mut queue) = Self::new();
        let (reader, (mut sink, mut stream)) =
            (Reader(Arc::downgrade(&connection)), socket.split());
        let write = async move {
            while let Some(text) = queue.recv().await
                && sink.send(Message::text(text)).await.is_ok()
            {}
        };
        let read = async move {
            while let Some(Ok(message)) = stream.next().await {
                reader.hear(&message.into_data());
            }
        };
        tokio::spawn(futures::future::select(Box::pin(write), Box::pin(read)));
        connection
    }

    pub(super) fn is_lost(&self) -> bool {
        lock(&self.state).lost
    }

    /// Sends a command at once. An empty session is the browser's own.
    pub(super) fn ask(
        &self,
        session: &str,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<CallResult, Fault>> + use<> {
        let (sender, answer) = oneshot::channel();
        let mut state = lock(&self.state);
        state.calls += 1;
        let id = state.calls;
        let mut message = json!({ "id": id, "method": method, "params": params });
        if !session.is_empty() {
            message["sessionId"] = session.into();
        }
        if !state.lost && self.outgoing.send(message.to_string()).is_ok() {
            state.pending.insert(id, (session.to_owned(), sender));
        }
        async { answer.await.map_err(|_| disconnected("the browser has gone")) }
    }

    /// As [`ask`](Self::ask), where anything but success is a fault.
    pub(super) async fn call(
        &self,
        session: &str,
        method: &str,
        params: Value,
    ) -> Result<Value, Fault> {
        let refused = |why| Fault::ours(format!("the browser refused {method}: {why}"));
        self.ask(session, method, params).await?.map_err(refused)
    }

    /// Sends a command whose answer is of no interest.
    pub(super) fn tell(&self, session: &str, method: &str, params: Value) {
        drop(self.ask(session, method, params));
    }

    /// Has a context's pages reported to `observer`.
    pub(super) fn observe(&self, context: &str, observer: Arc<Observer>) {
        lock(&self.state).by_context.insert(context.to_owned(), observer);
    }

    pub(super) fn forget(&self, context: &str) {
        lock(&self.state).by_context.remove(context);
    }

    fn hear(&self, mut message: Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let mut state = lock(&self.state);
        if let Some(id) = message["id"].as_u64() {
            let error = message["error"]["message"].as_str().map(excerpt);
            let answer = error.map_or_else(|| Ok(message["result"].take()), Err);
            if let Some((_, waiting)) = state.pending.remove(&id) {
                _ = waiting.send(answer);
            }
            return;
        }
        let (method, params) = (text(&message["method"]), &message["params"]);
        let session = text(
            params.get("sessionId").filter(|id| id.is_string()).unwrap_or(&message["sessionId"]),
        );
        if method == "Target.attachedToTarget" {
            let observer =
                state.by_context.get(&text(&params["targetInfo"]["browserContextId"])).cloned();
            state.by_session.extend(observer.map(|observer| (session.clone(), observer)));
        }
        let observer = state.by_session.get(&session).cloned();
        let has_gone = method == "Target.detachedFromTarget";
        if has_gone {
            state.by_session.remove(&session);
        }
        // Calls to a page that is no more are never answered.
        let is_its = |_: &u64, call: &mut (String, _)| {
            (has_gone || method == "Inspector.targetCrashed") && call.0 == session
        };
        let unanswered: Vec<_> = state.pending.extract_if(is_its).collect();
        drop(state);
        match observer {
            Some(observer) => observer.hear(self, &session, &method, params),
            None if method == "Target.attachedToTarget" => {
                self.tell(&session, "Runtime.runIfWaitingForDebugger", json!({}));
                self.tell("", "Target.detachFromTarget", json!({ "sessionId": session }));
            }
            None => {}
        }
        for (_, (_, waiting)) in unanswered {
            _ = waiting.send(Err("the tab has gone".into()));
        }
    }
}

/// The reading end. When it is dropped, the browser has gone.
struct Reader(Weak<Connection>);

impl Reader {
    fn hear(&self, text: &[u8]) {
        if let (Some(connection), Ok(message)) = (self.0.upgrade(), serde_json::from_slice(text)) {
            connection.hear(message);
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if let Some(connection) = self.0.upgrade() {
            *lock(&connection.state) = State { lost: true, ..State::default() };
        }
    }
}
