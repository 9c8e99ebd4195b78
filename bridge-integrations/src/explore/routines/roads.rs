//! The other roads by which a colleague might come at a thing that is refused, and which to try.

use super::intrusion::Outcome;
use super::privacy::Scene;
use super::reads::search;
use super::sharing::Sharing;
use crate::explore::api::{Field, OpId, Operation, Place, Slot, Verb};
use crate::explore::json;
use crate::explore::trail::{Exchange, StepId};
use crate::explore::trial::{Fill, Thing, Trial, names_person};
use crate::explore::words::{HISTORY, IDENTIFIER, PUBLISHING, Vocabulary};

const ROADS: usize = 40;
/// While everything is shared, roads only leave behind what may outlive the share.
const FEW_ROADS: usize = 14;

/// A way to come at a thing.
#[derive(Clone, Copy)]
pub(super) enum Road<'a> {
    /// An operation that names none of the owner's things, such as a search.
    Elsewhere,
    /// The thing's own path, or one below it.
    Path(StepId),
    /// The id of something that the product made from the thing, such as a revision.
    Derived(StepId),
    /// The thing's id below a parent of the colleague's own.
    OwnParent(StepId),
    /// The thing's id in a query or a body.
    Field(StepId, &'a Field),
    /// Another of the thing's fields, such as its slug, in a read.
    Lookup(StepId, &'a Field),
    /// A share of the thing that the colleague gives themselves.
    Grant(StepId, Sharing<'a>),
    /// A new thing under the thing's name or id.
    Taken(StepId),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Before,
    /// `is_partial` if some of the things are still refused.
    Shared {
        is_partial: bool,
    },
    TakenBack,
    Deleted,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Reads,
    Writes,
    Names,
    Deletions,
    Grants,
}

impl Scene {
    /// `None` if a write has got through, after which nothing more can be concluded.
    pub(super) async fn try_roads(
        &self,
        trial: &mut Trial<'_>,
        refused: &[StepId],
        phase: Phase,
    ) -> Option<()> {
        let api = trial.api;
        let (name, most) = match phase {
            Phase::Before => ("before", ROADS),
            Phase::Shared { is_partial } => ("while", if is_partial { ROADS } else { FEW_ROADS }),
            Phase::TakenBack => ("after", ROADS),
            Phase::Deleted => ("deleted", FEW_ROADS),
        };
        let about = refused.last().and_then(|last| trial.thing(*last));
        let about = about.map_or("", |thing| api.kinds[thing.kind].noun.as_str());
        let case = |(op, road): &(OpId, Road<'_>)| -> [&str; 4] {
            let (how, about) = match road {
                Road::Elsewhere => ("elsewhere", about),
                Road::Path(_) | Road::Derived(_) => ("path", ""),
                Road::OwnParent(_) => ("parent", ""),
                Road::Field(..) | Road::Lookup(..) => ("field", about),
                Road::Grant(..) => ("grant", ""),
                Road::Taken(_) => ("taken", ""),
            };
            [name, api.operations[*op].name(), how, about]
        };
        let mut roads = self.roads(trial, refused, phase);
        trial.state.random.shuffle(&mut roads);
        // A road that has never shown anything of the staff's is tried less often.
        let is_dull = |(op, road): &(OpId, Road<'_>)| {
            matches!(road, Road::Elsewhere) && !trial.state.coverage.shows_text(*op)
        };
        roads.sort_by_cached_key(|road| {
            let (knowledge, tool) = (&trial.state.knowledge, api.operations[road.0].name());
            let handicap = match is_dull(road) {
                true if knowledge.works(tool) => 6,
                true => 14,
                false => u32::from(matches!(road.1, Road::Path(_))),
            };
            knowledge.tried(&case(road)) * 4 + handicap
        });
        let mut dull = 0..;
        roads.retain(|road| !is_dull(road) || dull.next() < Some(FEW_ROADS));
        roads.truncate(most);
        let is_search = |(op, road): &&(OpId, Road<'_>)| {
            matches!(road, Road::Elsewhere) && api.operations[*op].searches()
        };
        if let Some((op, _)) = roads.iter().find(is_search).filter(|_| phase == Phase::Before)
            && let Some(mut step) = trial.draft(*op, self.owner, &[], Fill::Usual).await
        {
            let by_word = trial.state.random.bool();
            search(trial, &mut step, by_word);
            trial.await_index(step, about).await;
        }
        // What may give a name away, or end the colleague's being refused, comes last.
        let stage = |(op, road): &(OpId, Road<'_>)| match (road, api.operations[*op].verb) {
            (Road::Grant(..), _) => Stage::Grants,
            (Road::Taken(_) | Road::Lookup(..), _) => Stage::Names,
            (_, Verb::Delete) => Stage::Deletions,
            (_, Verb::Get) => Stage::Reads,
            _ => Stage::Writes,
        };
        roads.sort_by_key(stage);
        for group in roads.chunk_by(|one, next| stage(one) == stage(next)) {
            let first = trial.trail.exchanges.len();
            for road in group {
                trial.state.knowledge.count(&case(road));
                if self.try_road(trial, road.0, road.1, phase).await == Some(Outcome::GotThrough) {
                    return None;
                }
            }
            let is_write = |old: &Exchange| {
                old.is_accepted()
                    && old.step.things.iter().any(|it| self.things.contains(it))
                    && !api.operations[old.step.op].reads()
            };
            // A write such as a star may feed a list of the colleague's own.
            if stage(&group[0]) == Stage::Writes
                && trial.trail.exchanges[first..].iter().any(is_write)
            {
                let lists = roads.iter().filter(|(op, road)| {
                    matches!(road, Road::Elsewhere) && api.operations[*op].reads()
                });
                for &(op, _) in lists.take(FEW_ROADS) {
                    trial.attempt(op, self.colleague, &[], 1).await;
                }
            }
            if stage(&group[0]) == Stage::Reads && group.len() < roads.len() {
                self.look(trial, false).await;
            }
        }
        self.look(trial, false).await;
        Some(())
    }

    fn roads<'a>(
        &self,
        trial: &mut Trial<'a>,
        refused: &[StepId],
        phase: Phase,
    ) -> Vec<(OpId, Road<'a>)> {
        // What a colleague does with a share may earn a right that is meant to outlive it.
        let only_reads = matches!(phase, Phase::Shared { .. }) && {
            let about = refused.first().and_then(|first| trial.thing(*first));
            let case = ["shared", about.map_or("", |it| &trial.api.kinds[it.kind].noun)];
            trial.state.knowledge.count(&case);
            trial.state.knowledge.tried(&case) % 2 == 1
        };
        let mut roads = Vec::new();
        for (op, operation) in trial.api.operations.iter().enumerate() {
            let fits = match phase {
                Phase::Deleted => operation.reads() && reaches_deleted(operation),
                Phase::Shared { .. } if only_reads => operation.reads(),
                Phase::Shared { .. } => operation.verb != Verb::Delete,
                // A write that is known to get through would hide what the other roads show.
                _ => is_due(trial, operation.name(), ""),
            };
            if !fits || !trial.may(self.colleague, op) || trial.state.coverage.hangs(op) {
                continue;
            }
            let is_computed = operation.makes.is_none() && operation.verb == Verb::Post;
            let is_open =
                |slot: &Slot| slot.is_person || (operation.reads() && slot.kinds.is_empty());
            if (operation.reads() || (is_computed && operation.slots.is_empty()))
                && operation.slots.iter().all(is_open)
            {
                roads.push((op, Road::Elsewhere));
            }
            for thing in self.things.iter().filter_map(|thing| trial.thing(*thing)) {
                let found = if refused.contains(&thing.id) {
                    roads_to(trial, op, thing)
                } else {
                    // What the colleague may read may show what lies within it.
                    let is_below =
                        operation.slots.last().is_some_and(|it| it.kinds.contains(&thing.kind));
                    (operation.reads() && is_below)
                        .then_some(Road::Path(thing.id))
                        .into_iter()
                        .collect()
                };
                roads.extend(found.into_iter().map(|road| (op, road)));
            }
        }
        for &thing in refused.iter().filter(|_| phase == Phase::Before) {
            for way in Sharing::all(trial, thing) {
                if is_due(trial, trial.api.operations[way.op()].name(), "grant") {
                    roads.push((way.op(), Road::Grant(thing, way)));
                }
            }
        }
        roads
    }
}

/// Once a write is known to get through, it is seldom tried again.
fn is_due(trial: &mut Trial<'_>, tool: &str, how: &str) -> bool {
    trial.state.knowledge.tried(&["got through", tool, how]) == 0 || trial.state.random.u8(..8) == 0
}

pub(super) fn reaches_deleted(operation: &Operation) -> bool {
    HISTORY.has_any(&operation.words)
        || operation.fields.iter().any(|it| HISTORY.has_any(&it.words))
}

fn roads_to<'a>(trial: &Trial<'a>, op: OpId, thing: &Thing) -> Vec<Road<'a>> {
    let (api, mut roads) = (trial.api, Vec::new());
    let (operation, holds) = (&api.operations[op], |slot: &Slot| slot.kinds.contains(&thing.kind));
    let last = operation.slots.iter().rfind(|slot| {
        !slot.is_person && (operation.makes.is_none() || slot.item != operation.path)
    });
    if last.is_some_and(holds) {
        roads.push(Road::Path(thing.id));
        let has_parent = operation.slots.iter().filter(|slot| !slot.kinds.is_empty()).count() > 1
            || operation.slots.iter().any(|it| trial.is_given_parent(op, it));
        if has_parent && operation.makes.is_none() {
            roads.push(Road::OwnParent(thing.id));
        }
    }
    // Whoever is given a token is meant to get in.
    let is_by_token =
        PUBLISHING.has_any(&operation.words) || operation.words.contains(&"join".into());
    if let Some(slot) = last.filter(|it| it.kinds.is_empty() && operation.reads() && !is_by_token) {
        let lists_it = |list: &Operation| {
            list.reads()
                && list.tail == [slot.noun.as_str()]
                && list.slots.last().is_some_and(holds)
        };
        // Such as the export of the owner's workspace.
        let create = api.kinds[thing.kind].create;
        let is_around = api.operations[create]
            .slots
            .iter()
            .any(|it| it.item == slot.item && trial.is_given_parent(create, it));
        if is_around || operation.slots.iter().any(holds) || api.operations.iter().any(lists_it) {
            roads.push(Road::Derived(thing.id));
        }
    }
    if operation.makes == Some(thing.kind) {
        roads.push(Road::Taken(thing.id));
    }
    let object = trial.trail.value(&thing.source);
    for field in operation.all_fields().into_iter().filter(|field| field.place != Place::Header) {
        let is_name = Vocabulary("slug name number reference ref sku title").has_last(&field.words)
            && object.is_some_and(|object| json::member(object, &field.name).is_some());
        if field.place != Place::Path && takes_id(trial, operation, field, thing) {
            roads.push(Road::Field(thing.id, field));
        } else if is_name
            && operation.reads()
            && !is_by_token
            && operation.slots.iter().all(|slot| slot.kinds.is_empty())
        {
            roads.push(Road::Lookup(thing.id, field));
        }
    }
    roads
}

/// Whether a field of a query or a body may take a thing's id.
fn takes_id(trial: &Trial<'_>, operation: &Operation, field: &Field, thing: &Thing) -> bool {
    let referred = trial.api.referred(field);
    if !referred.is_empty() || names_person(field) || !field.children.is_empty() {
        return referred.contains(&thing.kind);
    }
    let is_about = operation.words.contains(&trial.api.kinds[thing.kind].noun)
        || (operation.reads() && operation.slots.is_empty());
    let is_origin = Vocabulary("parent source from template copy original related duplicate")
        .has_any(&field.words)
        && field.kind() != "boolean"
        && field.choices().is_empty();
    let is_id = match &field.words[..] {
        [id] => IDENTIFIER.has(id) && operation.item().is_none() && operation.makes.is_none(),
        // Such as `target_id` or `blocked_by_id`.
        name => IDENTIFIER.has_last(name) && (is_about || operation.makes.is_some()),
    };
    (is_about && is_origin) || is_id
}
