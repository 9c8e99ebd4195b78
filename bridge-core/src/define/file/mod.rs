//! Reading the files that users write, with errors that point at a line.

mod section;
mod source;
mod table;

pub use section::*;
pub(crate) use table::*;
