//! The way to an origin: straight or through a proxy, with TLS or without.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bridge_core::Fault;
use http::header::{HeaderValue, PROXY_AUTHORIZATION, USER_AGENT};
use http::uri::Scheme;
use http::{Method, Request, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::proxy::matcher::Matcher;
use rustls::pki_types::ServerName;
use tokio_rustls::TlsConnector;
use tower_service::Service as _;
use url::Url;

use super::wire::Message;
use super::{Connection, Transport, address};

pub(super) const PATIENCE: Duration = Duration::from_secs(15);
/// A model may think for longer than a gateway remembers a silent connection.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
pub(super) const BRIDGE: HeaderValue =
    HeaderValue::from_static(concat!("bridge/", env!("CARGO_PKG_VERSION")));

pub(super) struct Connector {
    pub(super) transport: Transport,
    tls: OnceLock<Arc<rustls::ClientConfig>>,
    environment: OnceLock<Matcher>,
}

pub(super) struct Proxy {
    pub(super) uri: Uri,
    pub(super) authorization: Option<HeaderValue>,
}

impl Connector {
    pub(super) fn new(transport: Transport) -> Self {
        Self { transport, tls: OnceLock::new(), environment: OnceLock::new() }
    }

    /// The proxy that requests to this URL go through.
    pub(super) fn proxy(&self, url: &Url) -> Result<Option<Proxy>, Fault> {
        let own = self.transport.proxy()?;
        if own.is_some() || address::is_loopback(url) {
            return Ok(own);
        }
        let found = self.environment.get_or_init(Matcher::from_env).intercept(&address::uri(url)?);
        match found {
            Some(proxy) if !matches!(proxy.uri().scheme_str(), Some("http" | "https")) => {
                Err(Fault::ours("the proxy that the environment names is not an HTTP one"))
            }
            found => Ok(found.map(|proxy| Proxy {
                uri: proxy.uri().clone(),
                authorization: proxy.basic_auth().cloned(),
            })),
        }
    }

    /// For plain HTTP through a proxy, it is a connection to the proxy.
    pub(super) async fn connect(&self, to: &Uri, proxy: Option<&Proxy>) -> io::Result<Connection> {
        let first = proxy.map_or(to, |proxy| &proxy.uri);
        let mut connector = HttpConnector::new();
        connector.enforce_http(false);
        connector.set_nodelay(true);
        connector.set_keepalive(Some(KEEP_ALIVE));
        let socket = connector.call(first.clone()).await.map_err(io::Error::other)?;
        let connection = self.secure(Connection::new(socket.into_inner()), first).await?;
        match proxy {
            Some(proxy) if is_secure(to) => {
                self.secure(proxy.tunnel(connection, to).await?, to).await
            }
            _ => Ok(connection),
        }
    }

    async fn secure(&self, connection: Connection, to: &Uri) -> io::Result<Connection> {
        if !is_secure(to) {
            return Ok(connection);
        }
        let config = match self.tls.get() {
            Some(config) => config,
            None => {
                let made = self.transport.tls().map_err(io::Error::other)?;
                self.tls.get_or_init(|| made)
            }
        };
        let host = to.host().unwrap_or_default().trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let handshake = TlsConnector::from(Arc::clone(config)).connect(name, connection);
        Box::pin(handshake).await.map(Connection::new)
    }
}

impl Proxy {
    async fn tunnel(&self, connection: Connection, to: &Uri) -> io::Result<Connection> {
        let place = format!("{}:{}", to.host().unwrap_or_default(), to.port_u16().unwrap_or(443));
        let request = Request::builder().method(Method::CONNECT).uri(place);
        let mut request = request.header(USER_AGENT, BRIDGE).body(()).map_err(io::Error::other)?;
        request
            .headers_mut()
            .extend(self.authorization.clone().map(|it| (PROXY_AUTHORIZATION, it)));
        let message = Message::new(request, None, false).map_err(io::Error::other)?;
        let (head, rest) = message.exchange(connection).await?;
        match head.status() {
            status if status.is_success() => Ok(rest.into_connection()),
            status => Err(io::Error::other(format!("it answered {status}"))),
        }
    }
}

pub(super) fn is_secure(uri: &Uri) -> bool {
    uri.scheme() == Some(&Scheme::HTTPS)
}
