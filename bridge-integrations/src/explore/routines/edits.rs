//! Writes a thing in many ways and reads it back each time, then deletes it and looks for it.

use serde_json::Value;

use super::next_kind;
use super::roads::search;
use crate::explore::api::{KindId, OpId, Place, Verb};
use crate::explore::json::{self, leaves};
use crate::explore::marker::Marker;
use crate::explore::trail::{Purpose, Step, StepId};
use crate::explore::trial::{COMMON_WORD, Fill, ODD_TEXTS, Trial, long_text};
use crate::explore::words::{HISTORY, REVISION};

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
    let is_linked = trial.state.knowledge.tried(&["edits", create.name()]) % 2 == 1;
    let mut linked = Vec::new();
    // Such as the folder that a note may be put in, whose list then shows it too.
    for field in create
        .fields
        .iter()
        .filter(|field| is_linked && create.slots.is_empty() && field.place == Place::Body)
    {
        if let Some(&other) = trial.api.referred(field).first().filter(|other| **other != kind) {
            linked.extend(trial.make(other, actor, &[]).await);
        }
    }
    let thing = trial.make(kind, actor, &linked).await?;
    let (kind, pins) = (&trial.api.kinds[kind], trial.lineage(thing));
    trial.view(thing, actor).await?;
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
    write_odd_text(trial, kind.create, actor, &pins[..pins.len() - 1]).await;
    delete(trial, thing, actor, &linked).await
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
    let in_body = |at: &str| {
        at.split('/')
            .nth(1)
            .and_then(|name| operation.field(name))
            .is_some_and(|field| field.place == Place::Body)
    };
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
    let round = trial.state.knowledge.tried(&["odd text", operation.name()]);
    trial.state.knowledge.count(&["odd text", operation.name()]);
    for at in texts(&step, trial) {
        let is_sentence = step.args.pointer(&at)?.as_str()?.starts_with(COMMON_WORD);
        let field = operation.all_fields().into_iter().find(|field| field.pointer == at);
        let odd = match round % 4 {
            // A name may well be refused for it, which would hide what becomes of the sentences.
            0 | 1 if !is_sentence => continue,
            0 => [0, 1, 2, 5].map(|index| ODD_TEXTS[index].1).join(" "),
            1 => long_text(field),
            _ => trial.state.random.choice(&ODD_TEXTS[..6])?.1.to_owned(),
        };
        json::set(&mut step.args, &at, format!("{} {odd}", trial.marker()).into());
    }
    let subject = step.subject;
    let id = trial.send(step).await?.id();
    trial.view(subject.unwrap_or(id), actor).await.map(drop)
}

/// Good text beside a value that is likely to be refused.
async fn write_wrongly(trial: &mut Trial<'_>, op: OpId, thing: StepId, actor: usize) -> Option<()> {
    let (operation, pins) = (&trial.api.operations[op], trial.lineage(thing));
    let mut fields: Vec<_> =
        operation.fields.iter().filter(|field| field.place == Place::Body).collect();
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
            ["a large number", "a negative number", "empty text", "long text", "a wrong type"]
                .contains(what)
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
        && operation.fields.iter().any(|field| field.required && field.place == Place::Body)
    {
        return None;
    }
    let pins = trial.lineage(thing);
    for round in 0..=RACES {
        let usual = trial.draft(op, actor, &pins, Fill::Usual).await?;
        let mut places = texts(&usual, trial);
        trial.state.random.shuffle(&mut places);
        let mut steps = Vec::new();
        for at in places.get(..2)? {
            let mut step = trial.draft(op, actor, &pins, Fill::Minimal).await?;
            let revisions = operation
                .fields
                .iter()
                .filter(|field| REVISION.has_last(&field.words) && round % 2 == 0);
            for at in revisions.map(|field| &field.pointer).chain([at]) {
                if let Some(value) = usual.args.pointer(at) {
                    json::set(&mut step.args, at, value.clone());
                }
            }
            steps.push(step);
        }
        if round == 0 {
            trial.send(usual).await?;
            trial.view(thing, actor).await?;
            steps.truncate(1);
            let marker = trial.marker();
            json::set(&mut steps[0].args, &places[0], marker.into());
        } else if operation.verb == Verb::Put {
            return None;
        }
        trial.send_together(steps).await?;
        trial.view(thing, actor).await?;
    }
    Some(())
}

async fn delete(
    trial: &mut Trial<'_>,
    thing: StepId,
    actor: usize,
    linked: &[StepId],
) -> Option<()> {
    let (api, pins) = (trial.api, [linked, &trial.lineage(thing)].concat());
    let kind = &api.kinds[trial.thing(thing)?.kind];
    let delete = trial.draft(kind.delete?, actor, &pins, Fill::Minimal).await?;
    let others = (0..api.operations.len()).filter(|op| {
        let operation = &api.operations[*op];
        let is_about = operation.tail.iter().any(|word| *word == kind.noun || word == "search")
            || api.operations.len() < 60;
        let is_near = operation.slots.iter().all(|slot| {
            slot.is_person
                || pins[..pins.len() - 1].iter().any(|id| {
                    trial.thing(*id).is_some_and(|parent| slot.kinds.contains(&parent.kind))
                })
        });
        operation.reads()
            && operation.item().is_none()
            && is_about
            && is_near
            && Some(*op) != kind.list
            && !HISTORY.has_any(&operation.words)
    });
    let lists: Vec<_> = kind.list.into_iter().chain(others).take(10).collect();
    let written: Vec<_> = trial
        .trail
        .exchanges
        .iter()
        .filter(|old| old.id() == thing || old.step.subject == Some(thing))
        .flat_map(|old| &old.wrote)
        .map(|(marker, _)| *marker)
        .collect();
    let mut showing = Vec::new();
    for list in lists {
        let Some(mut step) = trial.draft(list, actor, &pins, Fill::Minimal).await else { continue };
        if Some(list) != kind.list {
            search(trial, &mut step, true);
        }
        step.purpose = Purpose::List;
        let sent = trial.send(step.clone()).await?;
        if written.iter().any(|marker| sent.shows(*marker)) {
            showing.push(step);
        }
    }
    trial.send(delete).await?;
    for step in showing {
        trial.send(step).await?;
    }
    Some(())
}
