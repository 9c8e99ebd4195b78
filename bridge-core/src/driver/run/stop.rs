//! The ways in which an episode, or a whole run, ends.

use jiff::Timestamp;

use crate::base::{Fault, FaultKind, Outcome, counted};
use crate::data::Closing;
use crate::driver::ActiveRuns;

/// Why a run ends without a decision on its checks.
#[derive(Debug, Clone)]
pub(crate) struct Stop {
    pub(super) outcome: Outcome,
    pub(super) reason: String,
    pub(super) fault: Option<FaultKind>,
}

impl Stop {
    pub(crate) fn errored(reason: impl Into<String>) -> Self {
        Self { outcome: Outcome::Errored, reason: reason.into(), fault: None }
    }

    pub(crate) fn unfair(reason: impl Into<String>) -> Self {
        Self { outcome: Outcome::Unfair, reason: reason.into(), fault: None }
    }

    pub(super) fn interrupted(reason: impl Into<String>) -> Self {
        Self { outcome: Outcome::Interrupted, reason: reason.into(), fault: None }
    }

    /// The end of a run whose token has fired. Only one that was itself called off has the kind.
    pub(super) fn cancelled(active: &ActiveRuns) -> Self {
        let fault = (!active.is_interrupted()).then_some(FaultKind::Cancelled);
        Self { fault, ..Self::interrupted(active.reason()) }
    }

    pub(crate) fn down(detail: &impl std::fmt::Display) -> Self {
        let fault = Some(FaultKind::Unreachable);
        Self { fault, ..Self::unfair(format!("the product was down: {detail}")) }
    }

    pub(super) fn closing(self, at: Timestamp) -> Closing {
        Closing { fault: self.fault, ..Closing::new(self.outcome, self.reason, at) }
    }
}

/// What ended an episode.
#[derive(Clone)]
pub(super) enum End {
    /// The agent did.
    Done,
    TurnLimit(u32),
    Patience(u32),
    Farewells,
    Budget(String),
    /// A check on the step of this number failed.
    StepFailed(usize),
    /// A step met a fault, on either side.
    Broke(Box<Break>),
    Stopped(Stop),
}

/// A fault in a step.
#[derive(Clone)]
pub(super) struct Break {
    /// The granted name of what was being done.
    pub(super) action: String,
    pub(super) fault: Fault,
}

impl End {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Done => "the actor was done".to_owned(),
            Self::TurnLimit(turns) => {
                format!("the limit of {} was reached", counted(*turns, "turn"))
            }
            Self::Patience(moves) => {
                format!("the actor gave up quietly after {}", counted(*moves, "move"))
            }
            Self::Farewells => "both sides kept thanking each other and saying goodbye".to_owned(),
            Self::StepFailed(number) => format!("a check on step {number} failed"),
            Self::Budget(message) => message.clone(),
            Self::Broke(broke) => broke.fault.to_string(),
            Self::Stopped(stop) => stop.reason.clone(),
        }
    }
}

impl From<Stop> for End {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}
