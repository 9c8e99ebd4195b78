//! Why a store failed.

use super::Handle;

/// Why a store could not do what was asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// A run already has this handle.
    #[error("the handle {0} is taken")]
    Taken(Handle),
    /// No run has this handle.
    #[error("there is no run {0} in this store")]
    Unknown(Handle),
    /// The record is closed.
    #[error("the record of {0} is closed")]
    Closed(Handle),
    /// A later release wrote it.
    #[error("it is stored in format {found}, and this release reads up to {known}; upgrade Bridge")]
    Newer {
        /// The format that was found.
        found: u32,
        /// The newest that this release reads.
        known: u32,
    },
    /// Anything else: the store, the cause and the next step.
    #[error("{0}")]
    Failed(String),
}

impl StoreError {
    /// A failure with this message.
    pub fn failed(message: impl ToString) -> Self {
        Self::Failed(message.to_string())
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Failed(format!(
            "stored data is damaged: {}",
            crate::base::excerpt(&error.to_string())
        ))
    }
}
