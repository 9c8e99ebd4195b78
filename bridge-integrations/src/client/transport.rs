//! How a product is reached: certificates, proxy and limits.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use bridge_core::file::{Section, read_text};
use bridge_core::{Ceiling, Fault, Refusals, Secret, SecretRef, SecretSource};
use reqwest::Proxy;
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::Deserialize;
use url::{Origin, Url};

use super::{address, tls};

/// The settings of a [`Client`](super::Client): a `[transport]` table.
#[derive(Clone)]
#[must_use]
pub struct Transport {
    roots: Vec<CertificateDer<'static>>,
    /// A client certificate's chain, and its key.
    identity: Option<(Vec<CertificateDer<'static>>, SecretRef)>,
    origins: Vec<Origin>,
    proxy: Option<Url>,
    proxy_password: Option<SecretRef>,
    body_limit: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    ca: Option<PathBuf>,
    client_certificate: Option<PathBuf>,
    client_key: Option<SecretSource>,
    origins: Option<Vec<String>>,
    proxy: Option<String>,
    proxy_password: Option<SecretSource>,
    max_body_bytes: Option<std::num::NonZeroUsize>,
}

impl Default for Transport {
    fn default() -> Self {
        Self {
            roots: Vec::new(),
            identity: None,
            origins: Vec::new(),
            proxy: None,
            proxy_password: None,
            body_limit: Ceiling::REPLY.get(),
        }
    }
}

impl Transport {
    /// Reads a table of `ca`, `client_certificate`, `client_key`, `origins`, `proxy`,
    /// `proxy_password` and `max_body_bytes`. It need not exist.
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
        let read_pem = |key, path| {
            let path = table.resolve(path);
            let pem = read_text(&path).map_err(|error| format!("it cannot be read: {error}"));
            pem.and_then(|pem| certificates(pem.as_bytes()))
                .map_err(|why| table.at(key).refuse(format!("{}: {why}", path.display())))
        };
        if let Some(path) = written.ca {
            self.roots.extend(refusals.keep(read_pem("ca", path)).into_iter().flatten());
        }
        match (written.client_certificate, written.client_key) {
            (Some(path), Some(key)) => {
                let chain = refusals.keep(read_pem("client_certificate", path));
                self.identity = chain.map(|chain| (chain, table.secret(&key)));
            }
            (None, None) => {}
            _ => refusals.push(table.refuse("give both `client_certificate` and `client_key`")),
        }
        for (index, text) in written.origins.iter().flatten().enumerate() {
            let refuse = |why| table.at("origins").item(index).refuse(why);
            self.origins.extend(refusals.keep(origin(text).map_err(refuse)));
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

    /// Presents a certificate to servers that ask for one. The chain and the key are in PEM form.
    ///
    /// # Errors
    /// If the chain holds no certificate, or a broken one. The key is read at the first request.
    pub fn with_client_certificate(self, chain: &[u8], key: SecretRef) -> Result<Self, String> {
        Ok(Self { identity: Some((certificates(chain)?, key)), ..self })
    }

    /// Lets redirects lead to another origin, such as `https://files.example`. It gets no
    /// credential, cookie or client certificate.
    ///
    /// # Errors
    /// If it is more or less than a scheme, a host and a port.
    pub fn with_origin(mut self, url: &str) -> Result<Self, String> {
        self.origins.push(origin(url)?);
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
    /// If the client certificate's key is missing or does not fit it.
    pub fn tls(&self) -> Result<Arc<rustls::ClientConfig>, Fault> {
        let mut identity = None;
        if let Some((chain, key)) = &self.identity {
            let key =
                PrivateKeyDer::from_pem_slice(key.get()?.expose().as_bytes()).map_err(|_| {
                    Fault::ours("`client_key` holds no unencrypted private key in PEM form")
                })?;
            identity = Some((chain.clone(), key));
        }
        tls::config(self.roots.clone(), identity).map(Arc::new)
    }

    /// Whether it connects as the default does.
    pub(super) fn is_plain(&self) -> bool {
        self.roots.is_empty() && self.identity.is_none() && self.proxy.is_none()
    }

    /// Whether a redirect may lead to this URL's origin.
    pub(super) fn lists(&self, url: &Url) -> bool {
        self.origins.contains(&url.origin())
    }

    pub(super) fn proxy(&self) -> Result<Option<Proxy>, Fault> {
        let Some(url) = &self.proxy else { return Ok(None) };
        let user = percent_encoding::percent_decode_str(url.username()).decode_utf8_lossy();
        let password = self.proxy_password.as_ref().map(SecretRef::get).transpose()?;
        let proxy = Proxy::all(address::without_account(url))
            .map_err(|error| Fault::ours("the proxy cannot be used").with_source(error))?;
        Ok(Some(match password.map(Secret::expose) {
            None if user.is_empty() => proxy,
            password => proxy.basic_auth(&user, password.unwrap_or_default()),
        }))
    }
}

fn origin(text: &str) -> Result<Origin, String> {
    let url = address::parse(text)?;
    let origin = url.origin();
    if url.as_str() != format!("{}/", origin.ascii_serialization()) || text.contains('*') {
        return Err("write only a scheme, a host and any port, as in https://files.example".into());
    }
    Ok(origin)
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
