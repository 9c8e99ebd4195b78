//! Writes a thing in many ways and reads it back each time, then deletes it and looks for it.

use serde_json::Value;

use super::deletion::delete_and_look;
use super::fields::{any_change, set_and_clear};
use super::next_kind;
use super::reads::read_around;
use crate::explore::api::{KindId, OpId, Place, Verb};
use crate::explore::json::{self, argument, leaves};
use crate::explore::marker::Marker;
use crate::explore::trail::{Step, StepId};
use crate::explore::trial::{
    COMMON_WORD, Fill, LARGE, NEGATIVE, NO_SUCH_DAY, ODD_TEXTS, Trial, long_text,
};
use crate::explore::words::{REVISION, Vocabulary};

const RACES: usize = 3;

pub(super) async fn run(trial: &mut Trial<'_>) -> Option<()> {
    for _ in 0..3 {
        let can_look = |trial: &Trial<'_>, kind: KindId| {
            trial.api.kinds[kind].read.or(trial.api.kinds[kind].list).is_some()
        };
        let (kind, actor) = next_kind(trial, "edits", can_look)?;
        work_on(trial, kind, actor).await;
    }
    Some(())
}

async fn work_on(trial: &mut Trial<'_>, kind: KindId, actor: usize) -> Option<()> {
    let create = &trial.api.operations[trial.api.kinds[kind].create];
    let round = trial.state.knowledge.tried(&["edits", create.name()]);
    let is_linked = !round.is_multiple_of(4);
    let mut linked = Vec::new();
    // Such as the folder that a note may be put in, whose list then shows it too.
    for field in create
        .all_fields()
        .into_iter()
        .filter(|field| is_linked && create.slots.is_empty() && field.place == Place::Body)
    {
        if let Some(&other) = trial.api.referred(field).first().filter(|other| **other != kind) {
            linked.extend(trial.make(other, actor, &[]).await);
        }
    }
    let thing = trial.make(kind, actor, &linked).await?;
    let (id, kind, pins) = (kind, &trial.api.kinds[kind], trial.lineage(thing));
    trial.view(thing, actor).await?;
    read_around(trial, thing, actor, "new").await;
    set_and_clear(trial, id, thing, actor).await;
    for &update in &kind.updates {
        if trial.attempt(update, actor, &pins, 3).await.is_none() {
            continue;
        }
        trial.view(thing, actor).await?;
        for _ in 0..2 {
            write_odd_text(trial, update, actor, &pins).await;
        }
        write_wrongly(trial, update, thing, actor).await;
        write_fields_apart(trial, update, thing, actor).await;
        trial.attempt(update, actor, &pins, 1).await;
    }
    for _ in 0..2 {
        write_odd_text(trial, kind.create, actor, &pins[..pins.len() - 1]).await;
    }
    if round % 3 == 2 {
        write_after_action(trial, thing, actor).await;
    }
    if round % 4 == 3 {
        outlive(trial, thing, actor, &linked).await;
    }
    delete_and_look(trial, thing, actor, &linked).await
}

/// Changes a thing after an action such as "submit" or "archive", which may have closed it.
async fn write_after_action(trial: &mut Trial<'_>, thing: StepId, actor: usize) -> Option<()> {
    let (api, pins) = (trial.api, trial.lineage(thing));
    let update = *api.kinds[trial.thing(thing)?.kind].updates.first()?;
    let kinds: Vec<_> = pins.iter().filter_map(|id| Some(trial.thing(*id)?.kind)).collect();
    let closing =
        Vocabulary("submit archive close lock publish approve finalize complete cancel send");
    let actions = (0..api.operations.len()).filter(|op| {
        let action = &api.operations[*op];
        action.verb < Verb::Get
            && closing.has_last(&action.tail)
            && action
                .slots
                .last()
                .is_some_and(|slot| slot.kinds.iter().any(|it| kinds.contains(it)))
    });
    let action = trial.state.random.choice(actions.collect::<Vec<_>>())?;
    trial.attempt(action, actor, &pins, 1).await?;
    trial.view(thing, actor).await?;
    let step = trial.draft(update, actor, &pins, Fill::Usual).await?;
    trial.send(step).await?;
    trial.view(thing, actor).await.map(drop)
}

/// Deletes what a thing refers to and can do without, such as its label, and reads the thing.
async fn outlive(
    trial: &mut Trial<'_>,
    thing: StepId,
    actor: usize,
    linked: &[StepId],
) -> Option<()> {
    let other = *linked.iter().find(|other| !trial.lineage(thing).contains(other))?;
    let delete = trial.api.kinds[trial.thing(other)?.kind].delete?;
    let step = trial.draft(delete, actor, &trial.lineage(other), Fill::Minimal).await?;
    trial.send(step).await.filter(|sent| sent.is_accepted())?;
    trial.view(thing, actor).await;
    read_around(trial, thing, actor, "outlived").await
}

/// The places of the new text in a step's body.
fn texts(step: &Step, trial: &Trial<'_>) -> Vec<String> {
    let operation = &trial.api.operations[step.op];
    let is_new = |value: &Value| {
        value.as_str().is_some_and(|text| {
            text.starts_with(COMMON_WORD)
                || (text.starts_with(&Marker::stem()) && !text.contains('@'))
        })
    };
    let in_body =
        |at: &str| operation.field(argument(at)).is_some_and(|it| it.place == Place::Body);
    leaves(&step.args)
        .into_iter()
        .filter(|(at, value)| is_new(value) && in_body(at))
        .map(|(at, _)| at)
        .collect()
}

async fn write_odd_text(
    trial: &mut Trial<'_>,
    op: OpId,
    actor: usize,
    pins: &[StepId],
) -> Option<()> {
    let operation = &trial.api.operations[op];
    let mut step = trial.draft(op, actor, pins, Fill::Usual).await?;
    // Where there is only a name, the rounds for sentences would send nothing odd.
    let has_sentence = step.args.to_string().contains(COMMON_WORD);
    let round = trial.state.knowledge.tried(&["odd text", operation.name()])
        + if has_sentence { 0 } else { 2 };
    trial.state.knowledge.count(&["odd text", operation.name()]);
    for at in texts(&step, trial) {
        let is_sentence = step.args.pointer(&at)?.as_str()?.starts_with(COMMON_WORD);
        let field = operation.all_fields().into_iter().find(|field| field.pointer == at);
        let odd = match round % 4 {
            // A name may well be refused for it, which would hide what becomes of the sentences.
            0 | 1 if !is_sentence && has_sentence => continue,
            0 => [0, 1, 2, 5].map(|index| ODD_TEXTS[index].1).join(" "),
            1 => long_text(field),
            2 if !is_sentence => [0, 1, 2].map(|index| ODD_TEXTS[index].1).join(" "),
            _ => trial.state.random.choice(&ODD_TEXTS[..6])?.1.to_owned(),
        };
        json::set(&mut step.args, &at, format!("{} {odd}", trial.marker()).into());
    }
    let subject = step.subject;
    let id = trial.send(step).await?.id();
    let thing = subject.unwrap_or(id);
    trial.view(thing, actor).await?;
    if round.is_multiple_of(2) {
        read_around(trial, thing, actor, "odd text").await;
    }
    Some(())
}

/// Good text beside a value that is likely to be refused.
async fn write_wrongly(trial: &mut Trial<'_>, op: OpId, thing: StepId, actor: usize) -> Option<()> {
    let (operation, pins) = (&trial.api.operations[op], trial.lineage(thing));
    let mut fields = operation.body_fields();
    fields.extend(operation.fields.iter().filter(|field| field.words == ["if", "match"]));
    trial.state.random.shuffle(&mut fields);
    fields.sort_by_key(|field| {
        trial.state.knowledge.tried(&["wrong", operation.name(), &field.name])
    });
    for field in fields.into_iter().take(4) {
        let round = trial.state.knowledge.tried(&["wrong", operation.name(), &field.name]) as usize;
        trial.state.knowledge.count(&["wrong", operation.name(), &field.name]);
        let step = trial.draft(op, actor, &pins, Fill::Usual).await?;
        let mut mistakes = trial.mistakes(&step, field);
        mistakes.retain(|(what, _)| {
            let likely = [LARGE, NEGATIVE, "empty text", "long text"];
            likely.contains(what) || ["a wrong type", "a weak tag", NO_SUCH_DAY].contains(what)
        });
        let Some(turn) = round.checked_rem(mistakes.len()) else { continue };
        let step = trial.spoiled(step, field, mistakes.swap_remove(turn))?;
        trial.send(step).await?;
        trial.view(thing, actor).await?;
    }
    Some(())
}

/// Changes one field alone, and then two fields in two requests at the same moment.
async fn write_fields_apart(
    trial: &mut Trial<'_>,
    op: OpId,
    thing: StepId,
    actor: usize,
) -> Option<()> {
    let operation = &trial.api.operations[op];
    if operation.verb == Verb::Put
        && operation
            .body_fields()
            .iter()
            .any(|field| field.required && !REVISION.has_last(&field.words))
    {
        return None;
    }
    let pins = trial.lineage(thing);
    for round in 0..=RACES {
        let usual = trial.draft(op, actor, &pins, Fill::Usual).await?;
        let mut places = texts(&usual, trial);
        trial.state.random.shuffle(&mut places);
        // An object among other fields may be one value, which each write replaces whole.
        if places.iter().any(|at| argument(at) != argument(&places[0])) {
            places.sort_by_key(|at| argument(at).to_owned());
            places.dedup_by_key(|at| argument(at).to_owned());
            trial.state.random.shuffle(&mut places);
        }
        let mut changes: Vec<_> = places
            .iter()
            .filter_map(|at| Some((at.as_str(), usual.args.pointer(at)?.clone())))
            .collect();
        changes.extend(any_change(trial, op).map(|(field, value)| (field.pointer.as_str(), value)));
        let mut steps = Vec::new();
        for (at, value) in changes.get(..2).filter(|_| !places.is_empty())? {
            let mut step = trial.draft(op, actor, &pins, Fill::Minimal).await?;
            let revisions = operation
                .fields
                .iter()
                .filter(|field| REVISION.has_last(&field.words) && round % 2 == 0);
            for field in revisions {
                if let Some(value) = usual.args.pointer(&field.pointer) {
                    json::set(&mut step.args, &field.pointer, value.clone());
                }
            }
            json::set(&mut step.args, at, value.clone());
            steps.push(step);
        }
        if round == 0 {
            trial.send(usual).await?;
            trial.view(thing, actor).await?;
            // Drafted anew, since the thing's revision has changed.
            steps = vec![trial.draft(op, actor, &pins, Fill::Minimal).await?];
            let marker = trial.marker();
            json::set(&mut steps[0].args, &places[0], marker.into());
        }
        let before = trial.trail.exchanges.last()?.shown.len();
        trial.send_together(steps).await?;
        let after = trial.view(thing, actor).await?.shown.len();
        // An update that replaces the whole thing has no fields to change apart.
        let may_replace = operation.verb != Verb::Patch && (after < before || places.len() < 2);
        if round == 0 && may_replace {
            return None;
        }
    }
    Some(())
}
