//! The workflows. Temporal replays them from their histories, so a change to the order of their
//! steps needs `ctx.patched`, and their names and inputs are a stored format.

use std::cell::RefCell;
use std::time::Duration;

use bridge_core::fleet::{ExitReason, Submission, Ticket};
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ChildWorkflowOptions,
    ParentClosePolicy, TimeoutType, WorkflowCancellationToken, WorkflowContext, WorkflowResult,
};

use super::Route;
use super::activities::{Activities, Round};

/// Heartbeats tell a lost worker, so this need only be longer than any run.
const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Work<T> {
    pub(super) route: Route,
    pub(super) on: T,
    pub(super) is_cancelled: bool,
}

/// An activity that is repeated until it succeeds, even in a workflow that is cancelled.
fn insisting(route: &Route, queue: String) -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(LONGEST)
        .task_queue(queue)
        .heartbeat_timeout(route.heartbeat)
        .retry_policy(RetryPolicy::builder().maximum_interval(Duration::from_secs(60)).build())
        .cancellation_token(WorkflowCancellationToken::new())
        .build()
}

/// An activity that is tried once, if a worker takes it in time.
fn once(route: &Route, queue: String) -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(LONGEST)
        .task_queue(queue)
        .heartbeat_timeout(route.heartbeat)
        .schedule_to_start_timeout(route.patience)
        .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .build()
}

fn is_untaken(error: &ActivityExecutionError) -> bool {
    error.as_timeout().is_some_and(|timeout| timeout.timeout_type() == TimeoutType::ScheduleToStart)
}

/// A child that goes on whatever becomes of its parent. A cancel reaches it if `is_cancellable`.
fn child(id: String, is_cancellable: bool) -> ChildWorkflowOptions {
    let options = ChildWorkflowOptions::builder()
        .workflow_id(id)
        .parent_close_policy(ParentClosePolicy::Abandon);
    options.maybe_cancellation_token((!is_cancellable).then(WorkflowCancellationToken::new)).build()
}

/// One page of a batch, and then the next with a new history.
#[workflow]
#[derive(Default)]
pub(crate) struct BatchWorkflow;

#[workflow_methods]
impl BatchWorkflow {
    #[run(name = "bridge.batch")]
    pub(crate) async fn run(
        ctx: &mut WorkflowContext<Self>,
        mut work: Work<Submission>,
    ) -> WorkflowResult<()> {
        let options = insisting(&work.route, work.route.fleet.clone());
        let tickets = ctx.execute_activity(Activities::tickets, work.on, options).await?;
        if tickets.is_empty() {
            return Ok(());
        }
        let (lanes, tickets) =
            (work.on.parallelism.min(tickets.len()), RefCell::new(tickets.into_iter()));
        let (next, is_cancelled) = (
            || tickets.borrow_mut().next(),
            || work.is_cancelled || ctx.cancellation_token().is_cancelled(),
        );
        let start = |ticket: &Ticket| {
            let run = Work {
                route: work.route.clone(),
                on: ticket.clone(),
                is_cancelled: is_cancelled(),
            };
            ctx.start_child_workflow(
                RunWorkflow::run,
                run,
                child(format!("bridge-run-{}", ticket.run), !is_cancelled()),
            )
        };
        let lane = |_| async {
            while let Some(ticket) = next() {
                // A cancel can stop a start, and the run's record still has to be closed.
                let started = match start(&ticket).await {
                    Err(_) => start(&ticket).await,
                    started => started,
                };
                if let Ok(run) = started {
                    _ = run.result().await;
                }
            }
        };
        join_all((0..lanes).map(lane)).await;
        work.is_cancelled = is_cancelled();
        work.on.page += 1;
        ctx.continue_as_new(work, Default::default())?;
        Ok(())
    }
}

/// One run and its clean-up, and then any run that tries it again.
#[workflow]
#[derive(Default)]
pub(crate) struct RunWorkflow;

#[workflow_methods]
impl RunWorkflow {
    #[run(name = "bridge.run")]
    pub(crate) async fn run(
        ctx: &mut WorkflowContext<Self>,
        work: Work<Ticket>,
    ) -> WorkflowResult<()> {
        let Work { route, on: ticket, is_cancelled } = &work;
        let parting = if *is_cancelled {
            Some(ExitReason::Cancelled)
        } else {
            play(ctx, route, ticket).await
        };
        let next = match parting {
            None => Some(ticket.clone()),
            Some(parting) => {
                // Nothing is held for a run that nobody has taken, so any worker can close it.
                let is_idle = parting == ExitReason::Untaken || *is_cancelled;
                let queue = if is_idle {
                    route.fleet.clone()
                } else {
                    route.chores(&ticket.needs.without_device())
                };
                let wound_up = ctx
                    .execute_activity(
                        Activities::wind_up,
                        (ticket.clone(), parting),
                        insisting(route, queue),
                    )
                    .await?;
                if wound_up.is_held {
                    // Apart, so that a product which is down does not hold the batch up.
                    let options = child(format!("bridge-give-back-{}", ticket.run), false);
                    _ = ctx
                        .start_child_workflow(GiveBackWorkflow::run, work.clone(), options)
                        .await;
                }
                wound_up.retry
            }
        };
        if let Some(on) = next {
            ctx.continue_as_new(
                Work { on, is_cancelled: ctx.cancellation_token().is_cancelled(), ..work },
                Default::default(),
            )?;
        }
        Ok(())
    }
}

/// `None` if the workers that fit are there, and all busy.
async fn play(
    ctx: &WorkflowContext<RunWorkflow>,
    route: &Route,
    ticket: &Ticket,
) -> Option<ExitReason> {
    let parting = match ctx
        .execute_activity(
            Activities::episode,
            ticket.clone(),
            once(route, route.episodes(&ticket.needs)),
        )
        .await
    {
        Ok(parting) => return Some(parting),
        Err(error) if is_untaken(&error) => {
            let mut options = once(route, route.chores(&ticket.needs));
            options.schedule_to_start_timeout = Some(route.heartbeat);
            ctx.execute_activity(Activities::roll_call, (), options)
                .await
                .err()
                .filter(is_untaken)
                .map(|_| ExitReason::Untaken)
        }
        Err(_) => Some(ExitReason::Lost),
    };
    if ctx.cancellation_token().is_cancelled() { Some(ExitReason::Cancelled) } else { parting }
}

/// Goes on until a run's leases are back.
#[workflow]
#[derive(Default)]
pub(crate) struct GiveBackWorkflow;

#[workflow_methods]
impl GiveBackWorkflow {
    #[run(name = "bridge.give_back")]
    pub(crate) async fn run(
        ctx: &mut WorkflowContext<Self>,
        work: Work<Ticket>,
    ) -> WorkflowResult<()> {
        let options = insisting(&work.route, work.route.chores(&work.on.needs.without_device()));
        Ok(ctx.execute_activity(Activities::give_back, work.on, options).await?)
    }
}

/// One turn of a job on the roster. A schedule starts no other while it lasts.
#[workflow]
#[derive(Default)]
pub(crate) struct RoundWorkflow;

#[workflow_methods]
impl RoundWorkflow {
    #[run(name = "bridge.round")]
    pub(crate) async fn run(
        ctx: &mut WorkflowContext<Self>,
        work: Work<Round>,
    ) -> WorkflowResult<()> {
        let options = once(&work.route, work.route.chores(&work.on.needs));
        Ok(ctx.execute_activity(Activities::round, (work.route, work.on), options).await?)
    }
}
