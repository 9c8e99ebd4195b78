//! The limits that every wait of a run is under: a cancel, the time limit, silence and budgets.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt as _;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Stop;
use crate::base::duration::show;
use crate::base::{Fault, FaultKind, Handle, lock};
use crate::data::Usage;
use crate::define::Limits;
use crate::driver::{Meter, Order, Services};

/// Longer than any run, and safe to add to a clock.
const FOREVER: Duration = Duration::from_secs(100 * 366 * 24 * 3600);
/// How often a wait looks at the clock. If it wakes a whole tick late, the process had stalled.
const TICK: Duration = Duration::from_millis(250);

pub(super) struct Deadline {
    services: Arc<Services>,
    run: Handle,
    cancel: CancellationToken,
    limits: Limits,
    at: Instant,
    stalled: Mutex<Duration>,
    /// The longest wait for one answer.
    pub(super) silence: Duration,
    meters: Vec<Arc<Meter>>,
    activity: &'static str,
}

/// Why a wait did not end with an answer.
pub(super) enum Interruption {
    Fault(Fault),
    /// Nothing came for so long.
    Silent(Duration),
    TimeLimit,
    Cancelled,
}

impl Interruption {
    pub(super) fn is_timeout(&self) -> bool {
        matches!(self, Self::Silent(_) | Self::TimeLimit)
    }
}

impl Deadline {
    pub(super) fn new(services: Arc<Services>, run: Handle, order: &Order) -> Self {
        let limits = order.plan.job().limits;
        let own = Meter::new("run", limits.own_budget()).map(Arc::new);
        let meters = [own, order.meter.clone(), services.meters.of(order.plan.project())];
        Self {
            cancel: services.active.enter(run, order.parent.as_ref().map(|parent| &parent.cancel)),
            meters: order.parent.as_ref().map_or_else(
                || meters.into_iter().flatten().collect(),
                |parent| parent.meters.clone(),
            ),
            at: Instant::now(),
            stalled: Mutex::default(),
            silence: limits.silence,
            activity: "starting",
            services,
            run,
            limits,
        }
    }

    pub(super) fn start(&mut self) {
        self.at = Instant::now() + self.limits.timeout.min(FOREVER);
    }

    /// Leaves at least so much time, for the oracle after an episode that used nearly all.
    pub(super) fn allow(&mut self, time: Duration) {
        self.at += (Instant::now() + time.min(FOREVER)).saturating_duration_since(self.end());
    }

    pub(super) fn token(&self) -> CancellationToken {
        self.cancel.clone()
    }

    pub(super) fn time_left(&self) -> Duration {
        self.end().saturating_duration_since(Instant::now())
    }

    pub(super) fn meters(&self) -> &[Arc<Meter>] {
        &self.meters
    }

    /// Waits until the run is cancelled or out of time.
    pub(super) async fn expired(&mut self, activity: &'static str) -> Stop {
        let Err(stop) = self
            .run::<std::convert::Infallible>(activity, Duration::MAX, std::future::pending())
            .await;
        stop
    }

    /// What was last begun, for the message of a panic.
    pub(super) fn activity(&self) -> &'static str {
        self.activity
    }

    pub(super) fn begin(&mut self, activity: &'static str) {
        self.activity = activity;
    }

    /// Fails if the run is cancelled or out of time.
    pub(super) fn check(&self) -> Result<(), Interruption> {
        if self.cancel.is_cancelled() {
            return Err(Interruption::Cancelled);
        }
        if Instant::now() < self.end() { Ok(()) } else { Err(Interruption::TimeLimit) }
    }

    /// The time so far for which this run could not go on, because the process was suspended or
    /// short of processor time. It counts against no limit.
    pub(super) fn stalled(&self) -> Duration {
        *lock(&self.stalled)
    }

    fn end(&self) -> Instant {
        self.at + self.stalled()
    }

    /// Waits for an answer, for at most `timeout`.
    pub(super) async fn wait<T>(
        &self,
        timeout: Duration,
        answer: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Interruption> {
        self.check()?;
        let (mut answer, started, before) = (pin!(answer), Instant::now(), self.stalled());
        let silent_at = || started + timeout.min(FOREVER) + (self.stalled() - before);
        loop {
            let tick = self.end().min(silent_at()).min(Instant::now() + TICK);
            let answered = tokio::select! {
                biased;
                () = self.cancel.cancelled() => return Err(Interruption::Cancelled),
                answer = &mut answer => Some(answer),
                () = sleep_until(tick) => None,
            };
            if tick.elapsed() > TICK {
                *lock(&self.stalled) += tick.elapsed() + TICK;
            }
            match answered {
                Some(Ok(answer)) => return Ok(answer),
                Some(Err(fault)) => {
                    let was_away = (self.stalled() - before) * 2 > started.elapsed();
                    return Err(Interruption::Fault(if was_away {
                        after_stall(fault)
                    } else {
                        fault
                    }));
                }
                None if Instant::now() >= self.end() => return Err(Interruption::TimeLimit),
                None if Instant::now() >= silent_at() => return Err(Interruption::Silent(timeout)),
                None => {}
            }
        }
    }

    /// Waits for as long as it takes, unless the run is cancelled.
    pub(super) async fn wait_unlimited<T>(
        &self,
        answer: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Stop> {
        let answer = self.cancel.run_until_cancelled(answer).await.ok_or(Interruption::Cancelled);
        answer.and_then(|answer| answer.map_err(Interruption::Fault)).map_err(|why| self.stop(why))
    }

    /// Moves the time limit, for time that was our own.
    pub(super) fn extend(&mut self, time: Duration) {
        self.at += time.min(FOREVER);
    }

    /// Waits for something outside the episode, where any trouble makes the run `errored`.
    pub(super) async fn run<T>(
        &mut self,
        activity: &'static str,
        timeout: Duration,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Stop> {
        self.begin(activity);
        self.wait(timeout, work).await.map_err(|why| self.stop(why))
    }

    /// As [`run`](Self::run), for a request to the product.
    pub(super) async fn request<T>(
        &mut self,
        activity: &'static str,
        request: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Stop> {
        self.pace().await?;
        self.run(activity, self.silence, request).await
    }

    /// Waits until the budgets allow one more request.
    pub(super) async fn pace(&mut self) -> Result<(), Stop> {
        for index in 0..self.meters.len() {
            if let Some(slot) = self.meters[index].book() {
                self.sleep(slot.saturating_duration_since(Instant::now())).await?;
            }
        }
        Ok(())
    }

    /// Does nothing for a while. That is our own time, so the time limit moves with it.
    pub(super) async fn sleep(&mut self, time: Duration) -> Result<(), Stop> {
        self.extend(time);
        self.wait_unlimited(tokio::time::sleep(time).map(Ok)).await
    }

    pub(super) async fn spend(&self, usage: Usage) -> Result<(), Stop> {
        for meter in &self.meters {
            meter.spend(&self.services, usage).await.map_err(uncounted)?;
        }
        Ok(())
    }

    /// Says so if one of the budgets is spent.
    pub(super) async fn exhausted(&self) -> Result<Option<String>, Stop> {
        for meter in &self.meters {
            if let Some(spent) = meter.exhausted(&self.services).await.map_err(uncounted)? {
                return Ok(Some(spent));
            }
        }
        Ok(None)
    }

    /// The end of a run whose own side was interrupted.
    pub(super) fn stop(&self, why: Interruption) -> Stop {
        match why {
            Interruption::Cancelled => Stop::cancelled(&self.services.active),
            _ => Stop::errored(format!("{}: {}", self.activity, self.explain(&why))),
        }
    }

    pub(super) fn explain(&self, why: &Interruption) -> String {
        match why {
            Interruption::Fault(fault) => fault.to_string(),
            Interruption::Silent(time) => format!("there was no answer within {}", show(*time)),
            Interruption::TimeLimit => {
                format!("the time limit of {} was reached", show(self.limits.timeout))
            }
            Interruption::Cancelled => self.services.active.reason().to_owned(),
        }
    }
}

impl Drop for Deadline {
    fn drop(&mut self) {
        self.services.active.leave(self.run);
    }
}

/// A timer that ran out, or a connection that was closed, while we were away is our own doing.
fn after_stall(fault: Fault) -> Fault {
    match fault.kind() {
        kind @ (FaultKind::Timeout | FaultKind::Disconnected | FaultKind::Unreachable) => {
            Fault::ours(format!("{fault}, while Bridge itself was suspended")).with_kind(kind)
        }
        _ => fault,
    }
}

fn uncounted(error: crate::base::StoreError) -> Stop {
    Stop::errored(format!("the budget could not be counted: {error}"))
}
