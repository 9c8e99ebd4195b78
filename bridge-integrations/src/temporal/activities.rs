//! The activities: each is one call of the bridge. Their errors go into Temporal's history, so
//! they say what failed and leave the cause to the worker's own warnings.

use std::sync::Arc;
use std::time::Duration;

use bridge_core::fleet::{ExitReason, Finalized, Fleet, Needs, Submission, Terms, Ticket};
use bridge_core::{Batch, Bridge, Outcome, Project};
use serde::{Deserialize, Serialize};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use super::{Route, Temporal};

/// The SDK sends only as many of these as the timeout calls for.
const BEAT: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(crate) struct Activities {
    pub(super) name: String,
    pub(super) bridge: Bridge,
    pub(super) projects: Arc<[Project]>,
    pub(super) warn: fn(&str),
}

/// A scheduled job and those that follow it, each with its fingerprint.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Round {
    pub(super) needs: Needs,
    pub(super) jobs: Vec<(String, String)>,
    pub(super) terms: Terms,
}

#[activities]
impl Activities {
    #[activity(name = "bridge.tickets")]
    pub(crate) async fn tickets(
        self: Arc<Self>,
        ctx: ActivityContext,
        page: Submission,
    ) -> Result<Vec<Ticket>, ActivityError> {
        beating(&ctx, self.bridge.tickets(&page))
            .await
            .map_err(|error| self.trouble("a batch could not be read", error))
    }

    #[activity(name = "bridge.episode")]
    pub(crate) async fn episode(
        self: Arc<Self>,
        ctx: ActivityContext,
        ticket: Ticket,
    ) -> Result<ExitReason, ActivityError> {
        let taking =
            beating(&ctx, self.bridge.claim(&ticket, self.project(&ticket.needs)?, &self.name));
        let Some(run) =
            taking.await.map_err(|error| self.trouble("a run could not be taken up", error))?
        else {
            return Ok(ExitReason::Ended);
        };
        let mut running = run.spawn();
        tokio::select! {
            run = beating(&ctx, &mut running) => {
                let was_stopped = self.bridge.is_interrupted() && run.outcome == Some(Outcome::Interrupted);
                return Ok(if was_stopped { ExitReason::Lost } else { ExitReason::Ended });
            }
            () = ctx.cancelled() => running.cancel(),
        }
        beating(&ctx, running).await;
        Ok(ExitReason::Cancelled)
    }

    /// Whoever answers has what its queue stands for.
    #[activity(name = "bridge.roll_call")]
    pub(crate) async fn roll_call(
        _ctx: ActivityContext,
        _nothing: (),
    ) -> Result<(), ActivityError> {
        Ok(())
    }

    #[activity(name = "bridge.wind_up")]
    pub(crate) async fn wind_up(
        self: Arc<Self>,
        ctx: ActivityContext,
        input: (Ticket, ExitReason),
    ) -> Result<Finalized, ActivityError> {
        let winding = beating(&ctx, self.bridge.finalize(&input.0, input.1, &self.projects));
        winding.await.map_err(|error| self.trouble("a run could not be wound up", error))
    }

    #[activity(name = "bridge.give_back")]
    pub(crate) async fn give_back(
        self: Arc<Self>,
        ctx: ActivityContext,
        ticket: Ticket,
    ) -> Result<(), ActivityError> {
        match beating(&ctx, self.bridge.finalize(&ticket, ExitReason::Ended, &self.projects)).await
        {
            Ok(wound_up) if wound_up.is_held => {
                Err(self.trouble("a lease is still held", ticket.run))
            }
            wound_up => wound_up
                .map(drop)
                .map_err(|error| self.trouble("a run could not be wound up", error)),
        }
    }

    #[activity(name = "bridge.round")]
    pub(crate) async fn round(
        self: Arc<Self>,
        ctx: ActivityContext,
        input: (Route, Round),
    ) -> Result<(), ActivityError> {
        let (route, Round { needs, jobs, terms }) = input;
        let (project, refused) =
            (self.project(&needs)?, "the roster was made from another copy of the project");
        let plan = |(job, fingerprint): &(String, String)| {
            let plan = project.plan(job).ok().filter(|plan| plan.fingerprint() == *fingerprint);
            plan.ok_or_else(|| self.trouble(refused, job))
        };
        let plans = jobs.iter().map(plan).collect::<Result<Vec<_>, _>>()?;
        if plans
            .iter()
            .filter_map(|plan| plan.job().timetable())
            .any(|times| !times.is_open_at(self.bridge.now()))
        {
            return Ok(());
        }
        let batch = terms
            .labels
            .into_iter()
            .fold(Batch::new(plans), |batch, (name, value)| batch.label(name, value));
        let fleet: Arc<dyn Fleet> = Arc::new(Temporal { client: ctx.client(), route });
        let round = async {
            let mut runs = self
                .bridge
                .submit(batch, &fleet)
                .await
                .map_err(|fault| self.trouble("a round could not be sent", fault))?;
            // A worker that stops leaves the runs to the others.
            tokio::select! {
                biased;
                () = self.bridge.interrupted() => {}
                () = async { while runs.next().await.is_some() {} } => {}
            }
            Ok(())
        };
        beating(&ctx, round).await
    }
}

impl Activities {
    fn project(&self, needs: &Needs) -> Result<&Project, ActivityError> {
        let project = self.projects.iter().find(|project| project.name() == needs.project);
        project.ok_or_else(|| self.trouble("this worker lacks a project", &needs.project))
    }

    fn trouble(&self, what: &'static str, cause: impl std::fmt::Display) -> ActivityError {
        (self.warn)(&format!("{what}: {cause}"));
        std::io::Error::other(what).into()
    }
}

async fn beating<T>(ctx: &ActivityContext, work: impl Future<Output = T>) -> T {
    let beats = async {
        loop {
            tokio::time::sleep(BEAT).await;
            _ = ctx.record_heartbeat(()).await;
        }
    };
    tokio::select! {
        done = work => done,
        never = beats => never,
    }
}
