//! The spellings of a secret that decoding a text's escapes does not lead back to it.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};

use super::unescape::{MOST_LAYERS, Unescaped};

/// A shorter secret is removed only as a whole word, or it would shred ordinary text.
pub(super) const DISTINCTIVE: usize = 6;
/// A piece of a secret that is this long is a secret too.
const LONG_PIECE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Plain,
    /// The characters that depend on the secret alone. Their neighbours hold bits of it too.
    Base64,
}

/// Every spelling to look for. None is empty.
pub(super) fn of(secret: &str) -> BTreeMap<String, Encoding> {
    let mut forms = BTreeMap::new();
    for bare in unwrapped(secret).iter().filter(|bare| !bare.is_empty()) {
        forms.extend(in_base64(bare).map(|form| (form, Encoding::Base64)));
        forms.extend(rewritten(bare).into_iter().map(|form| (form, Encoding::Plain)));
    }
    forms
}

/// The secret, and what it wraps: `Bearer TOKEN`, `sid=TOKEN; Path=/`, the lines of a key.
fn unwrapped(secret: &str) -> Vec<String> {
    let mut all = vec![secret.to_owned()];
    let is_separator = |c: char| c.is_whitespace() || "\"',:;=@&".contains(c);
    let pieces = secret.split(is_separator).filter(|piece| piece.len() >= LONG_PIECE);
    all.extend(pieces.map(str::to_owned));
    if let Some((scheme, token)) = secret.split_once(' ')
        && ["basic", "bearer", "token"].iter().any(|known| known.eq_ignore_ascii_case(scheme))
    {
        all.push(token.trim().to_owned());
        let login = STANDARD.decode(token.trim()).ok().and_then(|it| String::from_utf8(it).ok());
        all.extend(login.and_then(|login| Some(login.split_once(':')?.1.to_owned())));
    }
    all.dedup();
    all
}

fn rewritten(secret: &str) -> Vec<String> {
    let mut all = vec![
        secret.to_owned(),
        // As a form encodes it, as `excerpt` quotes it, and as URL-safe Base64 has it.
        secret.replace(' ', "+"),
        secret.replace(char::is_control, " "),
        url_safe(secret),
    ];
    // Decoding may take such a secret apart with the text around it, or leave too little of it.
    if secret.contains(['%', '\\', '&']) {
        let every_byte = secret.bytes().map(percent_encoding::percent_encode_byte).collect();
        all.extend([in_url(secret), every_byte]);
    }
    all.push(in_json(secret));
    // What looks like an escape in the secret is decoded along with the real ones around it.
    let layers = std::iter::successors(Unescaped::of(secret), |outer| Unescaped::of(outer.text()));
    let decoded = layers.take(MOST_LAYERS).map(|layer| layer.text().to_owned());
    all.extend(decoded.filter(|text| text.len() >= DISTINCTIVE));
    all
}

fn in_base64(secret: &str) -> impl Iterator<Item = String> {
    let mut inputs = vec![secret.to_owned(), in_json(secret), in_url(secret)];
    inputs.dedup();
    if secret.len() < DISTINCTIVE {
        // The colon of Basic authentication makes a short password long enough to tell.
        inputs.push(format!(":{secret}"));
    }
    let aligned = inputs.into_iter().flat_map(|input| {
        [0, 1, 2].map(|shift: usize| {
            let encoded = STANDARD_NO_PAD.encode([&[0, 0][..shift], input.as_bytes()].concat());
            let own = (shift * 8).div_ceil(6)..(shift + input.len()) * 8 / 6;
            encoded.get(own).unwrap_or_default().to_owned()
        })
    });
    aligned.filter(|form| form.len() >= DISTINCTIVE).flat_map(|form| [url_safe(&form), form])
}

fn in_json(secret: &str) -> String {
    let quoted = serde_json::Value::from(secret).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn in_url(secret: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    percent_encoding::utf8_percent_encode(secret, RESERVED).to_string()
}

fn url_safe(text: &str) -> String {
    text.replace('+', "-").replace('/', "_")
}
