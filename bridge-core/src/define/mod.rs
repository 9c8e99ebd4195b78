//! From files and builders to a [`Plan`]: projects, jobs, grants and the gate.

mod file;
mod gate;
mod plan;
mod project;
mod registry;

pub use file::*;
pub(crate) use gate::*;
pub use plan::*;
pub use project::*;
pub use registry::*;
