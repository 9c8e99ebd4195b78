//! Text files as editors and operating systems save them.

use std::io::{self, Read as _};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::Ceiling;

/// Reads a text file of up to [`Ceiling::FILE`]: UTF-8 or UTF-16, with or without a byte-order mark.
/// Line ends become `\n`.
///
/// # Errors
/// If the file cannot be read, is too large, or is in another encoding.
pub fn read_text(path: &Path) -> io::Result<String> {
    decode(&read_bytes(path)?)
}

/// Decodes as [`read_text`] does, but what is not Unicode as Windows-1252, which spreadsheets save.
pub(crate) fn decode_legacy(bytes: &[u8]) -> io::Result<String> {
    decode(bytes).or_else(|error| {
        if bytes.contains(&0) { Err(error) } else { Ok(unix_lines(&WINDOWS_1252.decode(bytes).0)) }
    })
}

fn unix_lines(text: &str) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() }
}

pub(crate) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let (mut bytes, most) = (Vec::new(), Ceiling::FILE.get());
    std::fs::File::open(path)?.take((most as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() > most {
        let message = format!("it is larger than {}", Ceiling::FILE);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

fn decode(bytes: &[u8]) -> io::Result<String> {
    let encoding = match bytes {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => UTF_16LE,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => UTF_16BE,
        _ => UTF_8,
    };
    if let Some(text) = encoding.decode_without_bom_handling_and_without_replacement(bytes) {
        return Ok(unix_lines(text.trim_start_matches('\u{feff}')));
    }
    let problem = if encoding == UTF_8 {
        let lines = bytes[..Encoding::utf8_valid_up_to(bytes)].split(|byte| *byte == b'\n');
        format!("line {} is not UTF-8", lines.count())
    } else {
        "it is not valid UTF-16".to_owned()
    };
    Err(io::Error::new(io::ErrorKind::InvalidData, problem + "; save the file as UTF-8"))
}
