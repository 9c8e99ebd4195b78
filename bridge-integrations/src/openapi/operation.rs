//! The operations of a description, with the differences between its versions evened out.

use bridge_core::excerpt;
use serde_json::Value;

use super::LeftOut;
use super::document::{Document, entries, items};

const METHODS: [&str; 9] =
    ["get", "post", "put", "patch", "delete", "head", "options", "trace", "query"];

pub(super) struct Operation<'a> {
    pub(super) method: &'a str,
    pub(super) path: &'a str,
    pub(super) node: &'a Value,
    /// What all operations on the path share.
    shared: &'a Value,
    pub(super) document: &'a Document,
}

/// Every operation in the description's order, and the paths that cannot be read.
pub(super) fn all(document: &Document) -> (Vec<Operation<'_>>, Vec<LeftOut>) {
    let (mut all, mut unreadable) = (Vec::new(), Vec::new());
    let mut lose = |what: String, why| unreadable.push(LeftOut { what, why });
    let paths = document.follow(&document.root["paths"]).map_err(|why| lose("`paths`".into(), why));
    let paths = paths.into_iter().flat_map(entries);
    for (path, item) in paths.filter(|(key, _)| !key.starts_with("x-")) {
        let Ok(shared) = document.follow(item).map_err(|why| lose(excerpt(path), why)) else {
            continue;
        };
        // A path may have operations of its own beside a `$ref`.
        let inherited = entries(shared).filter(|(key, _)| item.get(key).is_none());
        for (method, node) in entries(item).chain(inherited) {
            if !METHODS.contains(&method) {
                continue;
            }
            match document.follow(node) {
                Ok(node) => all.push(Operation { method, path, node, shared, document }),
                Err(why) => lose(route(method, path), why),
            }
        }
    }
    (all, unreadable)
}

fn route(method: &str, path: &str) -> String {
    format!("{} {}", method.to_uppercase(), excerpt(path))
}

impl<'a> Operation<'a> {
    pub(super) fn id(&self) -> Option<&'a str> {
        self.node["operationId"].as_str()
    }

    pub(super) fn tags(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        items(&self.node["tags"]).filter_map(Value::as_str)
    }

    /// Such as `GET /pets/{id}`.
    pub(super) fn route(&self) -> String {
        route(self.method, self.path)
    }

    /// Its own parameters, and those of its path that it does not replace.
    pub(super) fn parameters(&self) -> Result<Vec<&'a Value>, String> {
        const MOST: usize = 1000;
        let listed = |node: &'a Value| self.document.follow(&node["parameters"]).map(items);
        let written = listed(self.shared)?.chain(listed(self.node)?);
        let mut parameters: Vec<&Value> = Vec::new();
        for (count, parameter) in written.enumerate() {
            if count == MOST {
                return Err(format!("it has more than {MOST} parameters"));
            }
            let new = self.document.follow(parameter)?;
            parameters.retain(|old| old["name"] != new["name"] || old["in"] != new["in"]);
            parameters.push(new);
        }
        Ok(parameters)
    }

    /// The server that it names for itself, in place of the description's.
    pub(super) fn own_server(&self) -> Option<&'a Value> {
        self.node["servers"].get(0).or_else(|| self.shared["servers"].get(0))
    }

    /// A setting that an operation takes from the whole description unless it has its own.
    pub(super) fn inherited(&self, key: &str) -> &'a Value {
        self.node.get(key).unwrap_or(&self.document.root[key])
    }

    /// Whether it can be called without any credential.
    pub(super) fn is_open(&self) -> bool {
        self.schemes().next().is_none()
            || items(self.inherited("security")).any(|choice| entries(choice).next().is_none())
    }

    /// The names of the security schemes that it accepts.
    pub(super) fn schemes(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        items(self.inherited("security")).flat_map(entries).map(|(name, _)| name)
    }
}
