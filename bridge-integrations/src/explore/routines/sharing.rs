//! The ways in which a thing can be shared with a colleague and taken back.

use serde_json::{Value, json};

use crate::explore::api::{Field, OpId, Operation, Place, Verb};
use crate::explore::json;
use crate::explore::trail::{Purpose, Step, StepId};
use crate::explore::trial::{Fill, Trial, names_person, visibility};
use crate::explore::words::{SHARING, WITHDRAWING, words};

#[derive(Clone, Copy)]
pub(super) enum Sharing<'a> {
    /// One operation gives a person access, and another takes it away.
    Calls { give: (OpId, &'a Field), take: OpId },
    /// A field of the thing lists who has access.
    List(OpId, &'a Field),
    /// A field of the thing makes it public.
    Switch(OpId, &'a Field),
}

fn person(operation: &Operation) -> Option<&Field> {
    let in_slot = |field: &Field| {
        operation.item().is_some_and(|slot| slot.is_person && slot.params.contains(&field.name))
    };
    let in_body = |field: &Field| {
        field.place != Place::Path && (names_person(field) || field.words == ["email"])
    };
    operation.all_fields().into_iter().find(|field| in_slot(field) || in_body(field))
}

fn withdraws(operation: &Operation) -> bool {
    operation.verb == Verb::Delete || WITHDRAWING.has_any(&operation.tail)
}

impl<'a> Sharing<'a> {
    pub(super) fn all(trial: &Trial<'a>, thing: StepId) -> Vec<Self> {
        let (api, mut found) = (trial.api, Vec::new());
        let Some(kind) = trial.thing(thing).map(|thing| thing.kind) else { return found };
        let within = |operation: &Operation| {
            let at = operation.slots.iter().position(|slot| slot.kinds.contains(&kind))?;
            let rest = operation.path.strip_prefix(&operation.slots[at].item)?;
            (operation.slots.len() <= at + 2 && !operation.reads()).then(|| words(rest))
        };
        let below: Vec<_> = api
            .operations
            .iter()
            .enumerate()
            .filter_map(|(op, operation)| Some((op, operation, within(operation)?)))
            .collect();
        for (give, operation, rest) in below
            .iter()
            .filter(|(_, operation, rest)| SHARING.has_any(rest) && !withdraws(operation))
        {
            let takes = below.iter().filter(|(_, other, path)| {
                withdraws(other) && (path.first() == rest.first() || WITHDRAWING.has_any(path))
            });
            if let (Some(field), Some((take, ..))) =
                (person(operation), takes.min_by_key(|(_, other, _)| other.path.len()))
            {
                found.push(Self::Calls { give: (*give, field), take: *take });
            }
        }
        for (op, operation, _) in below.iter().filter(|(_, operation, rest)| {
            !rest.is_empty() && operation.makes.is_none() && operation.item().is_none()
        }) {
            let switch = operation.fields.iter().find(|field| visibility(field).is_some());
            found.extend(
                switch
                    .filter(|_| operation.fields.len() <= 4)
                    .map(|field| Self::Switch(*op, field)),
            );
        }
        for &update in api.kinds[kind].updates.iter().take(1) {
            for field in api.operations[update].all_fields() {
                let is_list = field.kind() == "array"
                    && field.children.is_empty()
                    && field.choices().is_empty();
                if is_list
                    && SHARING.has_any(&words(&field.pointer))
                    && !field.words.contains(&"create".into())
                {
                    found.push(Self::List(update, field));
                } else if visibility(field).is_some() {
                    found.push(Self::Switch(update, field));
                }
            }
        }
        found
    }

    /// Shares, and gives the step that did. `choice` picks a spelling of the colleague's account.
    pub(super) async fn give(
        self,
        trial: &mut Trial<'_>,
        thing: StepId,
        with: usize,
        choice: usize,
    ) -> Option<Step> {
        let (Self::Calls { give: (op, field), .. }
        | Self::List(op, field)
        | Self::Switch(op, field)) = self;
        let value = match self {
            Self::Switch(..) => visibility(field)?.1,
            _ => trial.spellings(with, field).get(choice)?.as_str().into(),
        };
        let mut step = draft(trial, op, thing, field, value).await?;
        // The least right that there is, or any.
        for level in
            trial.api.operations[op].fields.iter().filter(|_| matches!(self, Self::Calls { .. }))
        {
            if let Some(choice) = trial.state.random.choice(level.choices()) {
                step.args[&level.name] = choice.clone();
            }
        }
        let sent = trial.send(Step { purpose: Purpose::Share, ..step }).await?;
        sent.is_accepted().then(|| sent.step.clone())
    }

    /// Takes back what `given` shared, or else makes a public thing private.
    pub(super) async fn take(
        self,
        trial: &mut Trial<'_>,
        thing: StepId,
        given: Option<(&Step, usize)>,
    ) -> Option<()> {
        let owner = trial.thing(thing)?.owner;
        let step = match self {
            Self::Switch(op, field) => draft(trial, op, thing, field, visibility(field)?.0).await?,
            Self::List(op, field) => draft(trial, op, thing, field, json!([])).await?,
            Self::Calls { give: (_, gave), take } => {
                let (given, with) = given?;
                let pins = [trial.lineage(thing), vec![given.id]].concat();
                let mut step = trial.draft(take, owner, &pins, Fill::Minimal).await?;
                if let Some(field) = person(&trial.api.operations[take]) {
                    let same = given.args.pointer(&gave.pointer).filter(|_| {
                        field.words.last() == gave.words.last() && field.kind() == gave.kind()
                    });
                    let value = same
                        .cloned()
                        .unwrap_or_else(|| listed(field, trial.person(with, field, 0)));
                    json::set(&mut step.args, &field.pointer, value);
                }
                step
            }
        };
        let step = Step { purpose: Purpose::Unshare, subject: Some(thing), ..step };
        trial.send(step).await?.is_accepted().then_some(())
    }
}

fn listed(field: &Field, value: Value) -> Value {
    if field.kind() == "array" && !value.is_array() { json!([value]) } else { value }
}

async fn draft(
    trial: &mut Trial<'_>,
    op: OpId,
    thing: StepId,
    field: &Field,
    value: Value,
) -> Option<Step> {
    let owner = trial.thing(thing)?.owner;
    let mut step = trial.draft(op, owner, &trial.lineage(thing), Fill::Minimal).await?;
    json::set(&mut step.args, &field.pointer, listed(field, value));
    Some(Step { subject: Some(thing), ..step })
}
