//! JSONPath, with the difference between one value and a list of them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::base::excerpt;

/// A parsed JSONPath (RFC 9535).
///
/// ```
/// use bridge_core::{check::Path, json};
///
/// let body = json!({ "items": [{ "id": 7 }] });
/// assert_eq!("$.items[0].id".parse::<Path>()?.select(&body), Some(json!(7)));
/// assert_eq!("$.items[*].id".parse::<Path>()?.select(&body), Some(json!([7])));
/// assert_eq!("$.total".parse::<Path>()?.select(&body), None);
/// # Ok::<(), String>(())
/// ```
#[derive(Debug, Clone)]
pub struct Path {
    text: String,
    parsed: JsonPath,
    singular: bool,
}

impl Path {
    /// `$`, the whole value.
    pub fn root() -> Self {
        Self { text: "$".to_owned(), parsed: JsonPath::default(), singular: true }
    }

    /// What a singular path points at, if it is there; for any other path, the list of matches.
    pub fn select(&self, value: &Value) -> Option<Value> {
        let mut found = self.all(value).into_iter().cloned();
        if self.singular { found.next() } else { Some(found.collect()) }
    }

    /// Every match.
    pub fn all<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        self.parsed.query(value).all()
    }

    /// Whether a path that matches nothing ran into a list that has no such item. Otherwise it
    /// names something that the value does not have, and may be misspelt.
    pub(super) fn ends_in_empty_list(&self, value: &Value) -> bool {
        let starts = self.text.rmatch_indices(['.', '[']).map(|(at, _)| at);
        let reached = starts.into_iter().find_map(|at| {
            let nodes = JsonPath::parse(&self.text[..at]).ok()?.query(value).all();
            (!nodes.is_empty()).then_some((nodes, &self.text[at..]))
        });
        let Some((nodes, rest)) = reached else { return false };
        if rest.starts_with("..") {
            return nodes.into_iter().any(has_empty_list);
        }
        let selector = rest[1..].trim_start();
        let is_name = !selector.starts_with(['*', '?'])
            && (rest.starts_with('.') || selector.starts_with(['\'', '"']));
        nodes.into_iter().any(|node| match node {
            _ if is_name => false,
            // Go writes an empty list as null.
            Value::Null => true,
            Value::Array(items) => knows_filter(selector, items.iter()),
            Value::Object(fields) => {
                selector.starts_with(['*', '?']) && knows_filter(selector, fields.values())
            }
            _ => false,
        })
    }
}

fn has_empty_list(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty() || items.iter().any(has_empty_list),
        Value::Object(fields) => fields.values().any(has_empty_list),
        _ => false,
    }
}

/// Whether the items, if there are any, have the fields that a filter compares.
fn knows_filter<'a>(
    selector: &str,
    items: impl ExactSizeIterator<Item = &'a Value> + Clone,
) -> bool {
    let filter = without_strings(selector);
    let filter = filter.split_once(']').map_or(filter.as_str(), |(filter, _)| filter);
    let mut compared = filter.split("@.").skip(1).filter_map(|rest| {
        let (name, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_')?);
        after.trim_start().starts_with(['=', '!', '<', '>', ',', '.']).then_some(name)
    });
    items.len() == 0 || compared.all(|name| items.clone().any(|item| item.get(name).is_some()))
}

/// A path without what it has in quotes.
fn without_strings(path: &str) -> String {
    let (mut quote, mut is_escaped) = (None, false);
    let is_outside = |c: &char| {
        match quote {
            None if matches!(c, '"' | '\'') => quote = Some(*c),
            None => return true,
            Some(open) if open == *c && !is_escaped => quote = None,
            Some(_) => {}
        }
        is_escaped = !is_escaped && *c == '\\';
        false
    };
    path.chars().filter(is_outside).collect()
}

/// Whether a path holds a whole number that a filter would confuse with its neighbours.
fn has_inexact_number(path: &str) -> bool {
    let path = without_strings(path);
    let mut words = path.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.');
    words.any(|word| word.parse::<u128>().is_ok_and(|number| number >= 1 << 53))
}

impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The parser recurses, and takes exponential time on nested filters.
        const MOST_NESTED: usize = 12;
        let text = text.trim();
        let refuse = |why: &dyn fmt::Display| {
            format!("`{}` is not a JSONPath such as `$.items[*].title`: {why}", excerpt(text))
        };
        let depths = text.chars().scan(0_usize, |depth, c| {
            *depth += usize::from(matches!(c, '[' | '('));
            *depth = depth.saturating_sub(usize::from(matches!(c, ']' | ')')));
            Some(*depth)
        });
        if depths.max() > Some(MOST_NESTED) {
            return Err(refuse(&"it is nested too deeply"));
        }
        if has_inexact_number(text) {
            return Err(refuse(&"a filter compares numbers exactly only below 2^53"));
        }
        let parsed = JsonPath::parse(text).map_err(|error| refuse(&error))?;
        // The grammar allows only a singular query on either side of a comparison.
        let singular = JsonPath::parse(&format!("$[?{text}==1]")).is_ok();
        Ok(Self { text: text.to_owned(), parsed, singular })
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
