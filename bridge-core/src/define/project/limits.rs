//! How far a run may go, and what it may spend.

use std::time::Duration;

use crate::base::duration;
use serde::Deserialize;

/// The limits of one run.
///
/// ```
/// # use std::time::Duration;
/// let limits = bridge_core::Limits::default().turns(6).timeout(Duration::from_secs(60));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Limits {
    pub(crate) turns: Option<u32>,
    #[serde(with = "duration")]
    pub(crate) timeout: Duration,
    #[serde(with = "duration")]
    pub(crate) watchdog: Duration,
    #[serde(with = "duration")]
    pub(crate) silence: Duration,
    tokens: Option<u64>,
    cost: Option<f64>,
    requests_per_second: Option<f64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            turns: None,
            timeout: Duration::from_secs(600),
            watchdog: Duration::from_secs(30),
            silence: Duration::from_secs(120),
            tokens: None,
            cost: None,
            requests_per_second: None,
        }
    }
}

impl Limits {
    /// The most moves of the actor, each with the product's answer. By default 50, and
    /// no limit for a script.
    pub fn turns(self, turns: u32) -> Self {
        Self { turns: Some(turns), ..self }
    }

    /// The time for the whole run, less its own pauses. 600 s by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// After how long a quiet product is noted on the record. 30 s by default.
    pub fn watchdog(self, watchdog: Duration) -> Self {
        Self { watchdog, ..self }
    }

    /// After how long without an answer the product has fallen silent. 120 s by default.
    pub fn silence(self, silence: Duration) -> Self {
        Self { silence, ..self }
    }

    /// What the run may spend.
    pub fn budget(self, budget: Budget) -> Self {
        let Budget { tokens, cost, requests_per_second, .. } = budget;
        Self { tokens, cost, requests_per_second, ..self }
    }

    /// Has the run take no longer than this, whatever else is set.
    pub fn within(self, longest: Duration) -> Self {
        self.timeout(self.timeout.min(longest))
    }

    pub(crate) fn own_budget(&self) -> Budget {
        let Self { tokens, cost, requests_per_second, .. } = *self;
        Budget { tokens, cost, requests_per_second, per: None }
    }

    /// The keys whose values make no sense, and why.
    pub(crate) fn problems(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let zero = [
            ("turns", self.turns == Some(0)),
            ("timeout", self.timeout.is_zero()),
            ("watchdog", self.watchdog.is_zero()),
            ("silence", self.silence.is_zero()),
        ];
        above_zero(zero).chain(self.own_budget().problems())
    }
}

/// What a run, a shift or a project may spend. The default is no limit.
///
/// Tokens and cost are checked before each move of a model, so the last move may overshoot.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Budget {
    pub(crate) tokens: Option<u64>,
    pub(crate) cost: Option<f64>,
    pub(crate) requests_per_second: Option<f64>,
    #[serde(with = "duration::optional")]
    pub(crate) per: Option<Duration>,
}

impl Budget {
    /// The most tokens, input and output together.
    pub fn tokens(self, most: impl Into<Option<u64>>) -> Self {
        Self { tokens: most.into(), ..self }
    }

    /// The most cost, in the currency of the agents' prices.
    pub fn cost(self, most: impl Into<Option<f64>>) -> Self {
        Self { cost: most.into(), ..self }
    }

    /// The most requests to the product in a second. Work is slowed down to keep within it.
    pub fn requests_per_second(self, most: impl Into<Option<f64>>) -> Self {
        Self { requests_per_second: most.into(), ..self }
    }

    /// Starts the count of tokens and cost again after this long.
    pub fn per(self, period: Duration) -> Self {
        Self { per: Some(period), ..self }
    }

    pub(crate) fn limits_spending(&self) -> bool {
        self.tokens.is_some() || self.cost.is_some()
    }

    pub(crate) fn problems(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let unfit = |number: Option<f64>| number.is_some_and(|n| !(n.is_finite() && n > 1e-9));
        above_zero([
            ("tokens", self.tokens == Some(0)),
            ("cost", unfit(self.cost)),
            ("requests_per_second", unfit(self.requests_per_second)),
            ("per", self.per == Some(Duration::ZERO)),
        ])
    }
}

fn above_zero(keys: [(&str, bool); 4]) -> impl Iterator<Item = (&str, &'static str)> {
    keys.into_iter().filter(|(_, unfit)| *unfit).map(|(key, _)| (key, "must be above zero"))
}
