//! What a tool answers with: its `returns`, and the `[schemas]` that tools share.

use std::collections::BTreeMap;

use bridge_core::capability::Args;
use bridge_core::file::Section;
use bridge_core::{Refusals, Value, excerpt, json, suggest};

use crate::tables::step::entries;

/// JSON Schemas by name.
pub(super) struct Schemas(BTreeMap<String, Args>);

impl Schemas {
    pub(super) fn read(table: &Section, refusals: &mut Refusals) -> Self {
        let all = entries(table, refusals);
        let read = |(name, at): (String, Section)| {
            let mut schema: Args = refusals.keep(at.read()).unwrap_or_default();
            schema.entry("title").or_insert(name.as_str().into());
            (name, schema)
        };
        Self(all.into_iter().map(read).collect())
    }

    /// The schema that a `returns` stands for.
    pub(super) fn resolve(&self, returns: Value) -> Result<Value, String> {
        match returns {
            Value::Object(_) => Ok(returns),
            Value::String(name) => self.named(&name),
            other => {
                match other.as_array().map(Vec::as_slice) {
                    Some([Value::String(name)]) => {
                        Ok(json!({ "type": "array", "items": self.named(name)? }))
                    }
                    _ => Err("give a JSON Schema, a name from [schemas], or [\"NAME\"] for a list"
                        .into()),
                }
            }
        }
    }

    fn named(&self, name: &str) -> Result<Value, String> {
        self.0.get(name).cloned().map(Value::Object).ok_or_else(|| {
            format!("[schemas] has no `{}`; {}", excerpt(name), suggest(name, self.0.keys()))
        })
    }
}
