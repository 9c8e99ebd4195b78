//! Fault injection: delays, errors, panics and crashes at named points.
//!
//! [`Faults`] wraps an integration, an agent and a store. Every [`Call`](crate::Call) through a
//! wrapper passes two [`Point`]s, one before it has any effect and one after it has had all.
//!
//! ```
//! use bridge_core::store::MemoryStore;
//! use bridge_core::{Bridge, Job, Script};
//! use bridge_testkit::fault::{Effect, Faults};
//! use bridge_testkit::{Call, fake};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> bridge_testkit::Result {
//! let (product, store, faults) = (fake::Product::new(), MemoryStore::new(), Faults::new());
//! faults.once(Call::Issue.after(), Effect::Crash);
//!
//! let job = Job::new("clerk", "Look around").agent(Script::new().report("All quiet."));
//! let plan = faults.project(product.project()).define(job)?;
//! Bridge::new(faults.store(store.sibling())).run(&plan).await?;
//! assert_eq!(product.live_credentials().len(), 1);
//!
//! Bridge::new(store).sweep(&[product.project()]).await?;
//! assert!(product.live_credentials().is_empty());
//! # Ok(()) }
//! ```

mod agent;
mod integration;
mod point;
mod schedule;
mod store;

pub use point::{Effect, Point};
pub use schedule::Faults;

/// A capability, an agent or a store whose calls pass the fault points.
struct Faulty<T> {
    inner: T,
    faults: Faults,
}

impl Faults {
    fn wrap<T>(&self, inner: T) -> Faulty<T> {
        Faulty { inner, faults: self.clone() }
    }
}
