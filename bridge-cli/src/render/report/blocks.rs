//! The report's data: blocks of JSON Lines in `<script>` elements that a browser does not run.
//!
//! A browser passes over such a block quickly, and `web/report.js` parses one only when it needs it.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use base64::write::EncoderWriter;
use bridge_core::Handle;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use crate::render::jsonl::write_line;

/// A block is written once it has so many bytes.
const FULL: usize = 256 * 1024;
/// So many bytes are written as text, so that a small report can be searched with any tool. The
/// rest is compressed.
const PLAIN: usize = 2 * 1024 * 1024;

/// Lines of one kind that are not written yet.
pub(super) struct Block {
    kind: &'static str,
    /// The run on each line, where the page looks lines up by run.
    keys: Vec<Handle>,
    lines: Vec<u8>,
}

impl Block {
    pub(super) fn new(kind: &'static str) -> Self {
        Self { kind, keys: Vec::new(), lines: Vec::new() }
    }
}

pub(super) struct Blocks<W> {
    out: W,
    written: usize,
}

impl<W: Write> Blocks<W> {
    pub(super) fn new(out: W) -> Self {
        Self { out, written: 0 }
    }

    /// Writes all that there is of a kind.
    pub(super) fn all(
        &mut self,
        kind: &'static str,
        items: impl IntoIterator<Item = impl Serialize>,
    ) -> io::Result<()> {
        let mut block = Block::new(kind);
        items.into_iter().try_for_each(|item| self.add(&mut block, None, &item))?;
        self.write(&mut block)
    }

    /// Adds a line to a block, and writes the block if that fills it.
    pub(super) fn add(
        &mut self,
        block: &mut Block,
        key: Option<Handle>,
        item: &impl Serialize,
    ) -> io::Result<()> {
        block.keys.extend(key);
        write_line(&mut block.lines, item)?;
        if block.lines.len() >= FULL { self.write(block) } else { Ok(()) }
    }

    /// Writes a block, and leaves it empty.
    pub(super) fn write(&mut self, block: &mut Block) -> io::Result<()> {
        let Block { kind, keys, lines } = std::mem::replace(block, Block::new(block.kind));
        if lines.is_empty() {
            return Ok(());
        }
        let keys = keys.iter().map(Handle::as_str).collect::<Vec<_>>().join(" ");
        self.written = self.written.saturating_add(lines.len());
        if self.written <= PLAIN {
            self.open("application/x-ndjson", kind, &keys)?;
            self.out.write_all(&without_markup(&lines))?;
        } else {
            self.open("application/gzip", kind, &keys)?;
            let base64 = EncoderWriter::new(&mut self.out, &BASE64_STANDARD);
            let mut gzip = GzEncoder::new(base64, Compression::new(3));
            gzip.write_all(&lines)?;
            gzip.finish()?.finish()?;
        }
        writeln!(self.out, "</script>")
    }

    /// Writes a blob, which the page decodes when it is looked at.
    pub(super) fn media(&mut self, key: &str, bytes: &[u8]) -> io::Result<()> {
        let key = key.replace('&', "&amp;").replace('"', "&quot;");
        self.open("application/octet-stream", "media", &key)?;
        writeln!(self.out, "{}</script>", BASE64_STANDARD.encode(bytes))
    }

    fn open(&mut self, media_type: &str, kind: &str, keys: &str) -> io::Result<()> {
        write!(self.out, r#"<script type="{media_type}" data-kind="{kind}" data-keys="{keys}">"#)
    }
}

/// The same JSON with nothing in it that could end its element. These bytes occur only in strings.
fn without_markup(json: &[u8]) -> Vec<u8> {
    let mut safe = Vec::with_capacity(json.len());
    for byte in json {
        match byte {
            b'<' => safe.extend(br"\u003c"),
            b'>' => safe.extend(br"\u003e"),
            _ => safe.push(*byte),
        }
    }
    safe
}
