//! Text with `{{placeholders}}`.

use std::borrow::Cow;

use bridge_core::file::Section;
use bridge_core::template::{self, Piece};
use bridge_core::{Refusals, Value, excerpt};

use super::{Placeholders, Values};

/// Text with placeholders. It is filled in one pass, so braces in a value are only text.
#[derive(Debug, Clone)]
pub struct Template(Vec<Part>);

#[derive(Debug, Clone)]
pub(super) enum Part {
    Text(String),
    Variable(Variable),
}

#[derive(Debug, Clone)]
pub(super) struct Variable {
    pub(super) name: String,
    /// Written `{{name | path}}`: the value may be several path segments.
    pub(super) keeps_slashes: bool,
}

impl Template {
    /// Reads a string of a file.
    ///
    /// # Errors
    /// As [`parse`](Self::parse), or if it is not a string.
    pub fn read(at: &Section, known: &Placeholders) -> Result<Self, Refusals> {
        Self::parse(&at.read::<String>()?, known).map_err(|why| at.refuse(why).into())
    }

    /// Parses text. `{{` opens a placeholder when a letter follows and no backslash precedes.
    ///
    /// # Errors
    /// The first placeholder that is unknown or left open.
    pub fn parse(text: &str, known: &Placeholders) -> Result<Self, String> {
        let mut parts = Vec::new();
        for (index, stretch) in text.split("\\{{").enumerate() {
            parts.extend((index > 0).then(|| Part::Text("{{".into())));
            for piece in template::parse(stretch) {
                parts.push(match piece {
                    Piece::Text(text) => Part::Text(text.into()),
                    Piece::Placeholder(found) => Part::Variable(Variable::new(found, known)?),
                    Piece::Unclosed(_) => return Err("a `{{` has no `}}`".into()),
                });
            }
        }
        Ok(Self(parts))
    }

    /// The names of its placeholders.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            Part::Text(_) => None,
            Part::Variable(variable) => Some(variable.name.as_str()),
        })
    }

    /// The text, unless a placeholder has no value.
    pub fn text(&self, values: &Values) -> Option<String> {
        self.fill(values, |_, text| text.to_owned()).ok()
    }

    /// As [`text`](Self::text), but exactly one placeholder keeps its value's type.
    pub fn value(&self, values: &Values) -> Option<Value> {
        match self.0.as_slice() {
            [Part::Variable(variable)] => values.get(&variable.name).cloned(),
            _ => self.text(values).map(Value::String),
        }
    }

    pub(super) fn parts(&self) -> &[Part] {
        &self.0
    }

    /// The text with each value encoded, or the name of the first placeholder without a value.
    pub(super) fn fill(
        &self,
        values: &Values,
        encode: impl Fn(&Variable, &str) -> String,
    ) -> Result<String, &str> {
        let parts = self.0.iter().map(|part| match part {
            Part::Text(text) => Ok(Cow::Borrowed(text.as_str())),
            Part::Variable(variable) => match values.get(&variable.name).and_then(plain) {
                Some(text) => Ok(Cow::Owned(encode(variable, &text))),
                None => Err(variable.name.as_str()),
            },
        });
        parts.collect()
    }
}

impl Variable {
    fn new(written: template::Placeholder, known: &Placeholders) -> Result<Self, String> {
        let (name, filter) = written.name_and_filter();
        known.check(name)?;
        match filter.unwrap_or_default() {
            kept @ ("" | "path") => Ok(Self { name: name.into(), keeps_slashes: kept == "path" }),
            other => Err(format!("unknown filter `{}`; the only one is `path`", excerpt(other))),
        }
    }
}

/// A value where only text can stand. Null is no value.
pub(super) fn plain(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.into()),
        // A model may write the integer 7 as 7.0, which `/issues/7.0` would not find.
        Value::Number(number) if number.is_f64() => number.as_f64().map(|n| n.to_string().into()),
        other => Some(other.to_string().into()),
    }
}
