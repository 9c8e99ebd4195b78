//! Reading the files that users write, with errors that point at a line.

mod delimited;
mod join;
mod packed;
mod section;
mod source;
mod table;
#[cfg(feature = "workbook")]
mod workbook;

pub(crate) use packed::*;
pub use section::*;
pub(crate) use table::*;
