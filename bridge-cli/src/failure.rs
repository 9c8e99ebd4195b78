//! Why a command could not do its work, and the exit code for that.

use bridge_core::store::StoreError;
use bridge_core::{Location, Refusal, Refusals, printable};

use crate::output::{BAD, FAINT, tell};

/// Refused before anything ran.
pub(crate) const REFUSED: u8 = 2;
pub(crate) const FAILED: u8 = 1;
pub(crate) const ERRORED: u8 = 4;
pub(crate) const LEASE_HELD: u8 = 5;
pub(crate) const INTERRUPTED: u8 = 130;

/// A command's exit code, or why it has none of its own.
pub(crate) type Exit = Result<u8, Failure>;

#[derive(Debug)]
pub(crate) struct Failure(Refusals);

impl Failure {
    pub(crate) fn refused(message: impl ToString) -> Self {
        Self(Refusal::new(message.to_string()).into())
    }

    #[cfg(not(all(feature = "service", feature = "temporal")))]
    pub(crate) fn built_without(what: &str, feature: &str) -> Self {
        Self::refused(format!(
            "this program was built without {what}; build it with `--features {feature}`"
        ))
    }

    /// For a file that a command would have to overwrite.
    pub(crate) fn exists(file: &std::path::Path) -> Self {
        Self::refused(format!("{} exists already, and is left as it is", file.display()))
    }

    /// Prints it, and gives the exit code.
    pub(crate) fn report(&self) -> u8 {
        for Refusal { message, location, .. } in self.0.iter() {
            tell(format_args!("{BAD}error{BAD:#}: {}", printable(message)));
            let Some(Location { file, line, column, text, .. }) = location else { continue };
            tell(format_args!("  {FAINT}-->{FAINT:#} {}:{line}:{column}", file.display()));
            if let Some(text) = text {
                let (text, caret) = (printable(text).replace('\t', " "), " ".repeat(column - 1));
                tell(format_args!(
                    "   {FAINT}|{FAINT:#} {text}\n   {FAINT}|{FAINT:#} {caret}{BAD}^{BAD:#}"
                ));
            }
        }
        REFUSED
    }
}

impl From<Refusals> for Failure {
    fn from(refusals: Refusals) -> Self {
        Self(refusals)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::refused(error)
    }
}
