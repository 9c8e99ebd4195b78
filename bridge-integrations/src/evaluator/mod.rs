//! Evaluators: rules, a model as a judge, and a remote engine.
//!
//! Each scores a run from its record alone, so it can be run again on a stored run.

#[cfg(feature = "judge")]
mod judge;
#[cfg(feature = "remote-evaluator")]
mod remote;
#[cfg(feature = "rules")]
mod rules;
#[cfg(any(feature = "judge", feature = "remote-evaluator"))]
mod verdict;

#[cfg(feature = "judge")]
pub use judge::Judge;
#[cfg(feature = "remote-evaluator")]
pub use remote::Remote;
#[cfg(feature = "rules")]
pub use rules::Rules;
