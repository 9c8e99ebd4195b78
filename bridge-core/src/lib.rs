//! Drive other people's applications with synthetic staff, and keep a trail of what each was
//! allowed, told, did and found.
//!
//! An [`Integration`] says what a product can do. A [`Project`] is one use of it, with [`Actor`]s
//! and [`Job`]s. Defining a job gives a [`Plan`], or every [refusal](Refusals) at once. A
//! [`Bridge`] runs plans, and keeps a [`Record`] of each run.
//!
//! ```
//! use bridge_core::{Actor, Bridge, Job, Outcome, Project, Script};
//! # use bridge_core::{Fault, Integration, async_trait, capability::*};
//! # struct Shop;
//! # #[async_trait]
//! # impl Target for Shop {
//! #     async fn health(&self, _: &Site) -> Result<Health, Fault> { Ok(Health::up("open")) }
//! # }
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let shop = Integration::new("shop", "1.0.0", Shop);
//!
//! let project = Project::new("acme", shop, "https://shop.example").with_actor("ann", Actor::new());
//! let job = Job::new("ann", "Look around").agent(Script::new().report("All quiet."));
//!
//! let bridge = Bridge::in_memory();
//! let run = bridge.run(&project.define(job)?).await?;
//! assert_eq!(run.outcome, Some(Outcome::Completed));
//! println!("{}", bridge.record(run.handle).await?);
//! # Ok(()) }
//! ```
//!
//! Four invariants never bend:
//!
//! 1. The tool list is the permission boundary. An [agent] returns data, and one gate stands
//!    between it and the product. The gate is no sandbox for hostile code in the same process.
//! 2. A credential is given back on every exit, planned or not. See [`lease`].
//! 3. An [`Event`] carries a reference, never content.
//! 4. The agent's own answers are never the oracle. See [`check`].
//!
//! This crate has no HTTP, database or signal handling, and no global state. Products, models and
//! stores are in `bridge-integrations`, and test support is in `bridge-testkit`.

mod accounts;
pub mod agent;
pub mod blob;
mod bridge;
mod cancel;
pub mod capability;
mod ceiling;
pub mod check;
mod clock;
pub mod device;
mod digest;
pub mod evaluate;
mod event;
mod fault;
pub mod file;
pub mod fleet;
pub mod habit;
mod integration;
pub mod lease;
mod notes;
#[cfg(feature = "os")]
pub mod os;
mod plan;
mod probe;
pub mod project;
pub mod record;
mod refusal;
mod registry;
pub mod review;
mod run;
mod scrub;
mod secret;
pub mod store;
mod sync;
mod text;
pub mod voice;
mod work;

pub use async_trait::async_trait;
pub use bytes::Bytes;
pub use jiff::Timestamp;
pub use serde_json::{Value, json};

pub use accounts::Retired;
pub use agent::Script;
pub use bridge::{Bridge, Builder};
pub use ceiling::Ceiling;
pub use clock::Clock;
pub use event::{Event, EventKind, Events, Missed};
pub use fault::{Blame, Fault, excerpt};
pub use habit::Habits;
pub use integration::Integration;
pub use plan::{PUBLISH, Plan, SAY};
pub use probe::Probe;
pub use project::{Actor, Budget, Decider, Job, Limits, OutputKind, Project, Skill};
pub use record::{Handle, Outcome, Record, Summary, Verdict};
pub use refusal::{Location, Refusal, Refusals, suggest};
pub use registry::{Registry, Setup};
pub use run::{Accepted, Order, Running};
pub use scrub::{REDACTED, Scrubber};
pub use secret::{Secret, SecretRef, SecretSource};
pub use text::printable;
pub use work::{Batch, Declined, Intake, Queue, Roster, Shift, Tally};
