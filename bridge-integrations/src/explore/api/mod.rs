//! The product as its description shows it: the kinds of thing, and what makes, reads, lists,
//! changes and deletes each.

mod names;
mod operation;
mod paths;
mod safety;

use bridge_core::capability::Signature;

pub(super) use self::operation::{Field, Operation, Place, Slot, Verb};
use super::json::type_of;
use super::words::{
    ACCOUNT, IDENTIFIER, KEY, PERSON, PROSE, REVISION, SHARING, Vocabulary, is_plural, noun,
    same_noun, words,
};

pub(super) type OpId = usize;
pub(super) type KindId = usize;

/// The things that one operation makes.
#[derive(Debug, Clone, Default)]
pub(super) struct Kind {
    pub noun: String,
    pub collection: String,
    pub create: OpId,
    pub read: Option<OpId>,
    pub list: Option<OpId>,
    pub updates: Vec<OpId>,
    pub delete: Option<OpId>,
    /// Deletes it from the trash.
    pub purge: Option<OpId>,
}

#[derive(Debug, Default)]
pub(super) struct Api {
    pub operations: Vec<Operation>,
    pub kinds: Vec<Kind>,
}

impl Api {
    pub(super) fn new(tools: Vec<Signature>) -> Self {
        let naming = names::Naming::of(&tools);
        let mut routes: Vec<_> = tools.iter().map(|tool| naming.route(tool)).collect();
        paths::simplify(&mut routes);
        let routed = tools.into_iter().zip(routes);
        let operations = routed.map(|(tool, route)| Operation::new(tool, route)).collect();
        let mut api = Self { operations, kinds: Vec::new() };
        // What is posted to a collection comes first, since a `PUT` may only link to such a thing.
        for find in [Self::posted_kind, Self::named_kind] {
            let found: Vec<_> = (0..api.operations.len()).filter_map(|op| find(&api, op)).collect();
            for kind in found {
                api.operations[kind.create].makes = Some(api.kinds.len());
                api.kinds.push(kind);
            }
        }
        for kind in 0..api.kinds.len() {
            api.kinds[kind] = api.with_operations(&api.kinds[kind]);
        }
        if api.operations.iter().any(|it| it.makes.is_some() && safety::makes_business_account(it))
        {
            let fields = api.operations.iter_mut().flat_map(|operation| &mut operation.fields);
            fields.for_each(Field::take_accounts_for_things);
        }
        for op in 0..api.operations.len() {
            let slots = api.operations[op].slots.iter().map(|slot| api.with_kinds(slot)).collect();
            api.operations[op].slots = slots;
            api.operations[op].excluded = safety::exclusion(&api, &api.operations[op]);
        }
        api
    }

    pub(super) fn at(&self, verb: Verb, path: &str) -> Option<OpId> {
        self.operations.iter().position(|other| other.verb == verb && other.path == path)
    }

    /// The kinds of thing that a field names, such as `folder_id` or `labels`.
    pub(super) fn referred(&self, field: &Field) -> Vec<KindId> {
        if let Some(discriminator) = &field.discriminator {
            let is_choice = |kind: &Kind| discriminator.choice(|it| same_noun(it, &kind.noun));
            let kinds = self.kinds_where(|kind| is_choice(kind).is_some());
            if !kinds.is_empty() {
                return kinds;
            }
        }
        let mut name = field.words.clone();
        name.pop_if(|last| IDENTIFIER.has(last) || KEY.has(last));
        let is_scalar = matches!(type_of(field.element()), "string" | "integer" | "number" | "");
        let is_text = name == field.words && PROSE.has_last(&name) && field.kind() == "string";
        let is_new = name.first().is_some_and(|first| first == "new");
        let is_upload =
            field.is_file() || (field.place == Place::Body && field.name == "file_name");
        match name.last() {
            Some(last)
                if is_scalar && !is_text && !is_new && !is_upload && field.choices().is_empty() =>
            {
                let kinds = self.named(last);
                let is_number = field.required && type_of(field.element()) == "integer";
                let is_id = IDENTIFIER.has_last(&field.words)
                    || field.element()["format"] == "uuid"
                    || (is_number && field.place == Place::Body);
                if kinds.is_empty() && is_id { self.named_in_compound(last) } else { kinds }
            }
            _ => Vec::new(),
        }
    }

    /// The kinds whose noun ends in a word, as `dietplan` does in `plan`, or that the word ends in
    /// after another word of the API, as `planmeal` does in `meal`.
    fn named_in_compound(&self, word: &str) -> Vec<KindId> {
        const SHORTEST_PART: usize = 4;
        let is_known = |part: &str| {
            let mut known = self.operations.iter().flat_map(|operation| &operation.words);
            part.len() >= SHORTEST_PART && known.any(|other| other.ends_with(part))
        };
        self.kinds_where(|kind| {
            let before = kind.noun.strip_suffix(word);
            before.is_some_and(|before| before.len().min(word.len()) >= SHORTEST_PART)
                || word.strip_suffix(&kind.noun).is_some_and(is_known)
        })
    }

    /// Whether a thing that must name another lies within it, as a task does in its project, and
    /// does not merely refer to it, as an order does to an address.
    pub(super) fn holds(&self, outer: KindId, inner: KindId) -> bool {
        let containers = Vocabulary(
            "project workspace folder board column team org organization space channel \
             notebook list collection thread conversation",
        );
        let parts = Vocabulary("comment message reply attachment note item entry line task card");
        outer != inner
            && (containers.has(&self.kinds[outer].noun)
                || parts.has(&self.kinds[inner].noun)
                || self.list_below(inner, outer).is_some())
    }

    fn list_below(&self, inner: KindId, outer: KindId) -> Option<OpId> {
        self.operations.iter().position(|operation| {
            operation.reads()
                && operation.tail == [self.kinds[inner].noun.as_str()]
                && operation.slots.last().is_some_and(|slot| slot.kinds.contains(&outer))
        })
    }

    /// The read that lists things of one kind within a thing of another.
    pub(super) fn list_within(&self, inner: KindId, outer: KindId) -> Option<OpId> {
        self.list_below(inner, outer).or(self.kinds[inner].list)
    }

    /// How many operations name a thing of this kind in their paths.
    pub(super) fn operations_on(&self, kind: KindId) -> usize {
        let names_it = |it: &&Operation| it.slots.iter().any(|slot| slot.kinds.contains(&kind));
        self.operations.iter().filter(names_it).count()
    }

    /// The kinds that go by a noun, the easiest to make first.
    pub(super) fn named(&self, noun: &str) -> Vec<KindId> {
        self.kinds_where(|kind| same_noun(&kind.noun, noun))
    }

    fn kinds_where(&self, fits: impl Fn(&Kind) -> bool) -> Vec<KindId> {
        let mut found: Vec<_> = (0..self.kinds.len()).filter(|id| fits(&self.kinds[*id])).collect();
        found.sort_by_key(|id| {
            let create = &self.operations[self.kinds[*id].create];
            create.slots.len() - usize::from(create.item().is_some())
        });
        found
    }

    /// `POST /notes`, or `POST /notes/new`.
    fn posted_kind(&self, create: OpId) -> Option<Kind> {
        let operation = &self.operations[create];
        let (before, last) = operation.path.rsplit_once('/')?;
        let is_post = operation.verb == Verb::Post;
        let is_put =
            operation.verb == Verb::Put && words(operation.name()).contains(&"create".into());
        let is_kept = safety::computes(operation)
            && self.at(Verb::Delete, &format!("{}/{{}}", operation.path)).is_some();
        let is_business = safety::makes_business_account(operation);
        let adds_one = is_kept || is_business || !safety::is_no_collection(operation);
        if !(is_post || is_put) || operation.item().is_some() || !adds_one {
            return None;
        }
        let has_items = |path: &str| self.item_operations(path).next().is_some();
        let is_collection = |path: &str| {
            let mut slots = self.operations.iter().flat_map(|other| &other.slots);
            is_plural(path) || slots.any(|slot| slot.collection == path)
        };
        let (noun, collection) = match last {
            "new" | "create" | "add" | "post"
                if is_collection(before) && !has_items(&operation.path) =>
            {
                (noun(before), before)
            }
            // It only puts a thing that exists into another.
            "add" if operation.field(&format!("{}_id", noun(before))).is_some() => return None,
            "new" | "create" | "add" => {
                let name = words(operation.name());
                // A generated name ends in the path and the method.
                let own =
                    name.strip_suffix(&[last.into(), "post".into()]).filter(|it| !it.is_empty());
                (own.unwrap_or(&name).last()?.clone(), before)
            }
            _ if is_collection(&operation.path) => (noun(last), operation.path.as_str()),
            _ => return None,
        };
        let makes_account =
            operation.slots.is_empty() && ACCOUNT.has(&self::noun(collection)) && !is_business;
        if makes_account || (safety::is_about_settings(operation) && !has_items(collection)) {
            return None;
        }
        let has_own_path = self.operations.iter().any(|other| {
            other.slots.len() == 1
                && other.item().is_some_and(|slot| slot.noun == noun && SHARING.has(&noun))
                && !self.names_person(other)
        });
        let is_sharing = !operation.slots.is_empty()
            && !has_own_path
            && (PERSON.has(&noun) || SHARING.has(&noun))
            && self.item_operations(collection).all(|op| self.names_person(&self.operations[op]));
        (!is_sharing).then(|| Kind {
            noun,
            collection: collection.into(),
            create,
            ..Kind::default()
        })
    }

    fn names_person(&self, operation: &Operation) -> bool {
        operation.item().is_some_and(|slot| slot.params.iter().any(|p| PERSON.has_any(&words(p))))
    }

    /// `PUT /notes/{name}`: the caller chooses the name.
    fn named_kind(&self, create: OpId) -> Option<Kind> {
        let operation = &self.operations[create];
        let slot = operation.item()?;
        let field = operation.field(slot.params.last()?)?;
        let is_known = |noun: &str| PERSON.has(noun) || !self.named(noun).is_empty();
        let is_free = match operation.verb {
            Verb::Post => !is_known(&noun(&field.name)) && !IDENTIFIER.has_last(&field.words),
            Verb::Put => {
                self.at(Verb::Post, &operation.path).is_none()
                    && !self.kinds.iter().any(|kind| kind.collection == slot.collection)
                    && !is_known(&slot.noun)
                    && !is_known(&noun(&field.name))
            }
            _ => false,
        };
        let takes_a_name = matches!(field.kind(), "string" | "")
            && field.choices().is_empty()
            && !REVISION.has_last(&field.words)
            && !PERSON.has_any(&field.words);
        // Such as `PUT /users/{id}/theme/{theme}`, which only sets something.
        let is_setter = self.item_operations(&slot.collection).all(|other| other == create)
            && self.at(Verb::Get, &slot.collection).is_none();
        (is_free && takes_a_name && !is_setter && !safety::is_no_collection(operation)).then(|| {
            Kind {
                noun: slot.noun.clone(),
                collection: slot.collection.clone(),
                create,
                ..Kind::default()
            }
        })
    }

    fn item_operations(&self, collection: &str) -> impl Iterator<Item = OpId> {
        (0..self.operations.len()).filter(move |op| {
            self.operations[*op].item().is_some_and(|slot| slot.collection == collection)
        })
    }

    /// Whether a slot is for things that are made elsewhere, as `/teams/{id}` is for those of
    /// `/clubs/{id}/teams`.
    fn is_home_of(&self, kind: &Kind, operation: &Operation) -> bool {
        let Some((slot, parents)) = operation.slots.split_last() else { return false };
        let made_in = &self.operations[kind.create].slots;
        operation.item().is_some()
            && same_noun(&slot.noun, &kind.noun)
            && !self.kinds.iter().any(|other| other.collection == slot.collection)
            && parents.iter().all(|parent| made_in.iter().any(|own| own.item == parent.item))
            // Without a read, nothing could show that an id means the same thing there.
            && (self.at(Verb::Get, &slot.item).is_some()
                || !parents.is_empty()
                || SHARING.has(&kind.noun)
                || self.at(Verb::Get, &slot.collection).is_none())
    }

    fn with_operations(&self, kind: &Kind) -> Kind {
        let best = |verb: Verb| {
            let has_verb = |op: &OpId| self.operations[*op].verb == verb;
            let size =
                |op: &OpId| (self.operations[*op].path.len(), self.operations[*op].fields.len());
            let own = self.item_operations(&kind.collection).filter(has_verb).min_by_key(size);
            let elsewhere = (0..self.operations.len())
                .filter(|op| has_verb(op) && self.is_home_of(kind, &self.operations[*op]));
            own.or_else(|| elsewhere.min_by_key(size))
        };
        let read = best(Verb::Get);
        let beside_read = || self.at(Verb::Get, &self.operations[read?].item()?.collection);
        let posted = best(Verb::Post).filter(|op| {
            let (post, create) = (&self.operations[*op], &self.operations[kind.create]);
            let is_shared = |field: &&Field| create.field(&field.name).is_some();
            let takes_the_same = *op != kind.create && post.body_fields().iter().any(is_shared);
            takes_the_same || Vocabulary("update edit").has_any(&words(post.name()))
        });
        Kind {
            read,
            list: self.at(Verb::Get, &kind.collection).or_else(beside_read),
            updates: [best(Verb::Patch), best(Verb::Put), posted].into_iter().flatten().collect(),
            delete: best(Verb::Delete),
            purge: self.operations.iter().position(|other| {
                let is_trash =
                    other.item().is_some_and(|slot| Vocabulary("trash bin").has(&slot.noun));
                other.verb == Verb::Delete
                    && is_trash
                    && other.slots.len() == 1
                    && words(other.name()).contains(&kind.noun)
            }),
            ..kind.clone()
        }
    }

    fn with_kinds(&self, slot: &Slot) -> Slot {
        let mut param = slot.params.last().map(|last| words(last)).unwrap_or_default();
        let is_home = |kind: &Kind| {
            let mut own =
                [kind.read, kind.delete].into_iter().flatten().chain(kind.updates.clone());
            own.any(|op| self.operations[op].path == slot.item)
        };
        let mut kinds =
            self.kinds_where(|kind| kind.collection == slot.collection || is_home(kind));
        let is_person = kinds.is_empty()
            && slot.params.len() == 1
            && (PERSON.has_any(&param) || PERSON.has(&slot.noun) || ACCOUNT.has(&slot.noun));
        // A collection with a list of its own holds other things than its namesake.
        let is_apart =
            !slot.collection.contains("{}") && self.at(Verb::Get, &slot.collection).is_some();
        if kinds.is_empty() && !is_person && !is_apart {
            kinds = self.named(&slot.noun);
        }
        param.pop_if(|last| IDENTIFIER.has(last) || KEY.has(last));
        if let Some(noun) = param.last().filter(|noun| !(is_apart && **noun == slot.noun))
            && kinds.is_empty()
            && !is_person
        {
            kinds = self.named(noun);
        }
        Slot { kinds, is_person, ..slot.clone() }
    }
}

#[cfg(test)]
mod tests {
    use bridge_core::capability::{Param, Route};

    use super::*;

    #[test]
    fn a_search_is_a_thing_only_if_it_can_be_deleted() {
        let tool =
            |name, method, path| Signature::new(name, "").with_route(Route::new(method, path));
        let api = Api::new(vec![
            tool("find", "POST", "/searches"),
            tool("save", "POST", "/saved_searches"),
            tool("forget", "DELETE", "/saved_searches/{id}").param("id", Param::Integer),
        ]);
        let [kind] = &api.kinds[..] else { panic!("{:?}", api.kinds) };
        assert_eq!((kind.create, kind.delete), (1, Some(2)));
    }
}
