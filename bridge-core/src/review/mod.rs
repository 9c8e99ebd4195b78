//! Drawing conclusions from many runs: findings, rates, replays, and what to keep.
//!
//! Replays repeat a run that is already counted, so the journal and the statistics leave them out.

mod access;
mod compare;
mod journal;
mod prune;
mod replay;
mod shrink;
mod stats;

pub use access::{Access, Sight};
pub use compare::{Change, Comparison};
pub use journal::{Finding, Status, markdown};
pub use prune::{Pruned, Retention};
pub use replay::Replay;
pub use shrink::{Extent, Shrunk};
pub use stats::{Latency, Rates, Stats};
