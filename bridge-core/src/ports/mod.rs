//! The traits that adapters implement, and the [`Scope`] that they are given.

mod agent;
mod blob;
mod capability;
mod device;
mod evaluator;
mod integration;
mod lease;
mod procedure;
mod session;
mod store;
mod voice;

pub use agent::*;
pub use blob::*;
pub use capability::*;
pub use device::*;
pub use evaluator::*;
pub use integration::*;
pub use lease::*;
pub use procedure::*;
pub use session::*;
pub use store::*;
pub use voice::*;
