//! What has been reached, by whom, and why the rest has not.

use std::collections::BTreeMap;

use bridge_core::excerpt;
use serde_json::Value;

use super::api::{Api, OpId, Operation};
use super::json;
use super::knowledge::Knowledge;
use super::report::{Access, Reach, Report, Sight};
use super::staff::Staff;
use super::trail::{Answer, Ending, Step};

#[derive(Debug, Clone, Default)]
struct Tally {
    /// By actor: whether it has been accepted, and in how many tours it has been tried.
    reached: Vec<bool>,
    tours: Vec<u32>,
    /// Puts what earlier explorations reached, or gave up on, behind what is new.
    handicap: u32,
    refusal: Option<String>,
    lacks: Option<String>,
    /// Whether it has been called with a thing of the staff's for each slot.
    was_complete: bool,
    /// Whether it has ever been slow to fail, and whether its last plain call was.
    is_costly: bool,
    hangs: bool,
    shows_text: bool,
    note: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct Coverage {
    operations: Vec<Tally>,
    sights: BTreeMap<String, BTreeMap<usize, Sight>>,
    left: BTreeMap<String, u64>,
}

impl Coverage {
    pub(super) fn new(api: &Api, actors: usize, knowledge: &Knowledge) -> Self {
        let tally = |operation: &Operation| Tally {
            reached: vec![false; actors],
            tours: vec![0; actors],
            handicap: u32::from(
                knowledge.works(operation.name()) || knowledge.failures(operation.name()) > 20,
            ),
            ..Tally::default()
        };
        Self { operations: api.operations.iter().map(tally).collect(), ..Self::default() }
    }

    /// Counts an answer. `true` if it is the first that this actor has had accepted there.
    pub(super) fn note(&mut self, step: &Step, operation: &Operation, answer: &Answer) -> bool {
        let tally = &mut self.operations[step.op];
        tally.was_complete |= step.things.len() == operation.slots.len();
        tally.is_costly |= answer.is_slow_failure;
        if step.oddity.is_none() {
            tally.hangs = answer.is_slow_failure;
        }
        if answer.ending != Ending::Accepted {
            // A colleague is meant to be refused, so what the owner was told says more.
            let is_denial = matches!(answer.status, Some(401 | 403 | 404));
            let says_more = !is_denial || tally.refusal.is_none();
            if step.oddity.is_none() && !tally.reached.contains(&true) && says_more {
                let said =
                    ["message", "detail", "error"].into_iter().find_map(|key| answer.body.get(key));
                // A headline such as "Validation error" may have its details beside it.
                let mut parts = answer.body.as_object().into_iter().flatten();
                let has_details = parts.any(|(_, part)| part.is_object() || part.is_array());
                let said = said
                    .filter(|said| !(said.is_string() && has_details))
                    .or(Some(&answer.body).filter(|body| !body.is_null()));
                let status = answer
                    .status
                    .map_or_else(|| "with an error".to_owned(), |status| status.to_string());
                tally.refusal = Some(format!(
                    "it answered {status}{}",
                    said.map(|said| format!(": {}", excerpt(&json::plain(said))))
                        .unwrap_or_default()
                ));
            }
            return false;
        }
        if !tally.reached.contains(&true) {
            tally.note = mismatch(operation, &answer.body);
        }
        !std::mem::replace(&mut tally.reached[step.actor], true)
    }

    pub(super) fn note_text(&mut self, op: OpId) {
        self.operations[op].shows_text = true;
    }

    pub(super) fn plan(&mut self, op: OpId, actor: usize) {
        self.operations[op].tours[actor] += 1;
    }

    pub(super) fn lack(&mut self, op: OpId, noun: &str) {
        self.operations[op].lacks = Some(noun.to_owned());
    }

    pub(super) fn leave(&mut self, noun: &str) {
        *self.left.entry(noun.to_owned()).or_default() += 1;
    }

    /// Notes what came of an actor's look at a colleague's new thing.
    pub(super) fn see(&mut self, noun: &str, actor: usize, sight: Sight) {
        let known = self.sights.entry(noun.to_owned()).or_default().entry(actor).or_insert(sight);
        *known = sight.max(*known);
    }

    pub(super) fn is_costly(&self, op: OpId) -> bool {
        self.operations[op].is_costly
    }

    pub(super) fn hangs(&self, op: OpId) -> bool {
        self.operations[op].hangs
    }

    /// Whether it has ever shown something that the staff wrote.
    pub(super) fn shows_text(&self, op: OpId) -> bool {
        self.operations[op].shows_text
    }

    /// Lower for what a tour should try sooner.
    pub(super) fn rank(&self, op: OpId, actor: usize) -> u32 {
        let tally = &self.operations[op];
        let own = tally.tours[actor];
        match () {
            () if tally.hangs => u32::MAX - 1,
            () if tally.reached[actor] => 16 + 8 * own,
            () if tally.reached.contains(&true) => 5 + 8 * own,
            () => tally.handicap + 3 * tally.tours.iter().sum::<u32>() + own.min(1),
        }
    }

    /// The fewest tours that have tried an operation which nobody has reached.
    pub(super) fn fewest_tours(&self, api: &Api) -> u32 {
        let open = self.operations.iter().zip(&api.operations).filter(|(tally, operation)| {
            !tally.reached.contains(&true) && !tally.hangs && operation.excluded.is_none()
        });
        open.map(|(tally, _)| tally.handicap + tally.tours.iter().sum::<u32>())
            .min()
            .unwrap_or(u32::MAX)
    }

    pub(super) fn reached(&self) -> usize {
        self.operations.iter().filter(|tally| tally.reached.contains(&true)).count()
    }

    pub(super) fn report(&self, api: &Api, staff: &Staff<'_>) -> Report {
        let name = |actor: usize| staff.actors()[actor].name.clone();
        let reach = |(tally, operation): (&Tally, &Operation)| {
            let reached: Vec<_> =
                (0..tally.reached.len()).filter(|actor| tally.reached[*actor]).map(name).collect();
            let why = match (operation.excluded, &tally.lacks, &tally.refusal) {
                (Some(why), ..) => format!("not called: {why}"),
                (_, Some(noun), _) if !noun.is_empty() && !tally.was_complete => {
                    format!("the staff could make no {noun} for it")
                }
                (.., Some(refusal)) => refusal.clone(),
                _ => "the budget ran out first".to_owned(),
            };
            Reach {
                tool: operation.name().to_owned(),
                why: reached.is_empty().then_some(why),
                reached,
                note: tally.note.clone(),
            }
        };
        let access = self.sights.iter().map(|(noun, sights)| Access {
            item: noun.clone(),
            actors: sights.iter().map(|(actor, sight)| (name(*actor), *sight)).collect(),
        });
        Report {
            project: staff.team.project().to_owned(),
            run: Some(staff.team.handle()),
            requests: staff.requests(),
            actors: (0..staff.actors().len()).map(name).collect(),
            operations: self.operations.iter().zip(&api.operations).map(reach).collect(),
            access: access.collect(),
            left: self.left.clone(),
        }
    }
}

/// How an answer breaks its description. Descriptions are often wrong, so this is no finding.
fn mismatch(operation: &Operation, body: &Value) -> Option<String> {
    let schema =
        operation.signature.returns.as_ref().filter(|_| body.is_object() || body.is_array())?;
    let validator = jsonschema::validator_for(schema).ok()?;
    // Many descriptions have no way to say that a value may be null.
    let error = validator.iter_errors(body).find(|error| !error.instance().is_null())?;
    Some(format!(
        "its answer breaks the description at `{}`: {}",
        json::path(error.instance_path().as_str()),
        error.masked()
    ))
}
