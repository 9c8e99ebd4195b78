//! One statement, and where its parameters come from.

use bridge_core::capability::Signature;
use bridge_core::check::Path;
use bridge_core::{Fault, Value};

use crate::request::{Placeholders, Template, Values};
use crate::tables::params::Params;

/// A question of a [`SqlOracle`](super::SqlOracle).
#[derive(Debug, Clone)]
#[must_use]
pub struct Question {
    pub(super) signature: Signature,
    pub(super) params: Params,
    pub(super) sql: String,
    pub(super) bind: Vec<Template>,
    pub(super) value: Option<Path>,
}

impl Question {
    /// A question that one `SELECT` answers. Its parameters are written `$1`, `$2` and so on.
    pub fn new(signature: Signature, sql: &str) -> Self {
        let sql = sql.trim().trim_end_matches(';').to_owned();
        Self { signature, params: Params::default(), sql, bind: Vec::new(), value: None }
    }

    /// Binds the next parameter to text with `{{args.*}}`, `{{actor.*}}` or `{{run.handle}}`.
    ///
    /// Exactly one placeholder keeps its value's type. An argument that is left out is `NULL`.
    ///
    /// # Errors
    /// If a placeholder is unknown, or is an argument that the signature does not have.
    pub fn bind(mut self, template: &str) -> Result<Self, String> {
        let params = self.signature.schema["properties"].as_object().into_iter().flatten();
        let args = params.flat_map(|(name, _)| [format!("args.{name}"), format!("args.{name}.*")]);
        self.bind.push(Template::parse(template, &Placeholders::new().with_actor().with(args))?);
        Ok(self)
    }

    /// Answers with what a JSONPath finds in the rows, such as `$[0].terms` or `$[*].title`.
    ///
    /// # Errors
    /// If it is not a JSONPath.
    pub fn value(self, path: &str) -> Result<Self, String> {
        Ok(Self { value: Some(path.parse()?), ..self })
    }

    /// Any other absence is a fault: as `NULL` it would match no row, and pass for "none".
    pub(super) fn bound(&self, values: &Values) -> Result<Vec<Value>, Fault> {
        let param = |template: &Template| match template.value(values) {
            Some(value) => Ok(value),
            None => match template.names().find(|name| !name.starts_with("args.")) {
                Some(name) => Err(Fault::ours(format!("`{name}` has no value to bind"))),
                None => Ok(Value::Null),
            },
        };
        self.bind.iter().map(param).collect()
    }

    pub(super) fn answer(&self, rows: Value) -> Result<Value, Fault> {
        let Some(path) = &self.value else { return Ok(rows) };
        path.select(&rows).ok_or_else(|| {
            let count = rows.as_array().map_or(0, Vec::len);
            Fault::ours(format!("`{path}` matches nothing in the rows, which number {count}"))
        })
    }
}
