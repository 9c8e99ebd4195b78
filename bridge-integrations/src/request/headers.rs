//! Headers with placeholders.

use bridge_core::file::Section;
use bridge_core::{Refusals, Value};
use serde::Deserialize;

use super::template::Variable;
use super::{Placeholders, Template, Values, literal};
use crate::client::header::{COOKIE, HeaderMap, HeaderName, HeaderValue};
use crate::client::{basic, encode};

/// A table of headers. One whose placeholder has no value is left out.
#[derive(Debug, Clone, Default)]
pub struct Headers(Vec<Header>);

#[derive(Debug, Clone)]
struct Header {
    name: HeaderName,
    value: Template,
    /// Written `{ basic = "user:password" }`.
    is_basic: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Basic {
    basic: String,
}

impl Headers {
    /// Reads a table, which need not exist.
    ///
    /// # Errors
    /// Every bad name, unknown placeholder and literal secret.
    pub fn read(table: &Section, known: &Placeholders) -> Result<Self, Refusals> {
        let mut refusals = Refusals::default();
        let written: serde_json::Map<String, Value> = table.read()?;
        let read =
            |(name, value): (&String, _)| refusals.keep(Header::read(table, name, value, known));
        let headers = written.iter().filter_map(read).collect();
        refusals.into_result(Self(headers))
    }

    /// `Authorization: Bearer {{credential}}`.
    pub fn bearer() -> Self {
        let known = Placeholders::new().with(["credential"]);
        let name = crate::client::header::AUTHORIZATION;
        let value = Template::parse("Bearer {{credential}}", &known);
        Self(value.map(|value| Header { name, value, is_basic: false }).into_iter().collect())
    }

    /// These headers, with others that replace any of the same name.
    #[must_use]
    pub fn and(mut self, others: Self) -> Self {
        self.0.retain(|header| others.0.iter().all(|other| other.name != header.name));
        self.0.extend(others.0);
        self
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any has this placeholder.
    pub fn uses(&self, name: &str) -> bool {
        self.names().any(|used| used == name)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|header| header.value.names())
    }

    /// The headers to send. Control characters in a value are percent-encoded.
    pub fn fill(&self, values: &Values) -> HeaderMap {
        self.0.iter().filter_map(|one| Some((one.name.clone(), one.fill(values)?))).collect()
    }
}

impl Header {
    fn read(
        table: &Section,
        name: &str,
        written: &Value,
        known: &Placeholders,
    ) -> Result<Self, Refusals> {
        let at = table.at(name);
        let name = HeaderName::try_from(name).map_err(|_| at.refuse("not a header's name"))?;
        let text = match written {
            Value::Object(_) => at.read::<Basic>()?.basic,
            Value::Number(_) | Value::Bool(_) => written.to_string(),
            _ => at.read()?,
        };
        if HeaderValue::from_bytes(text.as_bytes()).is_err() {
            return Err(at.refuse("a header cannot hold a line break or control character").into());
        }
        let value = Template::parse(&text, known).map_err(|why| at.refuse(why))?;
        if literal::is_secret_header(name.as_str(), &value) {
            return Err(at.refuse(literal::REFUSAL).into());
        }
        Ok(Self { name, value, is_basic: written.is_object() })
    }

    fn fill(&self, values: &Values) -> Option<HeaderValue> {
        let text = if self.is_basic {
            basic(&self.value.text(values)?, &values.scope)
        } else {
            self.value.fill(values, |variable, text| self.escape(variable, text)).ok()?
        };
        let mut value = HeaderValue::from_bytes(text.as_bytes()).ok()?;
        value.set_sensitive(true);
        Some(value)
    }

    fn escape(&self, variable: &Variable, text: &str) -> String {
        // A login's cookies are several on purpose; an argument must not add one.
        let is_cookie_value = self.name == COOKIE && variable.name.starts_with("args");
        let escape = |c: char| match c.to_string() {
            one if c.is_control() || (is_cookie_value && c == ';') => encode(&one).to_string(),
            one => one,
        };
        text.chars().map(escape).collect()
    }
}
