//! From a description to the manifest's text.
//!
//! Text from the description goes only through the TOML encoder.

use serde_json::{Map, Value, json};
use url::Url;

use super::answer::Answers;
use super::auth::Auth;
use super::document::{Document, scalar};
use super::operation::{self, Operation};
use super::server::Server;
use super::text::{Names, identifier, summary};
use super::{Error, Filter, Import, LeftOut, health, proposal, tool};

/// Names that mean something else to an agent.
const RESERVED: [&str; 6] = ["publish", "finish", "finding", "artifact", "report", "note"];

const PREAMBLE: &str = "\
# Made from an API description. It permits nothing: a project names the tools that an actor may use.
# To correct a tool or add a section, write a manifest of your own that `extends` this one.
";

pub(super) fn write(
    document: &Document,
    from: Option<&Url>,
    filter: &Filter,
) -> Result<Import, Error> {
    let server = Server::of(document, from);
    let (mut operations, mut left_out) = named_operations(document);
    let health = health::path(&operations, &server, from);
    let proposals = proposal::sections(&operations, &server);
    filter.apply(&mut operations)?;
    let auth = Auth::choose(document, operations.iter().map(|(_, operation)| operation));

    let info = document.at(&["info"]);
    let title = identifier(info["title"].as_str().unwrap_or_default());
    let name = if title.is_empty() { "api".into() } else { title.to_lowercase().replace('_', "-") };
    let chosen = auth.as_ref().ok().and_then(Option::as_ref);
    let mut manifest =
        head(&name, info, chosen, health.as_deref().unwrap_or("/")).map_err(Error::Syntax)?;

    manifest += &proposals;

    let (mut tools, mut answers) = (Vec::new(), Answers::default());
    for (tool, operation) in operations {
        let written = base(&operation, &server, from)
            .and_then(|base| tool::table(&operation, &base, chosen))
            .and_then(|(mut table, mut lost)| {
                match answers.returns(&operation) {
                    Ok(returns) => table.extend(returns.map(|one| ("returns".into(), one))),
                    Err(why) => {
                        let what = format!("the answer of {}", operation.route());
                        lost.push(LeftOut { what, why });
                    }
                }
                Ok((lines(&table)?, lost))
            });
        match written {
            Ok((lines, lost)) => {
                manifest += &format!("\n[tools.{tool}]\n{lines}");
                left_out.extend(lost);
                tools.push((tool, operation));
            }
            Err(why) => left_out.push(LeftOut { what: operation.route(), why }),
        }
        check_size(&manifest)?;
    }
    if tools.is_empty() {
        return Err(Error::NoTools(left_out));
    }
    if !answers.schemas.is_empty() {
        manifest += "\n# What the tools answer with.\n[schemas]\n";
        for (name, schema) in &answers.schemas {
            manifest += &line(name, schema).map_err(Error::Syntax)?;
        }
        check_size(&manifest)?;
    }
    let (tools, operations): (Vec<_>, Vec<_>) = tools.into_iter().unzip();
    let warnings = chosen.iter().flat_map(|auth| auth.warnings(operations.iter())).collect();
    let needs_credential = chosen.is_some();
    left_out.extend(auth.err());
    left_out.extend(health.is_none().then(|| LeftOut {
        what: "a health request".to_owned(),
        why: "no operation suits, so `GET /` stands in; correct it under [target]".to_owned(),
    }));
    let address = server.origin;
    Ok(Import { manifest, name, address, tools, needs_credential, left_out, warnings })
}

fn check_size(manifest: &str) -> Result<(), Error> {
    if manifest.len() > bridge_core::Ceiling::FILE.get() { Err(Error::TooLarge) } else { Ok(()) }
}

/// Every operation with its tool's name, which thus does not depend on the filter.
fn named_operations(document: &Document) -> (Vec<(String, Operation<'_>)>, Vec<LeftOut>) {
    let (operations, unreadable) = operation::all(document);
    let mut names = Names::reserving(&RESERVED);
    let named = operations.into_iter().map(|operation| {
        let id = operation.id().map(identifier).filter(|id| !id.is_empty());
        let wanted = id.unwrap_or_else(|| format!("{} {}", operation.method, operation.path));
        (names.claim(&wanted, operation.method), operation)
    });
    (named.collect(), unreadable)
}

/// What an operation's path starts with.
fn base(operation: &Operation, server: &Server, from: Option<&Url>) -> Result<String, String> {
    match operation.own_server().map(|own| Server::named(own, from)) {
        None => Ok(server.base.clone()),
        Some(own) if own.origin.is_none() || own.origin == server.origin => Ok(own.base),
        Some(_) => Err("it is on another server, and a project has one address".to_owned()),
    }
}

/// Everything above the tools.
fn head(name: &str, info: &Value, auth: Option<&Auth>, health: &str) -> Result<String, String> {
    let version = scalar(&info["version"]).map(|version| summary(&version));
    let version = version.filter(|version| !version.is_empty()).unwrap_or_else(|| "1.0.0".into());
    let mut text = format!("{PREAMBLE}name = \"{name}\"\n{}", line("version", &version.into())?);
    let mut prose = ["summary", "description", "title"].into_iter();
    if let Some(about) = prose.find_map(|key| info[key].as_str()) {
        text += &line("about", &summary(about).into())?;
    }
    if let Some((header, value)) = auth.and_then(Auth::header) {
        text += "\n# {{credential}} is the actor's own, until a [credentials] section issues one a run.\n";
        if auth == Some(&Auth::Basic) {
            text += "# It is of the form user:password.\n";
        }
        text += &format!("[headers.actor]\n{}", line(header, &value)?);
    }
    text += "\n# A guess. It must answer 2xx without an actor's credential.\n[target]\n";
    Ok(text + &line("health", &json!({ "get": health }))?)
}

/// A line for each key, and for each parameter.
fn lines(table: &Map<String, Value>) -> Result<String, String> {
    let parameter = |(name, schema): (&String, _)| Ok(format!("params.{}", line(name, schema)?));
    let written = table.iter().map(|(key, value)| match value {
        Value::Object(params) if key == "params" => params.iter().map(parameter).collect(),
        _ => line(key, value),
    });
    written.collect()
}

pub(super) fn line(key: &str, value: &Value) -> Result<String, String> {
    let is_bare = !key.is_empty() && identifier(key) == key;
    let key = if is_bare { key.to_owned() } else { toml::Value::from(key).to_string() };
    let value =
        toml::Value::try_from(value).map_err(|error| format!("TOML cannot hold it: {error}"))?;
    Ok(format!("{key} = {value}\n"))
}
