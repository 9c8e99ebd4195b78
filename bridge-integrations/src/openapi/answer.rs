//! What operations answer with: each tool's `returns`, and the `[schemas]` that they share.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::document::{entries, name_of};
use super::operation::Operation;
use super::schema::{Direction, Inliner};
use super::text::Names;

/// The named schemas that the tools so far answer with.
#[derive(Default)]
pub(super) struct Answers<'a> {
    names: Names,
    by_reference: HashMap<&'a str, String>,
    pub(super) schemas: Map<String, Value>,
}

impl<'a> Answers<'a> {
    /// An operation's `returns`, if it describes a successful answer in JSON.
    pub(super) fn returns(&mut self, operation: &Operation<'a>) -> Result<Option<Value>, String> {
        let Some(written) = success(operation)? else { return Ok(None) };
        let mut inliner = Inliner::new(operation.document, Direction::Answer);
        let whole = operation.document.follow(written)?;
        let is_list = whole["type"] == "array";
        let named = if is_list { &whole["items"] } else { written };
        let Some(reference) = named["$ref"].as_str() else {
            let schema = inliner.plain(written)?;
            return Ok((!schema.is_empty()).then(|| schema.into()));
        };
        if !self.by_reference.contains_key(reference) {
            let mut schema = inliner.plain(named)?;
            // Its name under [schemas] is its title.
            schema.shift_remove("title");
            let name = self.names.claim(name_of(reference), "schema");
            self.schemas.insert(name.clone(), schema.into());
            self.by_reference.insert(reference, name);
        }
        let name = &self.by_reference[reference];
        Ok(Some(if is_list { json!([name]) } else { json!(name) }))
    }
}

/// The schema of the lowest 2xx that has one in JSON.
fn success<'a>(operation: &Operation<'a>) -> Result<Option<&'a Value>, String> {
    let document = operation.document;
    let responses = entries(document.follow(&operation.node["responses"])?);
    let mut responses: Vec<_> = responses.filter(|(status, _)| status.starts_with('2')).collect();
    responses.sort_by_key(|(status, _)| *status);
    for (_, response) in responses {
        let response = document.follow(response)?;
        let mut content = entries(document.follow(&response["content"])?);
        let in_json = content.find(|(media, _)| media.contains("json") || *media == "*/*");
        let holder = in_json.map_or(Ok(response), |(_, media)| document.follow(media))?;
        if let Some(schema) = holder.get("schema").filter(|schema| schema["type"] != "file") {
            return Ok(Some(schema));
        }
    }
    Ok(None)
}
