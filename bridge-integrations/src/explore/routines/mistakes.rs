//! Sends good requests with one mistake each, twice over, or about a thing that is gone.

use std::collections::VecDeque;

use crate::explore::api::{Field, OpId, Place, Verb};
use crate::explore::trail::{Ending, Oddity, Purpose, Step};
use crate::explore::trial::{
    Fill, MIXED, NEGATIVE, NO_SUCH_DAY, OWN_ID, STALE_ID, TOO_LARGE, TWO_VALUES, Trial,
};

const OPERATIONS: usize = 8;
const MISTAKES: usize = 8;

pub(super) async fn run(trial: &mut Trial<'_>) -> Option<()> {
    let api = trial.api;
    // A call that is forbidden is not looked at, so mostly the one with more rights makes the mistakes.
    let actors = trial.staff.actors();
    let drawn = [(); 3].map(|()| trial.state.random.usize(..actors.len()));
    let forbidden = |actor: &usize| {
        let tools = trial.state.knowledge.tools.values();
        tools.filter(|known| known.forbidden.contains(&actors[*actor].name)).count()
    };
    let actor = drawn.into_iter().min_by_key(forbidden)?;
    let mut ops: Vec<_> = (0..api.operations.len())
        .filter(|op| {
            trial.may(actor, *op)
                && !api.operations[*op].fields.is_empty()
                && !trial.state.coverage.is_costly(*op)
        })
        .collect();
    ops.retain(|op| {
        let (name, knowledge) = (api.operations[*op].name(), &trial.state.knowledge);
        !knowledge.works(name) || !knowledge.forbids(name, &actors[actor].name)
    });
    trial.state.random.shuffle(&mut ops);
    // An operation with more fields has more mistakes to try, and one that writes has more at stake.
    ops.sort_by_cached_key(|op| {
        let (operation, knowledge) = (&api.operations[*op], &trial.state.knowledge);
        let stake = if operation.makes.is_some() {
            3
        } else {
            1 + u32::from(operation.verb != Verb::Delete)
        };
        let size = (operation.all_fields().len().min(4) as u32 + 2) * stake;
        let size = if knowledge.works(operation.name()) { size } else { 1 };
        (knowledge.tried(&["mistakes", operation.name()]) * 4 + 1) * 100 / size
    });
    for op in ops.into_iter().take(OPERATIONS) {
        trial.state.knowledge.count(&["mistakes", api.operations[op].name()]);
        spoil_fields(trial, op, actor).await;
        repeat(trial, op, actor).await;
    }
    use_stale(trial, actor).await
}

async fn spoil_fields(trial: &mut Trial<'_>, op: OpId, actor: usize) -> Option<()> {
    let operation = &trial.api.operations[op];
    let usual = trial.draft(op, actor, &[], Fill::Usual).await?;
    if operation.makes.is_some() {
        // A good one first, by which those without a marker are known as new.
        trial.send(usual.clone()).await?;
    }
    let is_reachable = |field: &&Field| {
        !field.pointer.contains("/0/") || usual.args.pointer(&field.pointer).is_some()
    };
    let fields = operation.all_fields().into_iter().filter(is_reachable);
    let mut cases: Vec<_> = fields
        .flat_map(|field| {
            trial
                .mistakes(&usual, field)
                .into_iter()
                .enumerate()
                .map(move |(n, mistake)| (field, n.to_string(), mistake))
        })
        .collect();
    trial.state.random.shuffle(&mut cases);
    let plain: Vec<_> = operation.body_fields().into_iter().map(|field| &field.pointer).collect();
    // What broke one operation is the likeliest to break the next.
    cases.sort_by_cached_key(|(field, n, (what, _))| {
        let knowledge = &trial.state.knowledge;
        let is_promising = knowledge.tried(&["broke", &field.name, what]) > 0;
        let is_broad = [
            MIXED,
            TWO_VALUES,
            NO_SUCH_DAY,
            OWN_ID,
            "null",
            "no value",
            TOO_LARGE,
            NEGATIVE,
            "long text",
            "empty text",
        ]
        .contains(what)
            || (*what == "a wrong type" && field.kind() == "object");
        let place = match field.place {
            Place::Body if plain.contains(&&field.pointer) => 1,
            Place::Path | Place::Body => field.pointer.matches('/').count() as u32,
            Place::Query => 2,
            Place::Header => {
                if *what == TWO_VALUES {
                    0
                } else {
                    3
                }
            }
        };
        let cost = place
            + if *what == MIXED {
                0
            } else if is_broad {
                1
            } else {
                3
            }
            + knowledge.tried(&[&field.name, n]).min(3);
        (knowledge.tried(&[operation.name(), &field.pointer, n]), !is_promising, cost)
    });
    let mut cases: VecDeque<_> = cases.into_iter().take(MISTAKES).collect();
    while let Some((field, n, mistake)) = cases.pop_front() {
        let what = mistake.0;
        trial.state.knowledge.count(&[operation.name(), &field.pointer, &n]);
        trial.state.knowledge.count(&[&field.name, &n]);
        let step = trial.draft(op, actor, &usual.things, Fill::Usual).await?;
        let Some(step) = trial.spoiled(step, field, mistake) else { continue };
        let changed = step.subject.filter(|_| step.purpose == Purpose::Update);
        let sent = trial.send(step).await?;
        let (id, ending) = (sent.id(), sent.answer.ending);
        match ending {
            _ if sent.answer.is_slow_failure => return None,
            Ending::Failed | Ending::Dropped => {
                let is_first = trial.state.knowledge.tried(&["broke", &field.name, what]) == 0;
                trial.state.knowledge.count(&["broke", &field.name, what]);
                if what == MIXED && is_first {
                    let parts =
                        trial.mistakes(&usual, field).into_iter().enumerate().skip(1).take(4);
                    cases.extend(parts.map(|(n, mistake)| (field, n.to_string(), mistake)));
                }
            }
            _ => {}
        }
        // A value that was taken may break the next read, and one that was refused may be there.
        if let Some(thing) = changed.or(trial.thing(id).map(|made| made.id)) {
            trial.view(thing, actor).await;
        }
    }
    let list = trial.api.kinds[operation.makes?].list?;
    let step = trial.draft(list, actor, &usual.things, Fill::Minimal).await?;
    trial.send(step).await.map(drop)
}

/// A double submit, which for a new thing is also a name that is taken.
async fn repeat(trial: &mut Trial<'_>, op: OpId, actor: usize) -> Option<()> {
    if trial.api.operations[op].reads() {
        return None;
    }
    let step = trial.draft(op, actor, &[], Fill::Usual).await?;
    trial.send(step.clone()).await.filter(|first| first.is_accepted())?;
    let oddity = Some(Oddity { pointer: String::new(), what: "the same request twice" });
    trial.send(Step { oddity, ..step }).await.map(drop)
}

/// Goes on using a thing after it is deleted, as somebody with an old tab does.
async fn use_stale(trial: &mut Trial<'_>, actor: usize) -> Option<()> {
    let api = trial.api;
    let deletable: Vec<_> = trial
        .things
        .iter()
        .filter(|thing| api.kinds[thing.kind].delete.is_some())
        .cloned()
        .collect();
    let thing = trial.state.random.choice(deletable)?;
    let pins = trial.lineage(thing.id);
    let mut ops: Vec<_> = (0..api.operations.len())
        .filter(|op| {
            let operation = &api.operations[*op];
            let in_path =
                operation.slots.last().is_some_and(|slot| slot.kinds.contains(&thing.kind));
            // A `PUT` may make the thing anew.
            let revives = operation.item().is_some() && operation.verb <= Verb::Put;
            (in_path && !revives)
                || operation
                    .fields
                    .iter()
                    .any(|field| api.referred(field).contains(&thing.kind) && !in_path)
        })
        .collect();
    trial.state.random.shuffle(&mut ops);
    let mut stale = Vec::new();
    for op in ops.into_iter().take(MISTAKES) {
        stale.extend(trial.draft(op, actor, &pins, Fill::Usual).await);
    }
    let delete =
        trial.draft(api.kinds[thing.kind].delete?, thing.owner, &pins, Fill::Minimal).await?;
    trial.send(delete).await.filter(|sent| sent.is_accepted())?;
    for step in stale {
        let oddity = Some(Oddity { pointer: String::new(), what: STALE_ID });
        trial.send(Step { oddity, purpose: Purpose::Other, ..step }).await;
    }
    // What lay beside it may still point to it.
    let others =
        trial.things.iter().filter(|other| other.kind != thing.kind && other.id > thing.id);
    for other in others.map(|other| other.id).take(4).collect::<Vec<_>>() {
        trial.view(other, actor).await;
    }
    for list in api
        .kinds
        .iter()
        .filter_map(|kind| kind.list)
        .filter(|list| api.operations[*list].slots.is_empty())
        .take(4)
    {
        let step = trial.draft(list, actor, &[], Fill::Minimal).await?;
        trial.send(step).await;
    }
    Some(())
}
