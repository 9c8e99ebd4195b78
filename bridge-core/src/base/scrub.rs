//! Takes secrets out of text, in every spelling that a product is likely to echo.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::{Map, Value};

use super::Secret;

/// What stands where a secret stood.
pub const REDACTED: &str = "[redacted]";

/// A shorter secret is removed only as a whole word, or it would shred ordinary text.
const DISTINCTIVE: usize = 6;
/// So much of a secret's start, right before a cut, counts as the secret.
const TELLING_START: usize = 8;
/// What an escape starts with.
const ESCAPES: [u8; 3] = *b"%\\&";

/// Replaces known secrets with [`REDACTED`] and keeps the text around them.
///
/// It finds a secret as it is, percent-encoded, JSON-escaped or HTML-escaped (in any mix), and
/// inside Base64, which covers Basic authentication.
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
    known: Vec<Known>,
}

#[derive(Debug, Clone)]
struct Known {
    secret: Secret,
    /// The Base64 characters that depend on the secret alone, for each of its three alignments.
    base64: [Secret; 3],
}

impl Scrubber {
    /// Learns a secret.
    pub fn add(&mut self, secret: &Secret) {
        let value = secret.expose();
        if value.is_empty() || self.known.iter().any(|known| known.secret.expose() == value) {
            return;
        }
        let base64 = [0, 1, 2].map(|shift: usize| {
            let encoded = STANDARD_NO_PAD.encode([&[0, 0][..shift], value.as_bytes()].concat());
            let own = (shift * 8).div_ceil(6)..(shift + value.len()) * 8 / 6;
            Secret::new(encoded.get(own).unwrap_or_default())
        });
        self.known.push(Known { secret: secret.clone(), base64 });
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
        let mut spans = Vec::new();
        let has_escapes =
            !self.known.is_empty() && ESCAPES.iter().any(|one| text.as_bytes().contains(one));
        let may_hold = |form: &&str| has_escapes || text.contains(plain_start(form));
        for Known { secret, base64 } in &self.known {
            if may_hold(&secret.expose()) {
                spans.extend(occurrences(text, secret.expose()));
            }
            let forms = base64.iter().map(Secret::expose).filter(|form| form.len() >= DISTINCTIVE);
            for form in forms.filter(may_hold) {
                spans.extend(occurrences(text, form).map(|span| whole_base64(text, span)));
            }
        }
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
}

/// `text[within]`, with one marker for each span that starts there.
fn redact(text: &str, within: Range<usize>, spans: &[Range<usize>]) -> String {
    let (mut clean, mut at) = (String::new(), within.start);
    for span in spans.iter().filter(|span| span.end > within.start && span.start < within.end) {
        if span.start >= at {
            clean.push_str(&text[at..span.start]);
            clean.push_str(REDACTED);
        }
        at = span.end.min(within.end);
    }
    clean + &text[at..within.end]
}

/// What every spelling of a secret starts with, in a text that has no [escapes](ESCAPES).
fn plain_start(secret: &str) -> &str {
    let varies = |byte| matches!(byte, b' ' | b'+' | b'/');
    let start = &secret[..secret.floor_char_boundary(TELLING_START)];
    &start[..start.bytes().position(varies).unwrap_or(start.len())]
}

fn occurrences<'a>(text: &'a str, secret: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let first = secret.as_bytes()[0];
    let bytes = text.bytes().enumerate();
    let starts = bytes.filter(move |(_, b)| *b == first || ESCAPES.iter().any(|one| one == b));
    starts.filter_map(move |(start, _)| {
        let rest = text.get(start..)?;
        let end = start + spelling(rest, secret)?;
        let in_word = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        (secret.len() >= DISTINCTIVE || !in_word).then_some(start..end)
    })
}

/// The length of the spelling of `secret` that `text` starts with, if it does.
fn spelling(text: &str, secret: &str) -> Option<usize> {
    // `%25` may be an escape or three characters of the secret, and so may `\\` and `&amp;`. The
    // escape is tried first, and each other reading once.
    let (mut others, mut seen, mut longest) = (Vec::new(), BTreeSet::new(), None);
    let mut reading = Some((0, 0));
    while let Some((matched, at)) = reading {
        let (rest, wanted) = (&text[at..], secret[matched..].chars().next());
        let is_cut = || {
            (rest.is_empty() || rest.starts_with('…'))
                && secret[..matched].chars().count() >= TELLING_START
        };
        let after = |length| (matched + wanted.map_or(0, char::len_utf8), at + length);
        let plain =
            wanted.filter(|wanted| rest.starts_with(*wanted)).map(char::len_utf8).map(after);
        reading = match wanted.and_then(|wanted| escaped(rest, wanted)).map(after) {
            Some(escape) => {
                others.extend(plain.filter(|plain| seen.insert(*plain)));
                Some(escape)
            }
            None => plain,
        };
        if reading.is_none() {
            longest = longest.max((wanted.is_none() || is_cut()).then_some(at));
            reading = others.pop();
        }
    }
    longest
}

/// The length of the escape for `wanted` that `text` starts with, if it does.
fn escaped(text: &str, wanted: char) -> Option<usize> {
    let literal = |form: &str| text.starts_with(form).then_some(form.len());
    let units = |prefix: &str, digits: usize, codes: &mut dyn Iterator<Item = u16>| {
        let mut at = 0;
        for code in codes {
            let hex = text.get(at..)?.strip_prefix(prefix)?.get(..digits)?;
            (u16::from_str_radix(hex, 16) == Ok(code)).then_some(())?;
            at += prefix.len() + digits;
        }
        Some(at)
    };
    match (text.as_bytes().first()?, wanted) {
        (b'%', _) => units("%", 2, &mut wanted.encode_utf8(&mut [0; 4]).bytes().map(u16::from)),
        (b'+', ' ') | (b'-', '+') | (b'_', '/') => Some(1), // form encoding, URL-safe Base64
        (b'\\', '\n') if text.starts_with("\\n") => Some(2),
        (b'\\', '\r') if text.starts_with("\\r") => Some(2),
        (b'\\', '\u{8}') if text.starts_with("\\b") => Some(2),
        (b'\\', '\u{c}') if text.starts_with("\\f") => Some(2),
        (b'\\', '\t') if text.starts_with("\\t") => Some(2),
        (b'\\', '"' | '\\' | '/' | '\'') if text[1..].starts_with(wanted) => Some(2),
        (b'\\', _) => units("\\u", 4, &mut wanted.encode_utf16(&mut [0; 2]).iter().copied()),
        (b'&', '&') => literal("&amp;"),
        (b'&', '<') => literal("&lt;"),
        (b'&', '>') => literal("&gt;"),
        (b'&', '"') => literal("&quot;").or_else(|| literal("&#34;")),
        (b'&', '\'') => literal("&#39;").or_else(|| literal("&#x27;")),
        _ => None,
    }
}

/// Widens a span to the Base64 word around it, whose edges still hold bits of the secret.
fn whole_base64(text: &str, span: Range<usize>) -> Range<usize> {
    let digit = |c: char| c.is_ascii_alphanumeric() || c == '+';
    let after = text[span.end..].trim_start_matches(digit).trim_start_matches('=');
    text[..span.start].trim_end_matches(digit).len()..text.len() - after.len()
}
