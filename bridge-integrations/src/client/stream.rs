//! A body as lines or server-sent events.

use std::fmt;

use bridge_core::Fault;
use encoding_rs::Encoding;

use super::framing::{EventDraft, LineSplitter, TooLong};
use super::head::decode;
use super::{Response, failure};

/// The lines of a body, which end in LF, CRLF or CR.
pub struct Lines {
    response: Response,
    splitter: LineSplitter,
    charset: &'static Encoding,
    ended: bool,
}

impl Lines {
    pub(super) fn new(response: Response) -> Self {
        let charset = response.head.charset();
        Self { response, splitter: LineSplitter::default(), charset, ended: false }
    }

    /// The next line without its ending, or `None` after the last. Nothing is lost if the future
    /// is dropped.
    ///
    /// # Errors
    /// If the body is cut short, or a line outgrows the limit or is not text.
    pub async fn next(&mut self) -> Result<Option<String>, Fault> {
        let Some(line) = self.next_bytes().await? else { return Ok(None) };
        let (text, true) = decode(&line, self.charset) else {
            let problem = format!("a line of the answer is not {} text", self.charset.name());
            return Err(failure::invalid(problem).context(self.response.name()));
        };
        Ok(Some(text.into_owned()))
    }

    async fn next_bytes(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        while !self.ended {
            match self.splitter.next(self.response.limit) {
                Ok(None) => match self.response.chunk().await? {
                    Some(chunk) => self.splitter.feed(chunk),
                    None => self.ended = true,
                },
                Ok(line) => return Ok(line),
                Err(TooLong) => return Err(self.response.too_long("a line")),
            }
        }
        Ok(self.splitter.finish())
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
    draft: EventDraft,
}

impl Events {
    pub(super) fn new(lines: Lines) -> Self {
        Self { lines, draft: EventDraft::default() }
    }

    /// The next event that has a `data` field, or `None` after the last. Nothing is lost if the
    /// future is dropped.
    ///
    /// # Errors
    /// If the body is cut short, or an event outgrows the limit.
    pub async fn next(&mut self) -> Result<Option<Event>, Fault> {
        loop {
            match self.next_block().await? {
                Some((name, Some(data))) => return Ok(Some(Event { name, data })),
                Some((_, None)) => {}
                None => return Ok(None),
            }
        }
    }

    /// The next name and data. Some servers mark a stream's end with a name alone.
    pub(crate) async fn next_block(
        &mut self,
    ) -> Result<Option<(Option<String>, Option<String>)>, Fault> {
        while let Some(line) = self.lines.next().await? {
            if self.draft.feed(&line) {
                break;
            } else if self.draft.size() > self.lines.response.limit {
                return Err(self.lines.response.too_long("an event"));
            }
        }
        Ok(self.draft.finish())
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
