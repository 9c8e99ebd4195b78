//! Sets flags, numbers, choices, dates and lists, clears them again, and reads each back.

use serde_json::{Value, json};

use crate::explore::api::{Field, KindId, OpId, Place, Verb};
use crate::explore::json::{self, type_of};
use crate::explore::trail::{Step, StepId};
use crate::explore::trial::{Fill, Trial, names_person};
use crate::explore::words::{IDENTIFIER, KEY, REVISION, Vocabulary};

const FIELDS: usize = 4;

/// `plain` is a thing of this kind that was made in the usual way.
pub(super) async fn set_and_clear(
    trial: &mut Trial<'_>,
    kind: KindId,
    plain: StepId,
    actor: usize,
) -> Option<()> {
    let api = trial.api;
    let (create, updates) = (api.kinds[kind].create, &api.kinds[kind].updates);
    let op = trial.state.random.choice(updates).copied().unwrap_or(create);
    let tool = api.operations[op].name();
    let mut fields = api.operations[op].all_fields();
    fields.retain(|field| is_settable(trial, field));
    trial.state.random.shuffle(&mut fields);
    fields.sort_by_key(|field| trial.state.knowledge.tried(&["set", tool, &field.name]));
    fields.truncate(FIELDS);
    for field in &fields {
        trial.state.knowledge.count(&["set", tool, &field.name]);
    }
    let thing = match make_with(trial, create, plain, &fields).await {
        Some(made) => made,
        None => trial.make(kind, actor, &trial.thing(plain)?.parents.clone()).await?,
    };
    trial.view(thing, actor).await?;
    for field in fields.into_iter().filter(|_| op != create) {
        change(trial, op, thing, field).await;
    }
    Some(())
}

fn is_settable(trial: &Trial<'_>, field: &Field) -> bool {
    let is_special = [IDENTIFIER, KEY, REVISION].iter().any(|words| words.has_last(&field.words))
        // Looking at a thing changes these, and the rest may keep it from being deleted.
        || Vocabulary("read unread seen viewed deleted trashed locked protected password type title")
            .has_last(&field.words);
    !is_special
        && field.place == Place::Body
        && field.children.is_empty()
        && !field.pointer.contains("/0/")
        && !names_person(field)
        && !field.is_file()
        && !field.is_open()
        && trial.api.referred(field).is_empty()
        && (field.kind() != "array" || type_of(field.element()) == "string")
}

/// Two values that differ, and then the value that empties the field, where each is known.
fn values(field: &Field) -> [Option<Value>; 3] {
    let (schema, choices) = (field.element(), field.choices());
    let bounded = |number: f64| {
        let least = schema["minimum"].as_f64().unwrap_or(f64::MIN);
        let most = schema["maximum"].as_f64().unwrap_or(f64::MAX);
        let number = number.max(least).min(most);
        Some(if number.fract() == 0.0 { json!(number as i64) } else { json!(number) })
    };
    match field.kind() {
        "array" if choices.is_empty() => {
            [Some(json!(["budget"])), Some(json!(["budget", "plan"])), Some(json!([]))]
        }
        "array" => [Some(json!([choices[0]])), Some(json!([choices.last()])), Some(json!([]))],
        _ if !choices.is_empty() => {
            [choices.last().cloned(), choices.get(1).cloned(), choices.first().cloned()]
        }
        "boolean" if schema["default"] == true => {
            [Some(false.into()), Some(true.into()), Some(false.into())]
        }
        "boolean" => [Some(true.into()), Some(true.into()), Some(false.into())],
        "integer" => [bounded(3.0), bounded(2.0), bounded(0.0)],
        "number" => [bounded(12.5), bounded(7.25), bounded(0.0)],
        _ => [None, None, None],
    }
}

/// A new thing beside `plain`, with each of these fields that its maker can set.
async fn make_with(
    trial: &mut Trial<'_>,
    create: OpId,
    plain: StepId,
    fields: &[&Field],
) -> Option<StepId> {
    let (actor, parents) = trial.thing(plain).map(|it| (it.owner, it.parents.clone()))?;
    let mut own = trial.api.operations[create].all_fields();
    own.retain(|own| fields.iter().any(|field| field.pointer == own.pointer));
    let mut step = trial.draft_with(create, actor, &parents, Fill::Usual, &own).await?;
    for field in own {
        let [first, ..] = values(field);
        set(&mut step, field, first);
    }
    let id = trial.send(step).await?.id();
    trial.thing(id).map(|made| made.id)
}

/// Sets a field, changes the thing's text, and then empties the field.
async fn change(trial: &mut Trial<'_>, op: OpId, thing: StepId, field: &Field) -> Option<()> {
    let (actor, pins) = (trial.thing(thing)?.owner, trial.lineage(thing));
    let is_partial = trial.api.operations[op].verb != Verb::Put;
    let fill = if is_partial { Fill::Minimal } else { Fill::Usual };
    let [_, second, mut empty] = values(field);
    let create = &trial.api.operations[trial.api.kinds[trial.thing(thing)?.kind].create];
    let is_optional = create.all_fields().iter().all(|it| it.name != field.name || !it.required);
    let is_text =
        field.kind() == "string" && trial.takes_text(op, field) && field.choices().is_empty();
    if is_text && is_optional {
        empty = Some("".into());
    }
    let mut step = trial.draft_with(op, actor, &pins, fill, &[field]).await?;
    set(&mut step, field, second);
    trial.send(step).await.filter(|sent| sent.is_accepted())?;
    trial.view(thing, actor).await?;
    if is_partial && !is_text {
        trial.attempt(op, actor, &pins, 1).await?;
        trial.view(thing, actor).await?;
    }
    let mut step = trial.draft_with(op, actor, &pins, fill, &[field]).await?;
    set(&mut step, field, Some(empty?));
    trial.send(step).await?;
    trial.view(thing, actor).await.map(drop)
}

/// Marks a field as one to read back, with this value or else the one that it was drafted with.
fn set(step: &mut Step, field: &Field, value: Option<Value>) {
    if let Some(value) = value {
        json::set(&mut step.args, &field.pointer, value);
    }
    step.probes.push(field.pointer.clone());
}

/// A change to a field other than text, to send at the same moment as a change to the text.
pub(super) fn any_change<'a>(trial: &mut Trial<'a>, op: OpId) -> Option<(&'a Field, Value)> {
    let mut fields = trial.api.operations[op].body_fields();
    fields.retain(|field| {
        is_settable(trial, field) && !Vocabulary("archived").has_last(&field.words)
    });
    let changes = fields.into_iter().filter_map(|field| Some((field, values(field)[1].clone()?)));
    trial.state.random.choice(changes.collect::<Vec<_>>())
}

/// The owner's update of an amount, which unlike a flag or a level cannot let anybody in.
pub(super) async fn new_amount(trial: &mut Trial<'_>, op: OpId, thing: StepId) -> Option<Step> {
    let amounts = Vocabulary("amount quantity price cost total budget balance weight hour point");
    let mut fields = trial.api.operations[op].body_fields().into_iter();
    let field = fields.find(|it| is_settable(trial, it) && amounts.has_any(&it.words))?;
    let (actor, pins) = (trial.thing(thing)?.owner, trial.lineage(thing));
    let mut step = trial.draft_with(op, actor, &pins, Fill::Usual, &[field]).await?;
    let [_, second, _] = values(field);
    json::set(&mut step.args, &field.pointer, second.unwrap_or_else(|| "7.25".into()));
    Some(step)
}
