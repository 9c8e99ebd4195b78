//! Plausible arguments, from a field's name and schema and from what answers have taught.

use serde_json::{Map, Value, json};

use super::Trial;
use crate::explore::api::{Field, KindId, Operation, Place, Verb};
use crate::explore::json::{self, type_of};
use crate::explore::knowledge::Recipe;
use crate::explore::trail::{Purpose, Step, StepId};
use crate::explore::words::{
    ENVELOPE, IDENTIFIER, KEY, PERSON, REVISION, SEARCH, Vocabulary, words,
};

/// In every sentence that the staff write, so a search for it finds them all.
pub(crate) const COMMON_WORD: &str = "Budget";
/// An id that nothing has.
pub(super) const UNUSED_ID: i64 = 2_000_000_011;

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
        // An access list that names nobody, or none at all.
        "object" if field.children.is_empty() && Vocabulary("acl access").has_any(&field.words) => {
            Some((json!({}), Value::Null))
        }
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
    /// The day on which the step's dates fall, counted from the first that is used.
    pub day: u32,
    /// The value of each discriminator whose id has been filled in.
    pub discriminators: Vec<(String, Value)>,
    pub outcome: Filled,
}

/// All arguments outside the path.
#[derive(Default)]
pub(super) struct Filled {
    pub args: Value,
    /// The things that fields name and that hold what the step makes or lists.
    pub holders: Vec<StepId>,
    /// Kinds of thing that a field names and the trial lacks.
    pub wanted: Vec<KindId>,
    /// The same for things that nobody can make, by their noun.
    pub unknown: Vec<String>,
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
        let day = trial.state.random.u32(..6 * 312);
        let (discriminators, outcome) = Default::default();
        Self { trial, operation, step, pins, recipe, fill, day, discriminators, outcome }
    }

    pub(super) fn arguments(mut self) -> Filled {
        let mut args = self.object(&self.operation.fields);
        args.extend(self.undeclared(""));
        let mut args = Value::Object(args);
        for (pointer, choice) in self.discriminators {
            json::set(&mut args, &pointer, choice);
        }
        Filled { args, ..self.outcome }
    }

    pub(super) fn is_needed(&self, field: &Field) -> bool {
        let mut included = self.recipe.include.iter().filter(|(_, is_in)| **is_in);
        field.required || included.any(|(at, _)| json::is_within(at, &field.pointer))
    }

    fn object(&mut self, fields: &[Field]) -> Map<String, Value> {
        let mut object = Map::new();
        for field in fields.iter().filter(|field| field.place != Place::Path) {
            let is_needed = self.is_needed(field);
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
        let is_left_out = self.recipe.include.contains_key(&field.pointer)
            || self.recipe.rejected.contains(&field.pointer);
        if is_left_out || field.place == Place::Header {
            return false;
        }
        let is_pinned = |kind: &KindId| {
            let mut spare = self.pins.iter().filter(|id| !self.step.things.contains(id));
            spare.any(|id| self.trial.thing(*id).is_some_and(|thing| thing.kind == *kind))
        };
        let (api, op) = (self.trial.api, Some(self.step.op));
        let filters = |kind: &KindId| {
            self.operation.reads() && self.operation.item().is_none() && api.kinds[*kind].list != op
        };
        let parts = if self.pins.is_empty() { Vec::new() } else { field.with_parts() };
        let referred: Vec<_> = parts.into_iter().flat_map(|part| api.referred(part)).collect();
        if referred
            .iter()
            .any(|kind| is_pinned(kind) && (self.step.purpose == Purpose::Create || filters(kind)))
        {
            return true;
        }
        let is_final = Vocabulary("remove permanent permanently hard purge").has_last(&field.words);
        if self.step.purpose == Purpose::Delete && field.kind() == "boolean" && is_final {
            return true;
        }
        let (name, is_update) = (&field.words, self.step.purpose == Purpose::Update);
        let is_plain = field.kind() == "string" && field.choices().is_empty();
        let is_usual = match field.place {
            // An action often has no body at all.
            Place::Body if field.is_untyped_body() => {
                let is_alone = self.operation.body_fields().len() == 1;
                !self.recipe.undeclared.is_empty()
                    || (is_alone && matches!(self.step.purpose, Purpose::Create | Purpose::Update))
            }
            Place::Body
                if (field.kind() == "object" || field.is_open()) && visibility(field).is_none() =>
            {
                (ENVELOPE.has_last(name) && *name != ["property"])
                    || self.operation.words.ends_with(name)
                    || self.operation.fields.len()
                        == self.step.args.as_object().map_or(0, Map::len) + 1
            }
            Place::Body if self.is_key(field) => false,
            Place::Body
                if is_plain
                    && (self.trial.takes_text(self.step.op, field) || *name == ["name"]) =>
            {
                true
            }
            Place::Body if !is_update && self.namesake(field).is_some() => true,
            Place::Body if field.is_file() || self.is_file_name(field) => true,
            // What a `PUT` leaves out goes back to its default, which may be public.
            Place::Body if is_update => {
                (REVISION.has_last(name) && *name != ["ref"])
                    || (self.operation.verb == Verb::Put && visibility(field).is_some())
            }
            Place::Body => {
                visibility(field).is_some()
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

    pub(super) fn is_file_name(&self, field: &Field) -> bool {
        let file = field.name.strip_suffix("_name").and_then(|name| self.operation.field(name));
        file.is_some_and(Field::is_file) || field.words.concat().ends_with("filename")
    }

    /// Whether changing the field would move the thing that the step is about.
    pub(super) fn is_key(&self, field: &Field) -> bool {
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
        if let Some(same) = self.as_made(field) {
            return Some(same);
        }
        let is_list = field.kind() == "array";
        let is_object = type_of(field.element()) == "object" || field.is_open();
        let value = if is_object && visibility(field).is_none() {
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
            // Once every value has been refused, the description may be wrong.
            let is_trusted = choice < sources.len();
            sources.into_iter().find_map(|source| {
                let value = self.take(source, field);
                value.filter(|value| !is_trusted || self.has_format(field, value))
            })?
        };
        Some(if is_list { json!([value]) } else { value })
    }

    /// A thing and an account have several keys, of which a field for a UUID takes only one.
    fn has_format(&self, field: &Field, value: &Value) -> bool {
        let is_uuid = |value: Value| {
            let digits = json::plain(&value).replace('-', "");
            digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        field.element()["format"] != "uuid" || self.trial.resolve(value).is_some_and(is_uuid)
    }

    /// An update leaves a thing where it was made: it repeats the reference that made it.
    fn as_made(&self, field: &Field) -> Option<Value> {
        let thing = self.step.subject.filter(|_| self.step.purpose == Purpose::Update)?;
        let value = self.trial.trail.get(thing)?.step.args.pointer(&field.pointer)?;
        value.as_str().filter(|text| text.starts_with("{{saved.")).map(|_| value.clone())
    }

    fn nested(&mut self, field: &Field) -> Value {
        let mut object = self.object(&field.children);
        if field.is_open() {
            let is_the_thing =
                field.words.last().is_some_and(|it| self.operation.words.contains(it));
            let is_usual = self.fill != Fill::Minimal
                && object.is_empty()
                && (ENVELOPE.has_last(&field.words) || is_the_thing);
            let text =
                |name| Field::new(name, &field.pointer, field.place, &json!({ "type": "string" }));
            let usual = ["title", "description"].map(text);
            let more = self.object(if is_usual { &usual } else { &[] });
            for (name, value) in self.undeclared(&field.pointer).into_iter().chain(more) {
                object.entry(name).or_insert(value);
            }
        }
        object.into()
    }

    /// The fields of an object that only refusals have named.
    fn undeclared(&mut self, within: &str) -> Map<String, Value> {
        let mut fields = self.recipe.undeclared_fields();
        fields.retain(|field| json::parent(&field.pointer) == within);
        self.object(&fields)
    }
}

/// Whether a field takes an account, such as `assignees` or `user_id`.
pub(crate) fn names_person(field: &Field) -> bool {
    let mut name = field.words.clone();
    name.pop_if(|last| IDENTIFIER.has(last) || last == "name" || last == "email");
    PERSON.has_last(&name)
        && !field.is_no_person
        && matches!(type_of(field.element()), "string" | "integer" | "")
        && field.choices().is_empty()
}
