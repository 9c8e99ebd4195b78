//! What a host's process needs: runs in a process of their own, and enough open files.
//!
//! ```no_run
//! use bridge_core::{Batch, Project};
//! use bridge_integrations::{process, registry};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     process::enter(registry);
//!     let project = Project::load("bridge.toml", &registry())?;
//!     let batch = Batch::new(project.plans(["ask-terms"])?);
//!     let runs = process::Detach::new(batch, ".bridge").start()?;
//!     println!("{} goes on without us", runs[0].handle);
//!     Ok(())
//! }
//! ```

mod child;
mod detach;
mod files;

pub use child::enter;
pub use detach::Detach;
pub use files::{room_for_runs, room_for_runs_of};
