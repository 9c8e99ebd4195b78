//! An owner's things, a colleague, and which of their texts the colleague has no way to know.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use tokio::time::Instant;

use super::case::{Line, Raised, Sign};
use super::visit::{Place, Visit};
use crate::explore::api::{KindId, Place as Argument};
use crate::explore::json;
use crate::explore::marker::Marker;
use crate::explore::routines::next_kind;
use crate::explore::routines::sharing::Sharing;
use crate::explore::trail::{Exchange, Purpose, Step, StepId};
use crate::explore::trial::{COMMON_WORD, Fill, Trial};

const KINDS: usize = 3;

pub(super) struct Scene {
    pub owner: usize,
    pub colleague: Option<usize>,
    pub things: Vec<StepId>,
    pub visits: Vec<Visit>,
    /// The colleague's look at each thing, which can be repeated when the thing is gone.
    looks: BTreeMap<StepId, Step>,
    /// The things that the colleague is refused, and the step that showed that.
    refused: BTreeMap<StepId, StepId>,
    /// The markers that the colleague has sent to a surface, or was rightly shown by one.
    known: BTreeSet<Marker>,
    /// The share that is in force.
    given: Option<Step>,
    pub withdrawal: Option<Withdrawal>,
}

/// The step that last took the things from the colleague.
#[derive(Clone, Copy)]
pub(super) struct Withdrawal {
    pub step: StepId,
    pub at: Instant,
    is_deletion: bool,
}

/// A text of a thing that the colleague is refused, and has neither sent nor been shown.
pub(super) struct Secret {
    pub marker: Marker,
    pub write: StepId,
    thing: StepId,
    field: String,
}

impl Scene {
    /// Has one of `actors` make things of the kinds that fit, as privately as the product allows.
    pub(super) async fn set(
        trial: &mut Trial<'_>,
        routine: &str,
        actors: &[usize],
        fits: impl Fn(KindId) -> bool,
    ) -> Option<Self> {
        let api = trial.api;
        let (mut kinds, mut maker) = (Vec::new(), None);
        for _ in 0..KINDS {
            let is_open = |_: &Trial<'_>, kind: KindId| {
                let can_look = api.kinds[kind].read.or(api.kinds[kind].list).is_some();
                can_look && fits(kind) && !kinds.contains(&kind)
            };
            let Some((kind, actor)) = next_kind(trial, routine, is_open) else { break };
            kinds.push(kind);
            maker = maker.or(Some(actor).filter(|actor| actors.contains(actor)));
        }
        let owner = maker.or_else(|| trial.state.random.choice(actors.iter().copied()))?;
        let others = actors.iter().copied().filter(|actor| *actor != owner);
        let colleague = trial.state.random.choice(others.collect::<Vec<_>>());
        // The innermost first, so that there is an empty thing beside one that holds another.
        kinds.sort_by_key(|kind| Reverse(api.operations[api.kinds[*kind].create].slots.len()));
        for kind in kinds {
            trial.make(kind, owner, &[]).await;
        }
        let own = trial.things.iter().filter(|thing| thing.owner == owner);
        let things: Vec<_> = own.map(|thing| thing.id).collect();
        for &thing in &things {
            trial.view(thing, owner).await;
        }
        let (visits, looks, refused, known) = Default::default();
        let (given, withdrawal) = (None, None);
        let mut scene =
            Self { owner, colleague, things, visits, looks, refused, known, given, withdrawal };
        scene.look(trial).await;
        if scene.refused.is_empty() {
            scene.make_private(trial).await;
        }
        (!scene.things.is_empty()).then_some(scene)
    }

    /// Has the colleague look at each thing through the tools.
    pub(super) async fn look(&mut self, trial: &mut Trial<'_>) {
        let Some(colleague) = self.colleague else { return };
        for &thing in &self.things {
            let look = match self.looks.get(&thing) {
                Some(step) => trial.send(step.clone()).await,
                None => trial.view(thing, colleague).await,
            };
            self.looks.extend(look.map(|look| (thing, look.step.clone())));
            match look.filter(|look| look.is_denied()) {
                Some(look) => _ = self.refused.entry(thing).or_insert(look.id()),
                None => _ = self.refused.remove(&thing),
            }
        }
    }

    pub(super) fn is_refused(&self, thing: StepId) -> bool {
        self.refused.contains_key(&thing)
    }

    /// The ways to share a thing or what it lies within, those that name a person first.
    pub(super) fn ways<'a>(trial: &Trial<'a>, thing: StepId) -> Vec<(StepId, Sharing<'a>)> {
        let of = |thing| Sharing::all(trial, thing).into_iter().map(move |way| (thing, way));
        let mut ways: Vec<_> = trial.lineage(thing).into_iter().flat_map(of).collect();
        ways.sort_by_key(|(_, way)| matches!(way, Sharing::Switch(..)));
        ways
    }

    async fn make_private(&mut self, trial: &mut Trial<'_>) -> Option<()> {
        self.colleague?;
        let mut ways = self.things.iter().flat_map(|thing| Self::ways(trial, *thing));
        let way = ways.find(|(_, way)| matches!(way, Sharing::Switch(..)))?;
        self.take_back(trial, way).await?;
        for thing in self.things.clone() {
            self.edit(trial, thing, None).await;
        }
        Some(())
    }

    /// Tries each spelling of the colleague's account until the colleague gets in.
    pub(super) async fn share(
        &mut self,
        trial: &mut Trial<'_>,
        (thing, way): (StepId, Sharing<'_>),
    ) -> Option<()> {
        self.refused.clear();
        for choice in 0..3 {
            self.given = way.give(trial, thing, self.colleague?, choice).await;
            if self.given.is_some() && trial.view(thing, self.colleague?).await?.is_accepted() {
                return Some(());
            }
        }
        None
    }

    pub(super) async fn take_back(
        &mut self,
        trial: &mut Trial<'_>,
        (thing, way): (StepId, Sharing<'_>),
    ) -> Option<()> {
        let given = self.given.take();
        way.take(trial, thing, given.as_ref().zip(self.colleague)).await?;
        self.note_withdrawal(trial, false).await
    }

    pub(super) async fn delete(&mut self, trial: &mut Trial<'_>, thing: StepId) -> Option<()> {
        let delete = trial.api.kinds[trial.thing(thing)?.kind].delete?;
        let step = trial.draft(delete, self.owner, &trial.lineage(thing), Fill::Minimal).await?;
        trial.send(step).await?.is_accepted().then_some(())?;
        self.note_withdrawal(trial, true).await
    }

    async fn note_withdrawal(&mut self, trial: &mut Trial<'_>, is_deletion: bool) -> Option<()> {
        let step = trial.trail.exchanges.last()?.id();
        self.withdrawal = Some(Withdrawal { step, at: Instant::now(), is_deletion });
        self.refused.clear();
        self.look(trial).await;
        Some(())
    }

    /// Gives a thing new texts. With `keyword` in each, the same question finds it again.
    pub(super) async fn edit(
        &self,
        trial: &mut Trial<'_>,
        thing: StepId,
        keyword: Option<Marker>,
    ) -> Option<StepId> {
        let &update = trial.api.kinds[trial.thing(thing)?.kind].updates.first()?;
        let mut step = trial.draft(update, self.owner, &trial.lineage(thing), Fill::Usual).await?;
        for field in trial.api.operations[update].all_fields() {
            let text = step.args.pointer(&field.pointer).and_then(|value| value.as_str());
            if let Some((text, keyword)) = text.zip(keyword)
                && text.starts_with(COMMON_WORD)
                && field.place == Argument::Body
            {
                let text = format!("{text} {}", keyword.template());
                json::set(&mut step.args, &field.pointer, text.into());
            }
        }
        let edit = trial.send(step).await.filter(|edit| edit.is_accepted())?.id();
        trial.view(thing, self.owner).await;
        Some(edit)
    }

    /// The markers that a step wrote and the owner then saw in the thing, each with its field.
    pub(super) fn texts(&self, trial: &Trial<'_>, write: StepId) -> Vec<(Marker, String)> {
        let Some(write) = trial.trail.get(write) else { return Vec::new() };
        let is_held = |marker: Marker| {
            trial.trail.after(write.id()).any(|old| {
                let is_view = subject(write).is_some_and(|thing| old.is(Purpose::View, thing));
                is_view && old.step.actor == self.owner && old.shows(marker)
            })
        };
        let held = write.wrote.iter().filter(|(marker, _)| is_held(*marker));
        held.map(|(marker, pointer)| (*marker, json::field(pointer))).collect()
    }

    fn secret(&self, trial: &Trial<'_>, marker: Marker) -> Option<Secret> {
        let (colleague, all) = (self.colleague?, &trial.trail.exchanges);
        let write = all.iter().find(|old| old.sent.contains(&marker))?;
        let thing = subject(write).filter(|thing| self.is_refused(*thing))?;
        let (_, field) = self.texts(trial, write.id()).into_iter().find(|one| one.0 == marker)?;
        let named = format!("{{{{actors.{}.", trial.staff.actors()[colleague].name);
        let spoils = |old: &Exchange| {
            let has_sent = old.sent.contains(&marker);
            if old.step.actor == colleague {
                return has_sent || old.shows(marker);
            }
            let is_copy = has_sent && old.id() != write.id() && !old.step.things.contains(&thing);
            // Such as assigning a task, which may rightly tell the colleague of it.
            let involves_colleague = !matches!(old.step.purpose, Purpose::Share | Purpose::Unshare)
                && old.step.args.to_string().contains(&named);
            is_write(trial, old) && (is_copy || involves_colleague)
        };
        let is_open = self.known.contains(&marker)
            || all.iter().any(spoils)
            || trial.settings.is_public(noun(trial, thing), &field);
        (!is_open).then_some(Secret { marker, write: write.id(), thing, field })
    }

    /// Keeps a visit, and gives the secrets that it showed the colleague.
    pub(super) fn note(&mut self, trial: &Trial<'_>, visit: &Visit) -> Vec<Secret> {
        self.visits.push(visit.clone());
        let mut secrets = Vec::new();
        if Some(visit.actor) == self.colleague {
            self.known.extend(visit.sent(trial));
            for (marker, _) in &visit.shown {
                match self.secret(trial, *marker) {
                    Some(secret) => secrets.push(secret),
                    None => _ = self.known.insert(*marker),
                }
            }
        }
        secrets
    }

    /// The owner's changes up to a step.
    pub(super) fn writes(&self, trial: &Trial<'_>, last: StepId) -> Vec<StepId> {
        let writes = trial.trail.before(last + 1).filter(|old| is_write(trial, old));
        writes.filter(|old| old.step.actor == self.owner).map(Exchange::id).collect()
    }

    /// The suspicion that `visit` leaked a secret, if the tools still refuse the thing afterwards.
    pub(super) async fn leak(
        &mut self,
        trial: &mut Trial<'_>,
        visit: &Visit,
        secret: &Secret,
        source: &str,
    ) -> Option<Raised> {
        let &Secret { marker, thing, write, ref field } = secret;
        self.look(trial).await;
        let refusal = *self.refused.get(&thing).filter(|refusal| **refusal <= visit.after)?;
        self.secret(trial, marker)?;
        let made = trial.trail.get(thing)?;
        let lineage = trial.trail.with_sources(trial.api, [made.id()].into_iter());
        let writes = self.writes(trial, visit.after);
        let concerns = |id: &StepId| {
            let old = trial.trail.get(*id);
            old.and_then(|old| old.step.subject).is_some_and(|one| lineage.contains(&one))
        };
        let needs = writes.iter().copied().filter(concerns).chain([write, refusal]).collect();

        let earlier = || self.visits.iter().filter(|old| old.after <= visit.after);
        // A right or an answer that is cached needs somebody to have asked before.
        let warm_up = earlier().rfind(|old| {
            let was_shared = self.withdrawal.is_some_and(|gone| old.after < gone.step.min(write));
            old.actor == visit.actor && old.moves == visit.moves && was_shared
        });
        let control = earlier()
            .filter(|old| old.actor == self.owner)
            .filter_map(|old| Some((old, old.place(marker)?)))
            .max_by_key(|(old, _)| old.moves == visit.moves);
        let sign = Sign::Marker(marker, visit.place(marker).unwrap_or(Place::Text));
        let lines = [
            warm_up.map(|old| Line::new(old, None)),
            control.map(|(old, place)| Line::new(old, Some(Sign::Marker(marker, place)))),
        ];
        let noun = noun(trial, thing);
        let article = if noun.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" };
        let when = match self.withdrawal {
            Some(Withdrawal { is_deletion: true, .. }) => " after it was deleted",
            Some(_) => " after access was taken away",
            None => "",
        };
        let title = format!(
            "{source} shows the `{field}` of {article} {noun} to somebody who is refused it{when}"
        );
        Some(Raised {
            needs,
            earlier: lines.into_iter().flatten().collect(),
            refusal: Some(refusal),
            leaked: Some(noun.to_owned()),
            may_lag: self.withdrawal.is_some(),
            ..Raised::new("leak", title, visit, sign, writes)
        })
    }
}

/// The thing whose text a step wrote.
fn subject(write: &Exchange) -> Option<StepId> {
    match write.step.purpose {
        Purpose::Create => Some(write.id()),
        Purpose::Update => write.step.subject,
        _ => None,
    }
}

fn is_write(trial: &Trial<'_>, exchange: &Exchange) -> bool {
    exchange.is_accepted() && !trial.api.operations[exchange.step.op].reads()
}

pub(super) fn noun<'a>(trial: &Trial<'a>, thing: StepId) -> &'a str {
    let kind = trial.trail.get(thing).and_then(|made| made.step.made);
    kind.map_or("thing", |kind| &trial.api.kinds[kind].noun)
}
