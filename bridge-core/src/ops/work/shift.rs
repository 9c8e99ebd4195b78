//! Working the roster until told to stop.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt as _, StreamExt as _};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;

use super::{Batch, Queue};
use crate::base::{
    FaultKind, Outcome, Refusal, Refusals, StoreError, later, nth_seed, random_seed,
};
use crate::data::{Diagnosis, Labels, Summary};
use crate::define::{Budget, Plan, Project, Schedule};
use crate::driver::Meter;
use crate::ops::Bridge;

/// When each job was last due, so that a restart or a second shift does not repeat it.
const SHELF: &str = "roster";
const FIRST_BACK_OFF: Duration = Duration::from_secs(2);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(10 * 60);
const SWEEP_EVERY: Duration = Duration::from_secs(5 * 60);
/// The wall clock may be set, or the machine may sleep, so no sleep is trusted for longer.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

/// The roster of some plans: those with a schedule, and those that follow them.
#[derive(Debug, Clone)]
#[must_use]
pub struct Shift {
    plans: Vec<Plan>,
    lasting: Option<Duration>,
    parallelism: usize,
    seed: u64,
    labels: Labels,
    budget: Budget,
}

impl Shift {
    /// A shift that goes on until the bridge is interrupted, with up to 8 runs at once.
    pub fn new(plans: impl IntoIterator<Item = Plan>) -> Self {
        let plans = plans.into_iter().filter(Plan::is_on_roster).collect();
        let (labels, budget) = Default::default();
        Self { plans, lasting: None, parallelism: 8, seed: random_seed(), labels, budget }
    }

    /// Starts no run after this long. Those in flight finish.
    pub fn lasting(self, time: Duration) -> Self {
        Self { lasting: Some(time), ..self }
    }

    /// Has at most so many runs going at once. One job never has two.
    pub fn parallelism(self, most: usize) -> Self {
        Self { parallelism: most.max(1), ..self }
    }

    /// Sets the seed that every run's seed follows from.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Files every run under a label.
    pub fn label(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.insert(name.into(), value.into());
        self
    }

    /// Limits what its runs may spend together. It ends when the tokens or the cost are spent.
    pub fn budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }
}

/// A [`Shift`] under way. Runs start when they are due, while [`next`](Self::next) is awaited.
#[must_use = "runs start only while `next` is awaited"]
pub struct Roster {
    bridge: Bridge,
    shift: Shift,
    meter: Option<Arc<Meter>>,
    until: Option<Instant>,
    slots: Vec<Slot>,
    working: FuturesUnordered<BoxFuture<'static, Worked>>,
    /// The addresses that were down: until when they are left alone, and for how long that was.
    backed_off: HashMap<String, (Timestamp, Duration)>,
    next_sweep: Instant,
    ending: Option<String>,
}

/// One scheduled job, with all that follow it.
struct Slot {
    plans: Vec<Plan>,
    schedule: Schedule,
    key: String,
    last: Option<Timestamp>,
    /// `None` while it is at work.
    due: Option<Timestamp>,
    started: u64,
}

type Worked = (usize, Queue, Option<Result<Summary, StoreError>>);

impl Bridge {
    /// Starts a shift.
    ///
    /// A slow product does not pile runs up, one that is down is backed off from, and times that
    /// were missed are not made up for. It sweeps every five minutes.
    ///
    /// # Errors
    /// If no job is on the roster, the budget makes no sense, or the store cannot be read.
    pub async fn shift(&self, shift: Shift) -> Result<Roster, Refusals> {
        let mut refusals = Refusals::default();
        let unfit = |(key, problem)| Refusal::new(format!("the shift's `{key}` {problem}"));
        refusals.extend(shift.budget.problems().map(unfit));
        let mut slots: Vec<Slot> = Vec::new();
        for plan in &shift.plans {
            let unpriced =
                plan.agent().script().is_none() && plan.agent().profile().price.is_none();
            if unpriced && shift.budget.cost.is_some() {
                refusals.push(
                    plan.job()
                        .refuse(&["agent"], "a limit on cost needs a `price` in the agent's table"),
                );
            }
        }
        for plans in Plan::rounds(&shift.plans) {
            let Some(schedule) = plans[0].job().schedule.clone() else { continue };
            let key = format!("{:?} {:?}", plans[0].project().name(), plans[0].job().name());
            let last =
                self.last_due(&key).await.map_err(|error| Refusal::new(error.to_string()))?;
            slots.push(Slot {
                due: schedule.due(last, self.now()),
                plans,
                schedule,
                key,
                last,
                started: 0,
            });
        }
        if slots.is_empty() {
            refusals.push(Refusal::new("no job is on the roster; give one `every` or `schedule`"));
        }
        refusals.into_result(Roster {
            bridge: self.clone(),
            meter: Meter::new("shift", shift.budget).map(Arc::new),
            until: shift.lasting.and_then(|time| Instant::now().checked_add(time)),
            shift,
            slots,
            working: FuturesUnordered::new(),
            backed_off: HashMap::new(),
            next_sweep: Instant::now() + SWEEP_EVERY,
            ending: None,
        })
    }

    async fn last_due(&self, key: &str) -> Result<Option<Timestamp>, StoreError> {
        Ok(self.store().get(SHELF, key).await?.map(serde_json::from_value).transpose()?)
    }
}

impl Roster {
    /// The next run to end, or `None` when the shift is over. An error from the store ends it.
    pub async fn next(&mut self) -> Option<Result<Summary, StoreError>> {
        loop {
            if let Err(error) = self.start_what_is_due().await {
                self.ending = Some("the store failed".to_owned());
                return Some(Err(error));
            }
            if self.ending.is_some() && self.working.is_empty() {
                return None;
            }
            let nap = tokio::time::sleep(self.time_to_next());
            let (index, queue, run) = tokio::select! {
                Some(worked) = self.working.next() => worked,
                () = nap, if self.ending.is_none() => continue,
                () = self.bridge.interrupted(), if self.ending.is_none() => continue,
            };
            match &run {
                Some(Ok(run)) => self.note_health(index, run),
                Some(Err(_)) => self.ending = Some("the store failed".to_owned()),
                None => {}
            }
            if run.is_some() && !queue.is_done() && !self.is_over() {
                self.work(index, queue);
            } else {
                let slot = &mut self.slots[index];
                slot.due = slot.schedule.due(slot.last, self.bridge.now());
            }
            if run.is_some() {
                return run;
            }
        }
    }

    /// Why it starts no more runs, once that is so.
    pub fn ending(&self) -> Option<&str> {
        self.ending.as_deref()
    }

    fn is_over(&mut self) -> bool {
        if self.bridge.is_interrupted() {
            self.ending.get_or_insert_with(|| self.bridge.services.active.reason().to_owned());
        } else if self.until.is_some_and(|until| Instant::now() >= until) {
            self.ending.get_or_insert_with(|| "its time is up".to_owned());
        }
        self.ending.is_some()
    }

    async fn start_what_is_due(&mut self) -> Result<(), StoreError> {
        if !self.is_over() && Instant::now() >= self.next_sweep {
            self.next_sweep = Instant::now() + SWEEP_EVERY;
            let projects: Vec<Project> =
                self.slots.iter().map(|slot| slot.plans[0].project().clone()).collect();
            self.bridge.sweep(&projects).await?;
        }
        while !self.is_over() && self.working.len() < self.shift.parallelism {
            let now = self.bridge.now();
            let starts =
                (0..self.slots.len()).filter_map(|index| Some((self.start_of(index)?, index)));
            let Some((_, index)) = starts.filter(|(start, _)| *start <= now).min() else { break };
            let project = self.bridge.services.meters.of(self.slots[index].plans[0].project());
            for meter in self.meter.iter().chain(&project) {
                self.ending = self.ending.take().or(meter.exhausted(&self.bridge.services).await?);
            }
            if self.ending.is_none() && self.claim(index, now).await? {
                let slot = &mut self.slots[index];
                let seed = nth_seed(nth_seed(self.shift.seed, index as u64 + 1), slot.started);
                slot.started += 1;
                let mut batch = Batch::new(slot.plans.clone()).seed(seed);
                (batch.labels, batch.meter) = (self.shift.labels.clone(), self.meter.clone());
                let bridge = self.bridge.clone();
                let first = async move {
                    let mut queue = bridge.queue(batch).await;
                    let run = queue.next().await;
                    (index, queue, run)
                };
                self.working.push(first.boxed());
            }
        }
        Ok(())
    }

    fn work(&mut self, index: usize, mut queue: Queue) {
        let next = async move {
            let run = queue.next().await;
            (index, queue, run)
        };
        self.working.push(next.boxed());
    }

    /// Takes this turn of a job, unless its hours are over or another shift has taken it.
    async fn claim(&mut self, index: usize, now: Timestamp) -> Result<bool, StoreError> {
        let slot = &mut self.slots[index];
        // A start that is on time keeps the beat. A late one sets a new beat.
        let turn = slot.due.filter(|due| later(*due, Duration::from_secs(1)) > now).unwrap_or(now);
        let (old, new) =
            (slot.last.map(|last| Value::from(last.to_string())), turn.to_string().into());
        let in_hours = slot.schedule.is_open_at(now);
        if in_hours && self.bridge.store().swap(SHELF, &slot.key, old.as_ref(), &new).await? {
            (slot.last, slot.due) = (Some(turn), None);
            return Ok(true);
        }
        slot.last = self.bridge.last_due(&slot.key).await?;
        slot.due = slot.schedule.due(slot.last, now);
        Ok(false)
    }

    fn start_of(&self, index: usize) -> Option<Timestamp> {
        let slot = &self.slots[index];
        let backed_off = self.backed_off.get(slot.plans[0].project().address());
        slot.due.map(|due| backed_off.map_or(due, |(until, _)| due.max(*until)))
    }

    fn time_to_next(&self) -> Duration {
        let has_room = self.working.len() < self.shift.parallelism;
        let start = (0..self.slots.len()).filter_map(|index| self.start_of(index)).min();
        let to_start =
            start.filter(|_| has_room).map(|start| self.bridge.now().duration_until(start));
        let to_start = to_start.map(|time| Duration::try_from(time).unwrap_or_default());
        let to_end = self.until.map(|until| until.saturating_duration_since(Instant::now()));
        to_start.into_iter().chain(to_end).fold(LONGEST_SLEEP, Duration::min)
    }

    fn note_health(&mut self, index: usize, run: &Summary) {
        let (address, now) = (self.slots[index].plans[0].project().address(), self.bridge.now());
        let was_down = (run.outcome, run.fault)
            == (Some(Outcome::Unfair), Some(FaultKind::Unreachable))
            || run.findings().any(|finding| finding.diagnosis == Diagnosis::Outage);
        if !was_down {
            self.backed_off.remove(address);
            return;
        }
        let (until, pause) =
            self.backed_off.entry(address.to_owned()).or_insert((now, FIRST_BACK_OFF / 2));
        // Runs that found it down together count once.
        if *until <= now {
            *pause = LONGEST_BACK_OFF.min(*pause * 2);
            *until = later(now, *pause);
        }
    }
}

impl std::fmt::Debug for Roster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Roster").field("ending", &self.ending).finish_non_exhaustive()
    }
}
