//! What a run leaves behind.

mod entry;
mod outcome;
mod step;
mod story;
mod summary;
mod whole;

pub use entry::*;
pub use outcome::*;
pub use step::*;
pub use summary::*;
pub use whole::*;

/// The version of the entries that this release writes. It reads this one and all before it.
pub const FORMAT: u32 = 2;
