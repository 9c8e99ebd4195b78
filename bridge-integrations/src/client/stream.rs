//! A body as lines or server-sent events.
//!
//! Bytes become text only once a line is whole, so a character split between chunks stays intact.
//! The common SSE crates buffer without bound and drop an event that the body's end completes.

use std::fmt;

use bridge_core::Fault;
use bytes::{Buf as _, Bytes};

use super::Response;

/// The lines of a body, which end in LF, CRLF or CR.
pub struct Lines {
    response: Response,
    unread: Bytes,
    line: Vec<u8>,
    after_cr: bool,
    ended: bool,
}

impl Lines {
    pub(super) fn new(response: Response) -> Self {
        Self { response, unread: Bytes::new(), line: Vec::new(), after_cr: false, ended: false }
    }

    /// The next line without its ending, or `None` after the last. Nothing is lost if the future
    /// is dropped.
    ///
    /// # Errors
    /// If the body is cut short, or a line outgrows the limit.
    pub async fn next(&mut self) -> Result<Option<String>, Fault> {
        while !self.ended {
            if self.unread.is_empty() {
                let chunk = self.response.chunk().await?;
                self.ended = chunk.is_none();
                self.unread = chunk.unwrap_or_default();
                continue;
            }
            if std::mem::take(&mut self.after_cr) && self.unread.starts_with(b"\n") {
                self.unread.advance(1);
            }
            let end = self.unread.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            self.line.extend_from_slice(&self.unread.split_to(end.unwrap_or(self.unread.len())));
            if self.line.len() > self.response.limit {
                return Err(self.response.too_long("a line"));
            }
            if end.is_some() {
                self.after_cr = self.unread.get_u8() == b'\r';
                return Ok(Some(self.take()));
            }
        }
        Ok((!self.line.is_empty()).then(|| self.take()))
    }

    fn take(&mut self) -> String {
        let line = std::mem::take(&mut self.line);
        String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').to_owned()
    }
}

/// One server-sent event.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Its `event` field.
    pub name: Option<String>,
    /// Its `data` fields, joined by line feeds.
    pub data: String,
}

/// The server-sent events of a body.
pub struct Events {
    lines: Lines,
    name: Option<String>,
    /// Each `data` field so far, with a line feed after it.
    data: String,
}

impl Events {
    pub(super) fn new(lines: Lines) -> Self {
        Self { lines, name: None, data: String::new() }
    }

    /// The next event that has a name or data, or `None` after the last. Nothing is lost if the
    /// future is dropped.
    ///
    /// # Errors
    /// If the body is cut short, or an event outgrows the limit.
    pub async fn next(&mut self) -> Result<Option<Event>, Fault> {
        while let Some(line) = self.lines.next().await? {
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            match field {
                "event" => self.name = Some(value.to_owned()),
                "data" => self.data.extend([value, "\n"]),
                _ if line.is_empty() && self.has_begun() => break,
                _ => {}
            }
            if self.data.len() > self.lines.response.limit {
                return Err(self.lines.response.too_long("an event"));
            }
        }
        Ok(self.has_begun().then(|| {
            self.data.pop();
            Event { name: self.name.take(), data: std::mem::take(&mut self.data) }
        }))
    }

    fn has_begun(&self) -> bool {
        self.name.is_some() || !self.data.is_empty()
    }
}

impl fmt::Debug for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lines").finish_non_exhaustive()
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}
