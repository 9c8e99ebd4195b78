//! Placement: a run in its caller's task, or in the background. Either way it is finished.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::FutureExt as _;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing::Instrument as _;

use super::{Participant, Run};
use crate::base::{Handle, Outcome, StoreError};
use crate::data::{Closing, Entry, Opening, Summary};
use crate::driver::{CleanupThread, Order, Services};

/// A run whose record is open. If it is dropped, at any point, the bridge's clean-up thread gives
/// back its leases and closes it as `interrupted`.
#[must_use = "a run that is dropped is closed as interrupted"]
pub struct Accepted {
    handle: Handle,
    /// `None` once nothing is left to clean up.
    run: Option<Box<Run>>,
    cleanup: Arc<CleanupThread>,
}

impl Accepted {
    pub(crate) async fn open(
        services: &Arc<Services>,
        cleanup: &Arc<CleanupThread>,
        order: Order,
    ) -> Result<Self, StoreError> {
        let mut tries_left = 8;
        loop {
            let opening = order.opening(Handle::random(), services.clock.now());
            match Self::resume(services, cleanup, order.clone(), opening).await {
                Err(StoreError::Taken(_)) if tries_left > 0 => tries_left -= 1,
                opened => return opened,
            }
        }
    }

    /// Opens the record, unless it is one that was opened for a fleet.
    pub(crate) async fn resume(
        services: &Arc<Services>,
        cleanup: &Arc<CleanupThread>,
        order: Order,
        opening: Opening,
    ) -> Result<Self, StoreError> {
        let mut accepted = Self { handle: opening.handle, run: None, cleanup: Arc::clone(cleanup) };
        accepted
            .run
            .insert(Box::new(Run::new(
                Participant::new(services, order, opening),
                Arc::downgrade(cleanup),
            )))
            .lead
            .cx
            .trail
            .open()
            .await?;
        Ok(accepted)
    }

    /// The run's handle.
    pub fn handle(&self) -> Handle {
        self.handle
    }

    /// The run as it stands: open, with no outcome.
    pub fn summary(&self) -> &Summary {
        self.unfinished().lead.cx.trail.writer().summary()
    }

    /// Runs it inline, in the caller's task.
    pub async fn run(mut self) -> Summary {
        let span = tracing::info_span!("run", handle = %self.handle);
        let run = self.unfinished_mut();
        let (services, plan) = (Arc::clone(&run.lead.cx.services), run.lead.cx.order.plan.clone());
        let scope = run.lead.cx.site.scope().clone();
        let summary = async {
            run.work().await;
            Box::pin(run.finish()).await
        };
        let mut summary = summary.instrument(span).await;
        if let Summary { outcome: Some(outcome), handle, turns, leases_held, .. } = &summary {
            tracing::info!(run = %handle, %outcome, turns, leases_held = leases_held.len(), "ended");
        }
        let player = self.run.take().and_then(|run| crate::base::lock(&run.player).take());
        if let Some(mut player) = player {
            Box::pin(services.collect_evaluations(&mut *player, &scope, &mut summary)).await;
        }
        Box::pin(services.evaluate_closed(&plan, &scope, summary)).await
    }

    /// Runs it in the background, on the caller's runtime. It goes on if the handle is dropped,
    /// and is cleaned up if the runtime shuts down.
    pub fn spawn(self) -> Running {
        self.spawn_then(|_| {})
    }

    pub(super) fn spawn_then(self, at_end: impl FnOnce(&Summary) + Send + 'static) -> Running {
        let (summary, cancel) =
            (self.summary().clone(), self.unfinished().lead.cx.deadline.token());
        Running {
            summary: Box::new(summary),
            cancel,
            task: tokio::spawn(self.run().inspect(at_end)),
        }
    }

    pub(super) fn unfinished_mut(&mut self) -> &mut Run {
        self.run.as_mut().unwrap_or_else(|| unreachable!("only `run` finishes it, and consumes it"))
    }

    fn unfinished(&self) -> &Run {
        self.run.as_ref().unwrap_or_else(|| unreachable!("only `run` finishes it, and consumes it"))
    }
}

impl Drop for Accepted {
    fn drop(&mut self) {
        if let Some(mut run) =
            self.run.take().filter(|run| !run.lead.cx.trail.writer().was_refused())
        {
            self.cleanup.spawn(async move { drop(run.finish().await) });
        }
    }
}

impl fmt::Debug for Accepted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Accepted").field(&self.handle).finish()
    }
}

/// A run in the background. Await it for its summary, or drop it and let it go on.
#[derive(Debug)]
pub struct Running {
    summary: Box<Summary>,
    cancel: CancellationToken,
    task: JoinHandle<Summary>,
}

impl Running {
    /// The run's handle.
    pub fn handle(&self) -> Handle {
        self.summary.handle
    }

    /// Stops it. It ends as `interrupted` and gives back its leases.
    pub fn cancel(&self) {
        self.cancel.cancel();
    }
}

impl Future for Running {
    type Output = Summary;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Summary> {
        Pin::new(&mut self.task).poll(cx).map(|joined| {
            joined.unwrap_or_else(|_| {
                let mut summary = (*self.summary).clone();
                let now = jiff::Timestamp::now();
                let closing = Closing::new(Outcome::Interrupted, "its runtime shut down", now);
                summary.absorb(&Entry::Closed(closing.into()));
                summary
            })
        })
    }
}
