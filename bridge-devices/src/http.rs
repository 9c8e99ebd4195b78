//! Requests to a device's provider. Each has a connection of its own, so any runtime can send one.

use std::sync::Arc;

use bridge_core::{Fault, Value, excerpt};
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use rustls_platform_verifier::BuilderVerifierExt as _;
use url::{Host, Url};

/// A screenshot of a large screen, in Base64, is the largest answer.
const LARGEST_ANSWER: usize = 64 << 20;

pub(crate) fn request(method: Method, url: &str) -> Result<RequestBuilder, Fault> {
    let url =
        Url::parse(url).map_err(|error| Fault::ours(format!("it has no valid URL: {error}")))?;
    let client = || -> Result<Client, Box<dyn std::error::Error>> {
        #[allow(deprecated, reason = "ring needs only a C compiler")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?;
        let tls = match url.scheme() {
            "https" => tls.with_platform_verifier()?,
            _ => tls.with_root_certificates(rustls::RootCertStore::empty()),
        };
        let builder = Client::builder().tls_backend_preconfigured(tls.with_no_client_auth());
        let builder =
            builder.redirect(reqwest::redirect::Policy::none()).retry(reqwest::retry::never());
        Ok(if is_loopback(&url) { builder.no_proxy() } else { builder }.build()?)
    };
    let client =
        client().map_err(|error| Fault::ours(format!("no HTTP client can be made: {error}")))?;
    Ok(client.request(method, url))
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
            return Err(Fault::ours("its answer did not end within 64 MiB"));
        }
    }
    let text = || excerpt(&String::from_utf8_lossy(&body)).into();
    Ok((response.status(), serde_json::from_slice(&body).unwrap_or_else(|_| text())))
}

pub(crate) fn with_json(request: RequestBuilder, body: &Value) -> RequestBuilder {
    request.header("content-type", "application/json").body(body.to_string())
}

pub(crate) fn unanswered(error: reqwest::Error) -> Fault {
    let origin = error.url().map(crate::origins::origin).unwrap_or_default();
    let causes = std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    let fault = Fault::ours(format!("there was no answer from {origin}: {cause}"));
    if error.is_connect() { fault.without_effect() } else { fault }
}
