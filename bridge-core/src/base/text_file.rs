//! Text files as editors and operating systems save them.

use std::io::{self, Read as _};
use std::path::Path;

use super::Ceiling;

/// Reads a text file of up to [`Ceiling::FILE`]: UTF-8 or UTF-16, with or without a byte-order mark.
/// Line ends become `\n`.
///
/// # Errors
/// If the file cannot be read, is too large, or is in another encoding.
pub fn read_text(path: &Path) -> io::Result<String> {
    decode(read_bytes(path)?).map(unix_lines)
}

/// As [`read_text`], but what is not Unicode is read as Windows-1252, which spreadsheets save.
pub(crate) fn read_legacy_text(path: &Path) -> io::Result<String> {
    const FROM_0X80: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";
    let bytes = read_bytes(path)?;
    let special = |byte: u8| FROM_0X80.chars().nth(byte.checked_sub(0x80)?.into());
    match decode(bytes.clone()) {
        Err(_) if !bytes.contains(&0) => {
            Ok(bytes.into_iter().map(|byte| special(byte).unwrap_or(byte.into())).collect())
        }
        unicode => unicode,
    }
    .map(unix_lines)
}

fn unix_lines(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let (mut bytes, most) = (Vec::new(), Ceiling::FILE.get());
    std::fs::File::open(path)?.take((most as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() > most {
        let message = format!("it is larger than {}", Ceiling::FILE);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

fn decode(bytes: Vec<u8>) -> io::Result<String> {
    let text = match bytes.as_slice() {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = 1 + good.iter().filter(|byte| **byte == b'\n').count();
            invalid(format!("line {line} is not UTF-8; save the file as UTF-8"))
        })?,
    };
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> io::Result<String> {
    let (pairs, odd) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok();
    text.filter(|_| odd.is_empty())
        .ok_or_else(|| invalid("it is not valid UTF-16; save the file as UTF-8".to_owned()))
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}
