//! Takes secrets out of text, in every spelling that a product is likely to echo.
//!
//! A secret is indexed in its [`forms`]. A text is searched as it is, and again each time that one
//! layer of its escapes has been decoded.

mod forms;
mod index;
mod shared;
mod tokens;
mod unescape;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::Secret;
use index::Index;
pub(crate) use shared::{SharedSecret, SharedSecrets};
use unescape::{MOST_LAYERS, Unescaped};

/// What stands where a secret stood.
pub const REDACTED: &str = "[redacted]";

/// Replaces known secrets with [`REDACTED`] and keeps the text around them.
///
/// It finds a secret as it is, percent-encoded, JSON-escaped or HTML-escaped (in any mix, and
/// nested), and inside Base64, which covers Basic authentication. It reads a text the same number
/// of times however many secrets it knows.
///
/// ```
/// use bridge_core::{Scrubber, Secret};
///
/// let mut scrubber = Scrubber::default();
/// scrubber.add(&Secret::new("p@ss word"));
/// assert_eq!(scrubber.text("GET /in?pw=p%40ss+word failed"), "GET /in?pw=[redacted] failed");
/// ```
#[derive(Debug, Clone, Default)]
pub struct Scrubber {
    /// What its clones know too: a project's secrets are indexed once for all its runs.
    inherited: Arc<Index>,
    own: Index,
    shared: Option<Arc<SharedSecrets>>,
}

impl Scrubber {
    /// Learns a secret.
    pub fn add(&mut self, secret: &Secret) {
        if self.inherited.has(secret) || self.own.has(secret) {
            return;
        }
        Arc::get_mut(&mut self.inherited).unwrap_or(&mut self.own).insert(secret);
    }

    /// Learns the tokens that a result has under names such as `access_token`.
    pub(crate) fn add_tokens_in(&mut self, result: &Value) {
        tokens::visit(result, &mut |token| self.add(&Secret::new(token)));
    }

    /// Also knows these, as they come and go.
    pub(crate) fn with_shared(self, shared: Arc<SharedSecrets>) -> Self {
        Self { shared: Some(shared), ..self }
    }

    /// Learns a credential, and teaches it to every scrubber with the same shared secrets for as
    /// long as the returned value is kept.
    pub(crate) fn share(&mut self, secret: &Secret) -> Option<SharedSecret> {
        let shared = self.shared.as_ref().and_then(|shared| shared.insert(secret));
        if shared.is_none() {
            self.add(secret);
        }
        shared
    }

    /// The text without secrets.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.find(text) {
            spans if spans.is_empty() => Cow::Borrowed(text),
            spans => Cow::Owned(redact(text, 0..text.len(), &spans)),
        }
    }

    /// Scrubs a string in place.
    pub fn string(&self, text: &mut String) {
        if let Cow::Owned(clean) = self.text(text) {
            *text = clean;
        }
    }

    /// Scrubs every key, string and number of a JSON value in place.
    pub fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.string(text),
            Value::Number(number) => {
                if let Cow::Owned(clean) = self.text(&number.to_string()) {
                    *value = Value::String(clean);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => self.fields(fields),
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Scrubs the keys and values of a JSON object in place.
    pub fn fields(&self, fields: &mut Map<String, Value>) {
        fields.values_mut().for_each(|field| self.value(field));
        if fields.keys().any(|key| !self.find(key).is_empty()) {
            let old = std::mem::take(fields).into_iter();
            *fields = old.map(|(key, field)| (self.text(&key).into_owned(), field)).collect();
        }
    }

    /// Scrubs the parts of one stream, where a secret may begin in one and end in another.
    pub fn parts(&self, parts: &mut [&mut String]) {
        if parts.len() > 1 {
            let whole: String = parts.iter().map(|part| part.as_str()).collect();
            let spans = self.find(&whole);
            let mut start = 0;
            for part in parts.iter_mut().filter(|_| !spans.is_empty()) {
                let own = start..start + part.len();
                start = own.end;
                **part = redact(&whole, own, &spans);
            }
        }
        // Joining can hide a word boundary, so each part is also read alone.
        parts.iter_mut().for_each(|part| self.string(part));
    }

    /// Where secrets stand: sorted, and merged where they overlap.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans = self.find_under(text, MOST_LAYERS);
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        spans
    }

    fn find_under(&self, text: &str, layers: usize) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        self.inherited.find(text, &mut spans);
        self.own.find(text, &mut spans);
        if let Some(shared) = &self.shared {
            shared.find(text, &mut spans);
        }
        if layers > 0
            && let Some(unescaped) = Unescaped::of(text)
        {
            let inner = self.find_under(unescaped.text(), layers - 1);
            spans.extend(inner.into_iter().map(|span| unescaped.source_of(span)));
        }
        spans
    }
}

/// `text[within]`, with one marker for each span that starts there.
fn redact(text: &str, within: Range<usize>, spans: &[Range<usize>]) -> String {
    let (mut clean, mut at) = (String::new(), within.start);
    let spans = &spans[spans.partition_point(|span| span.end <= within.start)..];
    for span in spans.iter().take_while(|span| span.start < within.end) {
        if span.start >= at {
            clean.push_str(&text[at..span.start]);
            clean.push_str(REDACTED);
        }
        at = span.end.min(within.end);
    }
    clean + &text[at..within.end]
}
