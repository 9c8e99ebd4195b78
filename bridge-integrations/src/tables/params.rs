//! The parameters of a tool or a question: `params` or `schema`, and their validation.

use std::collections::{BTreeSet, HashSet};

use bridge_core::capability::{Args, Param, Signature};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, excerpt, json, suggest};
use jsonschema::Validator;
use serde::Deserialize as _;

use super::step::entries;
use crate::request::{Placeholders, Request};

const MOST_PROBLEMS: usize = 5;

/// A JSON Schema for arguments.
#[derive(Debug, Clone, Default)]
pub(crate) struct Params {
    /// None until it is known what the request uses, if nothing is declared.
    schema: Option<Args>,
    /// Made only where [`Signature::check`] would not check everything.
    validator: Option<Validator>,
}

impl Params {
    pub(crate) const KEYS: [&str; 2] = ["params", "schema"];

    pub(crate) fn read(table: &Section, refusals: &mut Refusals) -> Self {
        let [params, whole] = Self::KEYS.map(|key| table.at(key));
        let (at, schema) = match (params.exists(), whole.exists()) {
            (false, false) => return Self { schema: None, validator: None },
            (true, false) => (&params, Some(from_params(&params, refusals))),
            (false, true) => (&whole, refusals.keep(from_schema(&whole))),
            (true, true) => {
                (&whole, refusals.keep(Err(whole.refuse("give it or `params`, not both"))))
            }
        };
        let is_plain = params.keys().iter().all(|name| params.at(name).keys().is_empty());
        let validator = schema
            .as_ref()
            .filter(|_| whole.exists() || !is_plain)
            .and_then(|schema| refusals.keep(compile(schema).map_err(|why| at.refuse(why))));
        Self { schema, validator }
    }

    /// A signature's parameters, of which these are no longer required.
    pub(crate) fn without(signature: &Signature, optional: &[String]) -> Self {
        let mut schema = signature.schema.as_object().cloned().unwrap_or_default();
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| optional.iter().all(|one| name != one));
        }
        // These are never given here, so their schemas need not be compiled again.
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            properties.retain(|name, _| !optional.contains(name));
        }
        Self { validator: compile(&schema).ok(), schema: Some(schema) }
    }

    /// The names of a signature's parameters, if it allows no others.
    pub(crate) fn closed_names(signature: &Signature) -> Option<HashSet<String>> {
        let schema = &signature.schema;
        let is_closed =
            schema["additionalProperties"] == false && schema["patternProperties"].is_null();
        let names = schema["properties"].as_object().into_iter().flat_map(Args::keys);
        is_closed.then(|| names.cloned().collect())
    }

    /// Adds the `args.*` that a request may use.
    pub(crate) fn placeholders(&self, known: Placeholders) -> Placeholders {
        let declared =
            self.schema.as_ref().and_then(|schema| schema.get("properties")?.as_object());
        let Some(declared) = declared else { return known.with(["args", "args.*"]) };
        let names =
            declared.keys().flat_map(|name| [format!("args.{name}"), format!("args.{name}.*")]);
        known.with(names).with(["args"])
    }

    pub(crate) fn signature(&self, name: &str, about: &str, request: &Request) -> Signature {
        self.signature_using(name, about, &request.names())
    }

    /// The signature of something that has these placeholders.
    pub(crate) fn signature_using(&self, name: &str, about: &str, used: &[&str]) -> Signature {
        Signature::new(name, about).with_schema(self.schema.clone().unwrap_or_else(|| infer(used)))
    }

    pub(crate) fn validate(&self, signature: &Signature, args: &Args) -> Result<(), String> {
        let Some(validator) = &self.validator else { return signature.check(args) };
        let args = Value::Object(args.clone());
        // Masked, since a value may be a password.
        let problems = validator.iter_errors(&args).take(MOST_PROBLEMS).map(|error| {
            let place = error.instance_path().to_string();
            let subject = place.strip_prefix('/').map_or("it".into(), |name| format!("`{name}`"));
            excerpt(&error.masked_with(subject).to_string())
        });
        match problems.collect::<Vec<_>>().join("; ") {
            none if none.is_empty() => Ok(()),
            problems => {
                Err(format!("the arguments of `{}` do not fit: {problems}", signature.name))
            }
        }
    }
}

/// Refuses names under `typed` that are not parameters.
pub(crate) fn check_typed(signature: &Signature, at: &Section, refusals: &mut Refusals) {
    let Some(known) = signature.schema["properties"].as_object() else { return };
    for name in signature.typed.iter().filter(|name| !known.contains_key(*name)) {
        let hint = suggest(name, known.keys());
        refusals.push(at.refuse(format!("unknown parameter `{}`; {hint}", excerpt(name))));
    }
}

fn from_params(table: &Section, refusals: &mut Refusals) -> Args {
    let (mut properties, mut required) = (Args::new(), Vec::new());
    for (name, at) in entries(table, refusals) {
        let (schema, optional) = refusals.keep(param(&at)).unwrap_or((json!({}), true));
        required.extend((!optional).then(|| name.clone()));
        properties.insert(name, schema);
    }
    object(properties, required)
}

/// One parameter's schema, and whether it is optional.
fn param(at: &Section) -> Result<(Value, bool), Refusals> {
    const TYPES: [&str; 7] =
        ["string", "password", "integer", "number", "boolean", "array", "object"];
    match at.read()? {
        Value::String(written) => {
            let name = written.strip_suffix('?').unwrap_or(&written);
            let kind = Param::deserialize(json!(name)).map_err(|_| {
                at.refuse(format!("unknown type `{}`; {}", excerpt(name), suggest(name, TYPES)))
            })?;
            Ok((kind.schema(), name != written))
        }
        Value::Object(mut schema) => {
            schema.shift_remove("optional");
            Ok((schema.into(), at.at("optional").optional()?.unwrap_or(false)))
        }
        _ => Err(at.refuse("give a type such as \"string\", or a JSON Schema as a table").into()),
    }
}

fn from_schema(at: &Section) -> Result<Args, Refusals> {
    let mut schema: Args = match at.read::<String>() {
        // TOML has no null, so some schemas can only be written as JSON.
        Ok(text) => serde_json::from_str(&text).map_err(|error| {
            at.refuse(format!("it is not a JSON object: {}", excerpt(&error.to_string())))
        })?,
        Err(_) => at.read()?,
    };
    if schema.entry("type").or_insert("object".into()) != "object" {
        return Err(at.refuse("arguments have names, so its `type` must be \"object\"").into());
    }
    Ok(schema)
}

fn compile(schema: &Args) -> Result<Validator, String> {
    /// Another crate in the build may turn on the features that would fetch a `$ref`.
    struct Nowhere;
    impl jsonschema::Retrieve for Nowhere {
        fn retrieve(
            &self,
            _: &jsonschema::Uri<String>,
        ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
            Err("a `$ref` must point within the schema".into())
        }
    }
    let validator = jsonschema::options().with_retriever(Nowhere).build(&schema.clone().into());
    validator
        .map_err(|error| format!("it is not a valid JSON Schema: {}", excerpt(&error.to_string())))
}

/// Every argument that the request uses is required, of any type.
fn infer(placeholders: &[&str]) -> Args {
    let used = placeholders.iter().filter_map(|name| name.strip_prefix("args."));
    let names: BTreeSet<&str> = used.filter_map(|name| name.split('.').next()).collect();
    let properties = names.iter().map(|&name| (name.to_owned(), json!({}))).collect();
    let mut schema = object(properties, names.into_iter().map(str::to_owned).collect());
    schema.insert("additionalProperties".into(), placeholders.contains(&"args").into());
    schema
}

fn object(properties: Args, required: Vec<String>) -> Args {
    let mut schema = Args::new();
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.into());
    schema.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
    schema.insert("additionalProperties".into(), false.into());
    schema
}

/// The question of this name, if its parameters allow the arguments.
pub(crate) fn asked<'a, Q>(
    questions: &'a [Q],
    (name, args): (&str, &Args),
    declared: impl Fn(&Q) -> (&Signature, &Params),
) -> Result<&'a Q, Fault> {
    let unknown = || Fault::ours(format!("there is no question `{}`", excerpt(name)));
    let question = questions.iter().find(|one| declared(one).0.name == name).ok_or_else(unknown)?;
    let (signature, params) = declared(question);
    params.validate(signature, args).map_err(Fault::ours)?;
    Ok(question)
}
