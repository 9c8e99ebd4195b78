//! Plausible arguments, from a field's name and schema and from what answers have taught.

use serde_json::{Map, Value, json};

use super::Trial;
use crate::explore::api::{Field, KindId, Operation, Place};
use crate::explore::json::{self, type_of};
use crate::explore::knowledge::Recipe;
use crate::explore::trail::{Purpose, Step, StepId};
use crate::explore::words::{IDENTIFIER, KEY, PERSON, PROSE, REVISION, SEARCH, Vocabulary, words};

/// In every sentence that the staff write, so a search for it finds them all.
pub(crate) const COMMON_WORD: &str = "Budget";
/// An id that nothing has.
pub(super) const UNUSED_ID: i64 = 2_000_000_011;
const ENVELOPE: Vocabulary = Vocabulary("data body attribute payload record item field input");
/// How many of the optional fields to send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fill {
    Minimal,
    /// Also those that people fill in.
    Usual,
    /// Also some at random.
    Rich,
}

/// The values that make a thing private and public, if the field decides that.
pub(crate) fn visibility(field: &Field) -> Option<(Value, Value)> {
    let (closed, open) = (
        Vocabulary("private confidential restricted secret"),
        Vocabulary("public shared published listed everyone"),
    );
    let choice = |among: Vocabulary| {
        field.choices().iter().find(|one| among.has(&json::plain(one).to_lowercase()))
    };
    match field.kind() {
        "boolean" if closed.has_last(&field.words) => Some((true.into(), false.into())),
        "boolean" if open.has_last(&field.words) => Some((false.into(), true.into())),
        _ => {
            let private = choice(closed).or(choice(Vocabulary("draft")))?;
            let other = field.choices().iter().find(|other| *other != private);
            Some((private.clone(), choice(open).or(other)?.clone()))
        }
    }
}

pub(super) struct Filler<'f, 'a> {
    pub trial: &'f mut Trial<'a>,
    pub operation: &'a Operation,
    pub step: &'f Step,
    pub pins: &'f [StepId],
    pub recipe: &'f Recipe,
    pub fill: Fill,
    /// Kinds of thing that a field names and the trial lacks.
    pub wanted: Vec<KindId>,
}

impl<'f, 'a> Filler<'f, 'a> {
    pub(super) fn new(
        trial: &'f mut Trial<'a>,
        step: &'f Step,
        pins: &'f [StepId],
        recipe: &'f Recipe,
        fill: Fill,
    ) -> Self {
        let operation = &trial.api.operations[step.op];
        Self { trial, operation, step, pins, recipe, fill, wanted: Vec::new() }
    }

    /// All arguments outside the path, and the kinds of thing that would make them better.
    pub(super) fn arguments(mut self) -> (Map<String, Value>, Vec<KindId>) {
        (self.object(&self.operation.fields), self.wanted)
    }

    fn object(&mut self, fields: &[Field]) -> Map<String, Value> {
        let mut object = Map::new();
        for field in fields.iter().filter(|field| field.place != Place::Path) {
            let is_needed =
                field.required || self.recipe.include.get(&field.pointer) == Some(&true);
            if (is_needed || self.includes(field))
                && let Some(value) = self.value(field, is_needed)
            {
                object.insert(field.name.clone(), value);
            }
        }
        object
    }

    fn includes(&mut self, field: &Field) -> bool {
        if self.trial.settings.value(self.operation.name(), &field.name).is_some() {
            return true;
        }
        if self.recipe.include.contains_key(&field.pointer) || field.place == Place::Header {
            return false;
        }
        let is_pinned = |kind: &KindId| {
            let mut spare = self.pins.iter().filter(|id| !self.step.things.contains(id));
            spare.any(|id| self.trial.thing(*id).is_some_and(|thing| thing.kind == *kind))
        };
        if self.step.purpose == Purpose::Create
            && self.trial.api.referred(field).iter().any(is_pinned)
        {
            return true;
        }
        let (name, is_update) = (&field.words, self.step.purpose == Purpose::Update);
        let is_plain = field.kind() == "string" && field.choices().is_empty();
        let is_usual = match field.place {
            Place::Body if field.kind() == "object" || field.is_open() => {
                ENVELOPE.has_last(name)
                    || self.operation.words.ends_with(name)
                    || self.operation.fields.len()
                        == self.step.args.as_object().map_or(0, Map::len) + 1
            }
            Place::Body if self.is_key(field) => false,
            Place::Body if is_plain && (PROSE.has_last(name) || *name == ["name"]) => true,
            Place::Body if !is_update && self.namesake(field).is_some() => true,
            Place::Body if is_update => REVISION.has_last(name) && *name != ["ref"],
            Place::Body => {
                visibility(field).is_some()
                    || (field.kind() == "array" && field.schema["example"].is_array())
                    || (field.kind() == "boolean" && Vocabulary("init initialize").has_last(name))
                    || (is_plain && name.ends_with(&["full".into(), "name".into()]))
            }
            _ => {
                is_plain && SEARCH.has_last(name) && self.operation.tail.contains(&"search".into())
            }
        };
        match self.fill {
            Fill::Minimal => false,
            Fill::Usual => is_usual,
            Fill::Rich => is_usual || (!self.is_key(field) && self.trial.state.random.u8(..4) == 0),
        }
    }

    /// Whether changing the field would move the thing that the step is about.
    fn is_key(&self, field: &Field) -> bool {
        let Some(thing) = self.step.subject.filter(|_| KEY.has_last(&field.words)) else {
            return false;
        };
        let name: Vec<_> =
            field.words.iter().filter(|word| *word != "body" && *word != "new").cloned().collect();
        name == ["id"] || self.trial.key_name(thing).is_some_and(|key| words(&key) == name)
    }

    fn value(&mut self, field: &Field, is_needed: bool) -> Option<Value> {
        if let Some(hint) = self.trial.settings.value(self.operation.name(), &field.name) {
            return Some(hint.clone());
        }
        let is_list = field.kind() == "array";
        let value = if type_of(field.element()) == "object" || field.is_open() {
            self.nested(field)
        } else if let Some(thing) = self.step.subject.filter(|_| self.is_key(field)) {
            self.trial.reference(thing, field, 0)?
        } else {
            let mut sources = self.sources(field, is_needed);
            let choice = self.recipe.choice.get(&field.pointer).copied().unwrap_or(0);
            let is_free = self.fill == Fill::Rich
                && !field.choices().is_empty()
                && visibility(field).is_none();
            let first = if is_free { self.trial.state.random.usize(..99) } else { choice };
            let turn = first.checked_rem(sources.len())?;
            sources.rotate_left(turn);
            sources.into_iter().find_map(|source| self.take(source, field))?
        };
        Some(if is_list { json!([value]) } else { value })
    }

    fn nested(&mut self, field: &Field) -> Value {
        let mut object = self.object(&field.children);
        if field.is_open() {
            let undeclared =
                self.recipe.undeclared.iter().filter(|at| json::parent(at) == field.pointer);
            let mut names: Vec<_> = undeclared.map(|pointer| json::field(pointer)).collect();
            if self.fill != Fill::Minimal && ENVELOPE.has_last(&field.words) {
                names.extend(["title", "description"].map(String::from));
            }
            for name in names {
                let extra =
                    Field::new(&name, &field.pointer, field.place, &json!({ "type": "string" }));
                if !object.contains_key(&name)
                    && self.recipe.include.get(&extra.pointer) != Some(&false)
                {
                    object.extend(self.value(&extra, true).map(|value| (name, value)));
                }
            }
        }
        object.into()
    }
}

/// Whether a field takes an account, such as `assignees` or `user_id`.
pub(crate) fn names_person(field: &Field) -> bool {
    let mut name = field.words.clone();
    name.pop_if(|last| IDENTIFIER.has(last) || last == "name" || last == "email");
    PERSON.has_last(&name)
        && matches!(type_of(field.element()), "string" | "integer" | "")
        && field.choices().is_empty()
}
