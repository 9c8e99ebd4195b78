//! A path under the project's address.

use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, excerpt};

use super::template::Variable;
use super::{Placeholders, Template, Values, literal};
use crate::client::{encode, is_segment};

/// A path with placeholders, which no value can lead out of.
#[derive(Debug, Clone)]
pub(crate) struct UrlPath(Template);

impl UrlPath {
    /// Reads a string of a file.
    ///
    /// # Errors
    /// As [`parse`](Self::parse), or if it is not a string.
    pub(crate) fn read(at: &Section, known: &Placeholders) -> Result<Self, Refusals> {
        Self::parse(&at.read::<String>()?, known).map_err(|why| at.refuse(why).into())
    }

    /// Parses a path, which may have a query. An empty one is the address itself.
    ///
    /// # Errors
    /// If it does not start with `/`, or has an unknown placeholder or a literal secret.
    pub(crate) fn parse(text: &str, known: &Placeholders) -> Result<Self, String> {
        if !text.is_empty() && !text.starts_with('/') {
            return Err("write a path that starts with `/`; the project gives the address".into());
        }
        let mut query = text.split(['?', '&']).skip(1).filter_map(|pair| pair.split_once('='));
        let is_secret = |(name, value)| {
            Template::parse(value, known).is_ok_and(|value| literal::is_secret_field(name, &value))
        };
        if query.any(is_secret) {
            return Err(literal::REFUSAL.into());
        }
        Template::parse(text, known).map(Self)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.names()
    }

    #[cfg(feature = "manifest")]
    pub(super) fn parts(&self) -> &[super::template::Part] {
        self.0.parts()
    }

    /// The whole URL.
    ///
    /// # Errors
    /// If a value is missing, or leaves a segment that is empty, `.` or `..`.
    pub(crate) fn url(&self, values: &Values) -> Result<String, Fault> {
        let unsent = |why: String| Fault::ours(why).without_effect();
        let fill = |encode: fn(&Variable, &str) -> String| {
            let missing = |name| unsent(format!("the path needs `{name}`, which has no value"));
            self.0.fill(values, encode).map_err(missing)
        };
        // A NUL cannot come out of the encoding, so it marks the segments that hold a value.
        let marked = fill(|variable, text| format!("\0{}", segments(variable, text, "/\0")))?;
        let filled = marked.split('?').take(1).flat_map(|path| path.split('/'));
        let mut filled = filled.filter(|one| one.contains('\0')).map(|one| one.replace('\0', ""));
        if let Some(segment) = filled.find(|segment| !is_segment(segment)) {
            return Err(unsent(format!("`{}` cannot be a path segment", excerpt(&segment))));
        }
        Ok(format!("{}{}", values.address, marked.replace('\0', "")))
    }
}

fn segments(variable: &Variable, text: &str, slash: &str) -> String {
    let encoded = encode(text).to_string();
    if variable.keeps_slashes { encoded.replace("%2F", slash) } else { encoded }
}
