//! What an actor keeps from run to run.

use super::Services;
use crate::base::StoreError;
use crate::define::Project;
use crate::ports::amend;

const SHELF: &str = "notes";
/// Notes go into every briefing, so only the latest are kept.
const MOST_KEPT: usize = 20;

impl Services {
    pub(crate) async fn notes(
        &self,
        project: &Project,
        actor: &str,
    ) -> Result<Vec<String>, StoreError> {
        let kept = self.store.get(SHELF, &key(project, actor)).await?;
        Ok(kept.map(serde_json::from_value).transpose()?.unwrap_or_default())
    }

    /// Keeps a note that has been scrubbed.
    pub(crate) async fn note(
        &self,
        project: &Project,
        actor: &str,
        note: &str,
    ) -> Result<(), StoreError> {
        let add = |notes: &mut Vec<String>| {
            notes.retain(|old| old != note);
            notes.push(note.to_owned());
            notes.drain(..notes.len().saturating_sub(MOST_KEPT));
        };
        amend(&*self.store, SHELF, &key(project, actor), add).await.map(drop)
    }
}

fn key(project: &Project, actor: &str) -> String {
    format!("{:?} {actor:?}", project.name())
}
