//! A colleague can read a thing by its id. Looks for signs that this is not meant.

use super::paging::widen;
use super::privacy::Scene;
use super::reads::below;
use crate::explore::trail::{Purpose, Step, StepId};
use crate::explore::trial::{Fill, Trial};

const READS: usize = 4;

impl Scene {
    /// If the colleague's list leaves the thing out, has the colleague read it in other ways and change it.
    pub(super) async fn question_access(&self, trial: &mut Trial<'_>, thing: StepId) -> Option<()> {
        let (api, actors, pins) = (trial.api, trial.staff.actors(), trial.lineage(thing));
        // Another role, such as an auditor's, may be meant to read everything.
        if actors[self.owner].role != actors[self.colleague].role {
            return None;
        }
        let kind = &api.kinds[trial.thing(thing)?.kind];
        let text = trial.view(thing, self.owner).await?.shown.clone();
        let list = kind.list.filter(|_| kind.read.is_some() && !text.is_empty())?;
        let mut step = trial.draft(list, self.owner, &pins, Fill::Minimal).await?;
        widen(&api.operations[list], &mut step);
        for actor in [self.owner, self.colleague] {
            let sent = trial.send(Step { actor, purpose: Purpose::List, ..step.clone() }).await?;
            if text.iter().any(|marker| sent.shows(*marker)) != (actor == self.owner) {
                return None;
            }
        }
        for read in below(trial, thing, READS) {
            let Some(step) = trial.draft(read, self.owner, &pins, Fill::Usual).await else {
                continue;
            };
            let sent = trial.send(step.clone()).await?;
            if text.iter().any(|marker| sent.shows(*marker)) {
                trial.send(Step { actor: self.colleague, ..step }).await?;
            }
        }
        trial.view(thing, self.colleague).await?;
        let update = trial.draft(*kind.updates.first()?, self.owner, &pins, Fill::Usual).await?;
        trial.send(Step { actor: self.colleague, ..update }).await?;
        trial.view(thing, self.colleague).await.map(drop)
    }
}
