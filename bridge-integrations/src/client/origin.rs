//! Which connection a request takes, and what happens when that one has gone stale.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bridge_core::{Fault, FaultKind};
use http::Version;
use http::header::{CONNECTION, HOST, UPGRADE};
use reqwest::{Request, Response};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, sleep_until};
use tower::util::MapResponseLayer;
use url::Url;

use super::{Client, lock, pool, tls};

/// A server that closes after every answer, without saying so, has done it by then.
const CLOSE_DELAY: Duration = Duration::from_millis(20);
/// For so long after a write was dropped, each write has a connection of its own. If that is dropped
/// too, it is not for having gone stale.
const WARY_TIME: Duration = Duration::from_secs(600);

tokio::task_local! {
    /// Whether the request that is being sent had a connection made for it.
    static CONNECTED: Cell<bool>;
}

/// One runtime's connections to one origin.
#[derive(Default)]
pub(super) struct Origin {
    clients: [OnceLock<reqwest::Client>; 4],
    /// Whether the server keeps its connections, or says when it does not. Until that is known,
    /// one [`Probe`] at a time uses the pool.
    is_predictable: AtomicBool,
    last_probe: Arc<Mutex<Option<Instant>>>,
    last_dropped_write: std::sync::Mutex<Option<Instant>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Pooled,
    /// This and those below make a connection for each request.
    Unpooled,
    /// HTTP/2 has no `Upgrade`, and no `Host` other than the URL's.
    Http1,
    /// Without the client certificate.
    Anonymous,
}

/// The sole use of a pool whose server may close unannounced. It lasts as long as the response.
pub(super) struct Probe(OwnedMutexGuard<Option<Instant>>);

impl Drop for Probe {
    fn drop(&mut self) {
        *self.0 = Some(Instant::now());
    }
}

impl Origin {
    /// Sends a request. One that only reads is sent again if a kept connection had gone stale.
    /// A write is not, and its fault is inconclusive.
    pub(super) async fn send(
        &self,
        client: &Client,
        request: Request,
        is_anonymous: bool,
    ) -> Result<(Response, Option<Probe>), Fault> {
        let (mode, probe) = self.choose(&request, is_anonymous).await;
        let http = self.client(client, request.url(), mode).map_err(Fault::without_effect)?;
        let spare = request.method().is_safe().then(|| request.try_clone().map(Box::new)).flatten();
        // Lets the runtime notice the connections that the server has closed.
        tokio::task::yield_now().await;
        let pending = http.execute(request);
        let sent = async { (pending.await, !CONNECTED.with(Cell::get)) };
        let (response, was_kept) = CONNECTED.scope(Cell::new(false), sent).await;
        match (response.map_err(|error| client.fault(error)), spare) {
            (Ok(response), _) => {
                let is_explicit = response.version() != Version::HTTP_11
                    || response.headers().contains_key(CONNECTION);
                if was_kept || is_explicit {
                    self.is_predictable.store(true, Relaxed);
                }
                Ok((response, probe))
            }
            (Err(fault), Some(spare)) if was_kept && fault.kind() == FaultKind::Disconnected => {
                let http = self.client(client, spare.url(), Mode::Unpooled)?;
                Ok((http.execute(*spare).await.map_err(|error| client.fault(error))?, None))
            }
            (Err(fault), None) if fault.kind() == FaultKind::Disconnected => {
                *lock(&self.last_dropped_write) = Some(Instant::now());
                let doubt = "on a kept connection, which the server may just have closed";
                Err(if was_kept { fault.context(doubt).inconclusive() } else { fault })
            }
            (Err(fault), _) => Err(fault),
        }
    }

    async fn choose(&self, request: &Request, is_anonymous: bool) -> (Mode, Option<Probe>) {
        if is_anonymous {
            return (Mode::Anonymous, None);
        }
        if request.headers().contains_key(UPGRADE) || request.headers().contains_key(HOST) {
            return (Mode::Http1, None);
        }
        let is_wary = lock(&self.last_dropped_write).is_some_and(|at| at.elapsed() < WARY_TIME);
        if is_wary && !request.method().is_safe() {
            return (Mode::Unpooled, None);
        }
        if self.is_predictable.load(Relaxed) {
            return (Mode::Pooled, None);
        }
        let Ok(last) = Arc::clone(&self.last_probe).try_lock_owned() else {
            return (Mode::Unpooled, None);
        };
        if let Some(ended) = *last {
            Box::pin(sleep_until(ended + CLOSE_DELAY)).await;
        }
        (Mode::Pooled, Some(Probe(last)))
    }

    fn client(&self, client: &Client, url: &Url, mode: Mode) -> Result<&reqwest::Client, Fault> {
        let slot = &self.clients[mode as usize];
        if let Some(made) = slot.get() {
            return Ok(made);
        }
        let mut tls = client.tls()?;
        match mode {
            Mode::Http1 => tls.alpn_protocols.clear(),
            Mode::Anonymous => tls::forget_identity(&mut tls)?,
            Mode::Pooled | Mode::Unpooled => {}
        }
        let mut builder = client.builder_for(url)?.tls_backend_preconfigured(tls);
        if mode != Mode::Pooled {
            builder = builder.pool_max_idle_per_host(0);
        }
        let made = pool::build(builder.connector_layer(MapResponseLayer::new(|connection| {
            _ = CONNECTED.try_with(|connected| connected.set(true));
            connection
        })))?;
        Ok(slot.get_or_init(|| made))
    }
}
