//! A process that works for a fleet.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bridge_core::fleet::Needs;
use bridge_core::{Bridge, Fault, Handle, Project};
use futures::future::try_join_all;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};

use super::activities::Activities;
use super::workflows::{BatchWorkflow, GiveBackWorkflow, RoundWorkflow, RunWorkflow};
use super::{Temporal, failed};

const CHORES_AT_ONCE: usize = 256;
const SWEEP_EVERY: Duration = Duration::from_secs(60);
/// Longer than a run goes on trying to give a lease back.
const LAST_WAIT: Duration = Duration::from_secs(40);

/// Takes the runs of its projects that it has the means for.
#[must_use]
pub struct Worker {
    temporal: Temporal,
    activities: Activities,
    has: Vec<String>,
    parallelism: usize,
    drain: Duration,
}

impl Worker {
    /// A worker under a random name. The bridge must be on the store that the senders use.
    pub fn new(
        temporal: Temporal,
        bridge: Bridge,
        projects: impl IntoIterator<Item = Project>,
    ) -> Self {
        let (name, projects) = (Handle::random().to_string(), projects.into_iter().collect());
        let activities =
            Activities { name, bridge, projects, warn: |message| tracing::warn!("{message}") };
        Self {
            temporal,
            activities,
            has: Vec::new(),
            parallelism: 128,
            drain: Duration::from_secs(10),
        }
    }

    /// Its name on the records of its runs.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.activities.name = name.into();
        self
    }

    /// Says that it has something that runs [need](Needs): `browser`, `adb:emulator-5554`, a network.
    pub fn has(mut self, thing: impl Into<String>) -> Self {
        self.has.push(thing.into());
        self
    }

    /// The most runs that it has going at once, for each distinct need. 128 by default.
    pub fn parallelism(self, most: usize) -> Self {
        Self { parallelism: most.max(1), ..self }
    }

    /// How long runs may go on after it is told to stop. 10 s by default.
    pub fn drain(self, drain: Duration) -> Self {
        Self { drain, ..self }
    }

    /// Tells of trouble through this, and not through `tracing`.
    pub fn warnings(mut self, warn: fn(&str)) -> Self {
        self.activities.warn = warn;
        self
    }

    /// The needs of its projects' jobs that it meets.
    pub fn meets(&self) -> BTreeSet<Needs> {
        let jobs = self
            .activities
            .projects
            .iter()
            .flat_map(|project| project.jobs().map(move |job| (project, job)));
        let needs = jobs.flat_map(|(project, job)| project.needs_of(job));
        needs
            .flat_map(|needs| [needs.without_device(), needs])
            .filter(|needs| needs.are_met_by(&self.has))
            .collect()
    }

    /// Works and sweeps until `stop` ends. It then takes no more runs, gives those it has a while
    /// to finish, and interrupts the rest. The future is not `Send`: await it in `main`.
    ///
    /// # Errors
    /// If Temporal refuses the worker.
    pub async fn work(self, stop: impl Future<Output = ()>) -> Result<(), Fault> {
        let (route, Activities { bridge, projects, warn, .. }) =
            (&self.temporal.route, &self.activities);
        let mut queues = BTreeMap::from([(route.fleet.clone(), CHORES_AT_ONCE)]);
        for needs in self.meets() {
            queues.extend([
                (route.episodes(&needs), self.parallelism),
                (route.chores(&needs), CHORES_AT_ONCE),
            ]);
        }
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(failed)?;
        let worker = |(queue, slots)| {
            temporalio_sdk::Worker::new(
                &runtime,
                self.temporal.client.clone(),
                self.options(queue, slots)?,
            )
            .map_err(failed)
        };
        let mut workers = queues.into_iter().map(worker).collect::<Result<Vec<_>, _>>()?;
        let shutdowns = Vec::from_iter(workers.iter().map(temporalio_sdk::Worker::shutdown_handle));
        let wind_down = async {
            stop.await;
            shutdowns.iter().for_each(|shut_down| shut_down());
            tokio::time::sleep(self.drain).await;
            bridge.interrupt("its worker was stopped");
            // With Temporal out of reach, the SDK would go on trying to report.
            tokio::time::sleep(LAST_WAIT).await;
        };
        let sweeping = async {
            loop {
                bridge
                    .sweep(projects)
                    .await
                    .err()
                    .into_iter()
                    .for_each(|error| warn(&format!("the sweep failed: {error}")));
                tokio::time::sleep(SWEEP_EVERY).await;
            }
        };
        tokio::select! {
            worked = try_join_all(workers.iter_mut().map(temporalio_sdk::Worker::run)) => worked.map(drop).map_err(failed),
            () = wind_down => Ok(()),
            never = sweeping => never,
        }
    }

    fn options(&self, queue: String, slots: usize) -> Result<WorkerOptions, Fault> {
        let (has_workflows, fixed) =
            (queue == self.temporal.route.fleet, FixedSizeSlotSupplier::new);
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(fixed(slots))
            .workflow_task_slot_supplier(fixed(CHORES_AT_ONCE))
            .local_activity_task_slot_supplier(fixed(1))
            .nexus_task_slot_supplier(fixed(1));
        let mut options = WorkerOptions::new(queue)
            .register_activities(self.activities.clone())
            .tuner(tuner.build())
            .client_identity_override(self.activities.name.clone())
            .max_heartbeat_throttle_interval(Duration::from_secs(2))
            .build();
        if has_workflows {
            options.register_workflow::<BatchWorkflow>().map_err(failed)?;
            options.register_workflow::<RunWorkflow>().map_err(failed)?;
            options.register_workflow::<GiveBackWorkflow>().map_err(failed)?;
            options.register_workflow::<RoundWorkflow>().map_err(failed)?;
        }
        Ok(options)
    }
}

impl std::fmt::Debug for Worker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Worker")
            .field("name", &self.activities.name)
            .field("has", &self.has)
            .finish_non_exhaustive()
    }
}
