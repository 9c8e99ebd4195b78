//! When an exploration stops.

use std::time::Duration;

use tokio::time::Instant;

use super::staff::Staff;

#[derive(Debug, Clone, Copy)]
pub(super) struct Budget {
    began: Instant,
    duration: Duration,
    requests: Option<u64>,
}

impl Budget {
    pub(super) fn new(duration: Duration, requests: Option<u64>) -> Self {
        Self { began: Instant::now(), duration, requests }
    }

    /// The same budget with so many hundredths more, for confirming and tidying.
    pub(super) fn extended(self, percent: u32) -> Self {
        Self {
            duration: self.duration.saturating_add(self.duration / 100 * percent),
            requests: self
                .requests
                .map(|most| most.saturating_add(most / 100 * u64::from(percent))),
            ..self
        }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub(super) fn time_left(&self) -> Duration {
        self.duration.saturating_sub(self.elapsed())
    }

    /// Whether it counts requests, so that its choices must not depend on the time.
    pub(super) fn counts_requests(&self) -> bool {
        self.requests.is_some()
    }

    pub(super) fn is_half_spent(&self, staff: &Staff<'_>) -> bool {
        self.is_part_spent(staff, 2)
    }

    pub(super) fn is_quarter_spent(&self, staff: &Staff<'_>) -> bool {
        self.is_part_spent(staff, 4)
    }

    fn is_part_spent(&self, staff: &Staff<'_>, parts: u32) -> bool {
        self.elapsed() > self.duration / parts
            || self.requests.is_some_and(|most| staff.requests() > most / u64::from(parts))
    }

    pub(super) fn is_spent(&self, staff: &Staff<'_>) -> bool {
        self.time_left().is_zero()
            || self.requests.is_some_and(|most| staff.requests() >= most)
            || staff.must_stop()
    }
}
