//! Finished work, and where a job's result goes.

use serde::{Deserialize, Serialize};

/// A piece of finished work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Artifact {
    /// Its title.
    pub title: String,
    /// Its text.
    pub body: String,
}

impl Artifact {
    /// An artifact.
    pub fn new(title: impl Into<String>, body: impl Into<String>) -> Self {
        Self { title: title.into(), body: body.into() }
    }
}

/// Where a job's result goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OutputKind {
    /// Into the project's journal.
    #[default]
    Finding,
    /// Into the product, through [`Publish`](crate::capability::Publish).
    Artifact,
    /// Into the run's own thread.
    Report,
}
