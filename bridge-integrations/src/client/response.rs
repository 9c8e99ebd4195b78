//! An answer whose body is still on its way.

use std::fmt;
use std::sync::Mutex;

use bridge_core::{Fault, FaultKind, excerpt};
use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};

use super::head::Head;
use super::origin::Probe;
use super::{Answer, Call, Connection, Events, Lines, failure};

/// The head of an answer. Take the body whole, or as lines or events.
pub struct Response {
    pub(super) head: Head,
    body: Body,
    pub(super) limit: usize,
    _probe: Option<Probe>,
}

enum Body {
    Coming(Box<reqwest::Response>),
    Upgraded(Connection),
    Empty,
}

impl Response {
    pub(super) async fn new(
        call: &Call,
        name: &str,
        mut response: reqwest::Response,
        probe: Option<Probe>,
    ) -> Result<Self, Fault> {
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let body = match status {
            StatusCode::SWITCHING_PROTOCOLS => {
                let upgraded = response.upgrade().await.map_err(failure::interrupted)?;
                Body::Upgraded(Connection(Mutex::new(upgraded)))
            }
            // These may name the encoding of a body that they do not have.
            StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED => Body::Empty,
            _ if call.method == Method::HEAD => Body::Empty,
            _ => Body::Coming(Box::new(response)),
        };
        let head =
            Head { name: name.to_owned(), status, headers, follows_write: call.follows_write };
        Ok(Self { head, body, limit: call.limit, _probe: probe })
    }

    /// The request's method and path, for messages.
    pub fn name(&self) -> &str {
        &self.head.name
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.head.status
    }

    /// The headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.head.headers
    }

    /// The content type in lower case and without parameters, or nothing.
    pub fn media_type(&self) -> String {
        self.head.media_type()
    }

    /// Itself, if the status is 2xx.
    ///
    /// # Errors
    /// Otherwise, [`Answer::fault`].
    pub async fn success(self) -> Result<Self, Fault> {
        if self.status().is_success() { Ok(self) } else { Err(self.read().await?.fault()) }
    }

    /// Reads the whole body. The limit applies to it after decompression.
    ///
    /// # Errors
    /// If it is cut short or outgrows the limit.
    pub async fn read(mut self) -> Result<Answer, Fault> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if body.len() + chunk.len() > self.limit {
                return Err(self.too_long("the answer"));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Answer::new(self.head, body))
    }

    /// The body line by line.
    pub fn lines(self) -> Lines {
        Lines::new(self)
    }

    /// The body as server-sent events.
    pub fn events(self) -> Events {
        Events::new(self.lines())
    }

    /// The next bytes, decompressed, or `None` at the end. The caller bounds what it keeps.
    ///
    /// # Errors
    /// If the body is cut short, or cannot be decompressed.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        let Body::Coming(body) = &mut self.body else { return Ok(None) };
        let chunk = body.chunk().await;
        let chunk = chunk.map_err(|error| failure::interrupted(error).context(self.name()))?;
        let Some(encoding) = self.head.unknown_encoding().filter(|_| chunk.is_some()) else {
            return Ok(chunk);
        };
        let (name, status, encoding) = (self.name(), self.status(), excerpt(&encoding));
        let blamed = if status.is_server_error() { Fault::product } else { Fault::ours };
        Err(blamed(format!(
            "{name} answered {status} with a body that cannot be read (it is compressed with \
             {encoding}, which was not asked for)"
        ))
        .with_kind(FaultKind::InvalidResponse)
        .with_status(status.into()))
    }

    /// The connection, after `101 Switching Protocols`.
    ///
    /// # Errors
    /// If the server did not hand it over.
    pub fn upgrade(self) -> Result<Connection, Fault> {
        let Body::Upgraded(connection) = self.body else {
            let Head { name, status, .. } = self.head;
            let refusal = format!("{name} answered {status}, and did not switch protocols");
            return Err(failure::invalid(refusal).with_status(status.into()));
        };
        Ok(connection)
    }

    pub(super) fn too_long(&self, what: &str) -> Fault {
        failure::too_long(what, self.limit).context(self.name())
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response").field("status", &self.status()).finish_non_exhaustive()
    }
}
