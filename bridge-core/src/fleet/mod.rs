//! Placement on a fleet: one process opens the records, and workers that share its store run them.
//!
//! The store holds what each run is to do, and the [`Fleet`] carries only [`Ticket`]s, which refer
//! to it. The rules are here; the queue behind them is the fleet's.
//!
//! ```text
//! sender:  consign ─ open the records ─ Fleet::send ─ disown ─ follow
//! worker:  tickets ─ take_up ─ run ─ wind_up
//! ```

mod consign;
mod ticket;
mod worker;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use consign::Consigned;
pub use ticket::{Needs, Ticket};
pub use worker::{Parting, WoundUp};

use crate::record::Labels;
use crate::{Fault, Handle, Plan};

/// A durable queue in front of workers.
#[async_trait]
pub trait Fleet: std::fmt::Debug + Send + Sync + 'static {
    /// Has the consignment's [tickets](crate::Bridge::tickets) worked through, page by page. Once
    /// it returns, every one of them is [wound up](crate::Bridge::wind_up) in the end.
    async fn send(&self, consignment: &Consignment) -> Result<(), Fault>;

    /// Whether every ticket of a consignment has been wound up.
    async fn is_done(&self, consignment: &Consignment) -> Result<bool, Fault>;

    /// Makes these plans the roster of a project, in place of the one that it had.
    async fn schedule(&self, project: &str, roster: &[Plan], terms: &Terms) -> Result<(), Fault>;
}

/// A reference to the runs of one batch, from one page of them on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Consignment {
    /// Its name, which is no run's.
    pub id: Handle,
    /// The page to work on.
    pub page: u32,
    /// The most runs that go at once, in the whole fleet.
    pub parallelism: usize,
}

/// What holds for every run of a roster on a fleet.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Terms {
    /// The labels that they are filed under.
    pub labels: Labels,
    /// When the last may start.
    pub until: Option<Timestamp>,
}
