//! What a run leaves behind.

mod entry;
mod outcome;
mod step;
mod story;
mod summary;
mod whole;

pub use entry::*;
pub use outcome::*;
pub use step::*;
pub use summary::*;
pub use whole::*;

use crate::base::StoreError;

/// The version of the entries that this release writes. It reads this one and all before it.
pub const FORMAT: u32 = 2;

/// Checks the version in the JSON of a record's first entry, whatever else that holds.
///
/// A store calls it before it decodes any entry, so that a newer record does not read as damage.
///
/// # Errors
/// [`StoreError::Newer`] if a later release wrote the record.
pub fn check_format(first_entry: &str) -> Result<(), StoreError> {
    #[derive(serde::Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum First {
        Opened { format: u32 },
    }
    match serde_json::from_str(first_entry) {
        Ok(First::Opened { format }) if format > FORMAT => {
            Err(StoreError::Newer { found: format, known: FORMAT })
        }
        _ => Ok(()),
    }
}
