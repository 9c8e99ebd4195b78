//! One short stretch of work, from nothing to a tidy product again.

mod address;
mod given;
mod keys;
mod odd;
mod patterns;
mod people;
mod sources;
mod texts;
mod things;
mod times;
mod values;

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use serde_json::Value;
use tokio::time::Instant;

pub(super) use self::odd::{
    LARGE, MIXED, NEGATIVE, NO_SUCH_DAY, ODD_TEXTS, OWN_ACCESS, OWN_ID, STALE_ID, TOO_LARGE,
    TWO_VALUES, ZERO, long_text,
};
use self::people::{Profile, own_address};
pub(super) use self::things::Thing;
pub(super) use self::values::{COMMON_WORD, Fill, names_person, visibility};
use super::api::{Api, KindId, OpId};
use super::budget::Budget;
use super::coverage::Coverage;
use super::json::type_of;
use super::knowledge::Knowledge;
use super::marker::Marker;
use super::settings::Settings;
use super::staff::{Lease, Staff};
use super::trail::{Ending, Exchange, Purpose, Step, StepId, Trail};

/// Keeps a trial's memory, and the search for a short witness, small.
const MOST_STEPS: usize = 600;

/// How long a search index is given to take in a new thing.
pub(super) const INDEXING_TIME: Duration = Duration::from_millis(1200);

pub(super) const SLOWEST_INDEX: Duration = Duration::from_secs(3);

/// What stays the same from trial to trial.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub api: &'a Api,
    pub settings: &'a Settings,
    pub staff: &'a Staff<'a>,
    pub budget: &'a Budget,
}

/// What trials add to.
pub(super) struct State {
    pub knowledge: Knowledge,
    pub coverage: Coverage,
    /// The read that shows the caller's own account.
    pub profile_read: Option<OpId>,
    pub random: fastrand::Rng,
    /// The longest that a search has been seen to take to find a new thing.
    pub index_lag: Duration,
}

pub(super) struct Trial<'a> {
    pub api: &'a Api,
    pub settings: &'a Settings,
    pub staff: &'a Staff<'a>,
    budget: &'a Budget,
    pub state: &'a mut State,
    pub trail: Trail,
    pub things: Vec<Thing>,
    /// Things that may have outlasted what they lay within.
    orphans: Vec<Thing>,
    /// Undo calls that are in the ledger, by the step that they take back.
    leases: BTreeMap<StepId, Lease>,
    /// Kinds that are being made, or that could not be.
    unavailable: Vec<KindId>,
    /// The reads of given things that are being drafted.
    looking_up: Vec<OpId>,
    /// By actor.
    profiles: Vec<Profile>,
    began: Instant,
    markers: u16,
    /// The random names that have been sent in place of markers.
    invented: Vec<String>,
    /// Whether to set no option at random, since any may be one that lets others in.
    pub is_plain: bool,
    makes_public: bool,
    is_tidying: bool,
}

impl<'a> Trial<'a> {
    pub(super) fn new(context: Context<'a>, state: &'a mut State, nonce: String) -> Self {
        let Context { api, settings, staff, budget } = context;
        Self {
            api,
            settings,
            staff,
            budget,
            state,
            trail: Trail { nonce, ..Trail::default() },
            things: Vec::new(),
            orphans: Vec::new(),
            leases: BTreeMap::new(),
            unavailable: Vec::new(),
            looking_up: Vec::new(),
            profiles: vec![Profile::default(); staff.actors().len()],
            began: Instant::now(),
            markers: 0,
            invented: Vec::new(),
            is_plain: false,
            makes_public: false,
            is_tidying: false,
        }
    }

    pub(super) fn is_over(&self) -> bool {
        self.trail.exchanges.len() >= MOST_STEPS || self.budget.is_spent(self.staff)
    }

    pub(super) fn may(&self, actor: usize, op: OpId) -> bool {
        self.staff.permits(actor, op) && self.api.operations[op].excluded.is_none()
    }

    pub(super) fn marker(&mut self) -> String {
        self.markers += 1;
        Marker(self.markers % 0x1000).template()
    }

    /// Repeats an actor's search until it finds something of this trial, and learns how long that
    /// takes. After one wait, it seldom waits for the same search and kind of thing again.
    pub(super) async fn await_index(&mut self, search: Step, noun: &str) -> Option<()> {
        let case = ["not indexed", self.api.operations[search.op].name(), noun];
        if !self.state.knowledge.tried(&case).is_multiple_of(6) {
            self.state.knowledge.count(&case);
            return None;
        }
        let (began, most) = (Instant::now(), SLOWEST_INDEX.min(self.budget.time_left() / 6));
        let mut has_waited = false;
        while self.send(search.clone()).await.filter(|it| it.is_accepted())?.shown.is_empty() {
            if began.elapsed() >= most {
                self.state.knowledge.count(&case);
                return None;
            }
            tokio::time::sleep(INDEXING_TIME / 3).await;
            has_waited = true;
        }
        if has_waited {
            self.state.index_lag =
                self.state.index_lag.max(self.began.elapsed().min(SLOWEST_INDEX));
            self.state.knowledge.count(&case);
        }
        Some(())
    }

    /// Another actor, if there is one.
    pub(super) fn colleague(&mut self, actor: usize) -> Option<usize> {
        let count = self.staff.actors().len();
        (count > 1).then(|| (actor + self.state.random.usize(1..count)) % count)
    }

    pub(super) fn resolve(&self, template: &Value) -> Option<Value> {
        self.trail.fill(template, self.staff.actors())
    }

    /// As in a scenario, an id that fills a field takes the type of that field.
    fn arguments(&self, step: &Step) -> Option<Value> {
        let mut args = self.resolve(&step.args)?;
        for field in self.api.operations[step.op].all_fields() {
            let at = if field.kind() == "array" {
                format!("{}/0", field.pointer)
            } else {
                field.pointer.clone()
            };
            let is_filled = step
                .args
                .pointer(&at)
                .and_then(Value::as_str)
                .is_some_and(|it| it.starts_with("{{"));
            let Some(value) = args.pointer_mut(&at).filter(|_| is_filled) else { continue };
            match (type_of(field.element()), &*value) {
                ("string", Value::Number(number)) => *value = number.to_string().into(),
                ("integer", Value::String(text)) => {
                    *value = text.parse::<i64>().map_or_else(|_| value.clone(), Value::from)
                }
                _ => {}
            }
        }
        Some(args)
    }

    /// Takes a step, and keeps what it made. `None` if it could not be sent.
    pub(super) async fn send(&mut self, step: Step) -> Option<&Exchange> {
        let id = self.send_together(vec![step]).await?;
        self.adopt(id).await;
        self.trail.get(id)
    }

    /// Takes steps at the same moment, and gives the first one's id.
    pub(super) async fn send_together(&mut self, mut steps: Vec<Step>) -> Option<StepId> {
        let first = self.trail.exchanges.last().map_or(0, |last| last.id() + 1);
        for (offset, step) in steps.iter_mut().enumerate() {
            (step.id, step.together, step.made, step.undo) =
                (first + offset, offset > 0, None, None);
        }
        self.dispatch(steps).await.map(|()| first)
    }

    async fn dispatch(&mut self, steps: Vec<Step>) -> Option<()> {
        let is_allowed = steps.iter().all(|step| self.may(step.actor, step.op));
        if !is_allowed || (self.is_over() && !self.is_tidying) {
            return None;
        }
        let args: Vec<_> = steps.iter().map(|step| self.arguments(step)).collect::<Option<_>>()?;
        for step in &steps {
            self.lease(step).await;
        }
        let (api, staff) = (self.api, self.staff);
        let mut sessions = Vec::new();
        for (which, step) in steps.iter().enumerate() {
            sessions.push(staff.session(step.actor, which).await);
        }
        let calls = (0..steps.len())
            .map(|at| staff.call(&sessions[at], api.operations[steps[at].op].name(), &args[at]));
        let answers = join_all(calls.collect::<Vec<_>>()).await;
        for ((answer, step), args) in answers.into_iter().zip(steps).zip(args) {
            let (operation, who) = (&api.operations[step.op], &staff.actors()[step.actor]);
            if self.state.coverage.note(&step, operation, &answer) {
                self.state.knowledge.note_spellings(&answer.body, &who.login);
                if own_address(operation, &answer.body).is_some() {
                    self.state.profile_read.get_or_insert(step.op);
                }
            }
            if let Some(thing) = step.subject
                && step.purpose == Purpose::Delete
                && answer.ending == Ending::Accepted
            {
                self.forget(thing).await;
            }
            let op = step.op;
            self.trail.push(step, (&who.name, operation.name()), args, answer);
            if self.trail.exchanges.last().is_some_and(|sent| !sent.shown.is_empty()) {
                self.state.coverage.note_text(op);
            }
        }
        Some(())
    }

    /// Puts the undo of a step in the ledger before the step is taken. A thing whose path lies
    /// within another's goes with that one.
    async fn lease(&mut self, step: &Step) {
        let operation = &self.api.operations[step.op];
        let Some(delete) = operation.makes.and_then(|kind| self.api.kinds[kind].delete) else {
            return;
        };
        let is_nested = self.api.operations[delete].slots.len() > 1
            && step.things.iter().any(|parent| self.leases.contains_key(parent));
        if !is_nested && self.may(step.actor, delete) {
            let lease = self.staff.lease(step.actor, self.api.operations[delete].name()).await;
            self.leases.extend(lease.map(|lease| (step.id, lease)));
        }
    }

    /// Makes `undo` the call that deletes what a step made, or says that it made nothing.
    async fn set_undo(&mut self, id: StepId, actor: usize, undo: Option<&(OpId, Value)>) {
        let call =
            undo.and_then(|(op, args)| Some((&self.api.operations[*op], self.resolve(args)?)));
        let mut lease = self.leases.remove(&id);
        let Some((operation, args)) = call else {
            if let Some(lease) = lease {
                lease.cancel().await;
            }
            return;
        };
        if lease.is_none() && operation.slots.len() == 1 {
            lease = self.staff.lease(actor, operation.name()).await;
        }
        if let Some(lease) = lease {
            lease.fill(args).await;
            self.leases.insert(id, lease);
        }
    }

    /// Takes steps of another trial again, with new things. `false` if one could not be taken.
    pub(super) async fn repeat(&mut self, steps: &[Step]) -> bool {
        for group in steps.chunk_by(|_, next| next.together) {
            let is_ready = |thing: &StepId| {
                self.trail.get(*thing).is_some_and(|made| made.step.made.is_some())
            };
            if !group.iter().flat_map(|step| &step.things).all(is_ready)
                || self.dispatch(group.to_vec()).await.is_none()
            {
                return false;
            }
            for step in group {
                self.adopt_again(step).await;
            }
        }
        true
    }

    /// Takes what the trial has deleted out of the trash, where there is a call for that.
    async fn purge(&mut self) {
        let deletions = self
            .trail
            .exchanges
            .iter()
            .filter(|old| old.step.purpose == Purpose::Delete && old.is_accepted());
        let key = |op: OpId| self.api.operations[op].item()?.params.last();
        let purges = deletions.filter_map(|delete| {
            let made = &self.trail.get(delete.step.subject?)?.step;
            let op = self.api.kinds[made.made?].purge?;
            let args = serde_json::json!({ key(op)?: delete.step.args[key(delete.step.op)?] });
            Some(Step { actor: made.actor, op, args, things: vec![made.id], ..Step::default() })
        });
        for step in purges.collect::<Vec<_>>() {
            self.send_together(vec![step]).await;
        }
    }

    /// Deletes what was made, the newest first.
    pub(super) async fn tidy(mut self) -> Trail {
        self.is_tidying = true;
        while let Some(thing) = self.orphans.pop().or_else(|| self.things.pop()) {
            let has_parent = thing.parents.iter().any(|id| self.leases.contains_key(id));
            let is_nested = has_parent && !self.leases.contains_key(&thing.id);
            let mut is_gone = false;
            if let Some(step) =
                self.deletion(&thing).filter(|_| !is_nested || !self.budget.is_spent(self.staff))
            {
                let sent = self.send_together(vec![step]).await.and_then(|id| self.trail.get(id));
                match sent.map(|sent| (sent.answer.ending, sent.is_denied())) {
                    Some((Ending::Accepted, _) | (_, true)) => is_gone = true,
                    // Its lease tries again when the session closes.
                    None | Some((Ending::Unknown, _))
                        if self.leases.remove(&thing.id).is_some() =>
                    {
                        continue;
                    }
                    _ => {}
                }
            }
            if !is_gone && !has_parent {
                self.state.coverage.leave(&self.api.kinds[thing.kind].noun);
            }
            self.set_undo(thing.id, thing.owner, None).await;
        }
        self.purge().await;
        for lease in std::mem::take(&mut self.leases).into_values() {
            lease.cancel().await;
        }
        self.trail
    }
}
