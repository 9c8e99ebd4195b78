//! Reading the files that users write, with errors that point at a line.
//!
//! An integration that takes settings reads them through a [`Section`], and so gets the same
//! messages as the project file itself: every unknown key at once, each with its nearest match.

pub mod duration;
mod section;
mod source;
mod table;
mod text;

pub use section::Section;
pub(crate) use table::read_table;
pub use text::read_text;
