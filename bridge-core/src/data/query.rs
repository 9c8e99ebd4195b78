//! Choosing runs from the history.

use crate::base::{Handle, Outcome};
use crate::data::{Labels, Summary};

/// Which runs to list. The default is all of them.
///
/// ```
/// let query = bridge_core::store::Query::default().job("ask-terms").label("version", "2.1");
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Query {
    /// Only this project's.
    pub project: Option<String>,
    /// Only this job's.
    pub job: Option<String>,
    /// Only those that ended so.
    pub outcome: Option<Outcome>,
    /// Only those that carry all these labels.
    pub labels: Labels,
    /// Only those opened before this run: the last of the previous page.
    pub before: Option<Handle>,
    /// At most so many.
    pub limit: Option<usize>,
}

impl Query {
    /// Only this project's runs.
    pub fn project(self, name: impl Into<String>) -> Self {
        Self { project: Some(name.into()), ..self }
    }

    /// Only this job's runs.
    pub fn job(self, name: impl Into<String>) -> Self {
        Self { job: Some(name.into()), ..self }
    }

    /// Only runs that ended so.
    pub fn outcome(self, outcome: Outcome) -> Self {
        Self { outcome: Some(outcome), ..self }
    }

    /// Only runs with this label.
    pub fn label(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.insert(name.into(), value.into());
        self
    }

    /// Only runs opened before this one.
    pub fn before(self, run: Handle) -> Self {
        Self { before: Some(run), ..self }
    }

    /// At most so many runs.
    pub fn limit(self, most: usize) -> Self {
        Self { limit: Some(most), ..self }
    }

    /// Whether a run passes the filters. `before` and `limit` are the store's to apply.
    pub fn matches(&self, run: &Summary) -> bool {
        self.project.as_ref().is_none_or(|project| *project == run.project)
            && self.job.as_ref().is_none_or(|job| *job == run.job)
            && self.outcome.is_none_or(|outcome| Some(outcome) == run.outcome)
            && self.labels.iter().all(|(name, value)| run.labels.get(name) == Some(value))
    }
}
