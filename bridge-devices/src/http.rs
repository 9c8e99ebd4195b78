//! The one HTTP configuration for devices and their providers.

use std::sync::Arc;
use std::time::Duration;

use bridge_core::{Fault, FaultKind, Value, excerpt};
use reqwest::{Client, RequestBuilder, StatusCode};
use rustls_platform_verifier::BuilderVerifierExt as _;
use url::{Host, Url};

/// A screenshot of a large screen, in Base64, is the largest answer.
const LARGEST_ANSWER: usize = 64 << 20;
/// Less than servers keep a connection for, since a command is never sent twice.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// A client for one server. It follows no redirect, which would take credentials elsewhere.
///
/// Its connections die with the runtime that made them, so a clean-up makes its own client.
pub(crate) fn client(server: &str) -> Result<Client, Fault> {
    let url = parse(server)?;
    let builder = Client::builder()
        .tls_backend_preconfigured(tls(&url)?)
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .pool_idle_timeout(IDLE_TIMEOUT);
    let built = if is_loopback(&url) { builder.no_proxy() } else { builder }.build();
    built.map_err(|error| Fault::ours(format!("no HTTP client can be made: {error}")))
}

pub(crate) fn parse(url: &str) -> Result<Url, Fault> {
    Url::parse(url).map_err(|error| Fault::ours(format!("it has no valid URL: {error}")))
}

pub(crate) fn tls(url: &Url) -> Result<rustls::ClientConfig, Fault> {
    #[allow(deprecated, reason = "ring needs only a C compiler")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|tls| match url.scheme() {
            "https" | "wss" => tls.with_platform_verifier(),
            _ => Ok(tls.with_root_certificates(rustls::RootCertStore::empty())),
        });
    Ok(tls.map_err(|error| Fault::ours(format!("TLS is unusable: {error}")))?.with_no_client_auth())
}

fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(ip) => ip.is_loopback(),
        Host::Ipv6(ip) => ip.is_loopback(),
    })
}

/// The status and the body, which is a string if it is not JSON.
pub(crate) async fn send(request: RequestBuilder) -> Result<(StatusCode, Value), Fault> {
    let (mut response, mut body) = (request.send().await.map_err(unanswered)?, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(unanswered)? {
        body.extend(chunk);
        if body.len() > LARGEST_ANSWER {
            return Err(Fault::ours("its answer is over 64 MiB").with_kind(FaultKind::TooLarge));
        }
    }
    let text = || excerpt(&String::from_utf8_lossy(&body)).into();
    Ok((response.status(), serde_json::from_slice(&body).unwrap_or_else(|_| text())))
}

pub(crate) fn with_json(request: RequestBuilder, body: &Value) -> RequestBuilder {
    request.header("content-type", "application/json").body(body.to_string())
}

fn unanswered(error: reqwest::Error) -> Fault {
    let origin = error.url().map(crate::origins::origin).unwrap_or_default();
    let causes = std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    let fault = Fault::ours(format!("there was no answer from {origin}: {cause}"));
    if error.is_connect() {
        return fault.with_kind(FaultKind::Unreachable).without_effect();
    }
    fault.with_kind(FaultKind::Disconnected)
}
