//! An API description as a tree, with its `$ref`s followed.

use bridge_core::excerpt;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::files::Files;
use super::{Error, yaml};

/// A longer chain of references than this is a loop.
const MOST_HOPS: usize = 32;

pub(super) struct Document {
    pub(super) root: Value,
    pub(super) files: Files,
}

impl Document {
    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        let document = Self { root: parse_tree(text)?, files: Files::new() };
        match (document.version("openapi"), document.version("swagger")) {
            (Some(version), _) if version.split('.').next() == Some("3") => Ok(document),
            (None, Some(version)) if version.split('.').next() == Some("2") => Ok(document),
            (Some(version), _) | (None, Some(version)) => Err(Error::Version(excerpt(&version))),
            (None, None) => Err(Error::NotOpenApi),
        }
    }

    /// Whether it is Swagger 2.0.
    pub(super) fn is_swagger(&self) -> bool {
        self.root["openapi"].is_null()
    }

    /// What `node` refers to, or `node` itself if it is no reference.
    pub(super) fn follow<'a>(&'a self, mut node: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..MOST_HOPS {
            match node["$ref"].as_str() {
                Some(reference) => node = self.target(reference)?,
                None => return Ok(node),
            }
        }
        Err("its references form a loop".to_owned())
    }

    /// What one reference points at.
    pub(super) fn target(&self, reference: &str) -> Result<&Value, String> {
        let quoted = || excerpt(reference.trim_end_matches('#'));
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let tree = match self.files.get(file) {
            _ if file.is_empty() => &self.root,
            Some(Ok(tree)) => tree,
            Some(Err(why)) => return Err(format!("`{}` is not read: {why}", excerpt(file))),
            None => return Err(format!("`{}` is in another file, which is not read", quoted())),
        };
        self.walk(tree, &percent_decode_str(pointer).decode_utf8_lossy())
            .ok_or_else(|| format!("`{}` is not in the description", quoted()))
    }

    /// Follows a JSON Pointer, also through a table that stands in another file.
    fn walk<'a>(&'a self, tree: &'a Value, pointer: &str) -> Option<&'a Value> {
        let mut steps = pointer.match_indices('/').map(|(at, _)| pointer.split_at(at));
        tree.pointer(pointer).or_else(|| {
            steps.find_map(|(start, rest)| {
                let (file, inner) = tree.pointer(start)?["$ref"].as_str()?.split_once('#')?;
                self.files.get(file)?.as_ref().ok()?.pointer(&format!("{inner}{rest}"))
            })
        })
    }

    /// What is under these keys of the description. It is null where a reference is broken.
    pub(super) fn at(&self, keys: &[&str]) -> &Value {
        keys.iter().fold(&self.root, |node, key| self.follow(&node[key]).unwrap_or(&Value::Null))
    }

    fn version(&self, key: &str) -> Option<String> {
        scalar(&self.root[key])
    }
}

/// One file of a description, in JSON or YAML.
pub(super) fn parse_tree(text: &str) -> Result<Value, Error> {
    let text = text.trim_start_matches('\u{feff}');
    match text.trim_start().chars().next() {
        Some('<') => Err(Error::WebPage),
        // YAML may start with a brace too, but JSON's complaint is the likelier one.
        Some('{') => serde_json::from_str(text)
            .or_else(|error| yaml::parse(text).map_err(|_| Error::Syntax(error.to_string()))),
        _ => yaml::parse(text).map_err(Error::Syntax),
    }
}

/// What a reference calls its target: its last key, or else its file's stem.
pub(super) fn name_of(reference: &str) -> &str {
    let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let path = if pointer.is_empty() { stem } else { pointer };
    path.rsplit('/').next().unwrap_or(path)
}

/// A string, or a number that YAML read where a string was meant, as in `version: 1.0`.
pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The items of what should be a list.
pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The entries of what should be a table.
pub(super) fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}
