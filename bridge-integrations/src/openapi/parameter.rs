//! Parameters in the path, the query and the headers.

use bridge_core::excerpt;
use serde_json::{Value, json};

use super::LeftOut;
use super::auth::Auth;
use super::document::{entries, items};
use super::operation::Operation;
use super::schema::{Inliner, Schema};
use super::text::{identifier, is_header_name, summary};
use super::tool::Tool;
use crate::client::encode;

/// Headers that belong to the request or the run, and never to an agent.
const OWN_HEADERS: [&str; 10] = [
    "accept",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "cookie",
    "host",
    "traceparent",
    "transfer-encoding",
    "x-bridge-run",
];

/// Adds every parameter that is not part of the body.
pub(super) fn add_all<'a>(
    tool: &mut Tool,
    operation: &Operation<'a>,
    schemas: &mut Inliner<'a>,
    auth: Option<&Auth>,
) -> Result<(), String> {
    for parameter in operation.parameters()? {
        let (Some(name), Some(place)) = (parameter["name"].as_str(), parameter["in"].as_str())
        else {
            return Err("one of its parameters has no `name` or no `in`".to_owned());
        };
        let is_own = place == "header" && OWN_HEADERS.contains(&&*name.to_ascii_lowercase());
        let is_filled = is_own || auth.is_some_and(|auth| auth.fills(place, name));
        if is_filled || matches!(place, "body" | "formData") {
            continue;
        }
        let required = place == "path" || parameter["required"] == true;
        let schema = schema(parameter, place, schemas)?;
        match add(tool, parameter, (name, place), schema, required) {
            Ok(()) => {}
            Err(why) if required => return Err(format!("it needs `{}`, and {why}", excerpt(name))),
            Err(why) => tool.left_out.push(LeftOut {
                what: format!("the parameter `{}` of {}", excerpt(name), operation.route()),
                why: why.to_owned(),
            }),
        }
    }
    Ok(())
}

fn add(
    tool: &mut Tool,
    parameter: &Value,
    (name, place): (&str, &str),
    schema: Schema,
    required: bool,
) -> Result<(), &'static str> {
    // One with `content` goes as JSON text, which is how a manifest writes an object.
    let is_styled = parameter["content"].is_null();
    let is_table = is_styled && may_be(&schema, "object");
    match place {
        "query" if is_table || (is_styled && parameter["style"] == "deepObject") => {
            add_structured(tool, parameter, name, schema, required);
            return Ok(());
        }
        "cookie" => return Err("a tool cannot set a cookie"),
        _ if is_styled && is_a(&schema, "object") => {
            return Err("a tool cannot send an object there");
        }
        "path" | "query" => {}
        "header" if is_header_name(name) => {}
        _ => return Err("it has no valid place in a request"),
    }
    let prefix = match (place, parameter["style"].as_str()) {
        ("path", Some("label")) => ".".to_owned(),
        ("path", Some("matrix")) => format!(";{}=", encode(name)),
        _ => String::new(),
    };
    let placeholder = prefix + &tool.declare(name, place, schema, required);
    let table = match place {
        "path" => &mut tool.path,
        "query" => &mut tool.query,
        _ => &mut tool.headers,
    };
    table.insert(name.to_owned(), placeholder.into());
    Ok(())
}

/// An object in a query is a parameter for each of its properties, if it has fixed ones.
fn add_structured(tool: &mut Tool, parameter: &Value, name: &str, schema: Schema, required: bool) {
    let style = style(parameter);
    let fields = super::body::fields(&schema).filter(|_| matches!(style, "brackets" | "spread"));
    let Some(fields) = fields else {
        let placeholder = tool.declare(name, "query", schema, required);
        tool.query.insert(name.to_owned(), placeholder.into());
        tool.styles.insert(name.to_owned(), style.into());
        return;
    };
    for (field, schema, needed) in fields {
        let key = if style == "brackets" { format!("{name}[{field}]") } else { field.to_owned() };
        if style == "brackets" && (may_be(&schema, "object") || may_be(&schema, "array")) {
            tool.styles.insert(key.clone(), style.into());
        }
        let placeholder = tool.declare(&identifier(&key), "query", schema, required && needed);
        tool.query.insert(key, placeholder.into());
    }
}

/// A manifest's word for the `style` and `explode` of a query parameter or a form's field.
pub(super) fn style(written: &Value) -> &'static str {
    match (written["style"].as_str().unwrap_or("form"), written["explode"].as_bool()) {
        ("deepObject", _) => "brackets",
        (_, Some(true)) | ("form", None) => "spread",
        ("spaceDelimited", _) => "spaces",
        ("pipeDelimited", _) => "pipes",
        _ => "commas",
    }
}

/// A parameter's schema, as the tool takes it.
pub(super) fn schema<'a>(
    parameter: &'a Value,
    place: &str,
    schemas: &mut Inliner<'a>,
) -> Result<Schema, String> {
    let in_content = entries(&parameter["content"]).next().map(|(_, media)| &media["schema"]);
    // In Swagger 2.0, a parameter is its own schema.
    let mut schema = schemas.plain(parameter.get("schema").or(in_content).unwrap_or(parameter))?;
    let mut about = parameter["description"].as_str().map(summary).unwrap_or_default();
    // A list that travels as one piece of text is taken as that text.
    if is_a(&schema, "array") {
        let form = match in_content {
            Some(_) => Some("a JSON array".to_owned()),
            None => separator(parameter, place).map(|word| format!("values separated by {word}")),
        };
        if let Some(form) = form {
            about = format!("{about} ({form})").trim_start().to_owned();
            schema = Schema::from_iter([("type".to_owned(), json!("string"))]);
        }
    }
    if !about.is_empty() {
        schema.insert("description".into(), about.into());
    }
    Ok(schema)
}

/// What stands between the items of a list, unless its name is repeated.
fn separator(parameter: &Value, place: &str) -> Option<&'static str> {
    let default = match (parameter.get("schema"), place) {
        (Some(_), "query") => "form",
        _ => "csv",
    };
    let style = parameter["collectionFormat"].as_str().or(parameter["style"].as_str());
    match (style.unwrap_or(default), parameter["explode"].as_bool()) {
        ("multi" | "deepObject", _) | ("form", None) => None,
        (_, Some(true)) if place == "query" => None,
        ("ssv" | "spaceDelimited", _) => Some("spaces"),
        ("pipes" | "pipeDelimited", _) => Some("`|`"),
        ("tsv", _) => Some("tabs"),
        _ => Some("commas"),
    }
}

/// Whether it, or one of its choices, is of this type.
fn may_be(schema: &Schema, wanted: &str) -> bool {
    let mut choices = schema.get("anyOf").into_iter().flat_map(items).filter_map(Value::as_object);
    is_a(schema, wanted)
        || (wanted == "object" && schema.contains_key("properties"))
        || choices.any(|choice| may_be(choice, wanted))
}

pub(super) fn is_a(schema: &Schema, wanted: &str) -> bool {
    schema.get("type").is_some_and(|kind| match kind.as_array() {
        Some(kinds) => kinds.iter().any(|kind| kind == wanted),
        None => kind == wanted,
    })
}
