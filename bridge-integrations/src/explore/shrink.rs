//! Repeats a suspicion with new things, in as few steps as will show it.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::sleep;

use super::api::Place;
use super::marker::{self, Marker};
use super::rules::{Rules, Suspicion};
use super::trail::{Ending, Exchange, Oddity, Step, StepId, Trail};
use super::trial::{Context, INDEXING_TIME, SLOWEST_INDEX, State, Trial};

/// The most repeats that are spent on dropping steps.
const MOST_REPEATS: usize = 10;
/// Two requests at once do not always meet.
const RACE_REPEATS: usize = 4;

/// A suspicion, and the trail of the steps that raised it again.
pub(super) struct Reproduction {
    pub suspicion: Suspicion,
    pub steps: Vec<Step>,
    pub trail: Trail,
    /// How long the step that shows it had to wait for an index or a cache.
    pub delay: Duration,
}

pub(super) struct Shrinker<'s, 'a> {
    pub context: Context<'a>,
    pub rules: &'a Rules,
    pub state: &'s mut State,
    pub trail: &'s Trail,
    pub suspicion: &'s Suspicion,
}

impl Shrinker<'_, '_> {
    pub(super) async fn reproduce(&mut self) -> Option<Reproduction> {
        let needed = self.with_sources(self.suspicion.needs.iter().copied());
        let steps = self.steps(&needed);
        if self.suspicion.kind == "crash"
            && let Some(fewer) = self.drop_arguments(steps.clone()).await
            && let Some(found) = self.repeat(fewer).await
        {
            return Some(found);
        }
        for _ in 0..if steps.iter().any(|step| step.together) { RACE_REPEATS } else { 1 } {
            if let Some(found) = self.repeat(steps.clone()).await {
                return Some(found);
            }
        }
        let road = &self.trail.get(self.suspicion.step)?.step;
        let is_list = road.things.is_empty() && self.context.api.operations[road.op].reads();
        if self.suspicion.kind == "leak"
            && is_list
            && let Some(found) = self.repeat_after(steps, SLOWEST_INDEX).await
        {
            return Some(found);
        }
        // It may rest on something else that was done to the same things, or on anything before.
        let last = *needed.last()?;
        let earlier = || {
            self.trail.before(last).filter(|old| old.is_accepted() && !needed.contains(&old.id()))
        };
        let is_related =
            |old: &&Exchange| old.step.things.iter().any(|thing| needed.contains(thing));
        let is_write = |old: &&Exchange| !self.context.api.operations[old.step.op].reads();
        let related: Vec<_> =
            earlier().filter(is_related).filter(is_write).map(Exchange::id).collect();
        let all: Vec<_> =
            earlier().filter(|old| is_write(old) || is_related(old)).map(Exchange::id).collect();
        let sizes = [related.len(), all.len()];
        for (extra, is_new) in [(related, sizes[0] > 0), (all, sizes[1] > sizes[0])] {
            if is_new && let Some(found) = self.repeat_with(&needed, &extra).await {
                return Some(self.drop_steps(&needed, extra, found).await);
            }
        }
        None
    }

    fn with_sources(&self, steps: impl Iterator<Item = StepId>) -> BTreeSet<StepId> {
        self.trail.with_sources(self.context.api, steps)
    }

    fn steps(&self, ids: &BTreeSet<StepId>) -> Vec<Step> {
        ids.iter().filter_map(|id| self.trail.get(*id)).map(|old| old.step.clone()).collect()
    }

    fn trial(&mut self) -> Trial<'_> {
        // Not from the seed: what an earlier exploration left behind must not count.
        let mut trial =
            Trial::new(self.context, self.state, marker::nonce(&mut fastrand::Rng::new()));
        trial.trail.saved.clone_from(&self.trail.saved);
        trial
    }

    async fn repeat_with(
        &mut self,
        needed: &BTreeSet<StepId>,
        extra: &[StepId],
    ) -> Option<Reproduction> {
        self.repeat(self.steps(&self.with_sources(needed.iter().chain(extra).copied()))).await
    }

    async fn repeat(&mut self, steps: Vec<Step>) -> Option<Reproduction> {
        self.repeat_after(steps, Duration::ZERO).await
    }

    async fn repeat_after(&mut self, steps: Vec<Step>, delay: Duration) -> Option<Reproduction> {
        let (Context { api, settings, .. }, wanted) = (self.context, self.suspicion);
        let search =
            steps.iter().find(|step| api.operations[step.op].searches()).map(|step| step.id);
        let mut trial = self.trial();
        for group in steps.chunk_by(|_, next| next.together) {
            // Any longer wait is left to the witness, which is played beside other work.
            if group[0].id == wanted.step && !delay.is_zero() {
                sleep(delay).await;
            } else if wanted.may_lag && search == Some(group[0].id) {
                sleep(trial.state.index_lag + INDEXING_TIME / 3).await;
            }
            if !trial.repeat(group).await {
                break;
            }
        }
        let trail = trial.tidy().await;
        let is_same = |found: &Suspicion| found.kind == wanted.kind && found.step == wanted.step;
        let suspicion = self.rules.judge(api, settings, &trail).into_iter().find(is_same)?;
        Some(Reproduction { suspicion, steps, trail, delay })
    }

    /// Drops halves, then quarters and so on, of the steps that may not be needed.
    async fn drop_steps(
        &mut self,
        needed: &BTreeSet<StepId>,
        mut extra: Vec<StepId>,
        mut best: Reproduction,
    ) -> Reproduction {
        let (mut size, mut at) = (extra.len().div_ceil(2), 0);
        for _ in 0..MOST_REPEATS {
            if at >= extra.len() {
                (size, at) = (size / 2, 0);
            }
            if size == 0 || extra.len() < 2 {
                break;
            }
            let fewer = [&extra[..at], &extra[extra.len().min(at + size)..]].concat();
            match self.repeat_with(needed, &fewer).await {
                Some(found) => {
                    (best, extra) = (found, fewer);
                    size = size.min(extra.len().div_ceil(2));
                }
                None => at += size,
            }
        }
        best
    }

    /// Leaves out each optional argument of a crashing step that it crashes without.
    async fn drop_arguments(&mut self, mut steps: Vec<Step>) -> Option<Vec<Step>> {
        let mut last = steps.pop().filter(|last| last.id == self.suspicion.step)?;
        let operation = &self.context.api.operations[last.op];
        let optional =
            operation.fields.iter().filter(|field| !field.required && field.place != Place::Path);
        let mut optional: Vec<_> =
            optional.filter(|field| last.args.get(&field.name).is_some()).collect();
        // Of a step with a mistake, it only asks whether it crashes without that too.
        let mistake = last.oddity.clone();
        optional.retain(|field| mistake.as_ref().is_none_or(|odd| odd.pointer == field.pointer));
        if !optional.is_empty() && !self.trail.get(last.id)?.answer.is_slow_failure {
            let wrote = &self.trail.get(last.id)?.wrote;
            let mut trial = self.trial();
            let is_ready = trial.repeat(&steps).await;
            for (round, field) in (1..).zip(optional).filter(|_| is_ready) {
                let mut fewer = last.args.clone();
                if let Some(fewer) = fewer.as_object_mut() {
                    fewer.shift_remove(&field.name);
                }
                // With new text each time, since a round that is accepted takes its names.
                let renewed = |text: String, (marker, _): &(Marker, String)| {
                    text.replace(
                        &marker.template(),
                        &Marker(marker.0 ^ ((round % 15 + 1) << 8)).template(),
                    )
                };
                let args = serde_json::from_str(&wrote.iter().fold(fewer.to_string(), renewed))
                    .unwrap_or_default();
                match trial.send(Step { args, ..last.clone() }).await.map(|sent| sent.answer.ending)
                {
                    Some(Ending::Failed | Ending::Dropped) => {
                        last.args = fewer;
                        last.oddity.take_if(|_| mistake.is_some());
                    }
                    Some(_) if mistake.is_some() => {}
                    Some(Ending::Accepted)
                        if last.oddity.is_none() || field.kind() != "boolean" =>
                    {
                        last.oddity = Some(Oddity {
                            pointer: field.pointer.clone(),
                            what: "an ordinary value",
                        });
                    }
                    Some(_) => {}
                    None => break,
                }
            }
            trial.tidy().await;
            steps.push(last);
            return Some(steps);
        }
        None
    }
}
