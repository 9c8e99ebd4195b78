//! The limits that every wait of a run is under: a cancel, the time limit, silence and budgets.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Stop;
use crate::base::duration::show;
use crate::base::{Fault, Handle, Outcome};
use crate::data::Usage;
use crate::define::Limits;
use crate::driver::{Meter, Order, Services};

/// Longer than any run, and safe to add to a clock.
const FOREVER: Duration = Duration::from_secs(100 * 366 * 24 * 3600);

pub(super) struct Watch {
    services: Arc<Services>,
    run: Handle,
    cancel: CancellationToken,
    limits: Limits,
    deadline: Instant,
    meters: Vec<Arc<Meter>>,
    doing: &'static str,
}

/// Why a wait did not end with an answer.
pub(super) enum Cut {
    Fault(Fault),
    /// Nothing came for so long.
    Silent(Duration),
    TimeLimit,
    Cancelled,
}

impl Watch {
    pub(super) fn new(services: Arc<Services>, run: Handle, order: &Order) -> Self {
        let limits = order.plan.job().limits;
        let own = Meter::new("run", limits.own_budget()).map(Arc::new);
        let meters = [own, order.meter.clone(), services.meters.of(order.plan.project())];
        Self {
            cancel: services.active.enter(run),
            meters: meters.into_iter().flatten().collect(),
            deadline: Instant::now(),
            doing: "starting",
            services,
            run,
            limits,
        }
    }

    pub(super) fn start(&mut self) {
        self.deadline = Instant::now() + self.limits.timeout.min(FOREVER);
    }

    /// Leaves at least so much time, for the oracle after an episode that used nearly all.
    pub(super) fn allow(&mut self, time: Duration) {
        self.deadline = self.deadline.max(Instant::now() + time.min(FOREVER));
    }

    pub(super) fn token(&self) -> CancellationToken {
        self.cancel.clone()
    }

    /// What was last begun, for the message of a panic.
    pub(super) fn doing(&self) -> &'static str {
        self.doing
    }

    pub(super) fn begin(&mut self, doing: &'static str) {
        self.doing = doing;
    }

    /// Waits for an answer, for at most `patience`.
    pub(super) async fn wait<T>(
        &self,
        patience: Duration,
        answer: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Cut> {
        let now = Instant::now();
        if now >= self.deadline && !self.cancel.is_cancelled() {
            return Err(Cut::TimeLimit);
        }
        let end = self.deadline.min(now + patience.min(FOREVER));
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Cut::Cancelled),
            answer = answer => answer.map_err(Cut::Fault),
            () = sleep_until(end) => {
                Err(if end == self.deadline { Cut::TimeLimit } else { Cut::Silent(patience) })
            }
        }
    }

    /// Waits for as long as it takes, unless the run is cancelled.
    pub(super) async fn wait_on<T>(
        &self,
        answer: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Cut> {
        self.cancel.run_until_cancelled(answer).await.ok_or(Cut::Cancelled)?.map_err(Cut::Fault)
    }

    /// Moves the time limit, for time that was our own.
    pub(super) fn extend(&mut self, time: Duration) {
        self.deadline += time.min(FOREVER);
    }

    /// Makes a request outside the episode, where any trouble makes the run `errored`.
    pub(super) async fn ask<T>(
        &mut self,
        doing: &'static str,
        request: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Stop> {
        self.begin(doing);
        self.pace().await.map_err(|cut| self.stop(cut))?;
        self.wait(self.limits.silence, request).await.map_err(|cut| self.stop(cut))
    }

    /// Waits until the budgets allow one more request.
    pub(super) async fn pace(&mut self) -> Result<(), Cut> {
        for index in 0..self.meters.len() {
            if let Some(slot) = self.meters[index].book() {
                self.rest(slot.saturating_duration_since(Instant::now())).await?;
            }
        }
        Ok(())
    }

    /// Does nothing for a while. That is our own time, so the time limit moves with it.
    pub(super) async fn rest(&mut self, time: Duration) -> Result<(), Cut> {
        self.extend(time);
        self.cancel.run_until_cancelled(tokio::time::sleep(time)).await.ok_or(Cut::Cancelled)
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

    /// The end of a run whose own side was cut short.
    pub(super) fn stop(&self, cut: Cut) -> Stop {
        match cut {
            Cut::Cancelled => Stop { outcome: Outcome::Interrupted, reason: self.explain(&cut) },
            _ => Stop::errored(format!("{}: {}", self.doing, self.explain(&cut))),
        }
    }

    pub(super) fn explain(&self, cut: &Cut) -> String {
        match cut {
            Cut::Fault(fault) => fault.to_string(),
            Cut::Silent(time) => format!("there was no answer within {}", show(*time)),
            Cut::TimeLimit => {
                format!("the time limit of {} was reached", show(self.limits.timeout))
            }
            Cut::Cancelled => self.services.active.reason().to_owned(),
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.services.active.leave(self.run);
    }
}

fn uncounted(error: crate::base::StoreError) -> Stop {
    Stop::errored(format!("the budget could not be counted: {error}"))
}
