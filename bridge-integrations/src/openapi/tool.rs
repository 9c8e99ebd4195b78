//! One operation as the table of a tool.

use serde_json::{Map, Value};

use super::auth::{Auth, CREDENTIAL};
use super::operation::Operation;
use super::schema::{Direction, Inliner, Schema};
use super::text::{Names, literal_path, summary};
use super::{LeftOut, body, parameter};

/// Parameters that hold a person's own words, as opposed to ids and codes.
const PROSE: [&str; 12] = [
    "q", "query", "search", "keyword", "keywords", "term", "title", "subject", "text", "body",
    "message", "comment",
];

/// A tool in the making.
#[derive(Default)]
pub(super) struct Tool {
    names: Names,
    params: Map<String, Value>,
    typed: Vec<String>,
    /// The placeholder of each path parameter.
    pub(super) path: Map<String, Value>,
    pub(super) query: Map<String, Value>,
    pub(super) headers: Map<String, Value>,
    /// `json`, `form` or `body`, with its value.
    pub(super) body: Option<(&'static str, Value)>,
    /// How the lists and tables of its query and its form are spelled.
    pub(super) styles: Map<String, Value>,
    pub(super) optional_body: bool,
    /// Optional parameters that cannot be sent.
    pub(super) left_out: Vec<LeftOut>,
}

/// A tool's keys in the order in which they are written, and the parameters that it goes without.
pub(super) fn table(
    operation: &Operation,
    base: &str,
    auth: Option<&Auth>,
) -> Result<(Map<String, Value>, Vec<LeftOut>), String> {
    if !matches!(operation.method, "get" | "post" | "put" | "patch" | "delete") {
        return Err("a manifest has no such method".to_owned());
    }
    let (mut tool, mut schemas) =
        (Tool::default(), Inliner::new(operation.document, Direction::Request));
    parameter::add_all(&mut tool, operation, &mut schemas, auth)?;
    let path = format!("{}{}", literal_path(base)?, tool.fill_path(operation.path)?);
    body::add(&mut tool, operation, &mut schemas)?;
    if let Some(Auth::Query(name)) = auth {
        tool.query.insert((*name).to_owned(), CREDENTIAL.into());
    }

    let prose =
        ["summary", "description"].into_iter().filter_map(|key| operation.node[key].as_str());
    let about = prose.map(summary).find(|about| !about.is_empty());
    let typed = (!tool.typed.is_empty()).then(|| ("typed", tool.typed.into()));
    let filled = |key, table: Map<_, _>| (!table.is_empty()).then(|| (key, table.into()));
    let keys = [
        Some(("about", about.unwrap_or_else(|| operation.route()).into())),
        filled("params", tool.params),
        typed,
        Some((operation.method, path.into())),
        filled("query", tool.query),
        filled("headers", tool.headers),
        tool.body,
        filled("styles", tool.styles),
        tool.optional_body.then(|| ("optional_body", true.into())),
    ];
    Ok((
        keys.into_iter().flatten().map(|(key, value)| (key.into(), value)).collect(),
        tool.left_out,
    ))
}

impl Tool {
    /// Declares a parameter, and gives its placeholder. `place` sets it apart from a namesake.
    pub(super) fn declare(
        &mut self,
        wanted: &str,
        place: &str,
        mut schema: Schema,
        required: bool,
    ) -> String {
        let name = self.names.claim(wanted, place);
        let is_free_text = schema.get("type").is_some_and(|kind| kind == "string")
            && !schema.contains_key("format")
            && !schema.contains_key("enum");
        if is_free_text && wanted.to_ascii_lowercase().ends_with("password") {
            schema.insert("format".into(), "password".into());
        } else if is_free_text && place != "path" && PROSE.contains(&wanted) {
            self.typed.push(name.clone());
        }
        if !required {
            schema.insert("optional".into(), true.into());
        }
        self.params.insert(name.clone(), schema.into());
        format!("{{{{args.{name}}}}}")
    }

    /// The path with a placeholder for each `{name}`.
    fn fill_path(&mut self, path: &str) -> Result<String, String> {
        if !path.starts_with('/') {
            return Err("its path does not start with `/`".to_owned());
        }
        // Some descriptions tell operations on one path apart by a fragment.
        let mut rest = path.split('#').next().unwrap_or(path);
        let mut filled = String::new();
        while let Some((before, after)) = rest.split_once('{')
            && let Some((name, after)) = after.split_once('}')
        {
            if !self.path.contains_key(name) {
                let undeclared = self.declare(name, "path", Schema::new(), true);
                self.path.insert(name.to_owned(), undeclared.into());
            }
            filled.extend([literal_path(before)?, self.path[name].as_str().unwrap_or_default()]);
            rest = after;
        }
        Ok(filled + literal_path(rest)?)
    }
}
