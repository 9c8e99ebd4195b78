//! One tool as an operation on things: its verb, the things in its path, and its fields.

use bridge_core::capability::Signature;
use serde_json::Value;

use super::KindId;
use super::paths::Route;
use crate::explore::json::{self, child, concrete, type_of};
use crate::explore::words::{ENVELOPE, IDENTIFIER, PROSE, SEARCH, Vocabulary, noun, words};

/// In the order in which operations on one path build on each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verb {
    Post,
    Put,
    Patch,
    Get,
    Delete,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Path,
    Query,
    Header,
    /// What a write is to store, however it is sent.
    Body,
}

/// An argument, or a part of one.
#[derive(Debug, Clone)]
pub(crate) struct Field {
    pub name: String,
    pub words: Vec<String>,
    /// Its place in the arguments.
    pub pointer: String,
    pub place: Place,
    pub schema: Value,
    /// Whether the object that holds it needs it.
    pub required: bool,
    pub children: Vec<Field>,
    /// For an id such as `parent_id`, the field that says what it is the id of.
    pub discriminator: Option<Discriminator>,
    /// Whether it names a thing, though its name is also one for a person.
    pub is_no_person: bool,
}

/// A field such as `parent_type`, whose choices name kinds of thing.
#[derive(Debug, Clone)]
pub(crate) struct Discriminator {
    pub pointer: String,
    pub choices: Vec<Value>,
}

impl Discriminator {
    /// The choice whose noun fits.
    pub(crate) fn choice(&self, fits: impl Fn(&str) -> bool) -> Option<&Value> {
        self.choices.iter().find(|choice| fits(&noun(&json::plain(choice))))
    }
}

/// The arguments in a path that together name one thing.
#[derive(Debug, Clone, Default)]
pub(crate) struct Slot {
    pub params: Vec<String>,
    /// The last word of the path before it.
    pub noun: String,
    /// The path before it, and the path that ends with it.
    pub collection: String,
    pub item: String,
    /// The kinds of thing that fit, the easiest to make first.
    pub kinds: Vec<KindId>,
    pub is_person: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Operation {
    pub signature: Signature,
    pub verb: Verb,
    /// With `{}` for each segment that holds arguments.
    pub path: String,
    pub slots: Vec<Slot>,
    /// The words of the path's fixed segments, and of those after the last slot.
    pub words: Vec<String>,
    pub tail: Vec<String>,
    pub fields: Vec<Field>,
    pub makes: Option<KindId>,
    /// Why it is never called.
    pub excluded: Option<&'static str>,
}

const DEEPEST_FIELD: usize = 4;

impl Field {
    pub(crate) fn new(name: &str, within: &str, place: Place, schema: &Value) -> Self {
        let (pointer, schema) = (child(within, name), concrete(schema));
        let children = match type_of(schema) {
            _ if pointer.matches('/').count() > DEEPEST_FIELD => Vec::new(),
            "array" => Self::all(concrete(&schema["items"]), &format!("{pointer}/0"), |_| place),
            _ => Self::all(schema, &pointer, |_| place),
        };
        // The `id` in `project: { id }` is a project's.
        let outer = words(within).into_iter().rfind(|word| !ENVELOPE.has(word) && word != "0");
        let words = outer.filter(|_| name == "id").into_iter().chain(words(name)).collect();
        let (name, schema) = (name.to_owned(), schema.clone());
        let (required, discriminator, is_no_person) = (false, None, false);
        let mut field = Self {
            name,
            words,
            pointer,
            place,
            schema,
            required,
            children,
            discriminator,
            is_no_person,
        };
        let may_be_object = ENVELOPE.has_last(&field.words) || field.words == ["value"];
        if field.kind().is_empty() && field.is_named_as_text() && !may_be_object {
            json::set(&mut field.schema, "/type", "string".into());
        }
        field
    }

    /// For a product whose accounts are things, such as those of a bank.
    pub(super) fn take_accounts_for_things(&mut self) {
        self.is_no_person = Vocabulary("account").has_any(&self.words);
        self.children.iter_mut().for_each(Self::take_accounts_for_things);
    }

    fn is_named_as_text(&self) -> bool {
        PROSE.has_last(&self.words) || self.words == ["name"]
    }

    fn discriminator_among(&self, siblings: &[Self]) -> Option<Discriminator> {
        let (_, role) = self.words.split_last().filter(|(last, _)| IDENTIFIER.has(last))?;
        let sibling = siblings.iter().find(|other| {
            let tells_kind = |(last, before): (&String, &[String])| {
                Vocabulary("type kind model").has(last) && before == role
            };
            other.kind() != "array" && other.words.split_last().is_some_and(tells_kind)
        })?;
        let (pointer, choices) = (sibling.pointer.clone(), sibling.choices().to_vec());
        (!role.is_empty() && !choices.is_empty()).then_some(Discriminator { pointer, choices })
    }

    fn all(object: &Value, within: &str, place: impl Fn(&str) -> Place) -> Vec<Self> {
        let required = || object["required"].as_array().into_iter().flatten();
        let properties = object["properties"].as_object().into_iter().flatten();
        let mut all: Vec<_> = properties
            .filter(|(_, schema)| schema["readOnly"] != true)
            .map(|(name, schema)| Self {
                required: required().any(|other| other == name),
                ..Self::new(name, within, place(name), schema)
            })
            .collect();
        for at in 0..all.len() {
            all[at].discriminator = all[at].discriminator_among(&all);
        }
        all
    }

    pub(crate) fn kind(&self) -> &str {
        type_of(&self.schema)
    }

    /// Its own schema, or for a list that of an item.
    pub(crate) fn element(&self) -> &Value {
        if self.kind() == "array" { concrete(&self.schema["items"]) } else { &self.schema }
    }

    pub(crate) fn choices(&self) -> &[Value] {
        self.element()["enum"].as_array().map_or(&[], Vec::as_slice)
    }

    /// Itself and all its parts, the outermost first.
    pub(crate) fn with_parts(&self) -> Vec<&Self> {
        with_parts(vec![self])
    }

    pub(crate) fn is_file(&self) -> bool {
        self.element()["format"] == "binary"
    }

    /// Whether it is an object that takes fields which the description does not list.
    pub(crate) fn is_open(&self) -> bool {
        let extra = &self.schema["additionalProperties"];
        let is_bare = extra.is_null() && self.children.is_empty();
        let is_any = *extra == true || extra.as_object().is_some_and(|schema| schema.is_empty());
        (self.kind() == "object" && (is_bare || is_any)) || (self.is_untyped_body() && is_bare)
    }

    /// Whether it stands for a body of which the description says nothing.
    pub(crate) fn is_untyped_body(&self) -> bool {
        self.kind().is_empty() && self.pointer == "/body"
    }
}

impl Operation {
    pub(super) fn new(signature: Signature, (verb, template): Route) -> Self {
        let (mut path, mut slots) = (String::new(), Vec::<Slot>::new());
        let (mut all, mut tail) = (Vec::new(), Vec::new());
        for segment in template.split('/').filter(|segment| !segment.is_empty()) {
            let params = segment.split('{').skip(1).filter_map(|rest| rest.split_once('}'));
            let params: Vec<_> = params.map(|(name, _)| name.to_owned()).collect();
            if params.is_empty() {
                all.extend(words(segment));
                tail.extend(words(segment));
                path = format!("{path}/{segment}");
                continue;
            }
            if !path.ends_with("{}") {
                slots.push(Slot { noun: noun(&path), collection: path.clone(), ..Slot::default() });
            }
            path.push_str("/{}");
            tail.clear();
            if let Some(slot) = slots.last_mut() {
                slot.params.extend(params);
                slot.item.clone_from(&path);
            }
        }
        let mut fields = Field::all(&signature.schema, "", |name| {
            let among = |names: &[String]| names.iter().any(|other| other == name);
            match &signature.route {
                _ if slots.iter().any(|slot| among(&slot.params)) => Place::Path,
                Some(route) if among(&route.headers) => Place::Header,
                Some(route) if among(&route.query) => Place::Query,
                _ if verb == Verb::Get => Place::Query,
                _ => Place::Body,
            }
        });
        // A write that has its text in the query has its other values there too.
        let is_text = |field: &&Field| field.kind() == "string" && field.is_named_as_text();
        let has_text_in = |place| fields.iter().filter(is_text).any(|field| field.place == place);
        if verb < Verb::Get && has_text_in(Place::Query) && !has_text_in(Place::Body) {
            let in_query = fields.iter_mut().filter(|field| field.place == Place::Query);
            in_query.for_each(|field| field.place = Place::Body);
        }
        Self { signature, verb, path, slots, words: all, tail, fields, makes: None, excluded: None }
    }

    pub(crate) fn name(&self) -> &str {
        &self.signature.name
    }

    pub(crate) fn reads(&self) -> bool {
        self.verb == Verb::Get
    }

    /// Whether it may answer from an index, which lags.
    pub(crate) fn searches(&self) -> bool {
        self.tail.iter().any(|word| word == "search")
            || (self.reads()
                && self.fields.iter().any(|field| field.required && SEARCH.has_last(&field.words)))
    }

    /// The slot with which the path ends.
    pub(crate) fn item(&self) -> Option<&Slot> {
        self.slots.last().filter(|slot| slot.item == self.path)
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The fields of its body that hold one value or a plain list, within any envelopes.
    pub(crate) fn body_fields(&self) -> Vec<&Field> {
        let is_own = |field: &&Field| {
            let outer = words(json::parent(&field.pointer));
            outer.iter().all(|word| ENVELOPE.has(word) || self.words.contains(word))
        };
        let fields = self.all_fields().into_iter().filter(|field| field.place == Place::Body);
        fields.filter(|field| field.children.is_empty()).filter(is_own).collect()
    }

    /// Its arguments and all their parts.
    pub(crate) fn all_fields(&self) -> Vec<&Field> {
        with_parts(self.fields.iter().collect())
    }
}

fn with_parts(mut all: Vec<&Field>) -> Vec<&Field> {
    let mut next = 0;
    while let Some(&field) = all.get(next) {
        all.extend(&field.children);
        next += 1;
    }
    all
}
