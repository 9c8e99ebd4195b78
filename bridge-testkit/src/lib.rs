//! Test support for Bridge.
//!
//! | To | Use |
//! |---|---|
//! | run jobs in `cargo test` | [`Bench`] |
//! | test a host without a product or a model | [`fake`] |
//! | make an integration, an agent or a store fail | [`fault`] |
//! | check an integration or a store against its contract | [`conformance`] |
//!
//! ```
//! use bridge_core::check::{any_reply, oracle};
//! use bridge_core::{Job, Script};
//! use bridge_testkit::{Bench, fake};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> bridge_testkit::Result {
//! let product = fake::Product::new();
//! product.set_answer("terms", "net 45");
//! product.set_reply("terms", ["Globex is on net 45."]);
//!
//! let bench = Bench::new(product.integration()).await?;
//! let job = Job::new("clerk", "Find our payment terms with Globex")
//!     .grant(["conversation.say"])
//!     .agent(Script::new().say("globx terms?"))
//!     .expect(any_reply().contains(oracle("terms")));
//! bench.run(job).await?.assert_passed();
//! assert!(product.live_credentials().is_empty());
//! # Ok(()) }
//! ```

mod bench;
mod call;
pub mod conformance;
#[cfg(feature = "demo")]
pub mod demo;
mod error;
pub mod fake;
pub mod fault;
mod teardown;

pub use bench::{Bench, IntoProject, Ran};
pub use call::Call;
pub use error::{Error, Result};
