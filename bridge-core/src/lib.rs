//! Drive other people's applications with synthetic staff, and keep a trail of what each was
//! allowed, told, did and found.
//!
//! This is a whole host: a product with one tool, an actor, a job with a check, and its run.
//!
//! ```
//! use bridge_core::capability::{
//!     Args, Catalog, Health, Param, Signature, Site, Target, ToolResult, Tools, Visit,
//! };
//! use bridge_core::check::result;
//! use bridge_core::{Actor, Bridge, Fault, Integration, Job, Project, Script, async_trait, json};
//!
//! struct Shop;
//!
//! #[async_trait]
//! impl Target for Shop {
//!     async fn health(&self, _site: &Site) -> Result<Health, Fault> {
//!         Ok(Health::up("open"))
//!     }
//! }
//!
//! #[async_trait]
//! impl Tools for Shop {
//!     fn catalog(&self) -> Catalog {
//!         [Signature::new("price", "What an item costs.").param("item", Param::String)].into()
//!     }
//!
//!     async fn call(&self, _visit: &Visit, _tool: &str, args: &Args) -> Result<ToolResult, Fault> {
//!         Ok(ToolResult::ok(json!({ "item": args["item"], "cents": 250 })))
//!     }
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let shop = Integration::new("shop", "1.0.0", Shop).with_tools(Shop);
//!     let project = Project::new("acme", shop, "https://shop.example")
//!         .with_actor("ann", Actor::new().permit(["price"]));
//!     let job = Job::new("ann", "Find out what tea costs")
//!         .grant(["price"])
//!         .agent(Script::new().call("price", json!({ "item": "tea" })))
//!         .expect(result("price").path("$.cents").equals(250));
//!
//!     let bridge = Bridge::in_memory();
//!     let run = bridge.run(&project.define(job)?).await?;
//!     assert!(run.passed());
//!     println!("{}", bridge.record(run.handle).await?);
//!     Ok(())
//! }
//! ```
//!
//! # Products
//!
//! An [`Integration`] says what a product can do, with one trait for each [`capability`]. Leave out
//! what the product does not have: a job that needs it is refused before anything runs. Most HTTP
//! products need no Rust, since `bridge-integrations` reads their integration from a manifest.
//!
//! # Projects, actors and jobs
//!
//! A [`Project`] is one use of an integration: an address, references to secrets, and [`Actor`]s.
//! An actor's *permit* is all that it may ever do. A [`Job`] sends it on an errand with a *grant*
//! from that permit. [`Project::define`] gives a [`Plan`], or every [refusal](Refusals) at once.
//!
//! # Who plays the actor
//!
//! A [`Script`] is a fixed list of [steps](agent::ScriptStep), for one actor or several. Any other
//! [`agent`], such as a model or a closure, decides each move. With a [`Session`], your own code
//! makes the calls and reads the answers.
//!
//! # Runs and records
//!
//! A [`Bridge`] runs plans: once, in a [`Batch`], or all day in a [`Shift`]. Each run leaves a
//! [`Record`] in a [`store`]. Its [`check`]s decide the [`Outcome`], and [`review`] turns many runs
//! into findings, rates and replays.
//!
//! # Invariants
//!
//! 1. The tool list is the permission boundary. An [agent] returns data, and one gate stands
//!    between it and the product. The gate is no sandbox for hostile code in the same process.
//! 2. A credential is given back on every exit, planned or not. See [`lease`].
//! 3. An [`Event`] carries a reference, never content.
//! 4. The agent's own answers are never the oracle. See [`check`].
//!
//! This crate has no HTTP client and no database. Products, models and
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
