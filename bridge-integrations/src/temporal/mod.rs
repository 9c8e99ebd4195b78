//! A [fleet](bridge_core::fleet) on Temporal. Its histories hold handles, names and hashes only.
//!
//! ```no_run
//! # use std::sync::Arc;
//! # use bridge_core::{Batch, Bridge, Project, fleet::Fleet};
//! use bridge_integrations::temporal::{Temporal, Worker};
//!
//! # async fn both(bridge: Bridge, project: Project) -> Result<(), Box<dyn std::error::Error>> {
//! let temporal = Temporal::at("http://127.0.0.1:7233").connect().await?;
//!
//! // In each worker, whose bridge is on the shared store:
//! let worker = Worker::new(temporal.clone(), bridge.clone(), [project.clone()]).has("browser");
//! worker.work(std::future::pending()).await?;
//!
//! // In the sender:
//! let fleet: Arc<dyn Fleet> = Arc::new(temporal);
//! let mut runs = bridge.submit(Batch::new(project.plans(["ask-terms"])?), &fleet).await?;
//! while let Some(run) = runs.next().await {
//!     println!("{:?}", run?.outcome);
//! }
//! # Ok(()) }
//! ```

mod activities;
mod connect;
mod route;
mod schedules;
mod worker;
mod workflows;

use async_trait::async_trait;
use bridge_core::fleet::{Fleet, Submission, Terms};
use bridge_core::{Fault, Plan, excerpt};
use temporalio_client::errors::WorkflowStartError;
use temporalio_client::grpc::WorkflowService as _;
use temporalio_client::tonic::IntoRequest as _;
use temporalio_client::{
    Client, NamespacedClient as _, UntypedWorkflow, WorkflowExecutionStatus, WorkflowStartOptions,
};
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;

pub use connect::Builder;
pub use worker::Worker;

use route::Route;
use workflows::{BatchWorkflow, Work};

/// One fleet on a Temporal server. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Temporal {
    client: Client,
    route: Route,
}

impl Temporal {
    async fn check_manned(&self) -> Result<(), Fault> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.namespace(),
            task_queue: Some(TaskQueue { name: self.route.fleet.clone(), ..Default::default() }),
            task_queue_type: TaskQueueType::Workflow.into(),
            ..Default::default()
        };
        let queue = self
            .client
            .clone()
            .describe_task_queue(request.into_request())
            .await
            .map_err(failed)?;
        match queue.get_ref().pollers[..] {
            [] => Err(Fault::ours(format!(
                "no worker has joined the fleet `{}`; start one with `bridge worker`",
                self.route.fleet
            ))),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Fleet for Temporal {
    async fn send(&self, consignment: &Submission) -> Result<(), Fault> {
        self.check_manned().await?;
        let options = WorkflowStartOptions::new(&self.route.fleet, batch_id(consignment)).build();
        let work = Work { route: self.route.clone(), on: *consignment, is_cancelled: false };
        match self.client.start_workflow(BatchWorkflow::run, work, options).await {
            Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
            Err(error) => Err(failed(error)),
        }
    }

    async fn is_done(&self, consignment: &Submission) -> Result<bool, Fault> {
        use WorkflowExecutionStatus::{ContinuedAsNew, Paused, Running};
        let batch = self.client.get_workflow_handle::<UntypedWorkflow>(batch_id(consignment));
        Ok(!matches!(
            batch.describe(Default::default()).await.map_err(failed)?.status(),
            Running | ContinuedAsNew | Paused
        ))
    }

    async fn schedule(&self, project: &str, roster: &[Plan], terms: &Terms) -> Result<(), Fault> {
        schedules::replace(self, project, roster, terms).await
    }
}

fn batch_id(consignment: &Submission) -> String {
    format!("bridge-batch-{}", consignment.id)
}

fn failed(error: impl std::fmt::Display) -> Fault {
    Fault::ours(format!("Temporal: {}", excerpt(&error.to_string())))
}
