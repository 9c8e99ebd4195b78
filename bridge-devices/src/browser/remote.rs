//! Connecting to a browser that is already running.

use std::error::Error;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::{Fault, FaultKind};
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use tokio_tungstenite::client_async;
use tokio_tungstenite::tungstenite::client::IntoClientRequest as _;
use url::Url;

use super::cdp::Connection;
use crate::http;

/// The address is the browser's `http` one, or its WebSocket's.
pub(super) async fn connect(address: &str) -> Result<Arc<Connection>, Fault> {
    let mut url = address.trim_end_matches('/').to_owned();
    if let Some(rest) = url.strip_prefix("http") {
        let (_, about) = http::send(http::client(&url)?.get(format!("{url}/json/version"))).await?;
        let socket = about["webSocketDebuggerUrl"].as_str().and_then(|url| Url::parse(url).ok());
        let socket = socket.ok_or_else(|| {
            Fault::ours("it does not speak the DevTools protocol")
                .with_kind(FaultKind::InvalidResponse)
        })?;
        // It names itself as it sees itself, which need not be how we reach it.
        url = format!("ws{rest}{}", socket.path());
    }
    open(&http::parse(&url)?).await.map_err(|error| {
        Fault::ours(format!("it opened no WebSocket: {error}")).with_kind(FaultKind::Unreachable)
    })
}

async fn open(url: &Url) -> Result<Arc<Connection>, Box<dyn Error + Send + Sync>> {
    let mut request = url.as_str().into_client_request()?;
    if !url.username().is_empty() {
        let account = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let account = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&account)));
        request.headers_mut().insert("authorization", format!("Basic {account}").parse()?);
    }
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let stream = TcpStream::connect((host, url.port_or_known_default().unwrap_or(80))).await?;
    stream.set_nodelay(true)?;
    if url.scheme() == "ws" {
        return Ok(Connection::over_socket(client_async(request, stream).await?.0));
    }
    let tls = tokio_rustls::TlsConnector::from(Arc::new(http::tls(url)?));
    let stream = tls.connect(host.to_owned().try_into()?, stream).await?;
    Ok(Connection::over_socket(client_async(request, stream).await?.0))
}
