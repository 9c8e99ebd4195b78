//! Drawing conclusions from many runs: findings, rates, replays, and what to keep.

mod access;
mod compare;
mod journal;
mod markdown;
mod prune;
mod replay;
mod scenario;
mod shrink;
mod stats;

pub use access::*;
pub use compare::*;
pub use journal::*;
pub use markdown::*;
pub use prune::*;
pub use replay::*;
pub use shrink::*;
pub use stats::*;
