//! A description's schemas as plain JSON Schema that stands alone and fits into TOML.

use serde_json::{Map, Value, json};

use super::document::{Document, entries, items};
use super::text::summary;

/// A model reads the whole schema on every turn, so what lies beyond these is left open.
const MOST_DEPTH: usize = 6;
const MOST_NODES: usize = 500;
const MOST_CHOICES: usize = 500;
/// How far references, `allOf` and members are followed in all.
const MOST_NESTING: usize = 48;
const MOST_READ: usize = 10_000;

const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];
const COUNTS: [&str; 4] = ["minLength", "maxLength", "minItems", "maxItems"];
const BOUNDS: [(&str, &str); 2] =
    [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")];

pub(super) type Schema = Map<String, Value>;

/// Makes the schemas of one operation. They may accept more than the originals: the product still
/// has the last word.
pub(super) struct Inliner<'a> {
    document: &'a Document,
    /// The schemas being written, to notice one that contains itself.
    within: Vec<&'a Value>,
    nodes: usize,
}

impl<'a> Inliner<'a> {
    pub(super) fn new(document: &'a Document) -> Self {
        Self { document, within: Vec::new(), nodes: 0 }
    }

    /// The schema of one parameter or body.
    pub(super) fn plain(&mut self, written: &'a Value) -> Result<Schema, String> {
        self.inline(written, 0)
    }

    fn inline(&mut self, written: &'a Value, depth: usize) -> Result<Schema, String> {
        let source = self.document.follow(written)?;
        let mut schema = Schema::new();
        if let Some(kind) = kind(source) {
            schema.insert("type".into(), kind);
        }
        let about = [written, source].into_iter().find_map(|node| node["description"].as_str());
        if let Some(about) = about.map(summary).filter(|about| !about.is_empty()) {
            schema.insert("description".into(), about.into());
        }
        // Kept at any size: `password` keeps a value out of the record.
        if let Some(format) = source["format"].as_str() {
            schema.insert("format".into(), summary(format).into());
        }
        self.nodes += 1;
        if self.nodes > MOST_READ {
            return Err(format!("its schemas have more than {MOST_READ} parts"));
        }
        // The top level is never cut short: its properties become the tool's parameters.
        if (depth == 0 || self.nodes <= MOST_NODES)
            && self.within.len() < MOST_NESTING
            && !self.within.iter().any(|outer| std::ptr::eq(*outer, source))
        {
            constrain(&mut schema, source);
            self.within.push(source);
            self.descend(&mut schema, source, depth)?;
            self.within.pop();
        }
        if schema.get("type").is_some_and(|kind| kind == "array") {
            // Some model providers refuse a list without it.
            schema.entry("items").or_insert(json!({}));
        }
        Ok(schema)
    }

    fn descend(
        &mut self,
        schema: &mut Schema,
        source: &'a Value,
        depth: usize,
    ) -> Result<(), String> {
        if depth >= MOST_DEPTH {
            return Ok(());
        }
        let mut required: Vec<_> = items(&source["required"]).filter_map(Value::as_str).collect();
        let mut properties = Schema::new();
        for (name, property) in entries(&source["properties"]) {
            if property["readOnly"] == true || self.document.follow(property)?["readOnly"] == true {
                required.retain(|other| *other != name);
            } else {
                properties.insert(name.into(), self.inline(property, depth + 1)?.into());
            }
        }
        if !properties.is_empty() {
            schema.insert("properties".into(), properties.into());
        }
        require(schema, required.into_iter().map(Value::from));
        for key in ["items", "additionalProperties"] {
            if source[key].is_object() {
                schema.insert(key.into(), self.inline(&source[key], depth + 1)?.into());
            }
        }
        // Choices that were cut short may overlap, so `oneOf` could refuse what is right.
        let choices = items(&source["oneOf"]).chain(items(&source["anyOf"]));
        let choices = choices.map(|choice| self.inline(choice, depth + 1).map(Value::from));
        let choices = choices.collect::<Result<Vec<_>, _>>()?;
        if !choices.is_empty() {
            schema.insert("anyOf".into(), choices.into());
        }
        for part in items(&source["allOf"]) {
            absorb(schema, self.inline(part, depth)?);
        }
        Ok(())
    }
}

fn kind(source: &Value) -> Option<Value> {
    let written = source["type"].as_str().into_iter();
    let written: Vec<_> = written.chain(items(&source["type"]).filter_map(Value::as_str)).collect();
    let nullable = !written.is_empty() && source["nullable"] == true;
    let has = |kind: &&str| written.contains(kind) || (nullable && *kind == "null");
    match TYPES.into_iter().filter(has).collect::<Vec<_>>()[..] {
        [] => None,
        [one] => Some(one.into()),
        ref several => Some(several.into()),
    }
}

/// Copies the limits on a single value.
fn constrain(schema: &mut Schema, source: &Value) {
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
fn absorb(schema: &mut Schema, part: Schema) {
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

fn require(schema: &mut Schema, names: impl IntoIterator<Item = Value>) {
    for name in names {
        if let Value::Array(required) = schema.entry("required").or_insert(json!([]))
            && !required.contains(&name)
        {
            required.push(name);
        }
    }
}
