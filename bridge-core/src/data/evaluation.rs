//! What an evaluator makes of a run.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Usage;
use crate::base::Fault;

/// What an evaluator makes of a run.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Assessment {
    /// Whether the run meets its standard.
    pub passed: bool,
    /// How well, from 0 to 1.
    pub score: f64,
    /// Why.
    pub reason: String,
    /// What it took to find out.
    pub usage: Usage,
}

impl Assessment {
    /// An assessment that scores 1 for a pass and 0 otherwise.
    pub fn new(passed: bool, reason: impl Into<String>) -> Self {
        Self { passed, score: f64::from(passed), reason: reason.into(), usage: Usage::default() }
    }

    /// Sets the score. One outside 0 to 1 makes the evaluation an error.
    #[must_use]
    pub fn with_score(self, score: f64) -> Self {
        Self { score, ..self }
    }

    /// Adds what it took.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }
}

/// An assessment, or the failure to get one, as the record keeps it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The evaluator's name in the project.
    pub name: String,
    /// When it arrived.
    pub at: Timestamp,
    /// Its weight in the run's score.
    pub weight: f64,
    /// Whether the run meets its standard. `None` if the evaluator failed.
    pub passed: Option<bool>,
    /// How well, from 0 to 1. `None` if the evaluator failed.
    pub score: Option<f64>,
    /// Why, or what went wrong.
    pub reason: String,
    /// What it took.
    pub usage: Usage,
}

impl Evaluation {
    /// What an evaluator answered.
    pub fn new(name: &str, weight: f64, answer: Result<Assessment, Fault>, at: Timestamp) -> Self {
        let (passed, score, reason, usage) = match answer {
            Ok(Assessment { passed, score: score @ 0.0..=1.0, reason, usage }) => {
                (Some(passed), Some(score), reason, usage)
            }
            Ok(Assessment { score, usage, .. }) => {
                (None, None, format!("the score {score} is not between 0 and 1"), usage)
            }
            Err(fault) => (None, None, fault.to_string(), Usage::default()),
        };
        Self { name: name.to_owned(), at, weight, passed, score, reason, usage }
    }
}
