//! A step for an operation: the things in its path, made if need be, and then its other arguments.

use serde_json::{Map, Value};

use super::given::listed;
use super::values::Filler;
use super::{Fill, Trial};
use crate::explore::api::{Field, KindId, OpId, Operation, Slot, Verb};
use crate::explore::json;
use crate::explore::knowledge::Recipe;
use crate::explore::trail::{Purpose, Saved, Step, StepId};
use crate::explore::words::{IDENTIFIER, PERSON, REVISION, noun, words};

impl Trial<'_> {
    /// A plausible step, which names the things in `pins` wherever they fit.
    pub(crate) async fn draft(
        &mut self,
        op: OpId,
        actor: usize,
        pins: &[StepId],
        fill: Fill,
    ) -> Option<Step> {
        self.draft_with(op, actor, pins, fill, &[]).await
    }

    /// The same, with these optional fields too.
    pub(crate) async fn draft_with(
        &mut self,
        op: OpId,
        actor: usize,
        pins: &[StepId],
        fill: Fill,
        fields: &[&Field],
    ) -> Option<Step> {
        let mut recipe = self.state.knowledge.of(self.api.operations[op].name()).recipe.clone();
        recipe.include.extend(fields.iter().map(|field| (field.pointer.clone(), true)));
        self.draft_by(&recipe, op, actor, pins, fill).await
    }

    /// Makes a field of a step name a thing, and any field for the type of thing say its kind.
    pub(crate) fn name_in(&mut self, step: &mut Step, field: &Field, thing: StepId) -> Option<()> {
        let (api, id) = (self.api, self.reference(thing, field, 0)?);
        let (operation, kind) = (&api.operations[step.op], self.thing(thing)?.kind);
        let value = if field.kind() == "array" { vec![id].into() } else { id };
        json::set(&mut step.args, &field.pointer, value);
        for other in &operation.fields {
            let is_kind = |choice: &&Value| noun(&json::plain(choice)) == api.kinds[kind].noun;
            if let Some(choice) =
                other.choices().iter().find(is_kind).filter(|_| other.kind() != "array")
            {
                step.args[&other.name] = choice.clone();
            }
        }
        if api.referred(field).contains(&kind) {
            step.holders.retain(|own| self.thing(*own).is_none_or(|own| own.kind != kind));
            step.holders.push(thing);
        }
        Some(())
    }

    pub(super) async fn draft_by(
        &mut self,
        recipe: &Recipe,
        op: OpId,
        actor: usize,
        pins: &[StepId],
        fill: Fill,
    ) -> Option<Step> {
        if !self.may(actor, op) {
            return None;
        }
        let operation = &self.api.operations[op];
        let mut step = Step { actor, op, args: Map::new().into(), ..Step::default() };
        for slot in &operation.slots {
            if self.fill_slot(&mut step, slot, pins, recipe).await.is_none() {
                if !self.is_over() {
                    self.state.coverage.lack(op, &slot.noun);
                }
                return None;
            }
        }
        self.restore_parents(&mut step)?;
        let own =
            step.things.last().and_then(|last| self.thing(*last)).filter(|thing| {
                operation.item().is_some_and(|slot| slot.kinds.contains(&thing.kind))
            });
        if let Some(thing) = own {
            let kind = &self.api.kinds[thing.kind];
            let is_direct = operation.item().is_some_and(|slot| slot.collection == kind.collection);
            step.subject = Some(thing.id);
            step.purpose = match operation.verb {
                Verb::Delete if kind.delete == Some(op) || is_direct => Purpose::Delete,
                _ if kind.updates.contains(&op) => Purpose::Update,
                _ => Purpose::Other,
            };
        }
        if operation.makes.is_some() {
            step.purpose = Purpose::Create;
        }
        let mut filled = Filler::new(self, &step, pins, recipe, fill).arguments();
        if !filled.wanted.is_empty() {
            let within = if step.things.is_empty() { pins } else { &step.things };
            for kind in filled.wanted {
                self.make(kind, actor, within).await;
            }
            filled = Filler::new(self, &step, pins, recipe, fill).arguments();
        }
        if !filled.unknown.is_empty() {
            for noun in &filled.unknown {
                self.look_up(noun, &step).await;
            }
            filled = Filler::new(self, &step, pins, recipe, fill).arguments();
        }
        let Value::Object(args) = filled.args else { return None };
        step.args.as_object_mut()?.extend(args);
        step.holders = filled.holders;
        Some(step)
    }

    async fn fill_slot(
        &mut self,
        step: &mut Step,
        slot: &Slot,
        pins: &[StepId],
        recipe: &Recipe,
    ) -> Option<()> {
        let operation = &self.api.operations[step.op];
        let is_new = operation.makes.is_some() && slot.item == operation.path;
        let fields: Vec<_> =
            slot.params.iter().filter_map(|param| operation.field(param)).collect();
        let is_given = |field: &Field| {
            !field.choices().is_empty()
                || self.settings.value(operation.name(), &field.name).is_some()
        };
        let main = fields.iter().rposition(|field| !is_given(field));
        let mut thing = None;
        if let Some(main) = main.filter(|_| !is_new && !slot.is_person) {
            let kinds = if slot.kinds.is_empty() {
                self.kinds_by_param(fields[main])
            } else {
                slot.kinds.clone()
            };
            thing = self.find_or_make(&kinds, step, pins).await;
        }
        for (index, field) in fields.iter().enumerate() {
            let choice = recipe.choice.get(&field.pointer).copied().unwrap_or(0);
            let value = match (self.settings.value(operation.name(), &field.name), thing) {
                (Some(hint), _) => hint.clone(),
                _ if !field.choices().is_empty() => {
                    self.state.random.choice(field.choices())?.clone()
                }
                (_, Some(thing)) if Some(index) == main => self.reference(thing, field, 0)?,
                (_, Some(thing)) => self.qualifier(&self.thing(thing)?.clone(), field)?,
                _ if is_new && Some(index) == main => self.fresh_name(field),
                _ if slot.is_person => self.person_in_path(step, slot, field, choice),
                _ if Some(index) != main && PERSON.has_any(&field.words) => {
                    self.person(step.actor, field, 0)
                }
                _ => self.value_from_answers(step, slot, field, pins).await?,
            };
            step.args[&field.name] = value;
        }
        step.things.extend(thing);
        Some(())
    }

    /// The actor where the path leads on to the actor's own things, and else a colleague.
    fn person_in_path(&mut self, step: &Step, slot: &Slot, field: &Field, choice: usize) -> Value {
        let operation = &self.api.operations[step.op];
        let is_other = slot.item == operation.path
            && self.state.knowledge.failures(operation.name()).is_multiple_of(2);
        let actor =
            if is_other { (step.actor + 1) % self.staff.actors().len() } else { step.actor };
        self.person(actor, field, choice)
    }

    /// Kinds whose own path has an argument of this uncommon name.
    fn kinds_by_param(&self, field: &Field) -> Vec<KindId> {
        let is_common = IDENTIFIER.has_last(&field.words) || field.name.len() < 6;
        let takes = |op: OpId| {
            self.api.operations[op].item().is_some_and(|slot| slot.params.contains(&field.name))
        };
        (0..self.api.kinds.len())
            .filter(|kind| !is_common && takes(self.api.kinds[*kind].create))
            .collect()
    }

    async fn find_or_make(
        &mut self,
        kinds: &[KindId],
        step: &Step,
        pins: &[StepId],
    ) -> Option<StepId> {
        let fits = |id: &&StepId| {
            !step.things.contains(id)
                && self.thing(**id).is_some_and(|thing| kinds.contains(&thing.kind))
        };
        if let Some(found) = pins.iter().find(fits).copied().or_else(|| self.existing(kinds, step))
        {
            return Some(found);
        }
        let within: Vec<_> = step.things.iter().flat_map(|thing| self.lineage(*thing)).collect();
        for kind in self.by_nearness(kinds, &within).into_iter().take(2) {
            if let Some(made) = self.make(kind, step.actor, &within).await {
                return Some(made);
            }
        }
        None
    }

    /// Kinds that are made within these things first, and of those the ones known to work.
    pub(super) fn by_nearness(&self, kinds: &[KindId], within: &[StepId]) -> Vec<KindId> {
        let mut kinds = kinds.to_vec();
        kinds.sort_by_key(|kind| {
            let create = &self.api.operations[self.api.kinds[*kind].create];
            let holds = |slot: &&Slot| {
                within
                    .iter()
                    .filter_map(|id| self.thing(*id))
                    .any(|thing| slot.kinds.contains(&thing.kind))
            };
            (
                !create.slots.iter().any(|slot| holds(&slot)),
                self.state.knowledge.failures(create.name()) > 3,
            )
        });
        kinds
    }

    /// The newest thing of these kinds that belongs with those that a step already names.
    pub(super) fn existing(&self, kinds: &[KindId], step: &Step) -> Option<StepId> {
        let within: Vec<_> = step.things.iter().flat_map(|thing| self.lineage(*thing)).collect();
        let fitting = self
            .things
            .iter()
            .rev()
            .filter(|thing| kinds.contains(&thing.kind) && !within.contains(&thing.id));
        let Some(last) = step.things.last() else {
            let is_makers = |kind: KindId| {
                let create = self.api.kinds[kind].create;
                self.may(step.actor, create)
                    && !self.state.knowledge.forbids(
                        self.api.operations[create].name(),
                        &self.staff.actors()[step.actor].name,
                    )
            };
            // The oldest is the one that has been furnished, and an outer one has nothing in its way.
            let usable =
                fitting.filter(|thing| thing.owner == step.actor || !is_makers(thing.kind));
            return usable
                .min_by_key(|thing| (thing.parents.len(), thing.id))
                .map(|thing| thing.id);
        };
        let is_beside =
            |parents: &[StepId]| parents.last().is_some_and(|parent| within.contains(parent));
        let is_free =
            |kind: KindId| self.api.operations[self.api.kinds[kind].create].slots.is_empty();
        let inside = fitting.clone().rfind(|thing| thing.parents.contains(last));
        let beside = || fitting.clone().find(|thing| is_beside(&thing.parents));
        let free = || {
            fitting
                .clone()
                .find(|thing| thing.owner == step.actor && kinds.iter().all(|kind| is_free(*kind)))
        };
        inside.or_else(beside).or_else(free).map(|thing| thing.id)
    }

    fn fresh_name(&mut self, field: &Field) -> Value {
        if field.schema["format"] == "uuid" { self.uuid().into() } else { self.marker().into() }
    }

    pub(super) fn uuid(&mut self) -> String {
        let hex: String = (0..30).map(|_| self.state.random.digit(16)).collect();
        format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..])
    }

    /// A value for a slot that holds nothing of the trial's making. A write takes only a revision
    /// of one of its own things or a given parent of them, and nothing else that it merely saw.
    async fn value_from_answers(
        &mut self,
        step: &Step,
        slot: &Slot,
        field: &Field,
        pins: &[StepId],
    ) -> Option<Value> {
        let operation: &Operation = &self.api.operations[step.op];
        if REVISION.has_last(&field.words) {
            for name in [
                format!("{} {}", slot.noun, field.name),
                "commit sha".into(),
                field.name.clone(),
                "sha".into(),
            ] {
                if let Some(seen) = self.seen(&words(&name), &step.things) {
                    return Some(seen);
                }
            }
        }
        if self.is_given_parent(step.op, slot)
            && let Some(parent) = self.given_parent(step, slot, field).await
        {
            return Some(parent);
        }
        if !operation.reads() {
            let is_position =
                !step.things.is_empty() && field.kind() == "integer" && field.words == ["position"];
            return is_position.then(|| 1.into());
        }
        if let Some(listed) = Box::pin(self.first_listed(step, slot, field, pins)).await {
            return Some(listed);
        }
        let guess =
            ["example", "default"].into_iter().find_map(|key| field.schema.get(key).cloned());
        self.seen(&field.words, &step.things).or(guess).or_else(|| {
            self.state.coverage.lack(step.op, &slot.noun);
            Some(if field.kind() == "integer" { 1.into() } else { self.marker().into() })
        })
    }

    /// The first of a list: the slot's own, or one of the same noun below a pinned thing.
    async fn first_listed(
        &mut self,
        step: &Step,
        slot: &Slot,
        field: &Field,
        pins: &[StepId],
    ) -> Option<Value> {
        let is_below = |list: &Operation| {
            let holds = |outer: &Slot| {
                pins.iter()
                    .filter_map(|id| self.thing(*id))
                    .any(|it| outer.kinds.contains(&it.kind))
            };
            list.reads()
                && list.tail == [slot.noun.as_str()]
                && list.slots.last().is_some_and(holds)
        };
        let below =
            self.api.operations.iter().position(is_below).filter(|_| step.things.is_empty());
        let list = below.or_else(|| self.api.at(Verb::Get, &slot.collection))?;
        let pins = if below.is_some() { pins } else { &step.things };
        let draft = self.draft(list, step.actor, pins, Fill::Minimal).await?;
        let sent = self.send(draft).await?;
        let saved = Saved { step: sent.id(), pointer: listed(sent.body(), field, 0)?, item: None };
        Some(self.trail.save(saved))
    }
}
