//! What a run leaves behind.
//!
//! A run appends [`Entry`]s and never rewrites one, so a run that was killed still opens. A
//! [`Record`] is all of a run's entries folded together, and a [`Summary`] is the part of it that
//! lists, the journal and statistics need.

mod entry;
mod handle;
mod outcome;
mod step;
mod story;
mod summary;
mod whole;

pub use entry::{Closing, Entry, Labels, Opening, Preparation, SkillStamp, Who};
pub use handle::{Handle, NotAHandle};
pub use outcome::{Basis, Diagnosis, Flag, Outcome, Sighting, Verdict};
pub use step::{Author, Deed, Step};
pub use summary::Summary;
pub use whole::{Conditions, Errand, How, Record};

/// The version of the entries that this release writes. It reads this one and all before it.
pub const FORMAT: u32 = 1;
