//! One run of a plan, before it is accepted.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::Meter;
use crate::base::Handle;
use crate::data::{Labels, Opening};
use crate::define::{Plan, Row};
use crate::driver::Stop;

/// One run of a plan: its seed and its labels. A `&Plan` turns into one with a random seed.
///
/// A plan with data, several actors or devices, or `after` stands for several runs; put it in a
/// [`Batch`](crate::Batch).
#[derive(Debug, Clone)]
#[must_use]
pub struct Order {
    pub(crate) plan: Plan,
    pub(crate) actor: usize,
    pub(crate) row: Option<Row>,
    pub(crate) after: Option<Handle>,
    pub(crate) replay_of: Option<Handle>,
    pub(crate) device_query: Option<String>,
    /// Whether the job's device is left unopened.
    pub(crate) without_device: bool,
    pub(crate) seed: u64,
    pub(crate) labels: Labels,
    /// The budget of the shift that it is part of.
    pub(crate) meter: Option<Arc<Meter>>,
    /// It waits for a place in each of these, and keeps it to its end.
    pub(crate) slots: Vec<Arc<Semaphore>>,
    /// Why it cannot run. It still leaves a record, so that nothing is dropped in silence.
    pub(crate) preset_error: Option<Stop>,
    pub(crate) parent: Option<Parent>,
}

/// What a run takes over from the run that it is a part of.
#[derive(Debug, Clone)]
pub(crate) struct Parent {
    pub(crate) run: Handle,
    /// The run that is a part of no other. Fresh accounts belong to it.
    pub(crate) root: Handle,
    pub(crate) cancel: CancellationToken,
    pub(crate) meters: Vec<Arc<Meter>>,
}

impl Order {
    /// Sets the seed, which decides the actor's habits.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Files the run under a label, such as the product's version.
    pub fn label(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.insert(name.into(), value.into());
        self
    }

    /// The order that an opening was made from.
    pub(crate) fn reopened(plan: &Plan, opening: &Opening) -> Self {
        let Opening { row, after, device_query, seed, labels, .. } = opening.clone();
        let actor =
            plan.job().actors.iter().position(|name| *name == opening.actor).unwrap_or_default();
        Self { actor, row, after, device_query, seed, labels, preset_error: None, ..plan.into() }
    }

    /// The order for a part of this run.
    pub(crate) fn part(&self, plan: &Plan, parent: Parent) -> Self {
        let device_query = self.device_query.clone().filter(|_| plan.job().device_uri.is_some());
        let (seed, labels) = (self.seed, self.labels.clone());
        Self { device_query, seed, labels, preset_error: None, parent: Some(parent), ..plan.into() }
    }

    pub(crate) fn opening(&self, handle: Handle, at: Timestamp) -> Opening {
        let (project, job) = (self.plan.project(), self.plan.job());
        let integration = project.integration();
        Opening {
            handle,
            integration: format!("{}@{}", integration.name(), integration.version()),
            address: project.address().to_owned(),
            errand: job.errand.clone(),
            output_kind: job.output_kind,
            seed: self.seed,
            labels: self.labels.clone(),
            row: self.row.clone(),
            after: self.after,
            replay_of: self.replay_of,
            part_of: self.parent.as_ref().map(|parent| parent.run),
            device_uri: job.device_uri.clone(),
            device_query: self.device_query.clone(),
            ..Opening::new(project.name(), job.name(), self.plan.actor(self.actor).0, at)
        }
    }
}

impl From<&Plan> for Order {
    fn from(plan: &Plan) -> Self {
        let several = || Stop::errored("this job stands for several runs, so it needs a `Batch`");
        Self {
            plan: plan.clone(),
            actor: 0,
            row: None,
            after: None,
            replay_of: None,
            device_query: plan.job().device_queries.first().cloned(),
            without_device: false,
            seed: crate::base::random_seed(),
            labels: Labels::new(),
            meter: None,
            slots: Vec::new(),
            parent: None,
            preset_error: (!plan.is_single()).then(several),
        }
    }
}
