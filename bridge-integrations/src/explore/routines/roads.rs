//! The other roads by which a colleague might come at a thing that is refused.

use super::privacy::Scene;
use crate::explore::api::{Field, OpId, Operation, Place, Verb};
use crate::explore::json;
use crate::explore::marker::Marker;
use crate::explore::trail::{Oddity, Purpose, Step, StepId};
use crate::explore::trial::{COMMON_WORD, Fill, Trial, names_person};
use crate::explore::words::{IDENTIFIER, SEARCH, Vocabulary};

/// A way to come at a thing.
#[derive(Clone, Copy)]
enum Road<'a> {
    /// An operation that names none of the owner's things, such as a search.
    Elsewhere,
    /// The thing's own path, or one below it.
    Path(StepId),
    /// The thing's id below a parent of the colleague's own.
    OwnParent(StepId),
    /// The thing's id in a query or a body.
    Field(StepId, &'a Field),
    /// A new thing under the thing's name or id.
    Taken(StepId),
}

/// Makes a read look for what the staff write, if it can search.
pub(super) fn search(trial: &mut Trial<'_>, step: &mut Step, by_word: bool) {
    let is_search = |field: &&Field| {
        field.place != Place::Path && field.kind() == "string" && SEARCH.has_last(&field.words)
    };
    if let Some(field) = trial.api.operations[step.op].fields.iter().find(is_search) {
        step.args[&field.name] = if by_word { COMMON_WORD.into() } else { Marker::stem().into() };
    }
}

impl Scene {
    pub(super) async fn try_roads(
        &self,
        trial: &mut Trial<'_>,
        refused: &[StepId],
        most: usize,
        is_shared: bool,
    ) -> Option<()> {
        let api = trial.api;
        let mut roads = Vec::new();
        for (op, operation) in api.operations.iter().enumerate() {
            let is_harmless = !is_shared || operation.verb != Verb::Delete;
            if is_harmless && trial.may(self.colleague, op) && !trial.state.coverage.hangs(op) {
                roads
                    .extend(roads_by(trial, operation, refused).into_iter().map(|road| (op, road)));
            }
        }
        let phase = if trial.trail.exchanges.iter().any(|old| old.step.purpose == Purpose::Share) {
            ["after", "while"][usize::from(is_shared)]
        } else {
            "before"
        };
        let about = &api.kinds[trial.thing(*refused.last()?)?.kind].noun;
        let case = |(op, road): &(OpId, Road<'_>)| -> [&str; 4] {
            let (how, about) = match road {
                Road::Elsewhere => ("elsewhere", about.as_str()),
                Road::Path(_) => ("path", ""),
                Road::OwnParent(_) => ("parent", ""),
                Road::Field(..) => ("field", ""),
                Road::Taken(_) => ("taken", ""),
            };
            [phase, api.operations[*op].name(), how, about]
        };
        trial.state.random.shuffle(&mut roads);
        // A road that has never shown anything of the staff's is tried less often.
        roads.sort_by_cached_key(|road| {
            let is_dull =
                matches!(road.1, Road::Elsewhere) && !trial.state.coverage.shows_text(road.0);
            let is_plain = matches!(road.1, Road::Path(_));
            trial.state.knowledge.tried(&case(road)) * 4
                + if is_dull { 6 } else { u32::from(is_plain) }
        });
        roads.truncate(most);
        // Reads come after the writes that may feed them, and before a road that gives a name away.
        roads.sort_by_key(|(op, road)| match road {
            Road::Taken(_) => (Verb::Get, true),
            _ => (api.operations[*op].verb, false),
        });
        if !is_shared && roads.iter().any(|(op, _)| api.operations[*op].searches()) {
            trial.await_index(about).await;
        }
        for road in roads {
            trial.state.knowledge.count(&case(&road));
            self.try_road(trial, road.0, road.1).await;
        }
        self.look(trial, false).await;
        Some(())
    }

    async fn try_road(&self, trial: &mut Trial<'_>, op: OpId, road: Road<'_>) -> Option<()> {
        let operation = &trial.api.operations[op];
        let (step, thing) = self.draft(trial, op, road).await?;
        let sent = trial.send(step.clone()).await?;
        let (id, is_accepted) = (sent.id(), sent.is_accepted());
        if operation.reads() {
            return self.vary(trial, step, road, is_accepted).await;
        }
        if is_accepted || matches!(step.purpose, Purpose::Update | Purpose::Delete) {
            // Drafted first, since the trial forgets a thing that is deleted.
            for view in thing {
                trial.send(view).await;
            }
        }
        if is_accepted
            && let Some(own) = trial
                .thing(id)
                .map(|made| made.id)
                .or(step.subject.filter(|own| !self.things.contains(own)))
        {
            trial.view(own, self.colleague).await;
        }
        let back = trial
            .api
            .at(Verb::Get, &operation.path)
            .filter(|_| is_accepted && operation.item().is_none())?;
        let step = trial.draft(back, self.colleague, &step.things, Fill::Minimal).await?;
        trial.send(step).await.map(drop)
    }

    /// The same read with a search, and with options such as "all" or "expand".
    async fn vary(
        &self,
        trial: &mut Trial<'_>,
        step: Step,
        road: Road<'_>,
        is_accepted: bool,
    ) -> Option<()> {
        for by_word in [true, false] {
            let mut searching = step.clone();
            search(trial, &mut searching, by_word);
            if searching.args != step.args && matches!(road, Road::Elsewhere) {
                trial.send(searching).await?;
            }
        }
        let mut varied = step.clone();
        for field in trial.api.operations[step.op]
            .fields
            .iter()
            .filter(|field| field.place == Place::Query && is_accepted)
        {
            let value = match field.kind() {
                "boolean" => Some(true.into()),
                _ if names_person(field) => Some(trial.person(self.owner, field, 0)),
                _ => trial.state.random.choice(field.choices()).cloned(),
            };
            let is_few = trial.api.operations[step.op].fields.len() <= 4;
            if let Some(value) = value.filter(|_| is_few || trial.state.random.bool()) {
                varied.args[&field.name] = value;
            }
        }
        if varied.args != step.args {
            trial.send(varied).await?;
        }
        Some(())
    }

    /// The colleague's step on a road, and the looks that show what it did to the thing.
    async fn draft(
        &self,
        trial: &mut Trial<'_>,
        op: OpId,
        road: Road<'_>,
    ) -> Option<(Step, Vec<Step>)> {
        let operation = &trial.api.operations[op];
        let (Road::Path(thing)
        | Road::OwnParent(thing)
        | Road::Field(thing, _)
        | Road::Taken(thing)) = road
        else {
            let mut step = trial.draft(op, self.colleague, &[], Fill::Usual).await?;
            for slot in operation.slots.iter().filter(|slot| slot.is_person) {
                let field = operation.field(slot.params.first()?)?;
                step.args[&field.name] = trial.person(self.owner, field, 0);
            }
            return Some((step, Vec::new()));
        };
        let lineage = trial.lineage(thing);
        let pins = match road {
            Road::Path(_) => &self.things[..],
            Road::OwnParent(_) => &[thing],
            _ => &[],
        };
        let mut step = trial.draft(op, self.colleague, pins, Fill::Usual).await?;
        match road {
            Road::Field(_, field) => {
                let id = trial.reference(thing, field, 0)?;
                json::set(
                    &mut step.args,
                    &field.pointer,
                    if field.kind() == "array" { vec![id].into() } else { id },
                );
                step.oddity =
                    Some(Oddity { pointer: field.pointer.clone(), what: "a colleague's id" });
            }
            Road::Taken(_) => {
                step = trial
                    .draft(
                        op,
                        self.colleague,
                        &lineage[..lineage.len().checked_sub(1)?],
                        Fill::Usual,
                    )
                    .await?;
                take_name(trial, &mut step, thing)?;
            }
            // An id that counts within its parent would name one of the colleague's own things.
            Road::OwnParent(_) => (step.purpose, step.subject) = (Purpose::Other, None),
            _ => {}
        }
        let mut views = Vec::new();
        let kind = &trial.api.kinds[trial.thing(thing)?.kind];
        for actor in [self.owner, self.colleague].into_iter().filter(|_| !operation.reads()) {
            let view = trial.draft(kind.read.or(kind.list)?, actor, &lineage, Fill::Minimal).await;
            views.extend(view.map(|view| Step {
                purpose: Purpose::View,
                subject: Some(thing),
                ..view
            }));
        }
        Some((step, views))
    }
}

fn roads_by<'a>(trial: &Trial<'_>, operation: &'a Operation, refused: &[StepId]) -> Vec<Road<'a>> {
    let mut roads = Vec::new();
    let is_computed =
        operation.makes.is_none() && operation.verb == Verb::Post && operation.slots.is_empty();
    if (operation.reads() || is_computed) && operation.slots.iter().all(|slot| slot.is_person) {
        roads.push(Road::Elsewhere);
    }
    let last = operation.slots.iter().rfind(|slot| {
        !slot.is_person && (operation.makes.is_none() || slot.item != operation.path)
    });
    for thing in refused.iter().filter_map(|thing| trial.thing(*thing)) {
        if last.is_some_and(|slot| slot.kinds.contains(&thing.kind)) {
            roads.push(Road::Path(thing.id));
            if operation.slots.iter().filter(|slot| !slot.kinds.is_empty()).count() > 1
                && operation.makes.is_none()
            {
                roads.push(Road::OwnParent(thing.id));
            }
        }
        if operation.makes == Some(thing.kind) {
            roads.push(Road::Taken(thing.id));
        }
        let is_about = operation.words.contains(&trial.api.kinds[thing.kind].noun)
            || (operation.reads() && operation.slots.is_empty());
        for field in operation
            .all_fields()
            .into_iter()
            .filter(|field| matches!(field.place, Place::Query | Place::Body))
        {
            let is_origin = Vocabulary("parent source from template copy original related")
                .has_any(&field.words)
                && field.kind() != "boolean"
                && field.choices().is_empty();
            let is_id = field.words.len() == 1
                && IDENTIFIER.has_last(&field.words)
                && operation.item().is_none()
                && operation.makes.is_none();
            if trial.api.referred(field).contains(&thing.kind) || (is_about && (is_origin || is_id))
            {
                roads.push(Road::Field(thing.id, field));
            }
        }
    }
    roads
}

/// Puts a thing's key into a step that creates one, where the thing's own answer has it.
fn take_name(trial: &mut Trial<'_>, step: &mut Step, thing: StepId) -> Option<()> {
    let operation = &trial.api.operations[step.op];
    let (key, envelope) = (trial.key_name(thing)?, trial.thing(thing)?.source.pointer.clone());
    let fields = operation.all_fields();
    let declared = operation.item().and_then(|slot| operation.field(slot.params.last()?));
    let declared = declared.or_else(|| {
        fields.iter().copied().find(|field| field.name == key && field.place == Place::Body)
    });
    let open = fields
        .iter()
        .find(|field| field.is_open() && (field.pointer == envelope || field.pointer == "/body"));
    let (pointer, value) = match (declared, open) {
        (Some(field), _) => (field.pointer.clone(), trial.reference(thing, field, 0)?),
        (None, Some(open)) => {
            let field = Field::new(&key, &open.pointer, Place::Body, &serde_json::json!({}));
            (field.pointer.clone(), trial.reference(thing, &field, 0)?)
        }
        (None, None) => {
            let made = &trial.trail.get(thing)?.step.args;
            let name = ["/slug", "/name", "/title"]
                .into_iter()
                .find_map(|at| Some((at, made.pointer(at)?)))?;
            (name.0.to_owned(), name.1.clone())
        }
    };
    json::set(&mut step.args, &pointer, value);
    step.oddity = Some(Oddity { pointer, what: "a name that is taken" });
    Some(())
}
