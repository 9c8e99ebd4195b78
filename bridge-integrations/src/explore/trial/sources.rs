//! The values that a field might take, the likeliest first.

use serde_json::{Value, json};

use super::patterns::{Word, fitting};
use super::times::takes_time;
use super::values::{COMMON_WORD, Fill, Filler, UNUSED_ID, names_person, visibility};
use crate::explore::api::{Field, KindId, Place, Slot};
use crate::explore::json::{self, type_of};
use crate::explore::marker::Marker;
use crate::explore::refusal;
use crate::explore::trail::{Purpose, StepId};
use crate::explore::words::{
    ACCOUNT, IDENTIFIER, KEY, PROSE, REVISION, SEARCH, SHARING, Vocabulary, same_noun, words,
};

const MARKER_LENGTH: u64 = 13;
const PICTURES: Vocabulary = Vocabulary("image avatar picture photo");
/// A picture of one pixel.
const PICTURE: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// A way to get a field's value.
pub(super) enum Source {
    Literal(Value),
    /// A marker between two texts.
    Marked(String, &'static str),
    /// Random text, for a field that takes no marker.
    Invented(String),
    Thing(Vec<KindId>, usize),
    Seen(Vec<String>),
    /// One of the things with this noun that nobody can make.
    Given(String, usize),
    /// Text that fits a regular expression.
    Fitting(String),
    /// A thing of any kind that lies beside this one.
    Neighbour,
    /// The caller's account, for an id that may be that of an account or of a thing.
    Caller,
}

impl<'a> Filler<'_, 'a> {
    pub(super) fn take(&mut self, source: Source, field: &Field) -> Option<Value> {
        match source {
            Source::Literal(value) => Some(value),
            Source::Marked(before, after) => {
                Some(format!("{before}{}{after}", self.trial.marker()).into())
            }
            Source::Invented(name) => {
                self.trial.invented.push(name.clone());
                Some(name.into())
            }
            Source::Seen(name) => self.trial.seen(&name, &self.step.things),
            Source::Given(noun, choice) => {
                let found = self.trial.given(&noun, self.step, field, choice);
                self.outcome.unknown.extend(found.is_none().then_some(noun));
                found
            }
            Source::Fitting(pattern) => {
                let marker = self.trial.marker();
                let has_room = field.element()["maxLength"].as_u64().is_none_or(|most| most > 15);
                let word = Word(&marker, if has_room { MARKER_LENGTH as u32 } else { u32::MAX });
                fitting(&pattern, word, &mut self.trial.state.random).map(Value::from)
            }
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
                    let nearest = self.trial.by_nearness(&kinds, &self.step.things);
                    // The first folder cannot lie in another.
                    let is_makeable = |kind: &&KindId| {
                        field.discriminator.is_none() || !self.trial.unavailable.contains(kind)
                    };
                    self.outcome.wanted.extend(nearest.iter().find(is_makeable));
                }
                let is_within = self.operation.makes.is_some() && self.needs_reference(field);
                if self.operation.reads() || is_within {
                    self.outcome.holders.extend(found);
                }
                let noun = &self.trial.api.kinds[self.trial.thing(found?)?.kind].noun;
                self.discriminate(field, |other| same_noun(other, noun));
                self.trial.reference(found?, field, choice)
            }
            Source::Caller => {
                self.discriminate(field, |noun| ACCOUNT.has(noun))?;
                Some(self.trial.person(self.step.actor, field, 0))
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

    /// Has an id's discriminator say what the id is of. `None` if it has no such choice.
    fn discriminate(&mut self, id: &Field, fits: impl Fn(&str) -> bool) -> Option<()> {
        let discriminator = id.discriminator.as_ref()?;
        let choice = discriminator.choice(fits)?.clone();
        self.discriminators.push((discriminator.pointer.clone(), choice));
        Some(())
    }

    /// Whether the step could not do without a field, nor without any object that it is in.
    fn needs_reference(&self, field: &Field) -> bool {
        let is_around = |outer: &&Field| json::is_within(&field.pointer, &outer.pointer);
        self.operation
            .all_fields()
            .into_iter()
            .filter(is_around)
            .all(|it| it.required || self.recipe.asked.contains(&it.pointer))
    }

    pub(super) fn sources(&mut self, field: &Field, is_needed: bool) -> Vec<Source> {
        let (schema, name) = (field.element(), field.words.as_slice());
        let literals =
            |values: &[Value]| values.iter().cloned().map(Source::Literal).collect::<Vec<_>>();
        if let Some((private, public)) = visibility(field) {
            return vec![Source::Literal(if self.trial.makes_public { public } else { private })];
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
        if let Some(pattern) = self.recipe.patterns.get(&field.pointer) {
            return vec![Source::Fitting(pattern.clone())];
        }
        if name == ["if", "match"] {
            let tag = self.trial.entity_tag(&self.step.things).map(Source::Literal);
            let others = [
                Source::Seen(vec!["etag".into()]),
                Source::Seen(vec!["version".into()]),
                Source::Literal("*".into()),
            ];
            return tag.into_iter().chain(others).collect();
        }
        if self.is_file_name(field) {
            let fields = self.operation.all_fields();
            let is_picture = fields.iter().any(|file| self.takes_picture(file));
            return vec![Source::Marked(String::new(), if is_picture { ".png" } else { ".txt" })];
        }
        if self.takes_picture(field) {
            return vec![Source::Literal(format!("data:image/png;base64,{PICTURE}").into())];
        }
        if field.is_file() {
            return vec![Source::Marked(format!("{COMMON_WORD} plan "), "")];
        }
        if field.pointer.ends_with("/data/type") {
            let outer = json::field(json::parent(json::parent(&field.pointer)));
            let own = self.operation.path.rsplit('/').find(|segment| *segment != "{}");
            let plural = if field.pointer == "/data/type" { own.map(String::from) } else { None };
            let guesses = [schema["examples"][0].clone(), plural.unwrap_or(outer + "s").into()];
            return guesses.into_iter().filter(Value::is_string).map(Source::Literal).collect();
        }
        let mut sources = self.references(field);
        sources.extend(self.given(field, is_needed));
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
        let told = || refusal::pattern(field.schema["description"].as_str()?);
        let pattern = schema["pattern"].as_str().map(str::to_owned).or_else(told);
        let is_patterned = pattern.is_some();
        let is_prose = self.trial.takes_text(self.step.op, field) && formatted.is_empty();
        let is_free = is_prose || KEY.has_last(name);
        sources.extend(formatted);
        sources.extend(pattern.map(Source::Fitting));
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
        if type_of(schema).is_empty() && field.place == Place::Body && !is_reference {
            sources.push(Source::Literal(json!({ "text": self.trial.marker() })));
        }
        if !is_prose {
            sources.extend(literals(&examples));
        }
        if room < MARKER_LENGTH || is_patterned || KEY.has_last(name) {
            let length = room.min(6).max(schema["minLength"].as_u64().unwrap_or(0).min(64));
            let short: String = (0..length).map(|_| self.trial.state.random.lowercase()).collect();
            let digits: String = (0..length).map(|_| self.trial.state.random.digit(10)).collect();
            let names = [short.to_uppercase(), short, digits];
            sources.extend(names.map(Source::Invented));
        }
        if !is_free {
            sources.extend([Source::Seen(name.to_vec()), Source::Neighbour]);
        } else if name == ["content"] {
            // Such as a reaction.
            sources.push(Source::Literal("+1".into()));
        }
        sources
    }

    /// Whether a file is to be a picture. Each refusal of it changes between that and text.
    fn takes_picture(&self, field: &Field) -> bool {
        let is_named = PICTURES.has_last(&field.words) || PICTURES.has_last(&self.operation.tail);
        let choice = self.recipe.choice.get(&field.pointer).copied().unwrap_or(0);
        field.is_file() && is_named == choice.is_multiple_of(2)
    }

    /// Values for a needed field that names a thing which nobody can make.
    fn given(&self, field: &Field, is_needed: bool) -> Vec<Source> {
        let mut name = field.words.clone();
        let key = name.pop_if(|last| IDENTIFIER.has(last) || KEY.has(last));
        let is_harmless = self.operation.reads()
            || matches!(self.step.purpose, Purpose::Create | Purpose::Update);
        let Some(noun) = name.pop().filter(|_| is_needed && is_harmless && !names_person(field))
        else {
            return Vec::new();
        };
        let has_list = || {
            let lists = self.trial.catalogs(&noun, self.step).into_iter();
            lists.map(|op| &self.trial.api.operations[op]).any(|list| list.tail.contains(&noun))
        };
        let is_reference =
            key.is_some_and(|key| IDENTIFIER.has(&key)) || (!PROSE.has(&noun) && has_list());
        if !is_reference || !self.trial.can_nobody_make(&self.trial.api.named(&noun)) {
            return Vec::new();
        }
        (0..3).map(|choice| Source::Given(noun.clone(), choice)).collect()
    }

    /// The argument in the path that has the same name as a field.
    pub(super) fn namesake(&self, field: &Field) -> Option<(&'a Slot, &'a String)> {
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
            && self.step.purpose == Purpose::Create
            && self.operation.fields.iter().all(|other| api.referred(other).is_empty());
        if names_person(field) && !is_new_account && !self.trial.takes_text(self.step.op, field) {
            let (own, other) =
                (self.step.actor, (self.step.actor + 1) % self.trial.staff.actors().len());
            let is_own = name.contains(&"owner".into())
                || (self.step.purpose == Purpose::Create && !field.required);
            let people = if is_own { [own, other] } else { [other, own] };
            let spellings = people.into_iter().flat_map(|actor| self.trial.spellings(actor, field));
            return spellings.map(|spelling| Source::Literal(spelling.into())).collect();
        }
        let mut kinds = api.referred(field);
        if field.discriminator.is_some() && !kinds.is_empty() {
            return vec![Source::Thing(kinds, 0), Source::Caller];
        }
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
        let is_json = about.contains("JSON") || Vocabulary("json").has_any(&field.words);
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
            // An empty list of grants could shut the owner out.
            () if is_json && !SHARING.has_any(&field.words) => {
                let texts = refusal::json_example(about).into_iter().chain(["{}", "[]"]);
                return texts.map(|text| Source::Literal(text.into())).collect();
            }
            () if says("password") => &["Staff-only-2468!"],
            () if takes_time(field) => {
                return self
                    .times(field)
                    .into_iter()
                    .map(|it| Source::Literal(it.into()))
                    .collect();
            }
            () if Vocabulary("cron crontab").has_any(&field.words) => &["0 3 1 1 *"],
            () if says("decimal amount price") => &["12.50", "3"],
            () if says("duration") => &["PT1H", "01:00:00"],
            () if says("color colour") => &["#336699", "336699"],
            () if says(PICTURES.0) => &[PICTURE],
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
