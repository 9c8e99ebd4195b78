//! reqwest clients, all with one configuration. A connection dies with the tokio runtime that
//! made it, so each runtime has clients of its own.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Duration;

use bridge_core::Fault;
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{ClientBuilder, Proxy, redirect, retry};
use tokio::runtime::{self, Handle};
use tokio::sync::oneshot;
use url::Url;

use super::origin::Origin;
use super::{Client, address, lock};
use crate::MOST_IDLE_CONNECTIONS;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Node, uvicorn and Apache close an idle connection after five seconds. A write that crosses the
/// server's close cannot be sent again, so we close first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const MOST_HEADERS: usize = 128;
const MOST_HEADER_BYTES: u32 = 256 << 10;
const MOST_ORIGINS: usize = 256;

/// What the clients that connect alike share.
#[derive(Default)]
pub(super) struct Pool {
    runtimes: Mutex<Vec<Runtime>>,
    tls: OnceLock<Arc<rustls::ClientConfig>>,
    environment: OnceLock<Matcher>,
}

struct Runtime {
    id: runtime::Id,
    /// A task holds the other end, so this closes when the runtime shuts down.
    alive: oneshot::Sender<()>,
    origins: HashMap<String, Arc<Origin>>,
}

impl Pool {
    /// The pool of every client without certificates or a proxy of its own.
    pub(super) fn common() -> Arc<Self> {
        static COMMON: LazyLock<Arc<Pool>> = LazyLock::new(Arc::default);
        Arc::clone(&COMMON)
    }

    /// The current runtime's connections to a URL's origin.
    pub(super) fn origin(&self, url: &Url) -> Result<Arc<Origin>, Fault> {
        let current = Handle::try_current().map_err(|error| Fault::ours(error.to_string()))?;
        let mut runtimes = lock(&self.runtimes);
        // Tokio may reuse the id of a runtime that has gone.
        runtimes.retain(|runtime| !runtime.alive.is_closed());
        let known = runtimes.iter().position(|runtime| runtime.id == current.id());
        let index = known.unwrap_or_else(|| {
            let (alive, watched) = oneshot::channel();
            current.spawn(watched);
            runtimes.push(Runtime { id: current.id(), alive, origins: HashMap::new() });
            runtimes.len() - 1
        });
        let (origins, name) = (&mut runtimes[index].origins, address::origin(url));
        if let Some(origin) = origins.get(name) {
            return Ok(Arc::clone(origin));
        }
        if origins.len() >= MOST_ORIGINS {
            origins.retain(|_, origin| Arc::strong_count(origin) > 1);
        }
        Ok(Arc::clone(origins.entry(name.to_owned()).or_default()))
    }
}

impl Client {
    /// The configuration for requests to one origin.
    pub(crate) fn builder_for(&self, url: &Url) -> Result<ClientBuilder, Fault> {
        Ok(self.proxy(url)?.into_iter().fold(self.builder()?.no_proxy(), ClientBuilder::proxy))
    }

    /// The configuration, with the environment's proxy, no redirects and no retries.
    pub(crate) fn builder(&self) -> Result<ClientBuilder, Fault> {
        Ok(reqwest::Client::builder()
            .tls_backend_preconfigured(self.tls()?)
            .user_agent(concat!("bridge/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .referer(false)
            .retry(retry::never())
            .http1_max_headers(MOST_HEADERS)
            .http2_max_header_list_size(MOST_HEADER_BYTES)
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(MOST_IDLE_CONNECTIONS))
    }

    /// The transport's TLS, offering HTTP/2.
    pub(super) fn tls(&self) -> Result<rustls::ClientConfig, Fault> {
        let shared = match self.pool.tls.get() {
            Some(shared) => shared,
            None => {
                let made = self.transport.tls()?;
                self.pool.tls.get_or_init(|| made)
            }
        };
        let mut tls = rustls::ClientConfig::clone(shared);
        tls.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(tls)
    }

    /// The proxy that requests to `url` go through.
    pub(super) fn proxy(&self, url: &Url) -> Result<Option<Proxy>, Fault> {
        let own = self.transport.proxy()?;
        if own.is_some() || address::is_loopback(url) {
            return Ok(own);
        }
        let environment = self.pool.environment.get_or_init(Matcher::from_env);
        let uri = address::origin(url).parse().ok();
        let Some(found) = uri.and_then(|uri| environment.intercept(&uri)) else { return Ok(None) };
        let proxy = address::parse(&found.uri().to_string()).ok();
        let proxy = proxy.and_then(|url| Proxy::all(url).ok()).ok_or_else(|| {
            Fault::ours("the proxy that the environment names is not an HTTP one")
        })?;
        Ok(Some(found.basic_auth().cloned().into_iter().fold(proxy, Proxy::custom_http_auth)))
    }
}

pub(crate) fn build(builder: ClientBuilder) -> Result<reqwest::Client, Fault> {
    builder.build().map_err(|error| Fault::ours("no HTTP client can be made").with_source(error))
}
