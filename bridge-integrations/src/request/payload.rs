//! JSON with placeholders in its strings.

use bridge_core::capability::Args;
use bridge_core::file::Section;
use bridge_core::{Refusals, Value};

use super::{Placeholders, Template, Values, literal};

/// JSON with placeholders. A field or an item whose placeholder has no value is left out.
#[derive(Debug, Clone)]
pub(crate) struct Payload(Node);

#[derive(Debug, Clone)]
enum Node {
    Fixed(Value),
    Text(Template),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

impl Payload {
    /// Reads any value of a file. One that does not exist is an empty table.
    ///
    /// # Errors
    /// Every placeholder that is unknown or left open, and every literal secret.
    pub(crate) fn read(at: &Section, known: &Placeholders) -> Result<Self, Refusals> {
        let mut refusals = Refusals::default();
        let node = Node::read(at, at.read()?, known, &mut refusals);
        refusals.into_result(Self(node))
    }

    /// The JSON. It is null if it is one placeholder without a value.
    pub(crate) fn fill(&self, values: &Values) -> Value {
        self.0.fill(values).unwrap_or_default()
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.0.names()
    }

    /// The fields of a query or a form.
    pub(super) fn fields(&self, values: &Values) -> Args {
        match self.fill(values) {
            Value::Object(fields) => fields,
            _ => Args::new(),
        }
    }

    /// Whether it has a field of this name, or may have any.
    pub(super) fn may_have(&self, field: &str) -> bool {
        match &self.0 {
            Node::Table(fields) => fields.iter().any(|(name, _)| name == field),
            _ => true,
        }
    }

    pub(super) fn is_table(&self) -> bool {
        matches!(self.0, Node::Table(_))
    }
}

impl Node {
    fn read(at: &Section, value: Value, known: &Placeholders, refusals: &mut Refusals) -> Self {
        match value {
            Value::String(text) => {
                let template = Template::parse(&text, known).map_err(|why| at.refuse(why));
                refusals.keep(template).map_or(Self::Fixed(Value::Null), Self::Text)
            }
            Value::Array(items) => {
                let read = |(index, item)| Self::read(&at.item(index), item, known, refusals);
                Self::List(items.into_iter().enumerate().map(read).collect())
            }
            // This is how a TOML date reaches serde.
            Value::Object(date) if date.contains_key("$__toml_private_datetime") => {
                Self::Fixed(date.into_values().next().unwrap_or_default())
            }
            Value::Object(fields) => {
                let read = |(key, value): (String, Value)| {
                    let node = Self::read(&at.at(&key), value, known, refusals);
                    if matches!(&node, Self::Text(text) if literal::is_secret_field(&key, text)) {
                        refusals.push(at.at(&key).refuse(literal::REFUSAL));
                    }
                    (key, node)
                };
                Self::Table(fields.into_iter().map(read).collect())
            }
            fixed => Self::Fixed(fixed),
        }
    }

    fn fill(&self, values: &Values) -> Option<Value> {
        match self {
            Self::Fixed(value) => Some(value.clone()),
            Self::Text(template) => template.value(values),
            Self::List(items) => Some(items.iter().filter_map(|item| item.fill(values)).collect()),
            Self::Table(fields) => Some(
                fields.iter().filter_map(|(key, node)| Some((key, node.fill(values)?))).collect(),
            ),
        }
    }

    fn names(&self) -> Vec<&str> {
        match self {
            Self::Fixed(_) => Vec::new(),
            Self::Text(template) => template.names().collect(),
            Self::List(items) => items.iter().flat_map(Self::names).collect(),
            Self::Table(fields) => fields.iter().flat_map(|(_, node)| node.names()).collect(),
        }
    }
}
