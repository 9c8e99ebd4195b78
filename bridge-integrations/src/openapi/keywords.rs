//! The keywords of one JSON Schema: which are kept, and how two schemas become one.

use serde_json::{Value, json};

use super::document::items;
use super::schema::Schema;

const MOST_CHOICES: usize = 500;
const LONGEST_EXAMPLE: usize = 60;
const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];
const COUNTS: [&str; 4] = ["minLength", "maxLength", "minItems", "maxItems"];
const BOUNDS: [(&str, &str); 2] =
    [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")];

/// A schema's `type`, of the words that JSON Schema has.
pub(super) fn kind(source: &Value) -> Option<Value> {
    let written = source["type"].as_str().into_iter();
    let mut written: Vec<_> =
        written.chain(items(&source["type"]).filter_map(Value::as_str)).collect();
    if source["type"] == "file" {
        written.push("string");
    }
    if source["format"] == "int-or-string" {
        written.extend(["string", "integer"]);
    }
    let has = |kind: &&str| written.contains(kind);
    match TYPES.into_iter().filter(has).collect::<Vec<_>>()[..] {
        [] => None,
        [one] => Some(one.into()),
        ref several => Some(several.into()),
    }
}

/// Lets a schema accept null. TOML cannot write one into an `enum`, so that becomes a choice.
pub(super) fn allow_null(schema: &mut Schema) {
    match schema.get_mut("type") {
        Some(Value::Array(kinds)) if !kinds.contains(&json!("null")) => kinds.push("null".into()),
        Some(kind) if kind.is_string() && kind != "null" => *kind = json!([kind, "null"]),
        _ => {}
    }
    if let Some(values) = schema.shift_remove("enum") {
        schema.entry("anyOf").or_insert(json!([{ "enum": values }]));
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.push(json!({ "type": "null" }));
    }
}

/// Copies the limits on a single value.
pub(super) fn constrain(schema: &mut Schema, source: &Value) {
    for key in COUNTS.into_iter().filter(|key| source[key].is_u64() && is_scalar(&source[key])) {
        schema.insert(key.into(), source[key].clone());
    }
    for (inclusive, exclusive) in BOUNDS {
        // Before OpenAPI 3.1, the exclusive keys are flags on the inclusive ones.
        let flagged = if source[exclusive] == true { exclusive } else { inclusive };
        for (key, bound) in [(flagged, &source[inclusive]), (exclusive, &source[exclusive])] {
            if bound.is_number() && is_scalar(bound) {
                schema.insert(key.into(), bound.clone());
            }
        }
    }
    if is_scalar(&source["default"]) {
        schema.insert("default".into(), source["default"].clone());
    }
    let example = [&source["example"], &source["examples"][0]].into_iter().find(|it| is_scalar(it));
    let is_short = |example: &&Value| example.as_str().is_none_or(|it| it.len() <= LONGEST_EXAMPLE);
    schema.extend(example.filter(is_short).map(|example| ("examples".into(), json!([example]))));
    let choices: Vec<_> = items(&source["enum"]).chain(source.get("const")).collect();
    if (1..=MOST_CHOICES).contains(&choices.len()) && choices.iter().copied().all(is_scalar) {
        schema.insert("enum".into(), choices.into_iter().cloned().collect());
    }
}

/// Whether it is a short, single value that TOML can hold. It has no null, and no integer beyond
/// `i64`.
fn is_scalar(value: &Value) -> bool {
    match value {
        Value::String(text) => text.len() <= 256,
        other => other.is_boolean() || other.is_i64() || other.is_f64(),
    }
}

/// Folds one part of an `allOf` into the whole.
pub(super) fn absorb(schema: &mut Schema, part: Schema) {
    for (key, value) in part {
        match (key.as_str(), schema.get_mut(&key), value) {
            ("required", _, Value::Array(names)) => require(schema, names),
            ("properties", Some(Value::Object(known)), Value::Object(more)) => {
                absorb_properties(known, more);
            }
            (_, None, value) => drop(schema.insert(key, value)),
            _ => {}
        }
    }
}

fn absorb_properties(known: &mut Schema, more: Schema) {
    for (name, property) in more {
        match (known.get_mut(&name), property) {
            (Some(Value::Object(known)), Value::Object(property)) => absorb(known, property),
            (_, property) => drop(known.insert(name, property)),
        }
    }
}

pub(super) fn require(schema: &mut Schema, names: impl IntoIterator<Item = Value>) {
    for name in names {
        if let Value::Array(required) = schema.entry("required").or_insert(json!([]))
            && !required.contains(&name)
        {
            required.push(name);
        }
    }
}
