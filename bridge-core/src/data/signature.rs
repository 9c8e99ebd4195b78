use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::base::{excerpt, suggest};

/// The arguments of a tool call or of a question to the oracle.
pub type Args = Map<String, Value>;

/// The name, purpose and parameters of a tool or of an oracle's question.
///
/// ```
/// use bridge_core::capability::{Param, Signature};
///
/// let search = Signature::new("search", "Search the knowledge base.")
///     .param("q", Param::String)
///     .optional("limit", Param::Integer)
///     .typed("q");
/// assert!(search.check(&Default::default()).is_err());
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signature {
    /// The name by which it is permitted, granted and called.
    pub name: String,
    /// What it does, for an agent to read.
    pub about: String,
    /// A JSON Schema for the arguments.
    pub schema: Value,
    /// The parameters that a person would type, and so might mistype.
    pub typed: Vec<String>,
    /// The HTTP operation behind it, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<Route>,
    /// A JSON Schema for a successful result, as far as one is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub returns: Option<Value>,
}

/// The HTTP operation behind a tool. It tells how tools relate, and where each argument goes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Route {
    /// Such as `GET`.
    pub method: String,
    /// The path, with each argument's name in braces: `/notes/{id}`.
    pub path: String,
    /// The arguments that go into the query. Those that are in no part of the URL and in no
    /// header go into the body.
    pub query: Vec<String>,
    /// The arguments that go into headers.
    pub headers: Vec<String>,
}

impl Route {
    /// An operation with no arguments in its query or headers.
    pub fn new(method: impl Into<String>, path: impl Into<String>) -> Self {
        Self { method: method.into(), path: path.into(), ..Self::default() }
    }
}

/// The type of a parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Param {
    /// Text.
    String,
    /// Text that is treated as a secret: it is sent, but never stored or shown.
    Password,
    /// A whole number.
    Integer,
    /// Any number.
    Number,
    /// True or false.
    Boolean,
    /// A list.
    Array,
    /// A table.
    Object,
}

impl Param {
    /// The JSON Schema of such a parameter.
    pub fn schema(self) -> Value {
        match self {
            Self::Password => json!({ "type": "string", "format": "password" }),
            Self::Array => json!({ "type": "array", "items": {} }),
            other => json!({ "type": other }),
        }
    }
}

impl Signature {
    /// A signature without parameters.
    pub fn new(name: impl Into<String>, about: impl Into<String>) -> Self {
        let schema = json!({ "type": "object", "properties": {}, "additionalProperties": false });
        Self {
            name: name.into(),
            about: about.into(),
            schema,
            typed: Vec::new(),
            route: None,
            returns: None,
        }
    }

    /// Adds a parameter that must be given.
    #[must_use]
    pub fn param(self, name: &str, kind: Param) -> Self {
        let mut signature = self.optional(name, kind);
        match &mut signature.schema["required"] {
            Value::Array(required) => required.push(name.into()),
            none => *none = json!([name]),
        }
        signature
    }

    /// Adds a parameter that may be left out.
    #[must_use]
    pub fn optional(mut self, name: &str, kind: Param) -> Self {
        self.schema["properties"][name] = kind.schema();
        self
    }

    /// Replaces the parameters with a JSON Schema object.
    #[must_use]
    pub fn with_schema(self, schema: Map<String, Value>) -> Self {
        Self { schema: schema.into(), ..self }
    }

    /// Names the HTTP operation behind it.
    #[must_use]
    pub fn with_route(self, route: Route) -> Self {
        Self { route: Some(route), ..self }
    }

    /// Describes a successful result with a JSON Schema.
    #[must_use]
    pub fn returning(self, schema: Value) -> Self {
        Self { returns: Some(schema), ..self }
    }

    /// Marks a parameter as typed by hand, which lets an actor's habits change it.
    #[must_use]
    pub fn typed(mut self, name: impl Into<String>) -> Self {
        self.typed.push(name.into());
        self
    }

    /// Checks the names and the top-level types of arguments.
    ///
    /// # Errors
    /// The first argument that is missing, unknown or of the wrong type.
    pub fn check(&self, args: &Args) -> Result<(), String> {
        let known = &self.schema["properties"];
        for (name, value) in args {
            if known.get(name).is_none() && self.schema["additionalProperties"] == false {
                let hint = suggest(name, known.as_object().into_iter().flat_map(Map::keys));
                return Err(format!(
                    "`{}` takes no argument `{}`; {hint}",
                    self.name,
                    excerpt(name)
                ));
            }
            if let Some(kind) = known[name]["type"].as_str().filter(|kind| !is_a(value, kind)) {
                return Err(format!(
                    "the argument `{name}` of `{}` must be of type {kind}",
                    self.name
                ));
            }
        }
        let required = self.schema["required"].as_array().into_iter().flatten();
        match required.filter_map(Value::as_str).find(|name| !args.contains_key(*name)) {
            Some(name) => Err(format!("`{}` needs the argument `{name}`", self.name)),
            None => Ok(()),
        }
    }

    /// The values that a call gives for password parameters, at any depth.
    pub(crate) fn passwords<'a>(&self, args: &'a Args) -> Vec<&'a str> {
        let mut found = Vec::new();
        let schemas = self.expand([&self.schema]);
        self.passwords_in_fields(&schemas, args, &mut found);
        found
    }

    fn passwords_in<'a>(&self, schemas: &[&Value], value: &'a Value, found: &mut Vec<&'a str>) {
        match value {
            _ if schemas.is_empty() => {}
            Value::String(text) if schemas.iter().any(|one| one["format"] == "password") => {
                found.push(text);
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    let of_item = schemas.iter().flat_map(|one| {
                        [&one["items"], &one["items"][index], &one["prefixItems"][index]]
                    });
                    self.passwords_in(&self.expand(of_item), item, found);
                }
            }
            Value::Object(fields) => self.passwords_in_fields(schemas, fields, found),
            _ => {}
        }
    }

    fn passwords_in_fields<'a>(
        &self,
        schemas: &[&Value],
        fields: &'a Args,
        found: &mut Vec<&'a str>,
    ) {
        for (name, field) in fields {
            let of_field = schemas.iter().flat_map(|one| match one["properties"].get(name) {
                Some(named) => vec![named],
                None => {
                    let by_pattern =
                        one["patternProperties"].as_object().into_iter().flat_map(Map::values);
                    by_pattern.chain([&one["additionalProperties"]]).collect()
                }
            });
            self.passwords_in(&self.expand(of_field), field, found);
        }
    }

    /// These schemas, and each that they refer to or combine, once.
    fn expand<'s>(&'s self, schemas: impl IntoIterator<Item = &'s Value>) -> Vec<&'s Value> {
        let (mut all, mut next) = (Vec::<&Value>::new(), Vec::from_iter(schemas));
        while let Some(schema) = next.pop() {
            if !schema.is_object() || all.iter().any(|seen| std::ptr::eq(*seen, schema)) {
                continue;
            }
            all.push(schema);
            let pointer = schema["$ref"].as_str().and_then(|uri| uri.strip_prefix('#'));
            next.extend(pointer.and_then(|pointer| self.schema.pointer(pointer)));
            for combiner in ["allOf", "anyOf", "oneOf"] {
                next.extend(schema[combiner].as_array().into_iter().flatten());
            }
        }
        all
    }
}

fn is_a(value: &Value, kind: &str) -> bool {
    match kind {
        "string" => value.is_string(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    }
}
