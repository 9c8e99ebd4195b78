//! Where a fault strikes, and what it does.

use std::fmt;
use std::time::Duration;

use crate::Call;

/// A place where a fault can strike.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Point {
    /// The call has had no effect.
    Before(Call),
    /// The call has had its effect, and the caller has not heard the answer.
    After(Call),
}

impl Call {
    /// The point before this call has any effect.
    pub fn before(self) -> Point {
        Point::Before(self)
    }

    /// The point between this call's effect and its answer.
    pub fn after(self) -> Point {
        Point::After(self)
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Before(call) => write!(f, "before {call}"),
            Self::After(call) => write!(f, "after {call}"),
        }
    }
}

/// What a fault does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// The call waits so long on tokio's clock, and goes on.
    Delay(Duration),
    /// The call fails. For an integration, the product is to blame.
    Error,
    /// The call panics.
    Panic,
    /// The call waits until [`Faults::heal`](super::Faults::heal).
    Hang,
    /// The process dies, as far as anyone else can tell: its stores are dropped, and no later call
    /// gets through any wrapper. Its runs wind down at once, and what they return means nothing.
    Crash,
}
