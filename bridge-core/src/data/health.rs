//! Whether the product is up.

use serde::{Deserialize, Serialize};

/// The product's state at the start of a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Health {
    /// Whether it can be tested.
    pub up: bool,
    /// What was asked and answered.
    pub detail: String,
}

impl Health {
    /// The product is up.
    pub fn up(detail: impl Into<String>) -> Self {
        Self { up: true, detail: detail.into() }
    }

    /// The product is down.
    pub fn down(detail: impl Into<String>) -> Self {
        Self { up: false, detail: detail.into() }
    }
}
