//! Deletes a thing, and looks for it in every list that showed it.

use super::paging::widen;
use super::reads::search;
use crate::explore::api::{Operation, Place, Verb};
use crate::explore::trail::{Purpose, Step, StepId};
use crate::explore::trial::{Fill, Trial};
use crate::explore::words::{FOLLOWING, HISTORY};

const LISTS: usize = 12;

/// `linked` are things that it refers to, whose lists may show it too.
pub(super) async fn delete_and_look(
    trial: &mut Trial<'_>,
    thing: StepId,
    actor: usize,
    linked: &[StepId],
) -> Option<()> {
    let (api, pins) = (trial.api, [linked, &trial.lineage(thing)].concat());
    let own = trial.thing(thing)?.kind;
    let kind = &api.kinds[own];
    let follows = |operation: &Operation| {
        operation.verb < Verb::Patch
            && operation.makes.is_none()
            && FOLLOWING.has_last(&operation.tail)
            && operation.slots.last().is_some_and(|slot| slot.kinds.contains(&own))
    };
    for op in (0..api.operations.len()).filter(|op| follows(&api.operations[*op])).take(2) {
        trial.attempt(op, actor, &pins, 1).await;
    }
    let delete = trial.draft(kind.delete?, actor, &pins, Fill::Minimal).await?;
    let around: Vec<_> = pins
        .iter()
        .filter(|id| **id != thing)
        .filter_map(|id| Some(trial.thing(*id)?.kind))
        .collect();
    let mut others: Vec<_> = (0..api.operations.len())
        .filter(|op| {
            let operation = &api.operations[*op];
            let is_about = operation.tail.iter().any(|word| *word == kind.noun || word == "search")
                || api.operations.len() < 60;
            let is_near = operation.slots.iter().all(|slot| {
                slot.is_person
                    || slot.kinds.iter().any(|kind| around.contains(kind))
                    || (slot.kinds.is_empty() && slot.item != operation.path)
            });
            operation.reads()
                && is_about
                && is_near
                && Some(*op) != kind.list
                && !HISTORY.has_any(&operation.words)
        })
        .collect();
    trial.state.random.shuffle(&mut others);
    others.sort_by_key(|op| api.operations[*op].slots.is_empty());
    let written: Vec<_> = trial
        .trail
        .exchanges
        .iter()
        .filter(|old| old.id() == thing || old.step.subject == Some(thing))
        .flat_map(|old| &old.wrote)
        .map(|(marker, _)| *marker)
        .collect();
    let mut showing = Vec::new();
    for list in kind.list.into_iter().chain(others).take(LISTS) {
        let Some(step) = trial.draft(list, actor, &pins, Fill::Minimal).await else { continue };
        let step = Step { purpose: Purpose::List, ..step };
        // A filter or a search may answer from another table than the whole list does.
        let mut variants = vec![step.clone(), step];
        search(trial, &mut variants[1], true);
        variants.push(unfiltered(trial, variants[0].clone()));
        variants.sort_by_cached_key(|step| step.args.to_string());
        variants.dedup_by(|one, other| one.args == other.args);
        for mut step in variants {
            widen(&api.operations[list], &mut step);

            let sent = trial.send(step.clone()).await?;
            showing.extend(written.iter().any(|marker| sent.shows(*marker)).then_some(step));
        }
    }
    trial.send(delete).await?;
    for step in showing {
        trial.send(step).await?;
    }
    Some(())
}

fn unfiltered(trial: &Trial<'_>, mut step: Step) -> Step {
    let operation = &trial.api.operations[step.op];
    if let Some(args) = step.args.as_object_mut() {
        args.retain(|name, _| {
            operation.field(name).is_none_or(|field| field.required || field.place != Place::Query)
        });
    }
    step
}
