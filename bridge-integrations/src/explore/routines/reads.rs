//! Reads other than a thing's own: searches, options, and the paths around it.

use serde_json::Value;

use crate::explore::api::{Field, OpId, Operation, Place};
use crate::explore::marker::Marker;
use crate::explore::trail::{Step, StepId};
use crate::explore::trial::{COMMON_WORD, Fill, Trial, names_person};
use crate::explore::words::{SEARCH, Vocabulary};

/// Makes a read look for what the staff write, if it can search.
pub(super) fn search(trial: &Trial<'_>, step: &mut Step, by_word: bool) {
    let is_search = |field: &&Field| {
        field.place != Place::Path && field.kind() == "string" && SEARCH.has_last(&field.words)
    };
    if let Some(field) = trial.api.operations[step.op].fields.iter().find(is_search) {
        step.args[&field.name] = if by_word { COMMON_WORD.into() } else { Marker::stem().into() };
    }
}

/// The arguments by which a read may show more, such as `all=true`, `expand=notes` or `user=`.
pub(super) fn options<'a>(trial: &Trial<'a>, op: OpId, owner: usize) -> Vec<(&'a str, Value)> {
    let values = |field: &Field| -> Vec<Value> {
        let told = field.schema["description"].as_str().unwrap_or_default();
        match field.kind() {
            "boolean" => vec![true.into()],
            _ if !field.choices().is_empty() => field.choices().iter().take(8).cloned().collect(),
            _ if names_person(field) => (0..2).map(|it| trial.person(owner, field, it)).collect(),
            _ if Vocabulary("include expand embed with populate").has_last(&field.words) => {
                let told = told.split_once(['`', '\'', ':']).map_or(told, |(_, rest)| rest);
                let said = told.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
                let said =
                    said.filter(|word| word.len() > 3 && word.starts_with(char::is_lowercase));
                let nouns = trial.api.kinds.iter().take(12).map(|kind| &kind.noun);
                let nouns = nouns.flat_map(|noun| [noun.clone(), format!("{noun}s")]);
                said.take(10).map(String::from).chain(nouns).map(Value::from).collect()
            }
            _ if Vocabulary("scope filter visibility state status").has_last(&field.words) => {
                vec!["all".into()]
            }
            _ if Vocabulary("all deleted archived").has_last(&field.words) => vec!["true".into()],
            _ => Vec::new(),
        }
    };
    let fields = trial.api.operations[op].fields.iter().filter(|it| it.place == Place::Query);
    let listed =
        |field: &Field, value| if field.kind() == "array" { vec![value].into() } else { value };
    let all = fields.flat_map(|it| values(it).into_iter().map(move |value| (it, value)));
    all.map(|(field, value)| (field.name.as_str(), listed(field, value))).collect()
}

/// The reads below a thing's path that have been tried least.
pub(super) fn below(trial: &mut Trial<'_>, thing: StepId, most: usize) -> Vec<OpId> {
    let kind = trial.thing(thing).map(|thing| thing.kind);
    least_tried(trial, "below", most, |_, operation| {
        operation.item().is_none()
            && operation.slots.last().zip(kind).is_some_and(|(slot, it)| slot.kinds.contains(&it))
    })
}

/// Has a thing's maker read it in other ways than the usual one, such as in an export.
pub(super) async fn read_around(
    trial: &mut Trial<'_>,
    thing: StepId,
    actor: usize,
    occasion: &str,
) -> Option<()> {
    let pins = trial.lineage(thing);
    let kinds: Vec<_> = pins.iter().filter_map(|id| Some(trial.thing(*id)?.kind)).collect();
    let is_small = trial.api.operations.len() < 60;
    let showing: Vec<_> =
        (0..trial.api.operations.len()).map(|op| trial.state.coverage.shows_text(op)).collect();
    let reads = least_tried(trial, occasion, 8, |op, operation| {
        operation.item().is_none()
            && operation.slots.last().map_or(is_small || showing[op], |slot| {
                slot.kinds.iter().any(|kind| kinds.contains(kind))
            })
    });
    for op in reads {
        let Some(mut step) = trial.draft(op, actor, &pins, Fill::Usual).await else { continue };
        // Such as the format of an export.
        for field in trial.api.operations[op].fields.iter().filter(|it| it.kind() == "string") {
            if let Some(choice) = trial.state.random.choice(field.choices())
                && trial.state.random.bool()
            {
                step.args[&field.name] = choice.clone();
            }
        }
        trial.send(step).await?;
    }
    Some(())
}

fn least_tried(
    trial: &mut Trial<'_>,
    occasion: &str,
    most: usize,
    fits: impl Fn(OpId, &Operation) -> bool,
) -> Vec<OpId> {
    let operations = &trial.api.operations;
    let mut reads: Vec<_> = (0..operations.len())
        .filter(|op| operations[*op].reads() && !trial.state.coverage.hangs(*op))
        .filter(|op| fits(*op, &operations[*op]))
        .collect();
    let knowledge = &mut trial.state.knowledge;
    reads.sort_by_cached_key(|op| knowledge.tried(&[occasion, operations[*op].name()]));
    reads.truncate(most);
    for op in &reads {
        knowledge.count(&[occasion, operations[*op].name()]);
    }
    reads
}
