//! Plausible arguments, from a field's name and schema and from what answers have taught.

use serde_json::{Map, Value, json};

use super::Trial;
use crate::explore::api::{Field, KindId, Operation, Place, Slot};
use crate::explore::json::{self, type_of};
use crate::explore::knowledge::Recipe;
use crate::explore::marker::Marker;
use crate::explore::trail::{Purpose, Step, StepId};
use crate::explore::words::{IDENTIFIER, KEY, PERSON, PROSE, REVISION, SEARCH, Vocabulary, words};

/// In every sentence that the staff write, so a search for it finds them all.
pub(crate) const COMMON_WORD: &str = "Budget";
/// An id that nothing has.
pub(super) const UNUSED_ID: i64 = 2_000_000_011;
const MARKER_LENGTH: u64 = 13;
const ENVELOPE: Vocabulary = Vocabulary("data body attribute payload record item field input");
/// A picture of one pixel.
const PICTURE: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// How many of the optional fields to send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fill {
    Minimal,
    /// Also those that people fill in.
    Usual,
    /// Also some at random.
    Rich,
}

/// A way to get a field's value.
enum Source {
    Literal(Value),
    /// A marker between two texts.
    Marked(String, &'static str),
    Thing(Vec<KindId>, usize),
    Seen(Vec<String>),
    /// A thing of any kind that lies beside this one.
    Neighbour,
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
    trial: &'f mut Trial<'a>,
    operation: &'a Operation,
    step: &'f Step,
    pins: &'f [StepId],
    recipe: &'f Recipe,
    fill: Fill,
    /// Kinds of thing that a field names and the trial lacks.
    wanted: Vec<KindId>,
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

    fn take(&mut self, source: Source, field: &Field) -> Option<Value> {
        match source {
            Source::Literal(value) => Some(value),
            Source::Marked(before, after) => {
                Some(format!("{before}{}{after}", self.trial.marker()).into())
            }
            Source::Seen(name) => self.trial.seen(&name, &self.step.things),
            Source::Thing(kinds, choice) => {
                let is_pinned = |id: &StepId| {
                    self.trial.thing(*id).is_some_and(|thing| kinds.contains(&thing.kind))
                };
                let pinned = self
                    .pins
                    .iter()
                    .copied()
                    .filter(|id| !self.step.things.contains(id))
                    .find(is_pinned);
                let around = self
                    .step
                    .things
                    .iter()
                    .copied()
                    .find(is_pinned)
                    .filter(|id| self.step.things.last() != Some(id));
                let found = pinned.or(around).or_else(|| self.trial.existing(&kinds, self.step));
                if found.is_none()
                    && (self.fill != Fill::Minimal || self.step.purpose != Purpose::Delete)
                {
                    self.wanted.extend(self.trial.by_nearness(&kinds, &self.step.things).first());
                }
                self.trial.reference(found?, field, choice)
            }
            Source::Neighbour => {
                let beside = self
                    .trial
                    .things
                    .iter()
                    .filter(|thing| thing.parents.last() == self.step.things.last());
                let beside: Vec<_> = beside.map(|thing| thing.id).collect();
                let thing = self.trial.state.random.choice(beside)?;
                self.trial.reference(thing, field, 0)
            }
        }
    }

    fn sources(&mut self, field: &Field, is_needed: bool) -> Vec<Source> {
        let (schema, name) = (field.element(), field.words.as_slice());
        let literals =
            |values: &[Value]| values.iter().cloned().map(Source::Literal).collect::<Vec<_>>();
        if let Some((private, _)) = visibility(field) {
            return vec![Source::Literal(private)];
        }
        if let Some(offered) = self.recipe.offered.get(&field.pointer) {
            return offered.iter().map(|value| Source::Literal(value.as_str().into())).collect();
        }
        if !field.choices().is_empty() {
            return literals(field.choices());
        }
        if let Some(constant) = schema.get("const") {
            return vec![Source::Literal(constant.clone())];
        }
        if type_of(schema) == "boolean" {
            return literals(&[true.into(), false.into()]);
        }
        if name == ["if", "match"] {
            return vec![
                Source::Seen(vec!["etag".into()]),
                Source::Seen(vec!["version".into()]),
                Source::Literal("*".into()),
            ];
        }
        let mut sources = self.references(field);
        let is_reference = !sources.is_empty() || (IDENTIFIER.has_last(name) && name != ["number"]);
        if is_reference && (!is_needed || self.namesake(field).is_some()) {
            return sources;
        }
        let is_number = matches!(type_of(schema), "integer" | "number");
        if is_reference && is_number {
            // A small number would be the id of somebody's thing.
            sources
                .push(Source::Literal(if self.operation.reads() { 1 } else { UNUSED_ID }.into()));
            return sources;
        }
        let examples = ["example", "default"].into_iter().filter_map(|key| schema.get(key));
        let examples = examples
            .chain(schema["examples"].get(0))
            .chain(field.schema["example"].get(0))
            .filter(|example| !example.is_null() && !is_reference);
        let examples: Vec<_> = examples
            .filter(|example| !json::plain(example).contains(['@', '{', '/']))
            .cloned()
            .collect();
        if is_number {
            let bound = |key: &str| schema[key].as_f64().map(|bound| bound as i64);
            let least =
                bound("minimum").or(bound("exclusiveMinimum").map(|bound| bound.saturating_add(1)));
            let usual = [1, 2, 10, 0].map(|number: i64| {
                number.max(least.unwrap_or(0)).min(bound("maximum").unwrap_or(i64::MAX)).into()
            });
            sources.extend(literals(&examples).into_iter().chain(literals(&usual)));
            return sources;
        }
        let formatted = self.formatted(field);
        let is_patterned = schema.get("pattern").is_some();
        let is_prose = PROSE.has_last(name) && formatted.is_empty();
        let is_free = is_prose || KEY.has_last(name);
        sources.extend(formatted);
        if !is_free || is_patterned {
            sources.extend(literals(&examples));
        }
        let room = schema["maxLength"].as_u64().unwrap_or(u64::MAX);
        let padding = "a".repeat(
            schema["minLength"].as_u64().unwrap_or(0).min(500).saturating_sub(MARKER_LENGTH)
                as usize,
        );
        if is_prose && room > 30 && !is_patterned {
            sources.push(Source::Marked(
                format!("{COMMON_WORD} plan {padding} ").replace("  ", " "),
                "",
            ));
        }
        if room >= MARKER_LENGTH {
            sources
                .push(Source::Marked(if padding.is_empty() { padding } else { padding + "-" }, ""));
        }
        if room < MARKER_LENGTH || is_patterned {
            let length = room.min(6).max(schema["minLength"].as_u64().unwrap_or(0).min(64));
            let short: String = (0..length).map(|_| self.trial.state.random.lowercase()).collect();
            let digits: String = (0..length).map(|_| self.trial.state.random.digit(10)).collect();
            sources.extend(literals(&[short.to_uppercase().into(), short.into(), digits.into()]));
        }
        if !is_free {
            sources.extend([Source::Seen(name.to_vec()), Source::Neighbour]);
        } else if name == ["content"] {
            // Such as a reaction.
            sources.push(Source::Literal("+1".into()));
        }
        sources
    }

    /// The argument in the path that has the same name as a field.
    fn namesake(&self, field: &Field) -> Option<(&'a Slot, &'a String)> {
        let name: Vec<_> = field.words.iter().filter(|word| *word != "body").cloned().collect();
        let mut slots = self
            .operation
            .slots
            .iter()
            .filter(|slot| !KEY.has_last(&name) || slot.item == self.operation.path);
        slots.find_map(|slot| Some((slot, slot.params.iter().find(|param| words(param) == name)?)))
    }

    /// Values for a field that names an account, a thing, or a revision of one.
    fn references(&mut self, field: &Field) -> Vec<Source> {
        let mut name: Vec<_> = field.words.iter().filter(|word| *word != "body").cloned().collect();
        let api = self.trial.api;
        if let Some((slot, param)) = self.namesake(field) {
            let same = Source::Literal(self.step.args[param].clone());
            let is_last = self.operation.slots.last().is_some_and(|last| last.item == slot.item);
            let is_other = is_last
                && self.operation.item().is_none()
                && slot.params.len() == 1
                && !slot.is_person;
            return if is_other {
                vec![Source::Thing(slot.kinds.clone(), 0), same]
            } else {
                vec![same]
            };
        }
        if REVISION.has_last(&name) && name != ["ref"] && !self.step.things.is_empty() {
            return vec![Source::Seen(name.split_off(name.len() - 1))];
        }
        let is_new_account = name.ends_with(&["username".into()])
            && self.step.things.is_empty()
            && self.step.purpose == Purpose::Create;
        if names_person(field) && !is_new_account {
            let (own, other) =
                (self.step.actor, (self.step.actor + 1) % self.trial.staff.actors().len());
            let is_own = name.contains(&"owner".into())
                || (self.step.purpose == Purpose::Create && !field.required);
            let people = if is_own { [own, other] } else { [other, own] };
            let spellings = people.into_iter().flat_map(|actor| self.trial.spellings(actor, field));
            return spellings.map(|spelling| Source::Literal(spelling.into())).collect();
        }
        let mut kinds = api.referred(field);
        if self.operation.makes.is_some_and(|own| kinds.contains(&own))
            && KEY.has_last(&name)
            && !IDENTIFIER.has_last(&name)
        {
            return Vec::new();
        }
        if kinds.is_empty() && Vocabulary("head base ref target commitish").has_last(&name) {
            kinds = api.named("branch");
            name = vec!["branch".into()];
        }
        if kinds.is_empty() {
            return Vec::new();
        }
        let mut sources =
            vec![Source::Thing(kinds.clone(), 0), Source::Seen(name), Source::Thing(kinds, 1)];
        // What is there from the start, such as a default, is the likeliest base.
        if field.words == ["base"] {
            sources.swap(0, 1);
        }
        sources
    }

    /// Values for text that has a form. Nothing in them can reach a real host or person.
    fn formatted(&mut self, field: &Field) -> Vec<Source> {
        let schema = field.element();
        let says = |vocabulary: &'static str| {
            Vocabulary(vocabulary).has(schema["format"].as_str().unwrap_or("?"))
                || Vocabulary(vocabulary).has_last(&field.words)
        };
        let about = field.schema["description"].as_str().unwrap_or_default();
        let is_encoded =
            says("byte base64") || about.contains("base64") || field.name.contains("base64");
        let texts: &[&str] = match () {
            () if says("email mail") => {
                return vec![Source::Marked(String::new(), "@staff.invalid")];
            }
            () if says("uri url website link homepage href") => {
                return vec![Source::Marked("https://staff.invalid/".into(), "")];
            }
            () if says("hostname host domain") => {
                return vec![Source::Marked(String::new(), ".invalid")];
            }
            () if schema["format"] == "uuid" => {
                return vec![Source::Literal(self.trial.uuid().into())];
            }
            () if field.place == Place::Query && SEARCH.has_last(&field.words) => {
                return vec![
                    Source::Literal(COMMON_WORD.into()),
                    Source::Literal(Marker::stem().into()),
                ];
            }
            () if says("password") => &["Staff-only-2468!"],
            () if schema["format"] == "date" => &["2031-03-04"],
            () if says("date-time at date deadline due since until before after") => {
                &["2031-03-04T05:06:07Z", "2031-03-04"]
            }
            () if says("color colour") => &["#336699", "336699"],
            () if says("image avatar picture photo") => &[PICTURE],
            () if is_encoded => &["QnVkZ2V0IHBsYW4K"],
            () if says("ipv4 ip") => &["192.0.2.1"],
            () if says("timezone tz") => &["UTC"],
            () if says("language locale lang") => &["en", "en-US"],
            () if says("currency") => &["EUR"],
            () if says("country") => &["DE"],
            () if says("phone") => &["+12025550123"],
            () if says("state status") => &["open", "active", "pending"],
            () if says("role permission access") => &["read", "viewer", "member", "write"],
            () => &[],
        };
        texts.iter().map(|text| Source::Literal((*text).into())).collect()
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
