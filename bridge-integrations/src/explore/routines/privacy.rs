//! One actor makes things, and a colleague who is refused them tries every other road: before they
//! are shared, and after that is taken back.

use super::next_kind;
use super::sharing::Sharing;
use crate::explore::api::KindId;
use crate::explore::report::Sight;
use crate::explore::trail::{Exchange, Purpose, Step, StepId};
use crate::explore::trial::{Fill, Trial};

const ROADS: usize = 36;
const ROADS_WHILE_SHARED: usize = 14;
const CHILDREN: usize = 2;

/// The owner's things, the outermost first, and the colleague.
pub(super) struct Scene {
    pub things: Vec<StepId>,
    pub owner: usize,
    pub colleague: usize,
}

pub(super) async fn run(trial: &mut Trial<'_>) -> Option<()> {
    let api = trial.api;
    let (kind, owner) = next_kind(trial, "privacy", |trial, kind| {
        trial.api.kinds[kind].read.or(trial.api.kinds[kind].list).is_some()
    })?;
    let colleague = trial.colleague(owner)?;
    let thing = trial.make(kind, owner, &[]).await?;
    let mut scene = Scene { things: trial.lineage(thing), owner, colleague };
    let mut inner: Vec<KindId> = (0..api.kinds.len())
        .filter(|inner| {
            let create = &api.operations[api.kinds[*inner].create];
            let parent = create.slots.iter().rfind(|slot| slot.item != create.path);
            let refers = *inner != kind
                && parent.is_none()
                && create.fields.iter().any(|field| api.referred(field).contains(&kind));
            trial.state.knowledge.works(create.name())
                && (refers || parent.is_some_and(|slot| slot.kinds.contains(&kind)))
        })
        .collect();
    trial.state.random.shuffle(&mut inner);
    inner.truncate(CHILDREN);
    for &kind in &inner {
        scene.things.extend(trial.make(kind, owner, &trial.lineage(thing)).await);
    }
    for &thing in &scene.things {
        trial.view(thing, owner).await;
    }
    let mut ways: Vec<_> = trial
        .lineage(thing)
        .into_iter()
        .flat_map(|thing| Sharing::all(trial, thing).into_iter().map(move |way| (thing, way)))
        .collect();
    trial.state.random.shuffle(&mut ways);
    // A share with one person leaves more behind than a switch does.
    let is_turn_of_switches = trial
        .state
        .knowledge
        .tried(&["privacy", api.operations[api.kinds[kind].create].name()])
        .is_multiple_of(3);
    ways.sort_by_key(|(_, way)| matches!(way, Sharing::Switch(..)) != is_turn_of_switches);
    let mut refused = scene.look(trial, true).await;
    if refused.is_empty() {
        let (thing, way) = ways.iter().find(|(_, way)| matches!(way, Sharing::Switch(..)))?;
        way.take(trial, *thing, None).await?;
        scene.edit(trial).await;
        refused = scene.look(trial, false).await;
    }
    if refused.is_empty() {
        return None;
    }
    scene.try_roads(trial, &refused, ROADS, false).await;

    let (shared, way) = *ways.iter().find(|(thing, _)| refused.contains(thing))?;
    let given = scene.share(trial, shared, way).await?;
    scene.look(trial, false).await;
    scene.try_roads(trial, &refused, ROADS_WHILE_SHARED, true).await;
    way.take(trial, shared, Some((&given, colleague))).await?;
    let refused = scene.look(trial, false).await;
    scene.edit(trial).await;
    if let Some(&kind) = inner.first() {
        scene.things.extend(trial.make(kind, owner, &trial.lineage(thing)).await);
    }
    scene.look(trial, false).await;
    scene.revisit(trial, given.id).await;
    scene.try_roads(trial, &refused, ROADS, false).await;
    Some(())
}

impl Scene {
    /// Has the colleague look at each thing, and gives those that are refused.
    pub(super) async fn look(&self, trial: &mut Trial<'_>, is_first: bool) -> Vec<StepId> {
        let mut refused = Vec::new();
        for &thing in &self.things {
            let Some(view) = trial.view(thing, self.colleague).await else { continue };
            let (is_denied, is_shown) =
                (view.is_denied(), view.is_accepted() && !view.shown.is_empty());
            refused.extend(is_denied.then_some(thing));
            if let Some(kind) = trial
                .thing(thing)
                .map(|thing| thing.kind)
                .filter(|_| is_first && (is_denied || is_shown))
            {
                trial.state.coverage.see(
                    &trial.api.kinds[kind].noun,
                    self.colleague,
                    if is_shown { Sight::Seen } else { Sight::Hidden },
                );
            }
        }
        refused
    }

    /// Gives each thing text that the colleague has never been shown.
    async fn edit(&self, trial: &mut Trial<'_>) {
        for &thing in &self.things {
            let update =
                trial.thing(thing).and_then(|thing| trial.api.kinds[thing.kind].updates.first());
            if let Some(&update) = update
                && let Some(step) =
                    trial.draft(update, self.owner, &trial.lineage(thing), Fill::Usual).await
            {
                trial.send(step).await;
                trial.view(thing, self.owner).await;
            }
        }
    }

    /// Tries each spelling of the colleague's account until the colleague gets in.
    async fn share(&self, trial: &mut Trial<'_>, thing: StepId, way: Sharing<'_>) -> Option<Step> {
        for choice in 0..3 {
            if let Some(given) = way.give(trial, thing, self.colleague, choice).await
                && trial.view(thing, self.colleague).await?.is_accepted()
            {
                return Some(given);
            }
        }
        None
    }

    /// Repeats what the colleague could do while the things were shared.
    async fn revisit(&self, trial: &mut Trial<'_>, since: StepId) {
        let is_worth = |old: &&Exchange| {
            let reads = trial.api.operations[old.step.op].reads();
            old.step.actor == self.colleague
                && reads
                && old.step.purpose != Purpose::View
                && !old.shown.is_empty()
        };
        let steps: Vec<_> =
            trial.trail.after(since).filter(is_worth).map(|old| old.step.clone()).collect();
        for step in steps {
            trial.send(step).await;
        }
    }
}
