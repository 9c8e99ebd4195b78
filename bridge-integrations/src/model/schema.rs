//! A tool's JSON Schema in the form that providers accept. The tool's own still judges each call.

use bridge_core::{Value, json};
use serde_json::Map;

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// References may branch, so the work is bounded as well as the cycles.
const MOST_MERGES: usize = 256;

/// An object with `properties` and no combinator at the top, in which every array has `items`.
pub(super) fn portable(schema: &Value) -> Value {
    let mut top = schema.as_object().cloned().unwrap_or_default();
    let merged = Merged::of(schema, &[], &mut { MOST_MERGES });
    top.retain(|key, _| {
        !COMBINATORS.contains(&key.as_str())
            && !["$ref", "enum", "const", "not"].contains(&key.as_str())
    });
    top.insert("type".to_owned(), "object".into());
    top.insert("properties".to_owned(), merged.properties.into());
    if !merged.required.is_empty() {
        top.insert("required".to_owned(), merged.required.into());
    }
    let mut top = Value::Object(top);
    add_items(&mut top);
    top
}

/// The parameters of all of a schema's branches, and those that every valid call has.
#[derive(Default)]
struct Merged {
    properties: Map<String, Value>,
    required: Vec<Value>,
}

impl Merged {
    /// `outer` holds the schemas that led to this one, from the root.
    fn of(schema: &Value, outer: &[&Value], budget: &mut usize) -> Self {
        if *budget == 0 || outer.iter().any(|one| std::ptr::eq(*one, schema)) {
            return Self::default();
        }
        *budget -= 1;
        let path = [outer, &[schema]].concat();
        let root = path[0];
        let mut merged = Self {
            properties: schema["properties"].as_object().cloned().unwrap_or_default(),
            required: schema["required"].as_array().cloned().unwrap_or_default(),
        };
        let branches = |key| schema[key].as_array().into_iter().flatten();
        let target = schema["$ref"].as_str().and_then(|link| root.pointer(link.strip_prefix('#')?));
        for branch in branches("allOf").chain(target) {
            merged.add(Self::of(branch, &path, budget));
        }
        for key in ["anyOf", "oneOf"] {
            let choices = branches(key).map(|branch| Self::of(branch, &path, budget));
            merged.add(choices.reduce(Self::or).unwrap_or_default());
        }
        merged
    }

    fn add(&mut self, other: Self) {
        for (name, schema) in other.properties {
            self.properties.entry(name).or_insert(schema);
        }
        for name in other.required {
            if !self.required.contains(&name) {
                self.required.push(name);
            }
        }
    }

    fn or(mut self, other: Self) -> Self {
        self.required.retain(|name| other.required.contains(name));
        for (name, schema) in other.properties {
            let known = self.properties.entry(name).or_insert_with(|| schema.clone());
            if *known != schema {
                *known = json!({ "anyOf": [known.take(), schema] });
            }
        }
        self
    }
}

fn add_items(schema: &mut Value) {
    let Value::Object(keys) = schema else { return };
    let is_array = match keys.get("type") {
        Some(Value::Array(types)) => types.iter().any(|one| one == "array"),
        one => one.is_some_and(|one| one == "array"),
    };
    if is_array {
        keys.entry("items").or_insert_with(|| json!({}));
    }
    for (key, value) in keys {
        let inner: Vec<_> = match (key.as_str(), value) {
            (
                "properties" | "patternProperties" | "$defs" | "definitions",
                Value::Object(named),
            ) => named.values_mut().collect(),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(listed)) => {
                listed.iter_mut().collect()
            }
            ("items" | "additionalProperties", one) => vec![one],
            _ => continue,
        };
        for schema in inner {
            add_items(schema);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_array_gets_items_and_data_is_left_alone() {
        let array = json!({ "type": "array", "default": { "type": "array" } });
        let schema = portable(
            &json!({ "properties": { "a": { "anyOf": [array] }, "b": { "type": ["array", "null"] } } }),
        );
        let fixed = json!({ "type": "array", "default": { "type": "array" }, "items": {} });
        assert_eq!(schema["properties"]["a"]["anyOf"][0], fixed);
        assert_eq!(schema["properties"]["b"]["items"], json!({}));
    }

    #[test]
    fn the_branches_at_the_top_become_one_object() {
        let by = |name: &str| json!({ "properties": { "by": { "const": name }, name: {} }, "required": ["by", name] });
        let schema = portable(&json!({
            "allOf": [{ "$ref": "#/$defs/page" }, { "$ref": "#" }],
            "oneOf": [by("id"), by("title")],
            "$defs": { "page": { "properties": { "page": {} }, "required": ["page"] } },
        }));
        assert!(COMBINATORS.iter().all(|key| schema.get(key).is_none()));
        let either = json!({ "anyOf": [{ "const": "id" }, { "const": "title" }] });
        assert_eq!(
            schema["properties"],
            json!({ "page": {}, "by": either, "id": {}, "title": {} })
        );
        assert_eq!(schema["required"], json!(["page", "by"]));
    }
}
