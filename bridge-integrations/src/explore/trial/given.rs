//! Things that were there before and that nobody can make, such as a workspace or a room.
//!
//! A new thing may lie within one or refer to one. No step changes or deletes one.

use serde_json::Value;

use super::{Fill, Trial};
use crate::explore::api::{Field, KindId, OpId, Slot};
use crate::explore::json::{self, child};
use crate::explore::trail::{Exchange, Saved, Step};
use crate::explore::words::{ACCOUNT, IDENTIFIER, same_noun, words};

impl Trial<'_> {
    /// Whether the product lets no actor make any of these kinds.
    pub(super) fn can_nobody_make(&self, kinds: &[KindId]) -> bool {
        kinds.iter().all(|kind| {
            let create = self.api.operations[self.api.kinds[*kind].create].name();
            self.staff.actors().iter().all(|who| self.state.knowledge.forbids(create, &who.name))
        })
    }

    /// The reads that may name such a thing: its list, or else the actor's own account.
    pub(super) fn catalogs(&self, noun: &str, step: &Step) -> Vec<OpId> {
        let reads = (0..self.api.operations.len()).filter(|op| {
            let operation = &self.api.operations[*op];
            let is_ready = operation.slots.len() <= self.api.operations[step.op].slots.len()
                && operation.slots.iter().all(|slot| slot.noun != noun);
            operation.reads() && operation.item().is_none() && is_ready && self.may(step.actor, *op)
        });
        let is_list = |op: &OpId| {
            self.api.operations[*op].tail.last().is_some_and(|last| same_noun(last, noun))
        };
        let is_account = |op: &OpId| {
            let operation = &self.api.operations[*op];
            operation.slots.is_empty() && ACCOUNT.has_last(&operation.tail)
        };
        let list =
            reads.clone().filter(is_list).min_by_key(|op| self.api.operations[*op].slots.len());
        list.into_iter().chain(reads.filter(is_account).take(2)).collect()
    }

    fn last_read(&self, op: OpId, actor: usize) -> Option<&Exchange> {
        let is_plain = |step: &Step| step.op == op && step.actor == actor && step.oddity.is_none();
        self.trail.exchanges.iter().rfind(|old| is_plain(&old.step))
    }

    /// Reads the catalogs that the step's actor has not read in this trial.
    pub(super) async fn look_up(&mut self, noun: &str, step: &Step) {
        for op in self.catalogs(noun, step) {
            if self.last_read(op, step.actor).is_none() && !self.looking_up.contains(&op) {
                self.looking_up.push(op);
                let read = Box::pin(self.draft(op, step.actor, &step.things, Fill::Minimal)).await;
                if let Some(read) = read {
                    self.send_together(vec![read]).await;
                }
                self.looking_up.pop();
            }
        }
    }

    /// The value that names such a thing in a field, once it has been looked up.
    pub(super) fn given(
        &mut self,
        noun: &str,
        step: &Step,
        field: &Field,
        choice: usize,
    ) -> Option<Value> {
        let saved = self.catalogs(noun, step).into_iter().find_map(|op| {
            let read = self.last_read(op, step.actor).filter(|read| read.is_accepted())?;
            let pointer = if ACCOUNT.has_last(&self.api.operations[op].tail) {
                let names_it = |at: &String| {
                    let mut name = words(at);
                    name.retain(|word| word.parse::<usize>().is_err());
                    name.pop_if(|last| IDENTIFIER.has(last) || field.words.last() == Some(last));
                    name.last().is_some_and(|last| last == noun)
                };
                json::leaves(read.body()).into_iter().map(|(at, _)| at).find(names_it)?
            } else {
                listed(read.body(), field, choice)?
            };
            Some(Saved { step: read.id(), pointer, item: None })
        })?;
        Some(self.trail.save(saved))
    }

    /// Whether a slot takes a given thing, within which the step's own things lie.
    pub(crate) fn is_given_parent(&self, op: OpId, slot: &Slot) -> bool {
        let operation = &self.api.operations[op];
        let is_last = operation.slots.last().is_some_and(|last| last.item == slot.item);
        let can_undo = operation.makes.is_some_and(|kind| self.api.kinds[kind].delete.is_some());
        let leads_on = if is_last {
            can_undo && slot.item != operation.path
        } else {
            can_undo || operation.slots.last().is_some_and(|last| !last.kinds.is_empty())
        };
        leads_on && !slot.is_person && self.can_nobody_make(&slot.kinds)
    }

    /// The given parent of the step's actor.
    pub(crate) async fn given_parent(
        &mut self,
        step: &Step,
        slot: &Slot,
        field: &Field,
    ) -> Option<Value> {
        self.look_up(&slot.noun, step).await;
        let failures = self.state.knowledge.failures(self.api.operations[step.op].name());
        self.given(&slot.noun, step, field, failures as usize / 4)
    }

    /// Makes a step name the given parents within which its things were made. `None` if it writes
    /// and they are not known, since the same id may name another thing elsewhere.
    pub(super) fn restore_parents(&self, step: &mut Step) -> Option<()> {
        let operation = &self.api.operations[step.op];
        let Some(made) = step.things.first().and_then(|first| self.trail.get(*first)) else {
            return Some(());
        };
        let made_in = &self.api.operations[made.step.op].slots;
        let own = operation.slots.iter().position(|slot| !self.can_nobody_make(&slot.kinds));
        let outer = &operation.slots[..own.unwrap_or(0)];
        for slot in outer.iter().filter(|slot| self.is_given_parent(step.op, slot)) {
            match made_in.iter().find(|other| other.item == slot.item) {
                Some(other) => {
                    for (param, same) in slot.params.iter().zip(&other.params) {
                        step.args[param] = made.step.args[same].clone();
                    }
                }
                None if operation.reads() => {}
                None => return None,
            }
        }
        Some(())
    }
}

/// Where a list holds the key of one of its items.
pub(super) fn listed(list: &Value, field: &Field, choice: usize) -> Option<String> {
    let (at, items) = json::items(list)?;
    let index = choice.checked_rem(items.len())?;
    let (item, pointer) = (&items[index], format!("{at}/{index}"));
    if !item.is_object() {
        return (!item.is_array()).then_some(pointer);
    }
    let is_scalar = |name: &&str| item.get(name).is_some_and(|value| !value.is_object());
    let names = [Some(field.name.as_str()), field.words.last().map(String::as_str)];
    let name = names.into_iter().flatten().find(is_scalar);
    Some(child(&pointer, name.or_else(|| Some(json::identity(item)?.0))?))
}
