//! Looking for values in JSON.

use serde_json::{Number, Value};

use super::prose::{Phrase, Prose};

/// The things that `contains` and `lacks` look for.
pub(crate) fn sought(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(sought).collect(),
        Value::Null => Vec::new(),
        Value::String(text) if text.trim().is_empty() => Vec::new(),
        Value::Object(fields) if fields.is_empty() => Vec::new(),
        _ => vec![value],
    }
}

/// Those of `sought` that the subject has: text anywhere in it, a table as part of one of its own.
pub(crate) fn present<'a>(sought: &[&'a Value], subject: &Value) -> Vec<&'a Value> {
    let prose: Vec<Prose> = texts(subject).iter().map(|text| Prose::new(text)).collect();
    let has = |one: &&Value| {
        let phrase = match one {
            Value::Object(_) => return has_table(subject, one),
            Value::Number(number) => Phrase::number(&digits(number)),
            Value::String(text) => Phrase::text(text),
            other => Phrase::text(&other.to_string()),
        };
        prose.iter().any(|text| text.has(&phrase))
    };
    sought.iter().copied().filter(has).collect()
}

pub(super) fn has(subject: &Value, item: &Value) -> bool {
    !present(&[item], subject).is_empty()
}

fn has_table(subject: &Value, table: &Value) -> bool {
    match subject {
        Value::Array(items) => items.iter().any(|item| has_table(item, table)),
        Value::Object(fields) => {
            let mut wanted = table.as_object().into_iter().flatten();
            wanted.all(|(key, value)| fields.get(key).is_some_and(|field| equal(field, value)))
                || fields.values().any(|field| has_table(field, table))
        }
        Value::String(text) => embedded(text).is_some_and(|inner| has_table(&inner, table)),
        _ => false,
    }
}

/// Every key, string and number in a value, as text.
pub(super) fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => {
            [text.clone()].into_iter().chain(embedded(text).iter().flat_map(texts)).collect()
        }
        Value::Number(number) => vec![digits(number)],
        Value::Bool(flag) => vec![flag.to_string()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => {
            fields.keys().cloned().chain(fields.values().flat_map(texts)).collect()
        }
    }
}

/// The JSON that a string holds, whose escapes would hide its text.
pub(super) fn embedded(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?
}

fn digits(number: &Number) -> String {
    match number.as_f64().filter(|_| number.is_f64()) {
        Some(float) => float.to_string(),
        None => number.to_string(),
    }
}

pub(super) fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => a == b,
    }
}

/// Whether two lists are equal in any order.
pub(super) fn same_items(found: &[Value], expected: &[Value]) -> bool {
    let mut left: Vec<&Value> = expected.iter().collect();
    let mut cross_off = |item| {
        left.iter().position(|other| equal(item, other)).map(|at| left.swap_remove(at)).is_some()
    };
    found.len() == expected.len() && found.iter().all(&mut cross_off)
}
