//! An answer whose body is still on its way.

use std::fmt;

use bridge_core::Fault;
use bytes::Bytes;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use super::{Answer, Events, Lines, answer, failure};

/// The head of an answer. Take the body whole, or as lines or events.
pub struct Response {
    name: String,
    inner: reqwest::Response,
    pub(super) limit: usize,
}

impl Response {
    pub(super) fn new(name: String, inner: reqwest::Response, limit: usize) -> Self {
        Self { name, inner, limit }
    }

    /// The request's method and path, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    /// The headers.
    pub fn headers(&self) -> &HeaderMap {
        self.inner.headers()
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
        let headers = std::mem::take(self.inner.headers_mut());
        Ok(Answer::new(self.name, self.inner.status(), headers, body))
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
        self.inner.chunk().await.map_err(|error| failure::cut_short(&error).context(&self.name))
    }

    /// The connection, after `101 Switching Protocols`.
    ///
    /// # Errors
    /// If the server did not hand it over.
    pub async fn upgrade(self) -> Result<reqwest::Upgraded, Fault> {
        self.inner.upgrade().await.map_err(|error| failure::cut_short(&error).context(&self.name))
    }

    pub(super) fn too_long(&self, what: &str) -> Fault {
        failure::too_long(what, self.limit).context(&self.name)
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response").field("status", &self.status()).finish_non_exhaustive()
    }
}
