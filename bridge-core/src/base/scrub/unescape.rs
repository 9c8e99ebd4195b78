//! Decoding one layer of escapes, whichever kinds they are, with the way back to the source.

use std::ops::Range;

/// How deeply escapes may be nested.
pub(super) const MOST_LAYERS: usize = 4;
/// A line break after so many Base64 digits only wraps them.
const WRAPPED_LINE: usize = 40;

/// The names that HTML escapers give to ASCII punctuation.
#[rustfmt::skip]
const ENTITIES: [(&str, char); 33] = [
    ("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("nbsp", ' '),
    ("excl", '!'), ("num", '#'), ("dollar", '$'), ("percnt", '%'), ("lpar", '('), ("rpar", ')'),
    ("ast", '*'), ("plus", '+'), ("comma", ','), ("period", '.'), ("sol", '/'), ("colon", ':'),
    ("semi", ';'), ("equals", '='), ("quest", '?'), ("commat", '@'), ("lbrack", '['),
    ("bsol", '\\'), ("rsqb", ']'), ("Hat", '^'), ("lowbar", '_'), ("grave", '`'), ("lbrace", '{'),
    ("vert", '|'), ("rcub", '}'), ("Tab", '\t'), ("NewLine", '\n'),
];

pub(super) struct Unescaped {
    text: String,
    escapes: Vec<Escape>,
}

/// Where an escape ends, in the decoded text and in the source.
struct Escape {
    end: usize,
    source_end: usize,
    is_line_break: bool,
}

impl Unescaped {
    /// `None` if the text has no escape.
    pub(super) fn of(source: &str) -> Option<Self> {
        let (mut text, mut escapes, mut copied) = (String::new(), Vec::new(), 0);
        for (at, byte) in source.bytes().enumerate() {
            let decoded = match byte {
                b'%' | b'\\' | b'&' | b'\r' | b'\n' if at < copied => continue,
                b'%' => percent(&source[at..]).map(|(c, length)| (Some(c), length)),
                b'\\' => backslash(&source[at..]).map(|(c, length)| (Some(c), length)),
                b'&' => entity(&source[at..]).map(|(c, length)| (Some(c), length)),
                b'\r' | b'\n' => wrapping(source, at).map(|length| (None, length)),
                _ => continue,
            };
            let Some((decoded, length)) = decoded else { continue };
            text.push_str(&source[copied..at]);
            text.extend(decoded);
            copied = at + length;
            let is_line_break = decoded.is_none();
            escapes.push(Escape { end: text.len(), source_end: copied, is_line_break });
        }
        (copied > 0).then(|| Self { text: text + &source[copied..], escapes })
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// What a span of the text was decoded from, without the line breaks at its edges.
    pub(super) fn source_of(&self, span: Range<usize>) -> Range<usize> {
        let before_start = self.escapes.partition_point(|escape| escape.end <= span.start);
        let before_end = self.escapes.partition_point(|escape| {
            escape.end < span.end || escape.end == span.end && !escape.is_line_break
        });
        let locate = |at: usize, before: usize| match self.escapes[..before].last() {
            Some(escape) => escape.source_end + (at - escape.end),
            None => at,
        };
        locate(span.start, before_start)..locate(span.end, before_end)
    }
}

/// `%2F`, and `%C3%A9` as one character.
fn percent(text: &str) -> Option<(char, usize)> {
    let mut bytes = [0; 4];
    for count in 1..=bytes.len() {
        let digits = text.get(3 * count - 3..3 * count)?.strip_prefix('%')?;
        bytes[count - 1] = u8::try_from(number(digits, 16)?).ok()?;
        if let Ok(decoded) = str::from_utf8(&bytes[..count]) {
            return Some((decoded.chars().next()?, 3 * count));
        }
    }
    None
}

/// The escapes of JSON, and those that JavaScript, Python and Rust add.
fn backslash(text: &str) -> Option<(char, usize)> {
    let simple = match *text.as_bytes().get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'x' => return Some((char::from_u32(number(text.get(2..4)?, 16)?)?, 4)),
        b'u' if text[2..].starts_with('{') => {
            let digits = until(&text[3..], b'}')?;
            return Some((char::from_u32(number(digits, 16)?)?, digits.len() + 4));
        }
        b'u' => {
            let unit = |at: usize| number(text.get(at..at + 6)?.strip_prefix("\\u")?, 16);
            let units = [0, 6].into_iter().map_while(|at| u16::try_from(unit(at)?).ok());
            let decoded = char::decode_utf16(units).next()?.ok()?;
            return Some((decoded, 6 * decoded.len_utf16()));
        }
        byte if byte.is_ascii_punctuation() => char::from(byte),
        _ => return None,
    };
    Some((simple, 2))
}

/// `&amp;`, `&#43;` and `&#x2B;`.
fn entity(text: &str) -> Option<(char, usize)> {
    let name = until(&text[1..], b';')?;
    let decoded = match name.strip_prefix('#') {
        Some(code) => char::from_u32(match code.strip_prefix(['x', 'X']) {
            Some(digits) => number(digits, 16)?,
            None => number(code, 10)?,
        })?,
        None => ENTITIES.iter().find(|(known, _)| *known == name)?.1,
    };
    Some((decoded, name.len() + 2))
}

/// The length of a line break in Base64 that is wrapped, as in mail and PEM.
fn wrapping(text: &str, at: usize) -> Option<usize> {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let (before, rest) = text.as_bytes().split_at(at);
    let after = rest.strip_prefix(b"\r\n").or_else(|| rest.strip_prefix(b"\n"))?;
    let line = before.last_chunk::<WRAPPED_LINE>()?;
    (line.iter().chain([after.first()?]).all(is_digit)).then_some(rest.len() - after.len())
}

/// The few characters before a terminator.
fn until(text: &str, terminator: u8) -> Option<&str> {
    Some(&text[..text.bytes().take(12).position(|byte| byte == terminator)?])
}

fn number(digits: &str, radix: u32) -> Option<u32> {
    u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}
