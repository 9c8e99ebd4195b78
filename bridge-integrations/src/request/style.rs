//! How a list or a table is spelled where there are only names and text: in a query or a form.

use std::collections::BTreeMap;

use bridge_core::Value;
use bridge_core::capability::Args;
use serde::Deserialize;

use super::template::plain;

/// A request's `styles`, by the name of the field.
#[derive(Debug, Clone, Default, Deserialize)]
pub(super) struct Styles(BTreeMap<String, Style>);

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Style {
    /// `a[b]=1` and `a[0]=1`, at any depth.
    Brackets,
    /// A table's own fields, without its name.
    Spread,
    Json,
    Commas,
    Spaces,
    Pipes,
}

type Pairs = Vec<(String, String)>;

impl Styles {
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Without a style, a list repeats its name and a table is JSON.
    pub(super) fn pairs(&self, fields: &Args) -> Pairs {
        let mut pairs = Pairs::new();
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            match (self.0.get(name), value) {
                (Some(Style::Brackets), _) => brackets(name.clone(), value, &mut pairs),
                (Some(Style::Spread), Value::Object(own)) => {
                    pairs.extend(Self::default().pairs(own))
                }
                (Some(Style::Json), _) => pairs.push((name.clone(), value.to_string())),
                (Some(Style::Commas), _) => pairs.push((name.clone(), joined(value, ","))),
                (Some(Style::Spaces), _) => pairs.push((name.clone(), joined(value, " "))),
                (Some(Style::Pipes), _) => pairs.push((name.clone(), joined(value, "|"))),
                (Some(Style::Spread) | None, _) => {
                    pairs.extend(texts(value).map(|text| (name.clone(), text)));
                }
            }
        }
        pairs
    }
}

fn brackets(name: String, value: &Value, pairs: &mut Pairs) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, field) in fields {
                brackets(format!("{name}[{key}]"), field, pairs);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                brackets(format!("{name}[{index}]"), item, pairs);
            }
        }
        // An empty value is how such a form clears a field.
        Value::Object(_) | Value::Array(_) => pairs.push((name, String::new())),
        single => pairs.push((name, plain(single).unwrap_or_default().into_owned())),
    }
}

fn joined(value: &Value, separator: &str) -> String {
    let items: Vec<String> = match value {
        Value::Object(fields) => {
            Styles::default().pairs(fields).into_iter().flat_map(<[String; 2]>::from).collect()
        }
        other => texts(other).collect(),
    };
    items.join(separator)
}

/// Each item of a list, or else the value itself.
fn texts(value: &Value) -> impl Iterator<Item = String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(plain).map(String::from)
}
