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

mod base;
mod data;
mod define;
mod driver;
mod facade;
mod ops;
mod ports;

pub use async_trait::async_trait;
pub use bytes::Bytes;
pub use jiff::Timestamp;
pub use serde_json::{Value, json};

#[cfg(feature = "os")]
pub use base::os;
pub use base::template;
pub use base::{
    Blame, Ceiling, Clock, Fault, FaultKind, Handle, Location, Outcome, PUBLISH, REDACTED, Refusal,
    Refusals, SAY, Scrubber, Secret, SecretRef, SecretSource, Verdict, excerpt, printable, suggest,
};
pub use data::{Event, EventKind, Events, Habits, Missed, OutputKind, Record, Script, Summary};
pub use define::{Actor, Budget, Decider, Job, Limits, Plan, Project, Registry, Setup, Skill};
pub use driver::{Accepted, Order, Running};
pub use facade::*;
pub use ops::{
    Batch, Bridge, Builder, Declined, Intake, Probe, Queue, Retired, Roster, Shift, Tally,
};
pub use ports::{Integration, Session};
