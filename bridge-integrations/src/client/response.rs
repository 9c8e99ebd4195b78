//! An answer whose body is still on its way.

use std::pin::pin;
use std::{fmt, io};

use bridge_core::Fault;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use tokio::time::{Instant, timeout_at};

use super::wire::Body;
use super::{Answer, Connection, Events, Lines, Pool, answer, failure};

/// The head of an answer. Take the body whole, or as lines or events.
pub struct Response {
    name: String,
    status: StatusCode,
    headers: HeaderMap,
    /// `None` once its connection has gone back to the pool, which is `home` with the origin.
    body: Option<Body>,
    home: (Pool, String),
    pub(super) limit: usize,
    deadline: Option<Instant>,
}

impl Response {
    pub(super) fn new(
        name: String,
        head: http::Response<()>,
        body: Body,
        home: (Pool, String),
        limit: usize,
        deadline: Option<Instant>,
    ) -> Self {
        let (status, headers) = (head.status(), head.into_parts().0.headers);
        let mut response = Self { name, status, headers, body: Some(body), home, limit, deadline };
        response.free_connection();
        response
    }

    fn free_connection(&mut self) {
        if let Some(body) = self.body.take_if(|body| body.leaves_it_free()) {
            let (pool, origin) = &mut self.home;
            pool.put(std::mem::take(origin), body.into_connection());
        }
    }

    /// The request's method and path, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// The content type in lower case and without parameters, or nothing.
    pub fn media_type(&self) -> String {
        answer::media_type(self.headers())
    }

    /// Itself, if the status is 2xx.
    ///
    /// # Errors
    /// Otherwise, [`Answer::fault`].
    pub async fn success(self) -> Result<Self, Fault> {
        if self.status().is_success() { Ok(self) } else { Err(self.read().await?.fault()) }
    }

    /// Reads the whole body.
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
        Ok(Answer::new(self.name, self.status, self.headers, body))
    }

    /// The body line by line.
    pub fn lines(self) -> Lines {
        Lines::new(self)
    }

    /// The body as server-sent events.
    pub fn events(self) -> Events {
        Events::new(self.lines())
    }

    /// The next bytes as they came, or `None` at the end. The caller bounds what it keeps.
    ///
    /// # Errors
    /// If the body is cut short.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        let Some(body) = &mut self.body else { return Ok(None) };
        let chunk = before(self.deadline, pin!(body.chunk())).await;
        self.free_connection();
        chunk.map_err(|error| failure::cut_short(&error).context(&self.name))
    }

    /// The connection, after `101 Switching Protocols`.
    ///
    /// # Errors
    /// If the server did not hand it over.
    pub fn upgrade(self) -> Result<Connection, Fault> {
        let switched = self.body.filter(|_| self.status == StatusCode::SWITCHING_PROTOCOLS);
        let refused = || {
            Fault::product(format!(
                "{} answered {}, and did not switch protocols",
                self.name, self.status
            ))
        };
        switched.map(Body::into_connection).ok_or_else(refused)
    }

    pub(super) fn too_long(&self, what: &str) -> Fault {
        failure::too_long(what, self.limit).context(&self.name)
    }
}

/// Fails as timed out at the deadline, if there is one.
pub(super) async fn before<T>(
    deadline: Option<Instant>,
    work: impl Future<Output = io::Result<T>> + Unpin,
) -> io::Result<T> {
    match deadline {
        Some(end) => timeout_at(end, work).await.unwrap_or(Err(io::ErrorKind::TimedOut.into())),
        None => work.await,
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response").field("status", &self.status()).finish_non_exhaustive()
    }
}
