//! Names and prose from a description, made fit for a manifest.

use std::collections::HashSet;

use bridge_core::excerpt;

use crate::client::header::HeaderName;

/// The longest name that model providers take for a function.
const MOST_NAME: usize = 64;

/// The start of the first paragraph, on one line.
pub(super) fn summary(text: &str) -> String {
    excerpt(text.trim().split("\n\n").next().unwrap_or_default())
}

/// The text's ASCII words, joined by `_`. A name that is already fit stays as it is.
pub(super) fn identifier(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-'));
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    name.truncate(MOST_NAME);
    name
}

/// Hands out each name once.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    pub(super) fn reserving(names: &[&str]) -> Self {
        Self(names.iter().map(|name| (*name).to_owned()).collect())
    }

    /// `wanted` as an identifier if that is free, and otherwise with `prefix` and then a number.
    pub(super) fn claim(&mut self, wanted: &str, prefix: &str) -> String {
        let mut name = identifier(wanted);
        if name.is_empty() || self.0.contains(&name) {
            name = identifier(&format!("{prefix} {name}"));
        }
        let (stem, mut number) = (name.clone(), 1);
        while !self.0.insert(name.clone()) {
            number += 1;
            let suffix = format!("_{number}");
            name = format!("{}{suffix}", &stem[..stem.len().min(MOST_NAME - suffix.len())]);
        }
        name
    }
}

/// Whether it can name a header, and stand in one.
pub(super) fn is_header_name(name: &str) -> bool {
    HeaderName::try_from(name).is_ok()
}

/// A part of a path, unless the manifest would read more into it than text.
pub(super) fn literal_path(text: &str) -> Result<&str, String> {
    if text.contains(|c: char| c.is_control() || matches!(c, '{' | '}' | '\\')) {
        return Err("its path has a stray brace, a backslash or a control character".to_owned());
    }
    Ok(text)
}
