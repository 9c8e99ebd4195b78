//! Secret values, and the references by which a project names them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A value that must never be stored or shown. It has no `Serialize` and no `Display`.
///
/// ```
/// let secret = bridge_core::Secret::new("hunter2");
/// assert_eq!(format!("{secret:?}"), "Secret(..)");
/// ```
#[derive(Clone)]
pub struct Secret(Arc<str>);

impl Secret {
    /// Wraps a value.
    pub fn new(value: impl AsRef<str>) -> Self {
        Self(value.as_ref().into())
    }

    /// Whether a text is this secret. The time that it takes does not tell how much of it is.
    pub fn is(&self, text: &str) -> bool {
        // Their hashes differ at a place that nobody can choose.
        crate::base::digest(&[self.expose()]) == crate::base::digest(&[text])
    }

    /// The value, to put in a request and nowhere else.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// Where a secret comes from, with what was found there.
///
/// The source is read when the reference is made. A secret that is missing is reported only when
/// a job that needs it is defined. `Display` shows the source, never the value.
#[derive(Debug, Clone)]
pub struct SecretRef {
    source: String,
    found: Result<Secret, String>,
}

impl SecretRef {
    /// The value of an environment variable.
    pub fn env(name: &str) -> Self {
        let text = std::env::var(name).map_err(|error| match error {
            std::env::VarError::NotPresent => "is not set".to_owned(),
            std::env::VarError::NotUnicode(_) => "is not valid Unicode".to_owned(),
        });
        Self::found(format!("the environment variable {name}"), text)
    }

    /// The contents of a file, less the white space around them.
    pub fn file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let text = crate::base::read_text(path).map_err(|error| format!("cannot be read: {error}"));
        Self::found(format!("the file {}", path.display()), text)
    }

    fn found(source: String, text: Result<String, String>) -> Self {
        let found = text.and_then(|text| match text.trim() {
            "" => Err("is empty".to_owned()),
            value => Ok(Secret::new(value)),
        });
        Self { source, found }
    }

    /// The secret.
    ///
    /// # Errors
    /// A fault that names the source, if the secret was not there.
    pub fn get(&self) -> Result<&Secret, crate::base::Fault> {
        self.found.as_ref().map_err(|problem| crate::base::Fault::ours(format!("{self} {problem}")))
    }
}

/// A secret that the host already holds, say from its own vault.
impl From<Secret> for SecretRef {
    fn from(secret: Secret) -> Self {
        Self { source: "a value from the host".to_owned(), found: Ok(secret) }
    }
}

impl fmt::Display for SecretRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

/// A secret as a file writes it: `{ env = "NAME" }` or `{ file = "PATH" }`.
///
/// [`Section::secret`](crate::file::Section::secret) turns it into a [`SecretRef`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum SecretSource {
    /// An environment variable.
    Env(String),
    /// A file, relative to the file that names it.
    File(PathBuf),
}

// Written out because a derived error would quote the literal that it refuses.
impl<'de> Deserialize<'de> for SecretSource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let only = value.as_object().filter(|table| table.len() == 1).and_then(|t| t.iter().next());
        match only {
            Some((key, Value::String(name))) if key == "env" => Ok(Self::Env(name.clone())),
            Some((key, Value::String(path))) if key == "file" => Ok(Self::File(path.into())),
            _ => Err(D::Error::custom(
                "a secret is given by reference, never as a literal: \
                 write { env = \"NAME\" } or { file = \"PATH\" }",
            )),
        }
    }
}
