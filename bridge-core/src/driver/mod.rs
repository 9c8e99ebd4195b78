//! One run from its opening entry to its last lease.

mod accounts;
mod active;
mod cleanup;
mod evaluate;
mod lessons;
mod meter;
mod mirror;
mod notes;
mod order;
mod returns;
mod run;
mod services;
mod undo;

pub(crate) use accounts::*;
pub(crate) use active::*;
pub(crate) use cleanup::*;
pub(crate) use lessons::*;
pub(crate) use meter::*;
pub(crate) use mirror::*;
pub use order::*;
pub use run::*;
pub(crate) use services::*;
pub(crate) use undo::*;
