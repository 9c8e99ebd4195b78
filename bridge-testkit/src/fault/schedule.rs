//! Which faults strike when.

use std::fmt;

use bridge_core::Fault;
use bridge_core::store::StoreError;
use tokio::sync::watch;

use super::{Effect, Point};
use crate::Call;

/// The faults of one pretend process, and the handle that sets and inspects them. Cheap to clone.
#[derive(Clone, Default)]
pub struct Faults(watch::Sender<Schedule>);

#[derive(Default)]
struct Schedule {
    rules: Vec<Rule>,
    passed: Vec<Point>,
    struck: Vec<(Point, Effect)>,
    healings: usize,
    crashed: bool,
    last_rites: Vec<Box<dyn FnOnce() + Send + Sync>>,
}

enum Rule {
    At { point: Point, left: usize, effect: Effect },
    Step { index: usize, effect: Effect },
    Chance { dice: fastrand::Rng, share: f64, effects: Vec<Effect> },
}

impl Rule {
    fn strikes(&mut self, here: Point, step: usize) -> Option<Effect> {
        match self {
            Self::At { point, left, effect } if *point == here => {
                *left = left.checked_sub(1)?;
                Some(*effect)
            }
            Self::Step { index, effect } if *index == step => Some(*effect),
            Self::Chance { dice, share, effects } => {
                (dice.f64() < *share).then(|| dice.choice(effects.iter().copied()))?
            }
            _ => None,
        }
    }
}

impl Faults {
    /// No faults yet. Where two rules meet at a point, the one set first strikes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Strikes the next time this point is passed.
    pub fn once(&self, point: Point, effect: Effect) -> &Self {
        self.times(1, point, effect)
    }

    /// Strikes the next so many times that this point is passed.
    pub fn times(&self, times: usize, point: Point, effect: Effect) -> &Self {
        self.add(Rule::At { point, left: times, effect })
    }

    /// Strikes whenever this point is passed.
    pub fn always(&self, point: Point, effect: Effect) -> &Self {
        self.times(usize::MAX, point, effect)
    }

    /// Strikes at whichever point gets this index in [`passed`](Self::passed).
    ///
    /// Count the points of a clean run, and then strike at each in turn.
    pub fn at_step(&self, index: usize, effect: Effect) -> &Self {
        self.add(Rule::Step { index, effect })
    }

    /// Strikes at this share of all points, with one of these effects. The same seed and the same
    /// calls give the same faults.
    pub fn seeded(&self, seed: u64, share: f64, effects: impl Into<Vec<Effect>>) -> &Self {
        let dice = fastrand::Rng::with_seed(seed);
        self.add(Rule::Chance { dice, share, effects: effects.into() })
    }

    /// Drops every rule, and lets the calls that hang go on. It does not undo a crash.
    pub fn heal(&self) {
        self.0.send_modify(|schedule| {
            schedule.rules.clear();
            schedule.healings += 1;
        });
    }

    /// [Crashes](Effect::Crash) now.
    pub fn crash(&self) {
        let mut last_rites = Vec::new();
        self.0.send_modify(|schedule| {
            schedule.crashed = true;
            last_rites = std::mem::take(&mut schedule.last_rites);
        });
        last_rites.into_iter().for_each(|rite| rite());
    }

    /// Whether it has crashed.
    pub fn has_crashed(&self) -> bool {
        self.0.borrow().crashed
    }

    /// Every point that was reached, in order.
    pub fn passed(&self) -> Vec<Point> {
        self.0.borrow().passed.clone()
    }

    /// Every fault that has struck, in order.
    pub fn struck(&self) -> Vec<(Point, Effect)> {
        self.0.borrow().struck.clone()
    }

    /// Waits until this point has been reached, now or earlier.
    pub async fn wait_for(&self, point: Point) {
        self.until(|schedule| schedule.passed.contains(&point)).await;
    }

    /// Waits until a fault has struck, now or earlier.
    pub async fn wait_for_strike(&self) {
        self.until(|schedule| !schedule.struck.is_empty()).await;
    }

    pub(super) fn on_crash(&self, rite: impl FnOnce() + Send + Sync + 'static) {
        self.0.send_modify(|schedule| schedule.last_rites.push(Box::new(rite)));
    }

    /// Makes a call between its two points.
    pub(super) async fn around<T, E: From<Injected>>(
        &self,
        call: Call,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        self.pass(call.before()).await?;
        let answer = work.await;
        self.pass(call.after()).await?;
        answer
    }

    async fn pass(&self, point: Point) -> Result<(), Injected> {
        let (mut effect, mut healings) = (None, 0);
        self.0.send_if_modified(|schedule| {
            if !schedule.crashed {
                let step = schedule.passed.len();
                effect = schedule.rules.iter_mut().find_map(|rule| rule.strikes(point, step));
                healings = schedule.healings;
                schedule.passed.push(point);
                schedule.struck.extend(effect.map(|effect| (point, effect)));
            }
            !schedule.crashed
        });
        match effect {
            None => {}
            Some(Effect::Delay(time)) => tokio::time::sleep(time).await,
            Some(Effect::Error) => return Err(Injected(point)),
            Some(Effect::Panic) => panic!("a panic was injected {point}"),
            Some(Effect::Hang) => self.until(|now| now.crashed || now.healings > healings).await,
            Some(Effect::Crash) => self.crash(),
        }
        if self.has_crashed() { Err(Injected(point)) } else { Ok(()) }
    }

    fn add(&self, rule: Rule) -> &Self {
        self.0.send_modify(|schedule| schedule.rules.push(rule));
        self
    }

    async fn until(&self, holds: impl Fn(&Schedule) -> bool) {
        // It fails only without a sender, and this is one.
        _ = self.0.subscribe().wait_for(holds).await;
    }
}

impl fmt::Debug for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Faults").field("struck", &self.struck()).finish_non_exhaustive()
    }
}

/// The error of a call that was struck.
pub(super) struct Injected(pub(super) Point);

impl fmt::Display for Injected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an error was injected {}", self.0)
    }
}

impl From<Injected> for Fault {
    fn from(injected: Injected) -> Self {
        let fault = Self::product(injected.to_string());
        if matches!(injected.0, Point::Before(_)) { fault.without_effect() } else { fault }
    }
}

impl From<Injected> for StoreError {
    fn from(injected: Injected) -> Self {
        Self::failed(injected)
    }
}
