//! Why a project or a job was refused before anything ran.

use std::fmt;
use std::path::PathBuf;

/// A place in a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file.
    pub file: PathBuf,
    /// The line, from 1.
    pub line: usize,
    /// The column, from 1, in characters.
    pub column: usize,
    /// The line's text. Left out where it could hold a secret.
    pub text: Option<String>,
}

/// One reason for refusing, with its place when it comes from a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// The thing, the cause and the next step.
    pub message: String,
    /// Where it was written.
    pub location: Option<Location>,
}

impl Refusal {
    /// A refusal that belongs to no file. A huge message loses its middle, where the input is quoted.
    pub fn new(message: impl Into<String>) -> Self {
        const KEPT_AT_EACH_END: usize = 750;
        let mut message: String = message.into();
        if message.len() > 2 * KEPT_AT_EACH_END {
            let start = message.floor_char_boundary(KEPT_AT_EACH_END);
            let end = message.floor_char_boundary(message.len() - KEPT_AT_EACH_END);
            message.replace_range(start..end, "…");
        }
        Self { message, location: None }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Location { file, line, column, .. }) = &self.location {
            write!(f, "{}:{line}:{column}: ", file.display())?;
        }
        f.write_str(&self.message)
    }
}

/// Every reason for refusing, so that one round of edits can mend them all.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Refusals(Vec<Refusal>);

impl Refusals {
    /// Adds a refusal, unless it is there already.
    pub fn push(&mut self, refusal: Refusal) {
        if !self.0.contains(&refusal) {
            self.0.push(refusal);
        }
    }

    /// The value of a result, or `None` with its refusals added here.
    pub fn keep<T>(&mut self, result: Result<T, impl Into<Self>>) -> Option<T> {
        result.map_err(|refusals| self.extend(refusals.into())).ok()
    }

    /// `Ok(value)` if nothing was refused.
    ///
    /// # Errors
    /// These refusals, if there are any.
    pub fn into_result<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }

    #[doc(hidden)]
    #[deprecated = "renamed to `into_result`"]
    pub fn or<T>(self, value: T) -> Result<T, Self> {
        self.into_result(value)
    }
}

impl std::ops::Deref for Refusals {
    type Target = [Refusal];

    fn deref(&self) -> &[Refusal] {
        &self.0
    }
}

impl From<Refusal> for Refusals {
    fn from(refusal: Refusal) -> Self {
        Self(vec![refusal])
    }
}

impl Extend<Refusal> for Refusals {
    fn extend<I: IntoIterator<Item = Refusal>>(&mut self, refusals: I) {
        refusals.into_iter().for_each(|refusal| self.push(refusal));
    }
}

impl IntoIterator for Refusals {
    type Item = Refusal;
    type IntoIter = std::vec::IntoIter<Refusal>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Refusals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, refusal) in self.0.iter().enumerate() {
            write!(f, "{}{refusal}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

// `?` in a test or in `main` prints `Debug`, and should read as well as `Display`.
impl fmt::Debug for Refusals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Refusals {}

/// The end of a message about an unknown name: the nearest known one, or else the choices.
///
/// ```
/// use bridge_core::suggest;
///
/// assert_eq!(suggest("serch", ["search", "publish"]), "did you mean `search`?");
/// assert_eq!(suggest("zzz", ["search", "publish"]), "known: `search`, `publish`");
/// ```
pub fn suggest(unknown: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MOST: usize = 40;
    let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let unknown = crate::base::excerpt(unknown).to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&unknown, &name.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        None => "there are none".to_owned(),
        Some(nearest) if likeness(nearest) > 0.75 => format!("did you mean `{nearest}`?"),
        Some(_) if known.len() > MOST => format!("known: `{}`, …", known[..MOST].join("`, `")),
        Some(_) => format!("known: `{}`", known.join("`, `")),
    }
}
