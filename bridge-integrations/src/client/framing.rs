//! Lines from chunks of bytes, and server-sent events from lines, with no I/O.
//!
//! Bytes become text only once a line is whole, so a character split between chunks stays intact.
//! The common SSE crates buffer without bound and drop an event that the body's end completes.

use bytes::{Buf as _, Bytes};

/// Splits at LF, CRLF or CR.
#[derive(Default)]
pub(super) struct LineSplitter {
    unread: Bytes,
    line: Vec<u8>,
    after_cr: bool,
}

/// A line has outgrown its limit.
#[derive(Debug, PartialEq)]
pub(super) struct TooLong;

impl LineSplitter {
    /// Takes the next chunk, once [`next`](Self::next) has used up the last.
    pub(super) fn feed(&mut self, chunk: Bytes) {
        self.unread = chunk;
    }

    /// The next whole line, or `None` if that needs another chunk.
    pub(super) fn next(&mut self, limit: usize) -> Result<Option<Vec<u8>>, TooLong> {
        if !self.unread.is_empty() && std::mem::take(&mut self.after_cr) && self.unread[0] == b'\n'
        {
            self.unread.advance(1);
        }
        let end = self.unread.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        self.line.extend_from_slice(&self.unread.split_to(end.unwrap_or(self.unread.len())));
        if self.line.len() > limit {
            return Err(TooLong);
        }
        Ok(end.map(|_| {
            self.after_cr = self.unread.get_u8() == b'\r';
            std::mem::take(&mut self.line)
        }))
    }

    /// The line that the body's end completes.
    pub(super) fn finish(&mut self) -> Option<Vec<u8>> {
        (!self.line.is_empty()).then(|| std::mem::take(&mut self.line))
    }
}

/// The fields of one event so far.
#[derive(Default)]
pub(super) struct EventDraft {
    name: Option<String>,
    /// Each `data` field, with a line feed after it.
    data: String,
}

impl EventDraft {
    /// Takes a line, and says whether it ends an event.
    pub(super) fn feed(&mut self, line: &str) -> bool {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => self.name = Some(value.to_owned()),
            "data" => self.data.extend([value, "\n"]),
            _ => {}
        }
        line.is_empty() && self.has_begun()
    }

    pub(super) fn size(&self) -> usize {
        self.data.len()
    }

    /// Its name and its data, if it has either.
    pub(super) fn finish(&mut self) -> Option<(Option<String>, Option<String>)> {
        self.has_begun()
            .then(|| (self.name.take(), self.data.pop().map(|_| std::mem::take(&mut self.data))))
    }

    fn has_begun(&self) -> bool {
        self.name.is_some() || !self.data.is_empty()
    }
}
