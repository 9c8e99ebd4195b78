//! Scoring a run that is already stored.

use super::Bridge;
use crate::base::{Handle, StoreError};
use crate::data::{Entry, Evaluation};
use crate::define::Project;

impl Bridge {
    /// Has the project's evaluators of these names score a stored run, and adds what they say to
    /// its record. The outcome stays as it is.
    ///
    /// # Errors
    /// If there is no such run, or the store fails.
    pub async fn evaluate(
        &self,
        project: &Project,
        run: Handle,
        names: &[String],
    ) -> Result<Vec<Evaluation>, StoreError> {
        self.services.evaluate(project, run, names, &project.scrubber()).await
    }

    /// Adds an evaluation that arrived from elsewhere. The outcome stays as it is.
    ///
    /// # Errors
    /// If there is no such run, or the store fails.
    pub async fn annotate(
        &self,
        project: &Project,
        run: Handle,
        evaluation: Evaluation,
    ) -> Result<(), StoreError> {
        let mut entry = Entry::Evaluation(evaluation);
        entry.scrub(&project.scrubber());
        self.services.annotate(run, &[entry]).await
    }
}
