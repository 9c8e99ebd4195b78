//! Values as they are stored. Whatever is written can be read again.

use bridge_core::store::StoreError;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A product's answer may be nested to serde_json's limit of 128, and an entry wraps it further.
const DEEPEST: usize = 192;

pub(crate) fn encode(value: &impl Serialize) -> Result<String, StoreError> {
    let text = serde_json::to_string(value).map_err(unstorable)?;
    if is_too_deep(&text) {
        return Err(unstorable(format_args!("it is nested more than {DEEPEST} levels deep")));
    }
    Ok(text)
}

/// The error says where the text is wrong and never quotes it, because it is a run's content.
pub(crate) fn decode<T: DeserializeOwned>(text: &str, what: &str) -> Result<T, String> {
    let damaged = |column| format!("{what} cannot be read at byte {column}");
    if is_too_deep(text) {
        return Err(damaged(0));
    }
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.disable_recursion_limit();
    let value = T::deserialize(&mut reader).and_then(|value| reader.end().map(|()| value));
    value.map_err(|error| damaged(error.column()))
}

/// Reads back what was just encoded. JSON has no NaN, so that can fail.
pub(crate) fn reread<T: DeserializeOwned>(text: &str) -> Result<T, StoreError> {
    decode(text, "it").map_err(|_| unstorable("it holds a number that is not finite"))
}

fn unstorable(why: impl std::fmt::Display) -> StoreError {
    StoreError::Failed(format!("a value cannot be stored: {why}"))
}

fn is_too_deep(json: &str) -> bool {
    // Counting is vectorised, and settles nearly every case.
    if json.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count() <= DEEPEST {
        return false;
    }
    let (mut depth, mut in_string, mut bytes) = (0_usize, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !in_string && depth == DEEPEST => return true,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}
