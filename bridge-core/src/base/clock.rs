//! The time of day, real or simulated.

use jiff::Timestamp;
use tokio::time::Instant;

/// Where a [`Bridge`](crate::Bridge) reads the time of day. The default is the system's clock.
#[derive(Debug, Clone, Copy, Default)]
pub struct Clock(Option<(Timestamp, Instant)>);

impl Clock {
    /// A clock that shows `start` now and advances with tokio's clock, which a test can pause.
    pub fn starting_at(start: Timestamp) -> Self {
        Self(Some((start, Instant::now())))
    }

    /// The time.
    pub fn now(&self) -> Timestamp {
        self.0.map_or_else(Timestamp::now, |(start, origin)| later(start, origin.elapsed()))
    }
}

pub(crate) fn later(time: Timestamp, by: std::time::Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

pub(crate) fn millis(duration: std::time::Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}
