//! Many runs: a batch that is worked through once, and a shift that follows the roster.

mod batch;
mod intake;
mod queue;
mod shift;
mod tally;

pub use batch::*;
pub use intake::*;
pub use queue::*;
pub use shift::*;
pub use tally::*;
