//! Many runs: a batch that is worked through once, and a shift that follows the roster.

mod batch;
mod queue;
mod shift;
mod tally;

pub use batch::Batch;
pub use queue::Queue;
pub use shift::{Roster, Shift};
pub use tally::Tally;
