//! JSON from a product, before it is parsed.

use std::borrow::Cow;

use bridge_core::{Ceiling, Fault, FaultKind};

/// Counts a document's values, each of which takes far more memory than its text, and puts
/// integers beyond 64 bits in quotation marks, since parsing would round them. Other text is
/// returned as it is.
///
/// # Errors
/// If there are more values than [`Ceiling::VALUES`].
pub(crate) fn prepare(text: &str) -> Result<Cow<'_, str>, Fault> {
    if !text.trim_start().starts_with(['[', '{']) {
        return Ok(text.into());
    }
    let (bytes, mut at, mut values) = (text.as_bytes(), 0, 1);
    let (mut quoted, mut copied) = (String::new(), 0);
    while let Some(byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match byte {
            b',' | b'[' | b'{' => values += 1,
            b'"' => {
                while let Some(byte) = bytes.get(at).filter(|byte| **byte != b'"') {
                    at += if *byte == b'\\' { 2 } else { 1 };
                }
                at += 1;
            }
            b'-' | b'0'..=b'9' => {
                let is_numeric = |byte: &&u8| byte.is_ascii_digit() || b".eE+-".contains(byte);
                at += bytes[at..].iter().take_while(is_numeric).count();
                if is_beyond_64_bits(&text[start..at]) {
                    quoted.extend([&text[copied..start], "\"", &text[start..at], "\""]);
                    copied = at;
                }
            }
            _ => {}
        }
    }
    if values > Ceiling::VALUES.get() {
        let problem = format!("the JSON has more than {}", Ceiling::VALUES);
        return Err(Fault::ours(problem).with_kind(FaultKind::TooLarge));
    }
    Ok(if copied == 0 { text.into() } else { (quoted + &text[copied..]).into() })
}

fn is_beyond_64_bits(number: &str) -> bool {
    number.len() >= 20
        && number.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit())
        && number.parse::<u64>().is_err()
        && number.parse::<i64>().is_err()
}
