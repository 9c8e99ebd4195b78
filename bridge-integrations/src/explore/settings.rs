//! A project's `[explore]` table, and a job's `explore` key.

use std::collections::BTreeMap;
use std::time::Duration;

use bridge_core::file::duration;
use serde::Deserialize;
use serde_json::Value;

/// What a project says about its product.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    /// The kinds of finding not to look for.
    pub off: Vec<String>,
    /// Fields that anybody may see, as `FIELD` or `THING.FIELD`.
    pub public: Vec<String>,
    /// Values for arguments, by `ARGUMENT` or `TOOL.ARGUMENT`.
    pub values: BTreeMap<String, Value>,
    /// Tools never to call.
    pub skip: Vec<String>,
    /// How long the product may take to show a change everywhere.
    #[serde(with = "duration::optional")]
    pub lag: Option<Duration>,
    /// Where the product's pages start.
    pub pages: Option<Pages>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "a path such as \"/app\", or `false`")]
pub(super) enum Pages {
    /// At the product's root, or not at all.
    Walked(bool),
    Start(String),
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Bounds {
    #[serde(rename = "for", with = "duration::optional")]
    pub duration: Option<Duration>,
    pub requests: Option<u64>,
}

impl Settings {
    pub(super) fn value(&self, tool: &str, argument: &str) -> Option<&Value> {
        if self.values.is_empty() {
            return None;
        }
        // In TOML a dotted key is a table, unless it is quoted.
        let nested = self.values.get(tool).and_then(|own| own.get(argument));
        nested
            .or_else(|| self.values.get(&format!("{tool}.{argument}")))
            .or_else(|| self.values.get(argument))
    }

    pub(super) fn is_public(&self, noun: &str, field: &str) -> bool {
        self.public.iter().any(|public| match public.split_once('.') {
            Some((thing, name)) => {
                super::words::noun(thing) == noun && (name == field || name == "*")
            }
            None => public == field,
        })
    }
}
