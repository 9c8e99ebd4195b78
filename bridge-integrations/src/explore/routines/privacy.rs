//! One actor makes things, and a colleague who is refused them tries every other road: before they
//! are shared, after that is taken back, and once they are deleted.

use super::next_kind;
use super::roads::{Phase, reaches_deleted};
use super::sharing::{Sharing, accept};
use crate::explore::api::{KindId, Operation, Verb};
use crate::explore::report::Sight;
use crate::explore::trail::{Exchange, Purpose, Step, StepId};
use crate::explore::trial::{Fill, Trial, names_person};
use crate::explore::words::{PERSON, PROSE, PUBLISHING, SHARING, words};

const CHILDREN: usize = 3;

/// The owner's things, the outermost first, and the colleague.
pub(super) struct Scene {
    pub things: Vec<StepId>,
    pub owner: usize,
    pub colleague: usize,
}

pub(super) async fn run(trial: &mut Trial<'_>) -> Option<()> {
    let api = trial.api;
    let (kind, owner) = next_kind(trial, "privacy", |trial, kind| {
        let kind = &trial.api.kinds[kind];
        kind.read.or(kind.list).is_some() && !SHARING.has(&kind.noun)
    })?;
    let round =
        trial.state.knowledge.tried(&["privacy", api.operations[api.kinds[kind].create].name()]);
    // One who sees everything, such as an administrator, is seldom worth the trial.
    let names = trial.staff.actors();
    let case =
        |other: usize| ["sees all", &api.kinds[kind].noun, &names[owner].name, &names[other].name];
    let drawn = [trial.colleague(owner)?, trial.colleague(owner)?, trial.colleague(owner)?];
    let colleague = drawn.into_iter().min_by_key(|it| trial.state.knowledge.tried(&case(*it)))?;
    trial.is_plain = true;
    // Text that the colleague has sent or been shown proves nothing in the trash.
    if round % 3 == 1 && api.operations.iter().any(|it| it.reads() && reaches_deleted(it)) {
        let untouched = trial.make(kind, owner, &[]).await?;
        trial.view(untouched, owner).await;
        Scene { things: vec![untouched], owner, colleague }.delete(trial, untouched).await;
    }
    let thing = trial.make(kind, owner, &[]).await?;
    let mut scene = Scene { things: trial.lineage(thing), owner, colleague };
    let inner = inner_kinds(trial, kind);
    for &kind in &inner {
        scene.things.extend(trial.make(kind, owner, &trial.lineage(thing)).await);
    }
    if let Some(child) = scene.things.last().copied().filter(|last| *last != thing) {
        let below = inner_kinds(trial, trial.thing(child)?.kind);
        if let Some(&kind) = below.iter().find(|other| **other != kind && !inner.contains(other)) {
            scene.things.extend(trial.make(kind, owner, &trial.lineage(child)).await);
        }
    }
    for &thing in &scene.things {
        trial.view(thing, owner).await;
    }
    scene.write_parts(trial, thing).await;
    if round.is_multiple_of(2) {
        // So that there is an earlier version, and an event, to leak.
        scene.edit(trial).await;
    }
    let mut ways: Vec<_> = trial
        .lineage(thing)
        .into_iter()
        .flat_map(|thing| Sharing::all(trial, thing).into_iter().map(move |way| (thing, way)))
        .collect();
    trial.state.random.shuffle(&mut ways);
    // A share with one person leaves more behind than a switch does.
    ways.sort_by_key(|(_, way)| {
        (way.is_futile(trial), matches!(way, Sharing::Switch(..)) != round.is_multiple_of(3))
    });
    let mut refused = scene.look(trial, true).await;
    if refused.len() < scene.things.len() {
        trial.state.knowledge.count(&case(colleague));
    }
    if refused.is_empty()
        && let Some((thing, way)) = ways.iter().find(|(_, way)| matches!(way, Sharing::Switch(..)))
        && way.take(trial, *thing, None).await.is_some()
    {
        scene.edit(trial).await;
        refused = scene.look(trial, false).await;
    }
    if !trial.lineage(thing).iter().any(|it| refused.contains(it)) {
        scene.question_access(trial, thing).await;
    }
    if refused.is_empty() {
        return None;
    }
    scene.try_roads(trial, &refused, Phase::Before).await?;
    scene.question_figures(trial, &refused).await;
    if let Some(&(shared, way)) = ways.iter().find(|(thing, _)| refused.contains(thing)) {
        let inner = inner.first().map(|kind| (*kind, thing));
        scene.share_and_take_back(trial, &refused, (shared, way), inner).await;
    }
    scene.delete(trial, thing).await
}

/// Some of the kinds of thing that are made within one of this kind, or that refer to it.
fn inner_kinds(trial: &mut Trial<'_>, kind: KindId) -> Vec<KindId> {
    let api = trial.api;
    let fits = |inner: &KindId| {
        let (noun, create) = (&api.kinds[*inner].noun, &api.operations[api.kinds[*inner].create]);
        let parent = create.slots.iter().rfind(|slot| slot.item != create.path);
        let refers = || {
            *inner != kind
                && parent.is_none_or(|slot| slot.kinds.is_empty())
                && create.all_fields().iter().any(|field| api.referred(field).contains(&kind))
        };
        // These would rightly let others in.
        let opens = [PUBLISHING, SHARING, PERSON].iter().any(|words| words.has(noun))
            || create.fields.iter().any(|it| {
                it.required && names_person(it) && !trial.takes_text(api.kinds[*inner].create, it)
            });
        trial.state.knowledge.works(create.name())
            && !opens
            && (parent.is_some_and(|slot| slot.kinds.contains(&kind)) || refers())
    };
    let mut inner: Vec<KindId> = (0..api.kinds.len()).filter(fits).collect();
    trial.state.random.shuffle(&mut inner);
    inner.truncate(CHILDREN);
    inner
}

impl Scene {
    /// Has the colleague look at each thing, and gives those that are refused.
    pub(super) async fn look(&self, trial: &mut Trial<'_>, is_first: bool) -> Vec<StepId> {
        let mut refused = Vec::new();
        for &thing in &self.things {
            let is_owners =
                |old: &&Exchange| old.is(Purpose::View, thing) && old.step.actor == self.owner;
            // A read that refuses the owner too says nothing of rights.
            if trial.trail.exchanges.iter().rfind(is_owners).is_some_and(Exchange::is_denied) {
                continue;
            }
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

    /// Writes and reads the parts of a thing that have a path of their own, such as its content.
    async fn write_parts(&self, trial: &mut Trial<'_>, thing: StepId) -> Option<()> {
        let (api, kind, pins) = (trial.api, trial.thing(thing)?.kind, trial.lineage(thing));
        let is_below = |operation: &Operation| {
            operation.item().is_none()
                && operation.slots.last().is_some_and(|slot| slot.kinds.contains(&kind))
        };
        let is_part = |operation: &Operation| {
            let takes_text =
                operation.body_fields().iter().any(|it| PROSE.has_last(&it.words) || it.is_file());
            let opens = PUBLISHING.has_any(&operation.tail) || SHARING.has_any(&operation.tail);
            operation.verb < Verb::Get && operation.makes.is_none() && takes_text && !opens
        };
        let parts = api.operations.iter().enumerate().filter(|(_, it)| is_below(it) && is_part(it));
        let parts = parts.filter_map(|(op, it)| Some((op, api.at(Verb::Get, &it.path)?)));
        for (write, read) in parts.take(2) {
            if trial.attempt(write, self.owner, &pins, 1).await.is_some() {
                trial.attempt(read, self.owner, &pins, 1).await;
            }
        }
        // The text of a file is in no view.
        for &thing in &self.things {
            let Some(kind) = trial.thing(thing).map(|thing| thing.kind) else { continue };
            let has_file =
                api.operations[api.kinds[kind].create].fields.iter().any(|it| it.is_file());
            let download = api.operations.iter().position(|read| {
                read.reads()
                    && read.slots.last().is_some_and(|slot| slot.kinds.contains(&kind))
                    && read
                        .tail
                        .iter()
                        .any(|word| words("download content raw file").contains(word))
            });
            if let Some(download) = download.filter(|_| has_file) {
                trial.attempt(download, self.owner, &trial.lineage(thing), 1).await;
            }
        }
        Some(())
    }

    /// Gives each thing text that the colleague has never been shown.
    pub(super) async fn edit(&self, trial: &mut Trial<'_>) {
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

    /// `inner` is a kind of thing to make afterwards, and the thing to make it in.
    async fn share_and_take_back(
        &mut self,
        trial: &mut Trial<'_>,
        refused: &[StepId],
        (shared, way): (StepId, Sharing<'_>),
        inner: Option<(KindId, StepId)>,
    ) -> Option<()> {
        let given = self.share(trial, shared, way).await?;
        let is_partial = !self.look(trial, false).await.is_empty();
        self.try_roads(trial, refused, Phase::Shared { is_partial }).await;
        way.take(trial, shared, Some((&given, self.colleague))).await?;
        let refused = self.look(trial, false).await;
        self.edit(trial).await;
        if let Some((kind, within)) = inner
            && let Some(made) = trial.make(kind, self.owner, &trial.lineage(within)).await
        {
            self.things.push(made);
            trial.view(made, self.owner).await;
        }
        self.look(trial, false).await;
        self.revisit(trial, given.id).await;
        self.try_roads(trial, &refused, Phase::TakenBack).await
    }

    /// Tries each spelling of the colleague's account until the colleague gets in.
    pub(super) async fn share(
        &self,
        trial: &mut Trial<'_>,
        thing: StepId,
        way: Sharing<'_>,
    ) -> Option<Step> {
        trial.state.knowledge.count(&way.case(trial, "tried"));
        for choice in way.spellings(trial) {
            let Some(given) = way.give(trial, thing, self.colleague, choice).await else {
                continue;
            };
            if trial.view(thing, self.colleague).await?.is_accepted()
                || (accept(trial, &given, self.colleague).await.is_some()
                    && trial.view(thing, self.colleague).await?.is_accepted())
            {
                trial.state.knowledge.count(&way.case(trial, &choice.to_string()));
                return Some(given);
            }
        }
        None
    }

    /// Repeats what the colleague could read while the things were shared.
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

    /// The owner deletes a thing, and the colleague looks where deleted things are kept.
    async fn delete(&self, trial: &mut Trial<'_>, thing: StepId) -> Option<()> {
        let kind = &trial.api.kinds[trial.thing(thing)?.kind];
        let view =
            trial.view(thing, self.colleague).await.filter(|it| it.is_denied())?.step.clone();
        let mut delete =
            trial.draft(kind.delete?, self.owner, &trial.lineage(thing), Fill::Minimal).await?;
        // Into the trash, and not for good.
        delete.args.as_object_mut()?.retain(|_, value| *value != true);
        // What lies within it goes first, as in tidying, in case the product would keep that.
        trial.delete_within(thing).await;
        trial.send(delete).await.filter(|sent| sent.is_accepted())?;
        self.try_roads(trial, &[], Phase::Deleted).await;
        trial.send(view).await.map(drop)
    }
}
