//! Which value goes where: a thing's key, and values seen in answers.

use serde_json::Value;

use super::{Fill, Thing, Trial};
use crate::explore::api::{Field, KindId, Place, Verb};
use crate::explore::json::{self, child, leaves, type_of};
use crate::explore::trail::{Purpose, Saved, Step, StepId};
use crate::explore::words::{IDENTIFIER, KEY, PERSON, noun, words};

const IDS: [&str; 7] = ["id", "_id", "uid", "uuid", "pk", "number", "key"];
const NAMES: [&str; 8] = ["slug", "name", "key", "username", "code", "handle", "path", "title"];
/// Stands for the name that the maker chose, in the path that made the thing.
const CHOSEN: &str = "(chosen)";
/// Stands for the end of the address in the answer's `Location` header.
pub(super) const LOCATED: &str = "header location | segment";
/// How many of the latest answers are searched for a value.
const RECENT: usize = 30;

impl Trial<'_> {
    /// The fields of a thing that may stand for it in `field`, the likeliest first.
    pub(super) fn key_names(&self, thing: &Thing, field: &Field) -> Vec<String> {
        let object = self.trail.value(&thing.source).unwrap_or(&Value::Null);
        let kind = &self.api.kinds[thing.kind];
        let last = field.words.last().map_or("", String::as_str);
        let is_number = matches!(type_of(field.element()), "integer" | "number");
        let mut names = vec![CHOSEN.to_owned(), field.name.clone()];
        if IDENTIFIER.has(last) && last != "id" {
            names.extend([last, "number", "iid"].map(String::from));
        } else if KEY.has(last) && field.words.len() > 1 {
            names.push(last.to_owned());
        }
        if field.place == Place::Path || last == "id" {
            let learned = self.state.knowledge.keys.get(&kind.collection);
            let is_own = |op: &usize| self.api.operations[*op].field(&field.name).is_some();
            let at = if kind.read.as_ref().is_some_and(is_own) { 0 } else { names.len() };
            names.splice(at..at, learned.cloned());
        }
        let own = |suffix: &str| {
            let keys = object.as_object().into_iter().flat_map(|object| object.keys());
            keys.filter(|key| words(key) == [kind.noun.as_str(), suffix])
                .cloned()
                .collect::<Vec<_>>()
        };
        let ids = IDS.map(String::from).into_iter().chain(own("id"));
        let keys = object.as_object().into_iter().flat_map(|object| object.keys());
        let other_names = keys.filter(|key| last == "name" && noun(key) == "name").cloned();
        let texts = own("name").into_iter().chain(NAMES.map(String::from)).chain(other_names);
        if is_number || IDENTIFIER.has(last) {
            names.extend(ids.chain(texts));
        } else {
            names.extend(texts.chain(ids));
        }
        // A description may call an id a number that is none.
        let has_number = names.iter().filter_map(|name| object.get(name)).any(|value| {
            value.is_number() || value.as_str().is_some_and(|text| text.parse::<u64>().is_ok())
        });
        let is_number = is_number && has_number;
        let mut found = Vec::new();
        let located = Saved { step: thing.id, pointer: LOCATED.into(), item: None };
        if json::identity(object).is_none() && self.trail.select(&located).is_some() {
            found.push(LOCATED.to_owned());
        }
        for name in names {
            let fits = match object.get(&name) {
                Some(Value::Number(_)) => true,
                Some(Value::String(text)) => {
                    !text.is_empty() && (!is_number || text.parse::<u64>().is_ok())
                }
                _ => !is_number && self.sent_key(thing, &name).is_some(),
            };
            if fits && !found.contains(&name) {
                found.push(name);
            }
        }
        found
    }

    /// A key that the maker sent and the answer does not repeat.
    fn sent_key(&self, thing: &Thing, name: &str) -> Option<Value> {
        let step = &self.trail.get(thing.id)?.step;
        let operation = &self.api.operations[step.op];
        let name = if name == CHOSEN { operation.item()?.params.last()? } else { name };
        let is_parent = operation.slots.iter().any(|slot| {
            slot.item != operation.path && slot.params.iter().any(|param| param == name)
        });
        step.args
            .get(name)
            .filter(|value| value.is_string() && !is_parent && name != "title")
            .cloned()
    }

    /// The placeholder for one of a thing's fields.
    pub(crate) fn key(&mut self, thing: &Thing, name: &str) -> Option<Value> {
        if name == LOCATED {
            return Some(self.trail.save(Saved {
                step: thing.id,
                pointer: name.into(),
                item: None,
            }));
        }
        let found = self.trail.value(&thing.source).and_then(|object| json::member(object, name));
        let at = found.map_or_else(|| child("", name), |(at, _)| at);
        let saved = Saved { pointer: thing.source.pointer.clone() + &at, ..thing.source.clone() };
        match self.trail.value(&saved) {
            Some(Value::String(_) | Value::Number(_)) => Some(self.trail.save(saved)),
            _ => self.sent_key(thing, name),
        }
    }

    /// The value that names a thing in a field. `choice` picks among its keys.
    pub(crate) fn reference(
        &mut self,
        thing: StepId,
        field: &Field,
        choice: usize,
    ) -> Option<Value> {
        let thing = self.thing(thing)?.clone();
        let names = self.key_names(&thing, field);
        self.key(&thing, names.get(choice.checked_rem(names.len())?)?)
    }

    /// The first part of a key in two parts, such as the owner in `/{owner}/{name}`.
    pub(super) fn qualifier(&mut self, thing: &Thing, field: &Field) -> Option<Value> {
        let own = child(&thing.source.pointer, &noun(&field.name));
        let inner = ["", "/login", "/username", "/slug", "/name", "/ref"].into_iter();
        let saved = inner
            .map(|inner| Saved { pointer: format!("{own}{inner}"), ..thing.source.clone() })
            .find(|saved| self.trail.value(saved).is_some_and(Value::is_string));
        match (saved, thing.parents.last()) {
            (Some(saved), _) => Some(self.trail.save(saved)),
            (None, Some(parent)) => self.reference(*parent, field, 0),
            (None, None) => {
                PERSON.has_any(&field.words).then(|| self.person(thing.owner, field, 0))
            }
        }
    }

    pub(super) fn is_key_known(&self, kind: KindId) -> bool {
        let kind = &self.api.kinds[kind];
        kind.read.is_none() || self.state.knowledge.keys.contains_key(&kind.collection)
    }

    /// The name of the field by which a thing is addressed.
    pub(crate) fn key_name(&self, thing: StepId) -> Option<String> {
        let thing = self.thing(thing)?;
        let kind = &self.api.kinds[thing.kind];
        let operation =
            &self.api.operations[kind.read.or(kind.delete).or(kind.updates.first().copied())?];
        let field = operation.field(operation.item()?.params.last()?)?;
        let key = self.key_names(thing, field).into_iter().next()?;
        Some(match key.as_str() {
            CHOSEN => "name".into(),
            LOCATED => "id".into(),
            _ => key,
        })
    }

    /// Reads a new thing by each of its keys, until the answer shows that it is this thing.
    /// `false` if no key can be trusted to address it.
    pub(super) async fn learn_key(&mut self, id: StepId) -> bool {
        let Some(thing) = self.thing(id).cloned() else { return false };
        let kind = &self.api.kinds[thing.kind];
        let Some(read) = kind.read.filter(|read| self.may(thing.owner, *read)) else { return true };
        let operation = &self.api.operations[read];
        let Some(slot) = operation.item() else { return false };
        let Some(field) = slot.params.last().and_then(|last| operation.field(last)) else {
            return false;
        };
        let names = self.key_names(&thing, field);
        let written: Vec<_> =
            self.trail.get(id).map_or_else(Vec::new, |made| [&made.sent[..], &made.shown].concat());
        let mut is_trusted = slot.collection == kind.collection && !names.is_empty();
        for name in names.into_iter().take(4) {
            let draft = self.draft(read, thing.owner, &self.lineage(id), Fill::Minimal).await;
            let (Some(mut step), Some(key)) = (draft, self.key(&thing, &name)) else { break };
            step.args[&field.name] = key;
            let Some(sent) =
                self.send_together(vec![Step { purpose: Purpose::Other, ..step }]).await
            else {
                break;
            };
            let Some(sent) = self.trail.get(sent).filter(|sent| sent.is_accepted()) else {
                continue;
            };
            let identity = |body: &Value| {
                body.pointer(&json::subject(body))
                    .and_then(json::identity)
                    .map(|(_, id)| id.clone())
            };
            let own = self.trail.value(&thing.source).and_then(identity);
            let is_same = own.is_some()
                && own == identity(sent.body())
                && (written.is_empty() || slot.collection == kind.collection);
            if is_same
                || sent.sent.iter().any(|m| written.contains(m) && name == CHOSEN)
                || written.iter().any(|marker| sent.shows(*marker))
            {
                self.state.knowledge.keys.insert(kind.collection.clone(), name);
                return true;
            }
            is_trusted = false;
        }
        is_trusted
    }

    /// The latest `ETag` of the innermost of these things.
    pub(super) fn entity_tag(&mut self, about: &[StepId]) -> Option<Value> {
        let thing = *about.last()?;
        let answers = self.trail.exchanges.iter().rev();
        let saved = answers
            .filter(|old| old.id() == thing || old.step.subject == Some(thing))
            .map(|old| Saved { step: old.id(), pointer: "header etag".into(), item: None })
            .find(|saved| self.trail.select(saved).is_some())?;
        Some(self.trail.save(saved))
    }

    /// The latest value of a field with this name in the answers about one of these things,
    /// the innermost thing first.
    pub(super) fn seen(&mut self, name: &[String], about: &[StepId]) -> Option<Value> {
        let in_answers_about = |thing: &StepId| {
            let concerns = |step: &Step| step.id == *thing || step.things.contains(thing);
            let answers = self
                .trail
                .exchanges
                .iter()
                .rev()
                .filter(|old| old.is_accepted() && concerns(&old.step));
            answers
                .filter(|old| self.api.operations[old.step.op].verb != Verb::Delete)
                .take(RECENT)
                .find_map(|old| {
                    let (pointer, _) =
                        leaves(old.body()).into_iter().find(|(pointer, value)| {
                            let is_usable = value.is_number()
                                || value.as_str().is_some_and(|text| !text.is_empty());
                            let is_near = pointer
                                .to_lowercase()
                                .contains(name.last().map_or("", String::as_str));
                            is_usable && is_near && words(pointer).ends_with(name)
                        })?;
                    Some(Saved { step: old.id(), pointer, item: None })
                })
        };
        let saved = about.iter().rev().find_map(in_answers_about)?;
        Some(self.trail.save(saved))
    }
}
