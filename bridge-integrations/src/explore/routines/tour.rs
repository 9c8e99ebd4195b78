//! Calls the operations that have not been reached, with plausible values.

use crate::explore::api::{OpId, Verb};
use crate::explore::trail::{Purpose, Step, StepId};
use crate::explore::trial::{Fill, Trial};

/// How many operations share the things of one trial.
const BATCH: usize = 150;

pub(super) async fn run(trial: &mut Trial<'_>) -> Option<()> {
    let (api, actors) = (trial.api, trial.staff.actors().len());
    let first = trial.state.random.usize(..actors);
    let turns = (0..actors).map(|next| (first + next) % actors);
    let cases = turns.flat_map(|actor| (0..api.operations.len()).map(move |op| (actor, op)));
    let mut cases: Vec<_> = cases.filter(|(actor, op)| trial.may(*actor, *op)).collect();
    let coverage = &trial.state.coverage;
    cases.sort_by_key(|(actor, op)| coverage.rank(*op, *actor));
    let (actor, op) = *cases.first()?;
    let worst = coverage.rank(op, actor) + 1;
    let batch =
        cases.iter().filter(|case| case.0 == actor && coverage.rank(case.1, actor) <= worst);
    let mut batch: Vec<_> = batch.map(|(_, op)| *op).take(BATCH).collect();
    // Things are made before they are read, and read before they are deleted.
    batch.sort_by_key(|op| {
        let operation = &api.operations[*op];
        (operation.makes.is_none(), operation.verb == Verb::Delete, operation.reads(), *op)
    });
    for op in batch {
        if trial.is_over() {
            break;
        }
        trial.state.coverage.plan(op, actor);
        visit(trial, op, actor).await;
    }
    Some(())
}

async fn visit(trial: &mut Trial<'_>, op: OpId, actor: usize) -> Option<StepId> {
    let (api, operation) = (trial.api, &trial.api.operations[op]);
    let mut pins = Vec::new();
    if operation.verb == Verb::Delete
        && let Some(kind) = (0..api.kinds.len()).find(|kind| api.kinds[*kind].delete == Some(op))
        && trial.things.iter().any(|thing| {
            thing
                .parents
                .iter()
                .any(|parent| trial.thing(*parent).is_some_and(|parent| parent.kind == kind))
        })
    {
        // One of its own, so that those within the others stay.
        let spare = trial.make(kind, actor, &[]).await?;
        pins = trial.lineage(spare);
    }
    let tries = if operation.reads() || operation.verb == Verb::Delete { 2 } else { 4 };
    if let Some(accepted) = trial.attempt(op, actor, &pins, tries).await {
        let step = &trial.trail.get(accepted)?.step;
        let (is_write, pins) =
            (matches!(step.purpose, Purpose::Create | Purpose::Update), step.things.clone());
        if is_write && trial.state.knowledge.tried(&["texts", operation.name()]) == 0 {
            trial.state.knowledge.count(&["texts", operation.name()]);
            trial.learn_texts(op, actor, &pins).await;
        }

        return Some(accepted);
    }
    // It may take back or read what another operation puts there, such as a star or a timer.
    let refused =
        trial.trail.exchanges.last().filter(|last| last.step.op == op)?.step.things.clone();
    let beside = |other: &OpId| {
        let other = &api.operations[*other];
        let is_start = other.tail.last().is_some_and(|word| word == "start")
            && other.path.rsplit_once('/').map(|(before, _)| before)
                == operation.path.rsplit_once('/').map(|(before, _)| before);
        let is_collection = operation.item().is_some_and(|slot| slot.collection == other.path);
        other.verb < Verb::Patch && (other.path == operation.path || is_start || is_collection)
    };
    let before = (0..api.operations.len()).filter(|other| *other != op).find(beside)?;
    let put = trial.attempt(before, actor, &refused, 2).await?;
    let put = trial.trail.get(put)?.step.clone();
    let pins = [put.things.clone(), vec![put.id]].concat();
    let mut step: Step = trial.draft(op, actor, &pins, Fill::Usual).await?;
    for field in &operation.fields {
        if let Some(value) = put.args.get(&field.name) {
            step.args[&field.name] = value.clone();
        }
    }
    Some(trial.send(step).await?.id())
}
