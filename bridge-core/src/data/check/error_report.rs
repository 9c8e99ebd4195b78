//! Telling a body that only reports an error from one that holds what was asked for.

use serde_json::{Map, Value};

/// Names are compared in lower case and without `_` and `-`.
const VERDICTS: &str = "ok success succeeded successful issuccess";
const ERRORS: &str = "error err errormessage errormsg errmsg errorcode errcode exception fault";
const STATUSES: &str = "status statuscode code result type";
const IDENTITIES: &str = "id uuid key slug number name title";
/// What stands beside an error, or inside one, and is no content.
const ENVELOPE: &str = "message msg detail details description errordescription errortype reason \
    hint title errors retryafter requestid traceid timestamp path locations extensions field \
    source meta metadata responsemetadata headers documentationurl";
/// What an error's field holds when there is none.
const NO_ERROR: [&str; 6] = ["", "0", "ok", "none", "success", "null"];

/// Whether a body says that its request failed, and holds nothing of what was asked for. Whatever
/// its status, such an answer cannot show that something is absent.
///
/// ```
/// use bridge_core::{check::is_error_report, json};
///
/// assert!(is_error_report(&json!({ "error": "rate limit", "items": [] })));
/// assert!(!is_error_report(&json!({ "error": null, "items": [] })));
/// assert!(!is_error_report(&json!({ "id": 7, "job": "backup", "error": "disk full" })));
/// ```
pub fn is_error_report(body: &Value) -> bool {
    match body {
        Value::Object(fields) => reports_error(fields),
        Value::String(text) if text.trim_start().starts_with('{') => {
            serde_json::from_str(text).is_ok_and(|fields| reports_error(&fields))
        }
        _ => false,
    }
}

fn reports_error(fields: &Map<String, Value>) -> bool {
    let any = |names: &str, holds: fn(&Value) -> bool| {
        fields.iter().any(|(name, value)| is_among(name, names) && holds(value))
    };
    let is_content = |(name, value): &(&String, &Value)| match is_among(name, "status") {
        true => value.is_string() && !is_failure(value),
        false if is_among(name, "name") && names_an_error(value) => false,
        false => !is_about_error(name) && !is_among(name, "id jsonrpc") && is_set(value),
    };
    let content: Vec<&Value> = fields.iter().filter(is_content).map(|(_, value)| value).collect();
    // One thing that has failed, such as a build, is a result.
    if any(IDENTITIES, is_set) && !content.is_empty() {
        return false;
    }
    let has_results = content.iter().copied().any(has_items);
    any(VERDICTS, |value| *value == false)
        || (!has_results && (any(ERRORS, is_set) || any(STATUSES, is_failure)))
        || (content.is_empty() && any("errors", lists_failures))
}

/// GraphQL answers 200 to a query that it could not run, or ran only in part.
pub(super) fn is_graphql_error(body: &Value) -> bool {
    let Some(fields) = body.as_object() else { return false };
    let is_response = fields.keys().all(|key| matches!(&**key, "data" | "errors" | "extensions"));
    is_response && fields.contains_key("data") && body["errors"][0]["message"].is_string()
}

/// Records of errors, as a log has them, say more than what went wrong.
fn lists_failures(errors: &Value) -> bool {
    let is_failure = |error: &Value| match error {
        Value::Object(fields) => {
            fields.keys().all(|name| is_about_error(name) && !is_among(name, "timestamp"))
        }
        other => other.is_string(),
    };
    match errors {
        Value::Array(items) => !items.is_empty() && items.iter().all(is_failure),
        other => !other.is_number() && is_set(other),
    }
}

/// An object without a list, such as the paging of an empty page, holds no results.
fn has_items(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields.values().any(has_items),
        _ => false,
    }
}

fn names_an_error(name: &Value) -> bool {
    name.as_str().is_some_and(|name| name.ends_with("Error") || name.ends_with("Exception"))
}

fn is_failure(status: &Value) -> bool {
    match status {
        Value::String(text) => is_among(text, "error fail failure"),
        other => other.as_u64().is_some_and(|code| (400..600).contains(&code)),
    }
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_i64().is_some_and(|code| code != 0),
        Value::String(text) => !NO_ERROR.iter().any(|none| text.trim().eq_ignore_ascii_case(none)),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields.values().any(is_set),
    }
}

fn is_about_error(name: &str) -> bool {
    [VERDICTS, ERRORS, ENVELOPE, "status statuscode code type"]
        .iter()
        .any(|all| is_among(name, all))
}

fn is_among(name: &str, names: &str) -> bool {
    let letters = || name.bytes().filter(|c| !b"_-".contains(c)).map(|c| c.to_ascii_lowercase());
    names.split(' ').any(|known| known.bytes().eq(letters()))
}
