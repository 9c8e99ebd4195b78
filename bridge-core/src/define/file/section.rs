//! One part of a TOML file, read into a type or refused at its line.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::source::{File, Node, Repeat, Source, remove_at};
use crate::base::{Refusal, Refusals, SecretRef, SecretSource, excerpt, read_text, suggest};

/// A file with more mistakes than this is probably another kind of file.
const MOST_REFUSALS: usize = 50;

/// A table, an array or a value in a TOML file. It need not exist, and is cheap to clone.
///
/// ```
/// use bridge_core::file::Section;
///
/// #[derive(Debug, serde::Deserialize)]
/// #[serde(deny_unknown_fields)]
/// struct Settings {
///     repo: Option<String>,
/// }
///
/// let file = Section::parse("bridge.toml", "[settings]\nrpo = 'acme/handbook'")?;
/// let refusals = file.at("settings").read::<Settings>().unwrap_err();
/// assert_eq!(refusals.to_string(), "bridge.toml:2:1: settings: unknown key `rpo`; did you mean `repo`?");
/// # Ok::<(), bridge_core::Refusals>(())
/// ```
#[derive(Clone)]
pub struct Section {
    source: Arc<Source>,
    path: Vec<Key>,
    hidden: Vec<String>,
}

#[derive(Clone)]
enum Key {
    Name(String),
    Index(usize),
}

impl Section {
    /// Reads a whole file.
    ///
    /// # Errors
    /// If it cannot be read or is not TOML.
    pub fn load(file: impl AsRef<Path>) -> Result<Self, Refusals> {
        let file = file.as_ref();
        let text = read_text(file)
            .map_err(|error| Refusal::new(format!("cannot read {}: {error}", file.display())))?;
        Self::parse(file, text)
    }

    /// Parses text as if it were the contents of `file`.
    ///
    /// # Errors
    /// If it is not TOML.
    pub fn parse(file: impl Into<PathBuf>, text: impl Into<String>) -> Result<Self, Refusals> {
        let source = Arc::new(Source::parse(vec![(file.into(), text.into())], Repeat::Refused)?);
        Ok(Self { source, path: Vec::new(), hidden: Vec::new() })
    }

    /// What this table has under a key.
    #[must_use]
    pub fn at(&self, key: &str) -> Self {
        self.child(Key::Name(key.to_owned()))
    }

    /// An item of this array.
    #[must_use]
    pub fn item(&self, index: usize) -> Self {
        self.child(Key::Index(index))
    }

    /// This table less some keys, which the caller reads separately. Use it in place of
    /// `#[serde(flatten)]`, which loses lines and lets unknown keys through.
    #[must_use]
    pub fn without(&self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut rest = self.clone();
        rest.hidden.extend(keys.into_iter().map(Into::into));
        rest
    }

    /// This table with no keys but these: the other half of [`without`](Self::without).
    #[must_use]
    pub fn only(&self, keys: &[&str]) -> Self {
        self.without(self.keys().into_iter().filter(|key| !keys.contains(&key.as_str())))
    }

    /// Whether the file has it.
    pub fn exists(&self) -> bool {
        self.nearest().1
    }

    /// This table's keys, in the file's order.
    pub fn keys(&self) -> Vec<String> {
        let (node, exact) = self.nearest();
        let keys = node.get_ref().as_table().filter(|_| exact).into_iter().flat_map(DeTable::keys);
        keys.map(|key| key.get_ref().to_string()).filter(|key| !self.hidden.contains(key)).collect()
    }

    /// Reads it into a type. A section that does not exist reads as an empty table.
    ///
    /// # Errors
    /// Every unknown key (given `#[serde(deny_unknown_fields)]`) and every bad value.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Refusals> {
        let mut refusals = Refusals::default();
        match self.read_partial(&mut refusals) {
            Some(value) => refusals.into_result(value),
            None => Err(refusals),
        }
    }

    /// Reads it if it exists.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn optional<T: DeserializeOwned>(&self) -> Result<Option<T>, Refusals> {
        self.exists().then(|| self.read()).transpose()
    }

    /// Reads what it can, leaving out what it refuses, so that later stages can add their own
    /// refusals to the same report.
    pub fn read_partial<T: DeserializeOwned>(&self, refusals: &mut Refusals) -> Option<T> {
        let mut node = match self.nearest() {
            (node, true) => node.clone(),
            (parent, false) => Spanned::new(parent.span(), DeValue::Table(DeTable::new())),
        };
        if let DeValue::Table(table) = node.get_mut() {
            self.hidden.iter().for_each(|key| drop(table.remove(key.as_str())));
        }
        let mut removed = Vec::new();
        for _ in 0..MOST_REFUSALS {
            let error = match T::deserialize(ValueDeserializer::from(node.clone())) {
                Ok(value) => return Some(value),
                Err(error) => error,
            };
            let span = error.span().unwrap_or_else(|| node.span());
            let inner = remove_at(&mut node, &span);
            let mut path = inner.clone().unwrap_or_default();
            let missing = quoted(error.message(), "missing field ").next();
            // A key that was refused for its value is not missing as well.
            if !missing.is_some_and(|key| removed.iter().any(|gone| gone == key)) {
                removed.extend(path.last().cloned());
                if error.message().starts_with("unknown field") {
                    path.pop();
                }
                // The keys that the caller reads separately belong to this table alone.
                let others = if path.is_empty() { self.hidden.as_slice() } else { &[] };
                refusals.push(self.refusal(
                    &path,
                    span.start,
                    &Self::reword(error.message(), others),
                ));
            }
            inner?;
        }
        None
    }

    #[doc(hidden)]
    #[deprecated = "renamed to `read_partial`"]
    pub fn salvage<T: DeserializeOwned>(&self, refusals: &mut Refusals) -> Option<T> {
        self.read_partial(refusals)
    }

    /// Refuses a file whose `format` is newer than `known`, before its other keys confuse anyone.
    ///
    /// # Errors
    /// If it is newer, or is not a whole number.
    pub fn check_format(&self, known: u32) -> Result<(), Refusals> {
        let key = self.at("format");
        match key.optional::<u32>()? {
            Some(found) if found > known => Err(key
                .refuse(format!(
                    "it is {found}, and this release reads up to {known}; upgrade Bridge"
                ))
                .into()),
            _ => Ok(()),
        }
    }

    /// A refusal that points here, or at the nearest enclosing part that exists.
    pub fn refuse(&self, message: impl fmt::Display) -> Refusal {
        self.refusal(&[], self.nearest().0.span().start, &message.to_string())
    }

    /// A path as written in this file: a relative one starts at the file's folder.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.file().parent().unwrap_or(Path::new("")).join(path)
    }

    /// Looks up a secret that this file refers to.
    pub fn secret(&self, source: &SecretSource) -> SecretRef {
        match source {
            SecretSource::Env(name) => SecretRef::env(name),
            SecretSource::File(path) => SecretRef::file(self.resolve(path)),
        }
    }

    /// The path of the file that it is written in.
    pub fn file(&self) -> &Path {
        &self.own_file().path
    }

    /// The whole text of that file.
    pub fn text(&self) -> &str {
        &self.own_file().text
    }

    fn own_file(&self) -> &File {
        self.source.file_at(self.nearest().0.span().start)
    }

    /// Whether it is a whole file that has this key and has not been joined with others.
    pub(super) fn names_files(&self, key: &str) -> bool {
        self.path.is_empty() && !self.source.is_joined() && self.keys().iter().any(|own| own == key)
    }

    /// This whole file, with the entries of others.
    pub(super) fn joined(&self, others: &[Self], repeat: Repeat) -> Result<Self, Refusals> {
        let files = std::iter::once(self).chain(others);
        let texts = files.map(|one| (one.file().to_owned(), one.text().to_owned())).collect();
        Ok(Self { source: Arc::new(Source::parse(texts, repeat)?), ..self.clone() })
    }

    fn child(&self, key: Key) -> Self {
        let path = self.path.iter().cloned().chain([key]).collect();
        Self { source: Arc::clone(&self.source), path, hidden: Vec::new() }
    }

    /// The deepest node along the path, and whether that is the path's end.
    fn nearest(&self) -> (&Node<'_>, bool) {
        let mut node = self.source.root();
        for key in &self.path {
            let child = match key {
                Key::Name(name) => node.get_ref().get(name.as_str()),
                Key::Index(index) => node.get_ref().get(*index),
            };
            match child {
                Some(child) => node = child,
                None => return (node, false),
            }
        }
        (node, true)
    }

    fn refusal(&self, inner: &[String], offset: usize, message: &str) -> Refusal {
        let names = self.path.iter().filter_map(|key| match key {
            Key::Name(name) => Some(name),
            Key::Index(_) => None,
        });
        let path: Vec<&str> = names.chain(inner).map(String::as_str).collect();
        let colon = if path.is_empty() { "" } else { ": " };
        let message = format!("{}{colon}{message}", excerpt(&path.join(".")));
        Refusal { location: Some(self.source.locate(offset)), ..Refusal::new(message) }
    }

    /// Turns serde's words into a user's.
    fn reword(message: &str, other_keys: &[String]) -> String {
        for (prefix, noun) in [("unknown field ", "key"), ("unknown variant ", "choice")] {
            let mut names = quoted(message, prefix);
            if let Some(unknown) = names.next() {
                let known = names.chain(other_keys.iter().map(String::as_str));
                return format!(
                    "unknown {noun} `{}`; {}",
                    excerpt(unknown),
                    suggest(unknown, known)
                );
            }
        }
        if let Some(key) = quoted(message, "missing field ").next() {
            return format!("the key `{key}` is missing");
        }
        // The line is pointed at, so a string that may be a misplaced secret need not be repeated.
        match message
            .strip_prefix("invalid type: string ")
            .and_then(|m| m.rsplit_once(", expected"))
        {
            Some((_, wanted)) => format!("found a string, expected{wanted}"),
            None => excerpt(message),
        }
    }
}

/// The names in backticks of a message that starts with `prefix`.
fn quoted<'a>(message: &'a str, prefix: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    message.strip_prefix(prefix).unwrap_or_default().split('`').skip(1).step_by(2)
}

impl fmt::Debug for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Section").field("file", &self.file()).finish_non_exhaustive()
    }
}
