//! Reading a call's arguments, in the forms that servers send.

use bridge_core::Value;
use bridge_core::capability::Args;

const NOT_AN_OBJECT: &str = "the arguments must be one JSON object; call it again";

/// Reads an object, or text that holds one. Empty values around the object count for nothing:
/// servers send `""` for no arguments, and `{}""` when they join a placeholder to that.
///
/// The error never quotes the text, which may hold a password.
pub(super) fn read(written: Value) -> Result<Args, String> {
    let text = match written {
        Value::Object(args) => return Ok(args),
        Value::Null => return Ok(Args::new()),
        Value::String(text) => text,
        _ => return Err(NOT_AN_OBJECT.to_owned()),
    };
    let mut found = None;
    for value in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
        let value = value.map_err(|error| {
            format!("the arguments are not valid JSON ({error}); call it again")
        })?;
        let is_empty =
            value.is_null() || value == "" || value.as_object().is_some_and(Args::is_empty);
        if !is_empty && found.replace(value).is_some() {
            return Err(NOT_AN_OBJECT.to_owned());
        }
    }
    // A string here was encoded twice. Each level doubles its escapes, so there can be only a few.
    read(found.unwrap_or_default())
}
