//! One thing that a product sent, and how paths look into it.

use bridge_core::check::Path;
use bridge_core::{Fault, FaultKind, Value, excerpt};
use serde::{Deserialize, Deserializer};

use crate::client::json;

/// A response, an event, a line or a socket's message.
#[derive(Debug)]
pub(super) struct Frame {
    /// The event's name, where the protocol has names.
    pub(super) event: Option<String>,
    /// Its text, where it came as text.
    text: Option<String>,
    /// An array of its arguments: one for JSON, none for other text.
    arguments: Value,
}

impl Frame {
    pub(super) fn text(event: Option<String>, text: String) -> Self {
        // Past the limit on values it is only text, in which no path finds anything.
        let json = json::prepare(text.trim_start_matches('\u{feff}')).ok();
        let arguments = json.and_then(|json| serde_json::from_str::<Value>(&json).ok());
        Self { event, text: Some(text), arguments: arguments.into_iter().collect() }
    }

    #[cfg(feature = "socketio")]
    pub(super) fn event(event: Option<String>, mut arguments: Vec<Value>) -> Self {
        // Some servers encode their JSON twice.
        let text = arguments.first().and_then(Value::as_str).map(str::to_owned);
        let inner = text.as_deref().and_then(|text| serde_json::from_str::<Value>(text).ok());
        if let Some(inner) = inner.filter(Value::is_object) {
            arguments[0] = inner;
        }
        Self { event, text, arguments: arguments.into() }
    }

    /// Its first argument, or null.
    pub(super) fn json(&self) -> &Value {
        &self.arguments[0]
    }

    /// Whether this is its whole text, or its event's name.
    pub(super) fn is(&self, word: &str) -> bool {
        [&self.event, &self.text].into_iter().flatten().any(|text| text.trim() == word)
    }

    pub(super) fn as_error(&self) -> Fault {
        Fault::product(format!("the product sent an error: {}", self.excerpt()))
            .with_kind(FaultKind::Server)
    }

    /// Its start, to quote in a message.
    pub(super) fn excerpt(&self) -> String {
        let content = self.text.as_deref().map(excerpt);
        let content = content.unwrap_or_else(|| excerpt(&self.arguments.to_string()));
        match &self.event {
            Some(event) => format!("{content} (event `{}`)", excerpt(event)),
            None => content,
        }
    }

    /// A path reads the first argument, or else the list of them. The second is what lets a
    /// filter test the frame itself: `$[?@.type == 'bot'].text`.
    pub(super) fn find(&self, path: &Path) -> Vec<&Value> {
        let Some(first) = self.arguments.get(0) else { return Vec::new() };
        let found = path.all(first);
        if found.is_empty() { path.all(&self.arguments) } else { found }
    }

    /// Whether its text is exactly one JSON string.
    pub(super) fn is_quoted(&self) -> bool {
        let text = self.text.as_deref().unwrap_or_default().trim_matches(['\r', '\n']);
        text.starts_with('"') && text.ends_with('"') && self.json().is_string()
    }

    /// The pieces of a streamed message. A frame that is itself the piece is kept to the letter,
    /// even if it happens to be JSON, unless the stream `is_quoted`.
    pub(super) fn pieces(&self, path: Option<&Path>, is_quoted: bool) -> Vec<String> {
        match &self.text {
            Some(text) if !is_quoted && path.is_none_or(|path| path.to_string() == "$") => {
                vec![text.clone()]
            }
            _ => self.texts(path),
        }
    }

    pub(super) fn texts(&self, path: Option<&Path>) -> Vec<String> {
        let mut texts = Vec::new();
        match (path, self.arguments.get(0), &self.text) {
            (Some(path), None, Some(text)) if path.to_string() == "$" => texts.push(text.clone()),
            (Some(path), ..) => self.find(path).into_iter().for_each(|v| gather(v, &mut texts)),
            (None, Some(Value::String(text)), _) | (None, _, Some(text)) => {
                texts.push(text.clone())
            }
            (None, first, None) => first.into_iter().for_each(|v| gather(v, &mut texts)),
        }
        texts
    }
}

fn gather(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::Null => {}
        Value::String(text) => texts.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| gather(item, texts)),
        other => texts.push(other.to_string()),
    }
}

/// Whether a value shows or says anything.
pub(super) fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => true,
    }
}

/// How to tell a kind of frame: by a JSONPath, or by its text or its event's name.
#[derive(Debug)]
pub(super) enum Sign {
    Path(Path),
    Word(String),
}

impl Sign {
    pub(super) fn marks(&self, frame: &Frame) -> bool {
        match self {
            Self::Path(path) => frame.find(path).into_iter().any(is_set),
            Self::Word(word) => frame.is(word),
        }
    }
}

impl<'de> Deserialize<'de> for Sign {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)? {
            path if path.starts_with('$') => {
                path.parse().map(Self::Path).map_err(serde::de::Error::custom)
            }
            word => Ok(Self::Word(word)),
        }
    }
}
