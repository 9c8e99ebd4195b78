//! A read below a refused thing has given a colleague numbers. Tests whether they are the thing's.

use super::fields::new_amount;
use super::privacy::Scene;
use crate::explore::rules::figures;
use crate::explore::trail::{Purpose, Step, StepId};
use crate::explore::trial::Trial;

/// How often one read is questioned for certain. After that it is seldom worth the requests.
const ROUNDS: u32 = 3;

impl Scene {
    pub(super) async fn question_figures(&self, trial: &mut Trial<'_>, refused: &[StepId]) {
        let api = trial.api;
        let reads = trial.trail.exchanges.iter().filter(|read| {
            (read.step.actor, read.step.purpose) == (self.colleague, Purpose::Other)
                && read.step.oddity.is_none()
                && read.step.things.last().is_some_and(|thing| refused.contains(thing))
                && !figures(&api.operations[read.step.op], read).is_empty()
        });
        let mut reads: Vec<_> = reads.map(|read| read.step.clone()).collect();
        reads.dedup_by_key(|read| read.op);
        for read in reads {
            let case = ["figures", api.operations[read.op].name()];
            if trial.state.knowledge.tried(&case) < ROUNDS || trial.state.random.u8(..4) == 0 {
                trial.state.knowledge.count(&case);
                self.read_around_changes(trial, read).await;
            }
        }
    }

    async fn read_around_changes(&self, trial: &mut Trial<'_>, read: Step) -> Option<()> {
        let thing = *read.things.last()?;
        for _ in 0..2 {
            trial.send(read.clone()).await?;
        }
        for &inner in &self.things {
            if trial.lineage(inner).contains(&thing) {
                self.change_figures(trial, inner, thing).await;
            }
        }
        for actor in [self.colleague, self.owner] {
            trial.send(Step { actor, ..read.clone() }).await?;
        }
        trial.view(thing, self.colleague).await.map(drop)
    }

    /// Adds another like a thing that lies within `outer`, or gives `outer` itself a new amount.
    async fn change_figures(
        &self,
        trial: &mut Trial<'_>,
        thing: StepId,
        outer: StepId,
    ) -> Option<()> {
        let (kind, parents) = trial.thing(thing).map(|it| (it.kind, it.parents.clone()))?;
        if thing != outer {
            return trial.make(kind, self.owner, &parents).await.map(drop);
        }
        let update = *trial.api.kinds[kind].updates.first()?;
        let step = new_amount(trial, update, thing).await?;
        trial.send(step).await.map(drop)
    }
}
