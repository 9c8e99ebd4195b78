//! Many runs: a batch that is worked through once, and a shift that follows the roster.

mod batch;
mod intake;
mod queue;
mod shift;
mod tally;

pub use batch::Batch;
pub use intake::{Declined, Intake};
pub use queue::Queue;
pub use shift::{Roster, Shift};
pub use tally::Tally;
