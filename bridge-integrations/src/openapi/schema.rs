//! A description's schemas as plain JSON Schema that stands alone and fits into TOML.

use serde_json::{Map, Value, json};

use super::document::{Document, entries, items, name_of};
use super::keywords::{absorb, allow_null, constrain, kind, require};
use super::text::summary;

/// How far references, `allOf` and members are followed in all.
const MOST_NESTING: usize = 48;
const MOST_READ: usize = 10_000;
/// Below this level a description costs more than it tells.
const MOST_DESCRIBED_DEPTH: usize = 3;
const LONGEST_PATTERN: usize = 120;
/// Stands for a property that does not travel in this direction, until all of `allOf` is merged.
const ABSENT: &str = "x-absent";

pub(super) type Schema = Map<String, Value>;

/// What a schema is made for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Request,
    /// Only the structure is kept, with the names of the things in it.
    Answer,
}

impl Direction {
    /// The most levels and parts of one schema. A model reads it whole on every turn, so what lies
    /// beyond is left open.
    fn bounds(self) -> (usize, usize) {
        match self {
            Self::Request => (6, 500),
            Self::Answer => (4, 150),
        }
    }

    /// The flag of a property that only travels the other way.
    fn excluding_flag(self) -> &'static str {
        match self {
            Self::Request => "readOnly",
            Self::Answer => "writeOnly",
        }
    }
}

/// Makes schemas that may accept more than the originals: the product still has the last word.
pub(super) struct Inliner<'a> {
    document: &'a Document,
    direction: Direction,
    /// The schemas being written, to notice one that contains itself.
    within: Vec<&'a Value>,
    levels: usize,
    nodes: usize,
    most_nodes: usize,
}

impl<'a> Inliner<'a> {
    pub(super) fn new(document: &'a Document, direction: Direction) -> Self {
        Self { document, direction, within: Vec::new(), levels: 0, nodes: 0, most_nodes: 0 }
    }

    /// The schema of one parameter, body or answer, with as many whole levels as fit.
    pub(super) fn plain(&mut self, written: &'a Value) -> Result<Schema, String> {
        let (most_levels, most_nodes) = self.direction.bounds();
        for levels in (1..=most_levels).rev() {
            // The top level is never cut short: its properties become the tool's parameters.
            self.most_nodes = if levels == 1 { MOST_READ } else { most_nodes };
            (self.levels, self.nodes) = (levels, 0);
            let mut schema = self.inline(written, 0)?;
            if self.nodes <= self.most_nodes {
                remove_absent(&mut schema);
                return Ok(schema);
            }
        }
        Err(format!("its schemas have more than {MOST_READ} parts"))
    }

    fn inline(&mut self, written: &'a Value, depth: usize) -> Result<Schema, String> {
        self.nodes += usize::from(written.get("$ref").is_none());
        let mut schema = self.label(written, depth);
        if self.nodes > self.most_nodes || self.within.len() >= MOST_NESTING {
            return Ok(schema);
        }
        if !self.within.iter().any(|outer| std::ptr::eq(*outer, written)) {
            self.within.push(written);
            let filled = self.fill(&mut schema, written, depth);
            self.within.pop();
            filled?;
        }
        if written["nullable"] == true || written["x-nullable"] == true {
            allow_null(&mut schema);
        }
        if schema.get("type").is_some_and(|kind| kind == "array") {
            // Some model providers refuse a list without it.
            schema.entry("items").or_insert(json!({}));
        }
        Ok(schema)
    }

    /// What is kept of a schema even where it is left open.
    fn label(&self, written: &Value, depth: usize) -> Schema {
        let mut schema = Schema::new();
        schema.extend(kind(written).map(|kind| ("type".into(), kind)));
        if self.direction == Direction::Request && depth <= MOST_DESCRIBED_DEPTH {
            let about = written["description"].as_str().map(summary).filter(|it| !it.is_empty());
            // Dialects of regular expressions differ, so a pattern is told and not enforced.
            let pattern = written["pattern"].as_str().filter(|it| it.len() <= LONGEST_PATTERN);
            let told = about.into_iter().chain(pattern.map(|it| format!("Pattern: {it}")));
            let about = told.reduce(|about, pattern| format!("{about} {pattern}"));
            schema.extend(about.map(|about| ("description".into(), about.into())));
        }
        // `password` keeps a value out of the record, and `binary` makes it a file.
        let is_file =
            written["type"] == "file" || written["contentMediaType"] == "application/octet-stream";
        let format = written["format"].as_str().or(is_file.then_some("binary"));
        schema.extend(format.map(|format| ("format".into(), summary(format).into())));
        if written[self.direction.excluding_flag()] == true {
            schema.insert(ABSENT.into(), true.into());
        }
        schema
    }

    fn fill(
        &mut self,
        schema: &mut Schema,
        written: &'a Value,
        depth: usize,
    ) -> Result<(), String> {
        if self.direction == Direction::Request {
            constrain(schema, written);
        }
        if depth < self.levels {
            self.add_properties(schema, written, depth)?;
            self.add_members(schema, written, depth)?;
        }
        // Keys beside a `$ref` apply together with it, as the parts of an `allOf` do.
        if let Some(reference) = written["$ref"].as_str() {
            self.document.follow(written)?;
            absorb(schema, self.inline(self.document.target(reference)?, depth)?);
            let is_thing = schema.get("type").is_none_or(|kind| kind == "object");
            if self.direction == Direction::Answer && is_thing {
                schema.insert("title".into(), summary(name_of(reference)).into());
            }
        }
        for part in items(&written["allOf"]) {
            absorb(schema, self.inline(part, depth)?);
        }
        Ok(())
    }

    fn add_properties(
        &mut self,
        schema: &mut Schema,
        written: &'a Value,
        depth: usize,
    ) -> Result<(), String> {
        let mut properties = Schema::new();
        for (name, property) in entries(self.document.follow(&written["properties"])?) {
            properties.insert(name.into(), self.inline(property, depth + 1)?.into());
        }
        if !properties.is_empty() {
            schema.insert("properties".into(), properties.into());
        }
        require(schema, items(&written["required"]).filter(|name| name.is_string()).cloned());
        // The kinds that a discriminator tells apart have fields of their own.
        let has_more = written["additionalProperties"] == true
            || written["patternProperties"].is_object()
            || (depth == 0 && self.within.len() <= 2 && !written["discriminator"].is_null());
        if has_more {
            schema.insert("additionalProperties".into(), json!({}));
        }
        Ok(())
    }

    fn add_members(
        &mut self,
        schema: &mut Schema,
        written: &'a Value,
        depth: usize,
    ) -> Result<(), String> {
        // Beside these, the key applies to the remaining members only.
        for (key, exception) in
            [("items", "prefixItems"), ("additionalProperties", "patternProperties")]
        {
            if written[key].is_object() && written[exception].is_null() {
                schema.insert(key.into(), self.inline(&written[key], depth + 1)?.into());
            }
        }
        // Choices that were cut short may overlap, so `oneOf` could refuse what is right.
        let choices = items(&written["oneOf"]).chain(items(&written["anyOf"]));
        let choices = choices.map(|choice| self.inline(choice, depth + 1).map(Value::from));
        let choices = choices.collect::<Result<Vec<_>, _>>()?;
        if !choices.is_empty() {
            schema.insert("anyOf".into(), choices.into());
        }
        Ok(())
    }
}

/// Takes out the properties that are marked [`ABSENT`], also from what is required.
fn remove_absent(schema: &mut Schema) {
    remove_absent_beside(schema, &[]);
}

/// `outer` has the absent properties of the schema that this one is a choice of.
fn remove_absent_beside(schema: &mut Schema, outer: &[String]) {
    schema.shift_remove(ABSENT);
    let properties = schema.get("properties").into_iter().flat_map(entries);
    let marked = properties.filter(|(_, property)| property[ABSENT] == true);
    let absent: Vec<_> = marked.map(|(name, _)| name.to_owned()).chain(outer.to_vec()).collect();
    for (key, value) in schema.iter_mut() {
        match (key.as_str(), value) {
            ("required", Value::Array(names)) => {
                names.retain(|name| absent.iter().all(|gone| name != gone));
            }
            ("properties", Value::Object(properties)) => {
                properties.retain(|name, _| !absent.contains(name));
                properties.values_mut().filter_map(Value::as_object_mut).for_each(remove_absent);
            }
            ("anyOf", Value::Array(choices)) => {
                for choice in choices.iter_mut().filter_map(Value::as_object_mut) {
                    remove_absent_beside(choice, &absent);
                }
            }
            (_, Value::Object(member)) => remove_absent(member),
            _ => {}
        }
    }
}
