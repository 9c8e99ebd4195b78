//! Credentials that Bridge never asked for, known by the names that a result gives them.

use serde_json::Value;

/// How such a name ends, whatever its letter case and its separators.
const ENDINGS: [&str; 11] = [
    "accesstoken",
    "refreshtoken",
    "idtoken",
    "authtoken",
    "apitoken",
    "bearertoken",
    "sessiontoken",
    "apikey",
    "secretkey",
    "privatekey",
    "clientsecret",
];
const SHORTEST: usize = 8;
/// A bare `token` may also be a word of a text or a currency.
const SHORTEST_BARE: usize = 16;

/// Visits each one, at any depth.
pub(super) fn visit(value: &Value, found: &mut impl FnMut(&str)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| visit(item, found)),
        Value::Object(fields) => {
            for (name, field) in fields {
                match field {
                    Value::String(text) if is_token(name, text) => found(text),
                    _ => visit(field, found),
                }
            }
        }
        _ => {}
    }
}

fn is_token(name: &str, text: &str) -> bool {
    if name.eq_ignore_ascii_case("token") || name.eq_ignore_ascii_case("jwt") {
        return text.len() >= SHORTEST_BARE && !text.contains(' ');
    }
    let ends_with = |ending: &&str| {
        let letters = name.bytes().rev().filter(u8::is_ascii_alphanumeric);
        letters.map(|byte| byte.to_ascii_lowercase()).take(ending.len()).eq(ending.bytes().rev())
    };
    text.len() >= SHORTEST && text != super::REDACTED && ENDINGS.iter().any(ends_with)
}
