//! How a product is reached: certificates, proxy and limits.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::file::{Section, read_text};
use bridge_core::{Ceiling, Fault, Refusals, Secret, SecretRef, SecretSource};
use http::HeaderValue;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject as _;
use serde::Deserialize;
use url::Url;

use super::connect::Proxy;
use super::{address, tls};

/// The settings of a [`Client`](super::Client): a `[transport]` table.
#[derive(Clone)]
#[must_use]
pub struct Transport {
    roots: Vec<CertificateDer<'static>>,
    proxy: Option<Url>,
    proxy_password: Option<SecretRef>,
    body_limit: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    ca: Option<PathBuf>,
    proxy: Option<String>,
    proxy_password: Option<SecretSource>,
    max_body_bytes: Option<std::num::NonZeroUsize>,
}

impl Default for Transport {
    fn default() -> Self {
        Self {
            roots: Vec::new(),
            proxy: None,
            proxy_password: None,
            body_limit: Ceiling::REPLY.get(),
        }
    }
}

impl Transport {
    /// Reads a table of `ca`, `proxy`, `proxy_password` and `max_body_bytes`. It need not exist.
    ///
    /// # Errors
    /// Every unknown key and bad value.
    pub fn read(table: &Section) -> Result<Self, Refusals> {
        Self::default().overlay(table)
    }

    /// These settings with a table's on top.
    pub(crate) fn overlay(mut self, table: &Section) -> Result<Self, Refusals> {
        let mut refusals = Refusals::default();
        let Some(written) = table.read_partial::<Written>(&mut refusals) else {
            return Err(refusals);
        };
        if let Some(path) = written.ca.map(|path| table.resolve(path)) {
            let pem = read_text(&path).map_err(|error| format!("it cannot be read: {error}"));
            let roots = pem.and_then(|pem| certificates(pem.as_bytes()));
            let refuse = |why| table.at("ca").refuse(format!("{}: {why}", path.display()));
            self.roots.extend(refusals.keep(roots.map_err(refuse)).into_iter().flatten());
        }
        if let Some(proxy) = written.proxy {
            let proxy = proxy_url(&proxy).map_err(|why| table.at("proxy").refuse(why));
            self.proxy = refusals.keep(proxy);
        }
        if let Some(source) = written.proxy_password {
            self.proxy_password = Some(table.secret(&source));
        }
        self.body_limit = written.max_body_bytes.map_or(self.body_limit, Into::into);
        refusals.into_result(self)
    }

    /// Trusts the certificates of a PEM file, beside the system's.
    ///
    /// # Errors
    /// If it holds none, or a broken one.
    pub fn with_ca(mut self, pem: &[u8]) -> Result<Self, String> {
        self.roots.extend(certificates(pem)?);
        Ok(self)
    }

    /// Sends every request through an HTTP proxy. A password goes with the URL's user name.
    ///
    /// Without one, `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` apply to all but loopback addresses.
    ///
    /// # Errors
    /// If the URL is not an HTTP one, or holds a password.
    pub fn with_proxy(self, url: &str, password: Option<SecretRef>) -> Result<Self, String> {
        Ok(Self { proxy: Some(proxy_url(url)?), proxy_password: password, ..self })
    }

    /// Sets the most bytes of one body, line or event. The default is [`Ceiling::REPLY`].
    pub fn with_body_limit(self, bytes: usize) -> Self {
        Self { body_limit: bytes, ..self }
    }

    /// The most bytes of one body, line or event.
    pub fn body_limit(&self) -> usize {
        self.body_limit
    }

    /// The same trust for a connection that is not made by the client. The system's certificates
    /// are loaded at the first handshake.
    ///
    /// # Errors
    /// If the crypto provider supports no safe version of TLS.
    pub fn tls(&self) -> Result<Arc<rustls::ClientConfig>, Fault> {
        tls::config(self.roots.clone()).map(Arc::new)
    }

    /// Whether it connects as the default does.
    pub(super) fn is_plain(&self) -> bool {
        self.roots.is_empty() && self.proxy.is_none()
    }

    pub(super) fn proxy(&self) -> Result<Option<Proxy>, Fault> {
        let Some(url) = &self.proxy else { return Ok(None) };
        let user = percent_encoding::percent_decode_str(url.username()).decode_utf8_lossy();
        let password = self.proxy_password.as_ref().map(SecretRef::get).transpose()?;
        let authorization = (password.is_some() || !user.is_empty()).then(|| {
            let pair = format!("{user}:{}", password.map_or("", Secret::expose));
            HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(pair))).ok()
        });
        Ok(Some(Proxy { uri: address::uri(url)?, authorization: authorization.flatten() }))
    }
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    let roots: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    let roots = roots.ok().filter(|roots| !roots.is_empty());
    let roots = roots.ok_or("it holds no certificate in PEM form (-----BEGIN CERTIFICATE-----)")?;
    let (_, broken) = rustls::RootCertStore::empty().add_parsable_certificates(roots.clone());
    if broken == 0 { Ok(roots) } else { Err("it holds a broken certificate".to_owned()) }
}

fn proxy_url(text: &str) -> Result<Url, String> {
    let url = address::parse(text)?;
    match url.password() {
        Some(_) => Err("it holds a password; give that as `proxy_password`, by reference".into()),
        None => Ok(url),
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").field("body_limit", &self.body_limit).finish_non_exhaustive()
    }
}
