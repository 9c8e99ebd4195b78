//! Waiting out a 429, which says that a request was not served and may be sent again.

use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_RETRIES: u32 = 6;
/// A product that wants more time than this in all is not waited for.
const MAX_TOTAL: Duration = Duration::from_secs(60);

/// The pauses before one request is sent again.
#[derive(Default)]
pub(super) struct Backoff {
    retries: u32,
    total: Duration,
}

impl Backoff {
    /// How long to wait, or `None` if it is time to give up. `asked` is the product's own figure.
    pub(super) fn next(&mut self, asked: Option<Duration>) -> Option<Duration> {
        let least =
            asked.unwrap_or(FIRST_PAUSE * 2_u32.pow(self.retries.min(3))).min(MAX_TOTAL * 2);
        // Runs that were turned away together must not come back together.
        let pause = least.mul_f64(1.0 + fastrand::f64() / 2.0);
        self.retries += 1;
        self.total += least;
        (self.retries <= MAX_RETRIES && self.total <= MAX_TOTAL).then_some(pause)
    }
}

/// The seconds that a response's `Retry-After` header asks for.
pub(super) fn retry_after(headers: &[(String, String)]) -> Option<Duration> {
    let (_, value) = headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("retry-after"))?;
    value.trim().parse().ok().map(Duration::from_secs)
}
