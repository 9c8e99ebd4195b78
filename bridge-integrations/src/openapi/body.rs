//! The body of a request.

use bridge_core::excerpt;
use serde_json::{Map, Value, json};

use super::document::{entries, items};
use super::media::{Encoding, FORM, JSON, MULTIPART, Media};
use super::operation::Operation;
use super::parameter::{self, is_a};
use super::schema::{Inliner, Schema};
use super::tool::Tool;

const FILE_NAMES: [&str; 7] =
    ["file", "attachment", "document", "image", "photo", "avatar", "video"];

/// A body as the description offers it.
struct Offer<'a> {
    /// Each media type, with what has its schema.
    media: Vec<(&'a str, &'a Value)>,
    required: Option<bool>,
}

/// Adds the body. The properties of an object become parameters of their own.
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
    let Some((first, _)) = media.first() else {
        add_undescribed(tool, operation);
        return Ok(());
    };
    let known = media.iter().filter_map(|(name, node)| Media::new(name, node));
    let mut known: Vec<_> = known.collect();
    known.sort_by_key(|media| media.encoding);
    let upload = upload(&known, schemas);
    let media = upload.as_ref().map(|(media, _)| *media).or(known.first());
    let media = media.ok_or_else(|| unsendable(first))?;
    let written = operation.document.follow(&media.node["schema"])?;
    let schema = match upload {
        Some((_, schema)) => schema,
        None => schemas.plain(&media.node["schema"])?,
    };
    let schema = match (media.encoding, schema) {
        (Encoding::JsonPatch, schema) if !is_a(&schema, "array") => of_type("array"),
        (Encoding::Text, _) => of_type("string"),
        (_, schema) => schema,
    };
    let value = if let Some(fields) = fields(&schema) {
        // A change without a body means nothing, so there only an explicit `false` counts.
        let is_change = matches!(operation.method, "put" | "patch");
        let has_required = fields.iter().any(|(.., needed)| *needed);
        tool.optional_body = required.map_or(has_required && !is_change, |required| !required);
        let declare = |(name, schema, needed): (&str, _, _)| {
            (name.to_owned(), add_field(tool, media.encoding, name, schema, needed))
        };
        Value::Object(fields.into_iter().map(declare).collect())
    } else if media.encoding == Encoding::Multipart {
        return Err("its multipart body has no fixed fields".to_owned());
    } else if media.encoding == Encoding::Form && is_empty_object(written, &schema) {
        return Ok(());
    } else {
        tool.declare("body", "request", schema, required == Some(true)).into()
    };
    if ![JSON, FORM, MULTIPART, "text/plain"].contains(&media.name) {
        tool.headers.insert("Content-Type".into(), media.name.into());
    }
    if matches!(media.encoding, Encoding::Form | Encoding::Multipart) {
        add_styles(tool, operation.document.follow(&media.node["encoding"])?, &value);
    }
    let key = match media.encoding {
        Encoding::Form => "form",
        Encoding::Multipart => "multipart",
        Encoding::Text => "body",
        _ => "json",
    };
    tool.body = Some((key, value));
    Ok(())
}

/// The multipart body and its schema, if it has a file that the preferred encoding could not carry.
fn upload<'m, 'a>(
    known: &'m [Media<'a>],
    schemas: &mut Inliner<'a>,
) -> Option<(&'m Media<'a>, Schema)> {
    let multipart = known.iter().find(|media| media.encoding == Encoding::Multipart)?;
    let has_json = known.first()?.encoding < Encoding::Form;
    let mut schema = schemas.plain(&multipart.node["schema"]).ok()?;
    // One schema often serves the request and the answer, where a file is its address.
    let properties = schema.get_mut("properties")?.as_object_mut()?;
    for (name, property) in properties.iter_mut().filter(|_| !has_json) {
        if FILE_NAMES.contains(&name.as_str()) && property["format"] == "uri" {
            property["format"] = "binary".into();
        }
    }
    let has_file =
        fields(&schema)?.iter().any(|(_, one, needed)| is_file(one) && (*needed || !has_json));
    has_file.then_some((multipart, schema))
}

/// Whether it is a file, or a list of them.
fn is_file(schema: &Schema) -> bool {
    let is_list = is_a(schema, "array");
    let one = if is_list { schema.get("items").and_then(Value::as_object) } else { Some(schema) };
    one.and_then(|one| one.get("format")).is_some_and(|format| format == "binary")
}

/// Declares one field of a body, and gives what stands for it in the request.
fn add_field(
    tool: &mut Tool,
    encoding: Encoding,
    name: &str,
    schema: Schema,
    required: bool,
) -> Value {
    if encoding != Encoding::Multipart || !is_file(&schema) {
        return tool.declare(name, "body", schema, required).into();
    }
    let described = |mut schema: Schema, about: &str| {
        schema.insert("description".into(), about.into());
        schema
    };
    let content = described(schema, "A file's text, or its bytes as `data:TYPE;base64,…`.");
    let file_name = described(of_type("string"), "The file's name.");
    json!({
        "content": tool.declare(name, "body", content, required),
        "name": tool.declare(&format!("{name}_name"), "body", file_name, false),
    })
}

/// Descriptions often leave out a body that the product needs.
fn add_undescribed(tool: &mut Tool, operation: &Operation) {
    if matches!(operation.method, "post" | "put" | "patch") {
        let about = ("description".to_owned(), "JSON to send. The description names none.".into());
        tool.body = Some((
            "json",
            tool.declare("body", "request", Schema::from_iter([about]), false).into(),
        ));
    }
}

fn add_styles(tool: &mut Tool, encodings: &Value, form: &Value) {
    let is_sent = |name: &str| form.is_string() || form.get(name).is_some();
    for (name, encoding) in entries(encodings).filter(|(name, _)| is_sent(name)) {
        let is_json = encoding["contentType"].as_str().is_some_and(|name| name.ends_with("json"));
        let style = match encoding.get("style").or(encoding.get("explode")) {
            Some(_) => Some(parameter::style(encoding)),
            None => is_json.then_some("json"),
        };
        tool.styles.extend(style.map(|style| (name.to_owned(), style.into())));
    }
}

fn offer<'a>(operation: &Operation<'a>) -> Result<Offer<'a>, String> {
    if let Some(body) = operation.parameters()?.into_iter().find(|one| one["in"] == "body") {
        let media = consumes(operation, JSON).into_iter().map(|name| (name, body));
        return Ok(Offer { media: media.collect(), required: body["required"].as_bool() });
    }
    let document = operation.document;
    let body = document.follow(&operation.node["requestBody"])?;
    let content = entries(document.follow(&body["content"])?);
    let media = content.map(|(name, media)| Ok((name, document.follow(media)?)));
    Ok(Offer { media: media.collect::<Result<_, String>>()?, required: body["required"].as_bool() })
}

fn add_swagger_form<'a>(
    tool: &mut Tool,
    operation: &Operation<'a>,
    fields: &[&'a Value],
    schemas: &mut Inliner<'a>,
) -> Result<(), String> {
    let media = consumes(operation, FORM);
    let is_multipart = fields.iter().any(|field| field["type"] == "file")
        || (media.contains(&MULTIPART) && !media.contains(&FORM));
    let (key, encoding) =
        if is_multipart { ("multipart", Encoding::Multipart) } else { ("form", Encoding::Form) };
    let mut form = Map::new();
    for field in fields {
        let name = field["name"].as_str().unwrap_or_default();
        let schema = parameter::schema(field, "form", schemas)?;
        form.insert(
            name.into(),
            add_field(tool, encoding, name, schema, field["required"] == true),
        );
    }
    tool.body = Some((key, form.into()));
    Ok(())
}

fn consumes<'a>(operation: &Operation<'a>, default: &'a str) -> Vec<&'a str> {
    let media: Vec<_> = items(operation.inherited("consumes")).filter_map(Value::as_str).collect();
    if media.is_empty() { vec![default] } else { media }
}

fn unsendable(media_type: &str) -> String {
    format!(
        "its body is {}, and a tool sends only JSON, a form, multipart or text",
        excerpt(media_type)
    )
}

fn of_type(kind: &str) -> Schema {
    let items = (kind == "array").then(|| ("items".to_owned(), json!({})));
    [("type".to_owned(), kind.into())].into_iter().chain(items).collect()
}

/// Whether no field at all is allowed.
fn is_empty_object(written: &Value, schema: &Schema) -> bool {
    written["additionalProperties"] == false && !schema.contains_key("anyOf")
}

/// An object's properties, each with whether it is required, if they are all there is to it.
pub(super) fn fields(schema: &Schema) -> Option<Vec<(&str, Schema, bool)>> {
    let is_open = schema.contains_key("anyOf") || schema.contains_key("additionalProperties");
    let properties = schema.get("properties")?.as_object().filter(|_| !is_open)?;
    let required = schema.get("required").into_iter().flat_map(items).filter_map(Value::as_str);
    let required: Vec<_> = required.collect();
    let described = properties.iter().map(|(name, property)| {
        Some((name.as_str(), property.as_object()?.clone(), required.contains(&name.as_str())))
    });
    let only_named = required.iter().filter(|name| !properties.contains_key(**name));
    described.chain(only_named.map(|name| Some((*name, Schema::new(), true)))).collect()
}
