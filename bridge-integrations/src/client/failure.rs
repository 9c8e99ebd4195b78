//! Whose fault it is when a request gets no answer.

use std::error::Error;
use std::io::{self, ErrorKind};

use bridge_core::{Fault, excerpt};
use rustls::CertificateError::{NotValidForName, NotValidForNameContext};
use tokio::net::TcpSocket;
use url::Url;

/// `ENFILE` and `EMFILE` on every Unix, and `WSAEMFILE`. The standard library has no kind for them.
const NO_DESCRIPTORS: &[i32] = if cfg!(windows) { &[10024] } else { &[23, 24] };

type Cause = dyn Error + 'static;

/// The request was sent, and got no answer.
pub(super) fn unanswered(error: &Cause, url: &Url) -> Fault {
    // That is how a port that speaks only TLS treats plain HTTP.
    let hint = match (url.scheme(), url.port()) {
        ("http", Some(443 | 8443)) => "; if it speaks TLS, write https://",
        _ => "",
    };
    Fault::product(match kind(error) {
        Some(ErrorKind::TimedOut) => "no answer came in time".to_owned(),
        Some(ErrorKind::InvalidData) => {
            format!("the answer is not valid HTTP: {}{hint}", cause(error))
        }
        _ => {
            format!("the connection was dropped before a valid answer came: {}{hint}", cause(error))
        }
    })
}

/// There was no connection to send the request on.
pub(super) fn unconnected(error: &Cause, url: &Url, proxied: bool) -> Fault {
    let (cause, origin) = (cause(error), url.origin().ascii_serialization());
    // Without a descriptor to ask through, the resolver says that the name is unknown.
    let probe = TcpSocket::new_v4().err();
    let mut io_errors = causes(error).filter_map(|one| one.downcast_ref()).chain(&probe);
    let fault = if let Some(cause) = io_errors.find(|error| is_exhaustion(error)) {
        Fault::ours(format!(
            "this machine has no free socket: {cause}; lower the parallelism or raise `ulimit -n`"
        ))
    } else if let Some(tls) = causes(error).find_map(|one| one.downcast_ref::<rustls::Error>()) {
        let hint = match tls {
            rustls::Error::InvalidMessage(_) => "if it speaks plain HTTP, write http://",
            rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
                "use a name that its certificate has"
            }
            _ => "if its certificate is from a private authority, set `ca` under [transport]",
        };
        Fault::ours(format!("no TLS connection to {origin}: {tls}; {hint}"))
    } else if proxied {
        Fault::ours(format!("cannot connect to {origin} through the proxy: {cause}"))
    } else {
        Fault::product(format!("cannot connect to {origin}: {cause}"))
    };
    fault.without_effect()
}

/// The answer began and did not end.
pub(super) fn cut_short(error: &Cause) -> Fault {
    Fault::product(match kind(error) {
        Some(ErrorKind::TimedOut) => "the answer did not end in time".to_owned(),
        Some(ErrorKind::InvalidData) => format!("the answer is not valid HTTP: {}", cause(error)),
        _ => format!("the connection was dropped in the middle of the answer: {}", cause(error)),
    })
}

/// Something outgrew the limit.
pub(super) fn too_long(what: &str, limit: usize) -> Fault {
    Fault::product(format!(
        "{what} did not end within {limit} bytes; if that is expected, raise `max_body_bytes` \
         under [transport]"
    ))
}

fn is_exhaustion(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::AddrNotAvailable | ErrorKind::OutOfMemory)
        || error.raw_os_error().is_some_and(|code| NO_DESCRIPTORS.contains(&code))
}

fn kind(error: &Cause) -> Option<ErrorKind> {
    causes(error).find_map(|one| one.downcast_ref()).map(io::Error::kind)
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
