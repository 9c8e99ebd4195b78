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
