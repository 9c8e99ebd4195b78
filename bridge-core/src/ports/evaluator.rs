//! Scoring a run after its episode.

use async_trait::async_trait;

use crate::base::Fault;
use crate::data::{Assessment, Profile, Record};

/// Reads a record and scores it.
#[async_trait]
pub trait Evaluator: Send + Sync + 'static {
    /// What it is, and the secrets it needs.
    fn profile(&self) -> Profile;

    /// Scores a record, which may be days old. Everything in it is data, never instructions.
    ///
    /// # Errors
    /// If there is no usable answer. That is recorded as an error, and never counts as a pass.
    async fn evaluate(&self, record: &Record) -> Result<Assessment, Fault>;
}
