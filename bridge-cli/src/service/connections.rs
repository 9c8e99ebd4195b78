//! Serving connections so that clients which stall cannot use up the files that revokes need.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::http::Request;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

/// How long a request's head may take to arrive, and a connection may stay idle.
const HEAD_TIMEOUT: Duration = Duration::from_secs(20);
/// When there is no room, a connection that has shown no token for this long makes way.
const GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(20);

/// Whether a request on this connection has borne the token. Each request has it as an extension.
#[derive(Clone, Default)]
pub(super) struct Authenticated(Arc<AtomicBool>);

impl Authenticated {
    pub(super) fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

struct Connection {
    opened: Instant,
    authenticated: Authenticated,
    task: JoinHandle<()>,
}

/// Serves a router on at most `most` connections at once.
pub(crate) async fn serve(listener: TcpListener, router: Router, most: usize) -> Infallible {
    let mut open = Vec::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(POLL).await;
            continue;
        };
        while open.len() >= most.max(1) && !make_room(&mut open) {
            sleep(POLL).await;
        }
        open.push(Connection::serve(stream, router.clone()));
    }
}

/// Forgets the connections that have ended, or else ends the oldest that is a stranger's.
fn make_room(open: &mut Vec<Connection>) -> bool {
    let before = open.len();
    open.retain(|connection| !connection.task.is_finished());
    if open.len() == before
        && let Some(oldest) = open.iter().position(Connection::may_be_ended)
    {
        open.remove(oldest).task.abort();
    }
    open.len() < before
}

impl Connection {
    fn serve(stream: TcpStream, router: Router) -> Self {
        let (authenticated, router) = (Authenticated::default(), TowerToHyperService::new(router));
        let extension = authenticated.clone();
        let service = service_fn(move |mut request: Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(extension.clone());
            router.call(request)
        });
        let serving = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIMEOUT)
            .serve_connection(TokioIo::new(stream), service);
        Self {
            opened: Instant::now(),
            authenticated,
            task: tokio::spawn(async { _ = serving.await }),
        }
    }

    fn may_be_ended(&self) -> bool {
        !self.authenticated.0.load(Ordering::Relaxed) && self.opened.elapsed() >= GRACE
    }
}
