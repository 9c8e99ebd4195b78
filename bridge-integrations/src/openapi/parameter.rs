//! Parameters in the path, the query and the headers.

use bridge_core::excerpt;
use serde_json::{Value, json};

use super::LeftOut;
use super::auth::Auth;
use super::document::entries;
use super::operation::Operation;
use super::schema::{Inliner, Schema};
use super::text::{identifier, is_header_name, summary};
use super::tool::Tool;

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
    let is_spread = is_a(&schema, "object") && parameter["content"].is_null();
    match place {
        "query" if is_spread => return spread(tool, parameter, name, schema, required),
        "cookie" => return Err("a tool cannot set a cookie"),
        _ if is_spread => return Err("a tool cannot send an object there"),
        "path" | "query" => {}
        "header" if is_header_name(name) => {}
        _ => return Err("it has no valid place in a request"),
    }
    let placeholder = tool.declare(name, place, schema, required).into();
    let table = match place {
        "path" => &mut tool.path,
        "query" => &mut tool.query,
        _ => &mut tool.headers,
    };
    table.insert(name.to_owned(), placeholder);
    Ok(())
}

/// An object in a query is a parameter for each of its properties.
fn spread(
    tool: &mut Tool,
    parameter: &Value,
    name: &str,
    schema: Schema,
    required: bool,
) -> Result<(), &'static str> {
    let is_deep = parameter["style"] == "deepObject";
    let fields = super::body::fields(&schema).filter(|_| is_deep || parameter["explode"] != false);
    for (field, schema, needed) in fields.ok_or("a tool cannot spell that object in a query")? {
        let key = if is_deep { format!("{name}[{field}]") } else { field.to_owned() };
        let placeholder = tool.declare(&identifier(&key), "query", schema, required && needed);
        tool.query.insert(key, placeholder.into());
    }
    Ok(())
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
    // A manifest can only repeat a name, so a list in any other spelling is taken as text.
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
        ("multi", _) | ("form", None) => None,
        (_, Some(true)) if place == "query" => None,
        ("ssv" | "spaceDelimited", _) => Some("spaces"),
        ("pipes" | "pipeDelimited", _) => Some("`|`"),
        ("tsv", _) => Some("tabs"),
        _ => Some("commas"),
    }
}

fn is_a(schema: &Schema, wanted: &str) -> bool {
    schema.get("type").is_some_and(|kind| match kind.as_array() {
        Some(kinds) => kinds.iter().any(|kind| kind == wanted),
        None => kind == wanted,
    })
}
