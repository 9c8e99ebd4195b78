//! Runs in the formats that people and other tools read. In each, the product's text stays text.
//!
//! All but [`junit`] read the history a page at a time and write as they go, the newest run first.
//!
//! ```
//! use bridge_core::{Bridge, store::Query};
//!
//! async fn nightly(bridge: &Bridge) -> Result<(), bridge_cli::render::Error> {
//!     let file = std::io::BufWriter::new(std::fs::File::create("report.html")?);
//!     bridge_cli::render::report(file, bridge, &Query::default().label("build", "nightly")).await
//! }
//! ```

mod collector;
mod csv;
mod cursor;
mod jsonl;
mod junit;
mod markdown;
mod otlp;
pub(crate) mod overview;
pub(crate) mod page;
mod report;

use bridge_core::Fault;
use bridge_core::store::StoreError;

pub use self::csv::csv;
pub use collector::Collector;
pub use jsonl::jsonl;
pub use junit::junit;
pub use markdown::markdown;
pub use otlp::otlp;
pub use report::report;

/// Why an output is not whole.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The history could not be read.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The output could not be written.
    #[error(transparent)]
    Write(#[from] std::io::Error),
    /// A [`Collector`] did not take the traces.
    #[error("the collector did not take the traces: {0}")]
    Collector(Fault),
}
