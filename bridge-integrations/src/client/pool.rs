//! One set of connections for each tokio runtime, since a connection dies with its runtime.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bridge_core::Fault;
use reqwest::redirect::Policy;
use tokio::runtime::{Handle, Id};
use tokio::sync::oneshot;
use url::Url;

use super::{Transport, address};
use crate::MOST_IDLE_CONNECTIONS;

const CONNECT: Duration = Duration::from_secs(15);
/// Shorter than any common server's keep-alive. A request that crosses the server's hang-up cannot
/// be sent again, and would look like the product's fault.
const IDLE: Duration = Duration::from_secs(1);

/// Serves every client without certificates or a proxy of its own, so that an origin has one pool.
static COMMON: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

pub(super) struct Pool {
    transport: Transport,
    own: Mutex<Vec<Entry>>,
}

struct Entry {
    runtime: Id,
    direct: bool,
    client: reqwest::Client,
    /// Closes when the runtime shuts down, after which tokio may reuse its id.
    alive: oneshot::Sender<()>,
}

impl Pool {
    pub(super) fn new(transport: Transport) -> Self {
        Self { transport, own: Mutex::default() }
    }

    pub(super) fn transport(&self) -> &Transport {
        &self.transport
    }

    /// The current runtime's client for a URL.
    pub(super) fn client(&self, url: &Url) -> Result<reqwest::Client, Fault> {
        let runtime = Handle::try_current().map_err(|error| Fault::ours(error.to_string()))?;
        let direct = !self.transport.has_proxy() && address::is_loopback(url);
        let entries = if self.transport.is_plain() { &COMMON } else { &self.own };
        let mut entries = entries.lock().unwrap_or_else(PoisonError::into_inner);
        entries.retain(|entry| !entry.alive.is_closed());
        if let Some(entry) =
            entries.iter().find(|e| e.runtime == runtime.id() && e.direct == direct)
        {
            return Ok(entry.client.clone());
        }
        let client = self.build(direct, Policy::none())?;
        let (alive, witness) = oneshot::channel();
        runtime.spawn(witness);
        entries.push(Entry { runtime: runtime.id(), direct, client: client.clone(), alive });
        Ok(client)
    }

    /// A client outside the pool, for a library that sends its own requests on one runtime. It
    /// follows only the redirects that keep the origin and the body.
    #[cfg(feature = "mcp")]
    pub(super) fn detached(&self, url: &Url) -> Result<reqwest::Client, Fault> {
        let redirects = Policy::custom(|next| {
            let keeps_body = matches!(next.status().as_u16(), 307 | 308);
            let stays = next.previous().iter().all(|url| url.origin() == next.url().origin());
            if keeps_body && stays && next.previous().len() <= 5 {
                next.follow()
            } else {
                next.stop()
            }
        });
        self.build(!self.transport.has_proxy() && address::is_loopback(url), redirects)
    }

    fn build(&self, direct: bool, redirects: Policy) -> Result<reqwest::Client, Fault> {
        let builder = reqwest::Client::builder()
            .tls_backend_preconfigured(Arc::unwrap_or_clone(self.transport.tls()?))
            .user_agent(concat!("bridge/", env!("CARGO_PKG_VERSION")))
            .redirect(redirects)
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT)
            .pool_max_idle_per_host(MOST_IDLE_CONNECTIONS)
            .pool_idle_timeout(IDLE);
        let builder = match self.transport.proxy()? {
            Some(proxy) => builder.proxy(proxy),
            None if direct => builder.no_proxy(),
            None => builder,
        };
        builder.build().map_err(|error| Fault::ours(format!("no HTTP client can be made: {error}")))
    }
}
