//! Placement on a fleet: one process opens the records, and workers that share its store run them.

mod deprecated;
mod submit;
mod ticket;
mod worker;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use deprecated::*;
pub use submit::*;
pub use ticket::*;
pub use worker::*;

use crate::base::{Fault, Handle};
use crate::data::Labels;
use crate::define::Plan;

/// A durable queue in front of workers.
#[async_trait]
pub trait Fleet: std::fmt::Debug + Send + Sync + 'static {
    /// Has the submission's [tickets](crate::Bridge::tickets) worked through, page by page. Once
    /// it returns, every one of them is [finalized](crate::Bridge::finalize) in the end.
    async fn send(&self, submission: &Submission) -> Result<(), Fault>;

    /// Whether every ticket of a submission has been finalized.
    async fn is_done(&self, submission: &Submission) -> Result<bool, Fault>;

    /// Makes these plans the roster of a project, in place of the one that it had.
    async fn schedule(&self, project: &str, roster: &[Plan], terms: &Terms) -> Result<(), Fault>;
}

/// A reference to the runs of one batch, from one page of them on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Submission {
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
