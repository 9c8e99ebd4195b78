//! What went wrong when a request gets no whole answer, and whose fault it is.

use std::error::Error;
use std::io::{self, ErrorKind};

use bridge_core::{Blame, Fault, FaultKind, excerpt};
use rustls::CertificateError::{NotValidForName, NotValidForNameContext};
use tokio::net::TcpSocket;
use url::Url;

use super::Client;

/// `ENFILE` and `EMFILE` on every Unix, and `WSAEMFILE`. The standard library has no kind for them.
const NO_DESCRIPTORS: &[i32] = if cfg!(windows) { &[10024] } else { &[23, 24] };

const CERTIFICATE_HINT: &str =
    "if it asks for a client certificate, check `client_certificate` under [transport]";

type Cause = dyn Error + 'static;

impl Client {
    /// The fault for an error of reqwest's.
    pub(crate) fn fault(&self, error: reqwest::Error) -> Fault {
        let fault = match error.url() {
            _ if error.is_decode() || error.is_body() => return interrupted(error),
            Some(url) if error.is_connect() => {
                let fault = unconnected(&error, url, matches!(self.proxy(url), Ok(Some(_))));
                fault.with_kind(FaultKind::Unreachable).without_effect()
            }
            Some(url) if !error.is_builder() => unanswered(&error, url),
            _ => Fault::ours(format!("it cannot be sent: {}", cause(&error))).without_effect(),
        };
        // The URL's query may hold a secret.
        fault.with_source(error.without_url())
    }
}

/// The request was sent, and got no answer.
fn unanswered(error: &reqwest::Error, url: &Url) -> Fault {
    // That is how a port that speaks only TLS treats plain HTTP.
    let hint = match (url.scheme(), url.port()) {
        ("http", Some(443 | 8443)) => "; if it speaks TLS, write https://",
        _ => "",
    };
    // Under TLS 1.3, a client certificate is turned down after the request has gone out.
    if url.scheme() == "https" && find(error).map(io::Error::kind) == Some(ErrorKind::InvalidData) {
        return Fault::ours(format!("TLS failed: {}; {CERTIFICATE_HINT}", cause(error)));
    }
    let cause = match find::<hyper::Error>(error) {
        _ if error.is_timeout() => {
            return Fault::product("no answer came in time").with_kind(FaultKind::Timeout);
        }
        Some(http) if http.is_parse() => {
            return invalid(format!("the answer is not valid HTTP: {}{hint}", cause(error)));
        }
        Some(http) if http.is_incomplete_message() => {
            "its headers are missing or have no end".into()
        }
        _ => cause(error),
    };
    Fault::product(format!("the connection was dropped before a valid answer came: {cause}{hint}"))
        .with_kind(FaultKind::Disconnected)
}

/// There was no connection to send the request on.
fn unconnected(error: &Cause, url: &Url, proxied: bool) -> Fault {
    let (cause, origin) = (cause(error), url.origin().ascii_serialization());
    // Without a descriptor to ask through, the resolver says that the name is unknown.
    let probe = TcpSocket::new_v4().err();
    let mut io_errors = causes(error).filter_map(|one| one.downcast_ref()).chain(&probe);
    if let Some(cause) = io_errors.find(|error| is_exhaustion(error)) {
        Fault::ours(format!(
            "this machine has no free socket: {cause}; lower the parallelism or raise `ulimit -n`"
        ))
    } else if let Some(tls) = find::<rustls::Error>(error) {
        let hint = match tls {
            rustls::Error::InvalidMessage(_) => "if it speaks plain HTTP, write http://",
            rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
                "use a name that its certificate has"
            }
            rustls::Error::AlertReceived(_) => CERTIFICATE_HINT,
            _ => {
                "if its certificate is from a private authority, set `ca` under [transport], or for the index `elasticsearch.ca`"
            }
        };
        Fault::ours(format!("no TLS connection to {origin}: {tls}; {hint}"))
    } else if proxied {
        let cause = cause.replace("tunnel error: proxy authorization required", "it answered 407");
        Fault::ours(format!("cannot connect to {origin} through the proxy: {cause}"))
    } else {
        Fault::product(format!("cannot connect to {origin}: {cause}"))
    }
}

/// The answer began and did not end.
pub(super) fn interrupted(error: reqwest::Error) -> Fault {
    let (cause, kind) = (cause(&error), find(&error).map(io::Error::kind));
    let fault = if error.is_timeout() {
        Fault::product("the answer did not end in time").with_kind(FaultKind::Timeout)
    } else if find::<hyper::Error>(&error).is_none() {
        invalid(format!("the answer cannot be decompressed: {cause}"))
    } else if matches!(kind, Some(ErrorKind::InvalidData | ErrorKind::InvalidInput)) {
        invalid(format!("the answer is not valid HTTP: {cause}"))
    } else {
        Fault::product(format!("the connection was dropped in the middle of the answer: {cause}"))
            .with_kind(FaultKind::Disconnected)
    };
    fault.with_source(error.without_url())
}

/// Something outgrew the limit.
pub(super) fn too_long(what: &str, limit: usize) -> Fault {
    let advice = "if that is expected, raise `max_body_bytes` under [transport]";
    Fault::product(format!("{what} did not end within {limit} bytes; {advice}"))
        .with_kind(FaultKind::TooLarge)
}

/// The product's answer is not what the protocol allows.
pub(crate) fn invalid(message: impl Into<String>) -> Fault {
    Fault::product(message).with_kind(FaultKind::InvalidResponse)
}

/// The same fault for a request that a write led to. That write has had its effect.
pub(super) fn after_write(fault: Fault) -> Fault {
    let blamed = if fault.blame() == Blame::Product { Fault::product } else { Fault::ours };
    blamed(fault.to_string()).with_kind(fault.kind()).with_source(fault)
}

fn is_exhaustion(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::AddrNotAvailable | ErrorKind::OutOfMemory)
        || error.raw_os_error().is_some_and(|code| NO_DESCRIPTORS.contains(&code))
}

fn find<E: Error + 'static>(error: &Cause) -> Option<&E> {
    causes(error).find_map(|one| one.downcast_ref())
}

/// The innermost cause.
fn cause(error: &Cause) -> String {
    excerpt(&causes(error).last().unwrap_or(error).to_string())
}

fn causes(error: &Cause) -> impl Iterator<Item = &Cause> {
    // `io::Error::source` skips the error that it wraps.
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(io) => io.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}
