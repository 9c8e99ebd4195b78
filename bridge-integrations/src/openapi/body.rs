//! The body of a request.

use bridge_core::excerpt;
use serde_json::{Map, Value};

use super::document::{entries, items};
use super::operation::Operation;
use super::parameter;
use super::schema::{Inliner, Schema};
use super::text::is_header_name;
use super::tool::Tool;

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

/// The encodings that a manifest has, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Encoding {
    Json,
    Form,
    Text,
}

/// A body as the description offers it.
struct Offer<'a> {
    /// Each media type, with its schema.
    media: Vec<(&'a str, &'a Value)>,
    required: bool,
}

/// Adds the body, if there is one. The properties of an object become parameters of their own.
pub(super) fn add<'a>(
    tool: &mut Tool,
    operation: &Operation<'a>,
    schemas: &mut Inliner<'a>,
) -> Result<(), String> {
    let mut form = operation.parameters()?;
    form.retain(|parameter| parameter["in"] == "formData");
    if !form.is_empty() {
        return add_swagger_form(tool, operation, &form, schemas);
    }
    let Offer { media, required } = offer(operation)?;
    let Some((first, _)) = media.first() else { return Ok(()) };
    let known = media.iter().filter_map(|(name, schema)| Some((encoding(name)?, *schema)));
    let ((encoding, media_type), schema) =
        known.min_by_key(|((encoding, _), _)| *encoding).ok_or_else(|| unsendable(first))?;
    let schema = schemas.plain(schema)?;

    let value = match (encoding, fields(&schema)) {
        (Encoding::Json | Encoding::Form, Some(fields)) => {
            let declare = |(name, schema, needed): (&str, _, _)| {
                (name.to_owned(), tool.declare(name, "body", schema, needed).into())
            };
            Value::Object(fields.into_iter().map(declare).collect())
        }
        (Encoding::Json, None) => tool.declare("body", "request", schema, required).into(),
        (Encoding::Form, None) => return Err("its form has no fixed fields".to_owned()),
        (Encoding::Text, _) => {
            let text = Schema::from_iter([("type".to_owned(), "string".into())]);
            tool.declare("body", "request", text, required).into()
        }
    };
    if ![JSON, FORM, "text/plain"].contains(&media_type) {
        tool.headers.insert("Content-Type".into(), media_type.into());
    }
    let key = match encoding {
        Encoding::Json => "json",
        Encoding::Form => "form",
        Encoding::Text => "body",
    };
    tool.body = Some((key, value));
    Ok(())
}

fn offer<'a>(operation: &Operation<'a>) -> Result<Offer<'a>, String> {
    if let Some(body) = operation.parameters()?.into_iter().find(|one| one["in"] == "body") {
        let media = consumes(operation, JSON).into_iter().map(|name| (name, &body["schema"]));
        return Ok(Offer { media: media.collect(), required: body["required"] == true });
    }
    let body = operation.document.follow(&operation.node["requestBody"])?;
    let media = entries(&body["content"]).map(|(name, media)| (name, &media["schema"]));
    Ok(Offer { media: media.collect(), required: body["required"] == true })
}

fn add_swagger_form<'a>(
    tool: &mut Tool,
    operation: &Operation<'a>,
    fields: &[&'a Value],
    schemas: &mut Inliner<'a>,
) -> Result<(), String> {
    const MULTIPART: &str = "multipart/form-data";
    let media = consumes(operation, FORM);
    if fields.iter().any(|field| field["type"] == "file")
        || (media.contains(&MULTIPART) && !media.contains(&FORM))
    {
        return Err(unsendable(MULTIPART));
    }
    let mut form = Map::new();
    for field in fields {
        let name = field["name"].as_str().unwrap_or_default();
        let schema = parameter::schema(field, "form", schemas)?;
        form.insert(
            name.into(),
            tool.declare(name, "body", schema, field["required"] == true).into(),
        );
    }
    tool.body = Some(("form", form.into()));
    Ok(())
}

fn consumes<'a>(operation: &Operation<'a>, default: &'a str) -> Vec<&'a str> {
    let media: Vec<_> = items(operation.inherited("consumes")).filter_map(Value::as_str).collect();
    if media.is_empty() { vec![default] } else { media }
}

/// How a media type is sent, and its name without parameters.
fn encoding(media_type: &str) -> Option<(Encoding, &str)> {
    let name = media_type.split(';').next()?.trim();
    let (kind, subtype) = name.split_once('/')?;
    match (kind, subtype) {
        ("*" | "application", "*" | "*+json") => Some((Encoding::Json, JSON)),
        _ if !is_header_name(kind) || !is_header_name(subtype) => None,
        _ if subtype == "json" || subtype.ends_with("+json") => Some((Encoding::Json, name)),
        _ if name == FORM => Some((Encoding::Form, name)),
        ("text", _) | (_, "xml") => Some((Encoding::Text, name)),
        _ => None,
    }
}

fn unsendable(media_type: &str) -> String {
    format!("its body is {}, and a tool sends only JSON, a form or text", excerpt(media_type))
}

/// An object's properties, each with whether it is required, if they are all there is to it.
pub(super) fn fields(schema: &Schema) -> Option<Vec<(&str, Schema, bool)>> {
    let is_open = schema.contains_key("anyOf") || schema.contains_key("additionalProperties");
    let properties = schema.get("properties")?.as_object().filter(|_| !is_open)?;
    let required: Vec<_> = schema.get("required").into_iter().flat_map(items).collect();
    let fields = properties.iter().map(|(name, property)| {
        let needed = required.iter().any(|other| *other == name);
        Some((name.as_str(), property.as_object()?.clone(), needed))
    });
    fields.collect()
}
