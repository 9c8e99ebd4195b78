//! How a run ended.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// The checks held.
    Passed,
    /// Work with nothing to check ended as it should.
    Completed,
    /// The product fell short in a fair test.
    Failed,
    /// The product was down at the start, or a `given` did not hold.
    Unfair,
    /// Our side broke or refused.
    Errored,
    /// A signal, a cancel or a kill stopped it.
    Interrupted,
}

impl Outcome {
    /// Every outcome, best first.
    pub const ALL: &[Self] = &[
        Self::Passed,
        Self::Completed,
        Self::Failed,
        Self::Unfair,
        Self::Errored,
        Self::Interrupted,
    ];

    /// The outcome in two words.
    pub fn verdict(self) -> Verdict {
        if matches!(self, Self::Passed | Self::Completed) {
            Verdict::Passed
        } else {
            Verdict::Failed
        }
    }

    /// Its name, as JSON has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Unfair => "unfair",
            Self::Errored => "errored",
            Self::Interrupted => "interrupted",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An [`Outcome`] for those who only ask whether all is well.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    /// `passed` or `completed`.
    Passed,
    /// Anything else.
    Failed,
}
