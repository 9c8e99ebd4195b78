//! Suites that check an integration, a device or a store against its contract.
//!
//! ```
//! use bridge_core::store::MemoryStore;
//! use bridge_testkit::{conformance, fake};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! # let project = fake::Product::new().project();
//! conformance::integration(&project).await.assert_conforms();
//!
//! let store = MemoryStore::new();
//! conformance::store(async || Ok(store.sibling())).await.assert_conforms();
//! # }
//! ```

mod accounts;
mod blobs;
mod credentials;
mod device;
mod report;
mod store;
mod suite;
mod witness;
mod work;

use bridge_core::{Bridge, Project};

pub use blobs::blobs;
pub use device::DeviceSuite;
pub use report::{Report, Rule, Status};
pub use store::store;
pub use suite::Suite;

/// Checks each capability that a project's integration declares, against the project's product.
///
/// It changes nothing there but accounts and credentials. A [`Suite`] can be asked to do more.
pub async fn integration(project: &Project) -> Report {
    Suite::new(&Bridge::in_memory(), project).run().await
}
