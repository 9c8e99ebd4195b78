//! The core of Bridge.
#![allow(dead_code, unused_imports)]

pub mod agent;
pub mod capability;
pub mod check;
mod clock;
mod digest;
pub mod evaluate;
mod fault;
pub mod file;
mod integration;
pub mod lease;
pub mod record;
mod refusal;
mod registry;
mod scrub;
mod secret;
pub mod store;
mod sync;
mod text;

pub use async_trait::async_trait;
pub use jiff::Timestamp;
pub use serde_json::{Value, json};

pub use agent::Script;
pub use clock::Clock;
pub use fault::{Blame, Fault, excerpt};
pub use integration::Integration;
pub use record::{Handle, Outcome, Record, Summary, Verdict};
pub use refusal::{Location, Refusal, Refusals, suggest};
pub use registry::{Registry, Setup};
pub use scrub::{REDACTED, Scrubber};
pub use secret::{Secret, SecretRef, SecretSource};

/// Where a job's result goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OutputKind {
    /// Into the project's journal.
    #[default]
    Finding,
    /// Into the product, through [`Publish`](crate::capability::Publish).
    Artifact,
    /// Into the run's own thread.
    Report,
}
