//! The things that a trial makes: making one, knowing it for its own, and looking at it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::keys::LOCATED;
use super::{Fill, Trial};
use crate::explore::api::{KindId, OpId, Verb};
use crate::explore::json;
use crate::explore::marker::Marker;
use crate::explore::trail::{Ending, Exchange, Purpose, Saved, Step, StepId};

/// After so many refusals, a tool is tried only now and then.
const HOPELESS: u32 = 12;
/// A shorter random name may be that of somebody's thing.
const UNIQUE_LENGTH: usize = 6;

#[derive(Debug, Clone)]
pub(crate) struct Thing {
    pub id: StepId,
    pub kind: KindId,
    pub owner: usize,
    /// All that it lies within, the outermost first.
    pub parents: Vec<StepId>,
    /// Where an answer shows its fields.
    pub source: Saved,
}

impl Trial<'_> {
    pub(crate) fn thing(&self, id: StepId) -> Option<&Thing> {
        self.things.iter().find(|thing| thing.id == id)
    }

    /// A thing and all that it lies within.
    pub(crate) fn lineage(&self, id: StepId) -> Vec<StepId> {
        self.thing(id).map_or_else(Vec::new, |thing| [thing.parents.as_slice(), &[id]].concat())
    }

    pub(super) async fn forget(&mut self, id: StepId) {
        let is_gone = |thing: &mut Thing| thing.id == id || thing.parents.contains(&id);
        let gone: Vec<_> = self.things.extract_if(.., is_gone).collect();
        // The product may keep a thing that has a path of its own.
        let is_apart = |thing: &Thing| thing.id != id && self.leases.contains_key(&thing.id);
        self.orphans.extend(gone.into_iter().filter(is_apart));
        if let Some(lease) = self.leases.remove(&id) {
            lease.cancel().await;
        }
    }

    /// Deletes all that lies within a thing, the newest first.
    pub(crate) async fn delete_within(&mut self, outer: StepId) {
        let inner = self.things.iter().rev().filter(|thing| thing.parents.contains(&outer));
        for step in inner.filter_map(|thing| self.deletion(thing)).collect::<Vec<_>>() {
            self.send_together(vec![step]).await;
        }
    }

    /// The step that deletes a thing.
    pub(super) fn deletion(&self, thing: &Thing) -> Option<Step> {
        let (op, args) = self.trail.get(thing.id)?.step.undo.clone()?;
        let things = [thing.parents.clone(), vec![thing.id]].concat();
        let (actor, subject, purpose) = (thing.owner, Some(thing.id), Purpose::Delete);
        Some(Step { actor, op, args, purpose, things, subject, ..Step::default() })
    }

    /// Makes a thing within `pins`, and whatever else it needs. If the actor may not, another does.
    pub(crate) async fn make(
        &mut self,
        kind: KindId,
        actor: usize,
        pins: &[StepId],
    ) -> Option<StepId> {
        let op = self.api.kinds[kind].create;
        let (name, knowledge) = (self.api.operations[op].name(), &self.state.knowledge);
        let actors = self.staff.actors();
        let mut able = (0..actors.len())
            .map(|next| (actor + next) % actors.len())
            .filter(|one| self.may(*one, op));
        let maker =
            able.clone().find(|one| !knowledge.forbids(name, &actors[*one].name)).or(able.next())?;
        let is_hopeless = knowledge.failures(name) > HOPELESS && self.state.random.u8(..8) > 0;
        if is_hopeless || self.unavailable.contains(&kind) {
            return None;
        }
        self.unavailable.push(kind);
        let before = self.things.last().map(|last| last.id);
        // What one actor makes for another to use must not be private.
        let was_open = std::mem::replace(&mut self.makes_public, maker != actor);
        let made = Box::pin(self.attempt(op, maker, pins, 4)).await;
        self.makes_public = was_open;
        let made = made?;
        let thing =
            self.things.iter().rfind(|thing| thing.id >= made && Some(thing.id) > before)?.id;
        self.unavailable.retain(|other| *other != kind);
        Some(thing)
    }

    /// Calls an operation with plausible values until it is accepted, and learns from each refusal.
    pub(crate) async fn attempt(
        &mut self,
        op: OpId,
        actor: usize,
        pins: &[StepId],
        tries: usize,
    ) -> Option<StepId> {
        let operation = &self.api.operations[op];
        let who = &self.staff.actors()[actor].name;
        let known = self.state.knowledge.of(operation.name()).clone();
        let (mut recipe, mut pins) = (known.recipe, pins.to_vec());
        let mut fill = if known.works && !self.is_plain && self.state.random.u8(..3) == 0 {
            Fill::Rich
        } else {
            Fill::Usual
        };
        let mut plainer = recipe.without_a_guess().filter(|_| known.works && fill == Fill::Usual);
        let mut left = tries;
        while left > 0 {
            let tried = plainer.as_ref().map_or(&recipe, |(_, plainer)| plainer);
            let step = self.draft_by(tried, op, actor, &pins, fill).await?;
            pins.splice(..0, step.things.iter().chain(&step.holders).copied());
            let id = self.send(step).await?.id();
            let (sent, state) = (self.trail.get(id)?, &mut *self.state);
            let known = state.knowledge.of(operation.name());
            if sent.is_accepted() {
                if fill == Fill::Usual {
                    known.recipe = plainer.map_or(recipe, |(_, plainer)| plainer);
                }
                (known.works, known.failures) = (true, 0);
                known.forbidden.remove(who);
                return Some(id);
            }
            if let Some((guess, _)) = plainer.take() {
                // It is kept only if the product then accepts the call with it.
                recipe.confirmed.insert(guess);
                continue;
            }
            if std::mem::replace(&mut fill, Fill::Usual) == Fill::Rich {
                continue;
            }
            known.failures += 1;
            left -= 1;
            // A product may also forbid a value, and then quotes it.
            if matches!(sent.status(), Some(401 | 403))
                && !sent.wrote.iter().any(|(marker, _)| sent.shows(*marker))
            {
                known.forbidden.insert(who.clone());
                return None;
            }
            recipe.revise(operation, sent, &mut state.random);
            if !known.works && sent.status() != Some(409) {
                // Guesses pile up, so now and then it starts afresh.
                known.recipe = if known.failures.is_multiple_of(10) {
                    Default::default()
                } else {
                    recipe.clone()
                };
            }
            let is_unanswered =
                sent.answer.is_slow_failure || sent.answer.ending == Ending::Unknown;
            if (operation.reads() && sent.is_denied()) || is_unanswered {
                return None;
            }
        }
        None
    }

    /// Looks at a thing in the usual way.
    pub(crate) async fn view(&mut self, thing: StepId, actor: usize) -> Option<&Exchange> {
        let kind = &self.api.kinds[self.thing(thing)?.kind];
        let op = kind
            .read
            .filter(|read| self.may(actor, *read))
            .or(kind.list.filter(|_| kind.read.is_none()))?;
        let step = self.draft(op, actor, &self.lineage(thing), Fill::Minimal).await?;
        self.send(Step { purpose: Purpose::View, subject: Some(thing), ..step }).await
    }

    /// Takes what a step made as a thing of this trial, if it surely is one.
    pub(super) async fn adopt(&mut self, id: StepId) {
        let Some(sent) = self.trail.get(id) else { return };
        let (actor, operation) = (sent.step.actor, &self.api.operations[sent.step.op]);
        if operation.reads() || operation.verb == Verb::Delete {
            return;
        }
        let source = Saved { step: id, pointer: json::subject(sent.body()), item: None };
        let kind = operation.makes.or_else(|| self.kind_by_shape(sent, &source));
        let mut parents = self.around(&sent.step);
        // A path has room for one thing of a kind, and that must be the new one.
        parents.retain(|parent| self.thing(*parent).map(|parent| parent.kind) != kind);
        match kind {
            Some(kind) if self.is_new_thing(sent, kind, &source) => {
                if operation.makes.is_none() {
                    parents.clear();
                }
                let thing = Thing { id, kind, owner: actor, parents, source };
                if !self.keep(thing.clone()).await {
                    self.find_in_list(thing).await;
                }
            }
            // It may have been made all the same.
            Some(kind)
                if !sent.is_accepted()
                    && !sent.is_denied()
                    && self.state.knowledge.works(operation.name()) =>
            {
                self.set_undo(id, actor, None).await;
                self.find_in_list(Thing { id, kind, owner: actor, parents, source }).await;
            }
            _ => self.set_undo(id, actor, None).await,
        }
    }

    /// All that a step's new thing would lie within, the outermost first.
    fn around(&self, step: &Step) -> Vec<StepId> {
        let named = step.things.iter().chain(&step.holders);
        let all: BTreeSet<_> = named.flat_map(|thing| self.lineage(*thing)).collect();
        all.into_iter().collect()
    }

    /// An answer may be somebody else's thing, or one that was there before.
    fn is_new_thing(&self, sent: &Exchange, kind: KindId, source: &Saved) -> bool {
        let identity = |source: &Saved| {
            let in_body =
                self.trail.value(source).and_then(json::identity).map(|(_, id)| id.clone());
            in_body
                .or_else(|| self.trail.select(&Saved { pointer: LOCATED.into(), ..source.clone() }))
        };
        let around = self.around(&sent.step);
        let is_known = self.things.iter().any(|thing| {
            thing.kind == kind
                && thing.parents.iter().all(|parent| around.contains(parent))
                && identity(source).is_some()
                && identity(&thing.source) == identity(source)
        });
        let holds =
            |value: &Value, name: &str| json::leaves(value).iter().any(|(_, it)| *it == name);
        let shows_name = |name: &String| {
            name.len() >= UNIQUE_LENGTH && holds(sent.args(), name) && holds(sent.body(), name)
        };
        let shows_own = sent.sent.iter().any(|marker| sent.shows(*marker))
            || self.invented.iter().any(shows_name);
        let is_bare = json::leaves(sent.body()).len() <= 4 && !sent.wrote.is_empty();
        let is_within_own = !sent.step.things.is_empty() && !sent.body().is_array();
        let is_repeated =
            sent.wrote.is_empty() && !sent.sent.is_empty() && identity(source).is_none();
        // With no marker to go by, a serial number above that of an own thing shows a new one.
        let serial = |source| identity(source).and_then(|id| id.as_u64());
        let own = self.things.iter().filter(|thing| thing.kind == kind);
        let newest = own.filter_map(|thing| serial(&thing.source)).max();
        let is_newer = sent.sent.is_empty() && newest.is_some() && serial(source) > newest;
        let is_own =
            shows_own || is_bare || is_within_own || is_newer || sent.status() == Some(201);
        // A call that makes several things at once was asked for one.
        let is_single = !sent.body().is_array()
            || (!source.pointer.is_empty() && sent.wrote.iter().any(|(new, _)| sent.shows(*new)));
        sent.is_accepted() && is_own && !is_known && !is_repeated && is_single
    }

    /// An action such as "duplicate" answers with a new thing that looks like a known one.
    fn kind_by_shape(&self, sent: &Exchange, source: &Saved) -> Option<KindId> {
        let operation = &self.api.operations[sent.step.op];
        let object = self.trail.value(source).filter(|_| operation.verb == Verb::Post)?;
        let (id, fields) = (json::identity(object)?, object.as_object()?);
        let alike =
            sent.step.things.iter().filter_map(|thing| self.thing(*thing)).find(|thing| {
                let Some(known) = self.trail.value(&thing.source) else { return false };
                let shared = fields.keys().filter(|key| known.get(key).is_some()).count();
                let most = fields.len().max(known.as_object().map_or(0, |known| known.len()));
                shared >= 3 && shared * 10 >= most * 9 && json::identity(known) != Some(id)
            })?;
        (!sent.shown.is_empty() && alike.parents.is_empty()).then_some(alike.kind)
    }

    /// `false` if its answer does not say how to address it.
    async fn keep(&mut self, mut thing: Thing) -> bool {
        let id = thing.id;
        // A thing that is made within another may yet have a path of its own.
        if let Some(other) = self.lookalike_kind(&thing) {
            thing.kind = other;
        }
        let (kind, owner) = (thing.kind, thing.owner);
        self.things.push(thing);
        self.record(id, Some(kind), None);
        let delete = self.api.kinds[kind].delete.filter(|delete| self.may(owner, *delete));
        let mut undo = self.undo(id, delete).await;
        self.set_undo(id, owner, undo.as_ref().filter(|_| self.is_key_known(kind))).await;
        if !self.is_key_known(kind) {
            if !Box::pin(self.learn_key(id)).await {
                self.things.retain(|thing| thing.id != id);
                self.record(id, None, None);
                return false;
            }
            undo = self.undo(id, delete).await;
            self.set_undo(id, owner, undo.as_ref()).await;
        }
        if delete.is_some()
            && undo.is_none()
            && self.thing(id).is_some_and(|thing| thing.source.item.is_none())
        {
            self.things.retain(|thing| thing.id != id);
            self.record(id, None, None);
            return false;
        }
        self.record(id, Some(kind), undo);
        true
    }

    fn lookalike_kind(&self, thing: &Thing) -> Option<KindId> {
        let kind = &self.api.kinds[thing.kind];
        let sent =
            self.trail.get(thing.id).filter(|_| kind.read.is_none() && kind.delete.is_none())?;
        self.kind_by_shape(sent, &thing.source)
    }

    async fn undo(&mut self, thing: StepId, delete: Option<OpId>) -> Option<(OpId, Value)> {
        let (owner, pins) = (self.thing(thing)?.owner, self.lineage(thing));
        let step = Box::pin(self.draft(delete?, owner, &pins, Fill::Minimal)).await?;
        (step.subject == Some(thing)).then_some((step.op, step.args))
    }

    fn record(&mut self, id: StepId, made: Option<KindId>, undo: Option<(OpId, Value)>) {
        if let Some(exchange) = self.trail.exchanges.iter_mut().rfind(|other| other.id() == id) {
            (exchange.step.made, exchange.step.undo) = (made, undo);
        }
    }

    /// Finds a thing by its marker, when the answer that made it did not show it.
    async fn find_in_list(&mut self, thing: Thing) -> Option<()> {
        let markers: Vec<Marker> =
            self.trail.get(thing.id)?.wrote.iter().map(|(marker, _)| *marker).collect();
        let list = self.api.kinds[thing.kind].list.filter(|_| !markers.is_empty())?;
        let step = Box::pin(self.draft(list, thing.owner, &thing.parents, Fill::Minimal)).await?;
        let id = self.send_together(vec![Step { purpose: Purpose::List, ..step }]).await?;
        let body = self.trail.get(id)?.body();
        let marker = markers.into_iter().find(|marker| self.trail.item(body, *marker).is_some())?;
        let source = Saved { step: id, pointer: String::new(), item: Some(marker) };
        self.keep(Thing { id, source, ..thing }).await.then_some(())
    }

    /// Keeps what a repeated step made, as the first time.
    pub(super) async fn adopt_again(&mut self, step: &Step) {
        let is_made = self.trail.get(step.id).is_some_and(Exchange::is_accepted)
            && step.undo.as_ref().is_none_or(|(_, args)| self.resolve(args).is_some());
        let Some(kind) = step.made.filter(|_| is_made) else {
            self.record(step.id, None, None);
            return self.set_undo(step.id, step.actor, None).await;
        };
        let source = Saved { step: step.id, pointer: String::new(), item: None };
        let parents = [&step.things[..], &step.holders].concat();
        self.things.push(Thing { id: step.id, kind, owner: step.actor, parents, source });
        self.set_undo(step.id, step.actor, step.undo.as_ref()).await;
    }
}
