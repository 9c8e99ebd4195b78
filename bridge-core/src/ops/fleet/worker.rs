//! The worker's side: claiming a run once, and finalizing it whatever became of it.

use serde::{Deserialize, Serialize};

use super::submit::SHELF;
use super::{Submission, Ticket};
use crate::base::{FaultKind, Handle, Outcome, StoreError};
use crate::data::{Deed, Entry, Opening, Step, Summary};
use crate::define::Project;
use crate::driver::{Accepted, Order, Services};
use crate::ops::Bridge;

/// Why a worker no longer has a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ExitReason {
    /// The worker saw it to its end.
    Ended,
    /// The worker died, was stopped or fell silent.
    Lost,
    /// It was called off in the fleet.
    Cancelled,
    /// No worker has what it needs.
    Untaken,
}

/// What is left of a run that has been finalized.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finalized {
    /// Whether a lease is still held, so that it has to be finalized again.
    pub is_held: bool,
    /// What to offer the workers next: the new run that tries it again, or the same ticket if its
    /// worker was lost before it claimed the run.
    pub retry: Option<Ticket>,
}

impl Bridge {
    /// The tickets on a submission's page. There are none past the last. It forgets the page before.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn tickets(&self, submission: &Submission) -> Result<Vec<Ticket>, StoreError> {
        if let Some(page) = submission.page.checked_sub(1) {
            self.store().put(SHELF, &Submission { page, ..*submission }.key(), None).await?;
        }
        let page = self.store().get(SHELF, &submission.key()).await?;
        Ok(page.map(serde_json::from_value).transpose()?.unwrap_or_default())
    }

    /// Takes a run as the named worker's own. It gives `None` if the run has ended or was ever
    /// taken before, so no episode is played twice. It also does if this copy of the project does
    /// not match the sender's, and then closes the run as `errored`.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn claim(
        &self,
        ticket: &Ticket,
        project: &Project,
        worker: &str,
    ) -> Result<Option<Accepted>, StoreError> {
        let run = ticket.run;
        let Some(opening) = self.services.waiting(run).await? else { return Ok(None) };
        let placed = Step::new(0, self.now(), Deed::Placed { worker: worker.to_owned() });
        match self.store().append(run, &[Entry::Step(placed)]).await {
            Ok(1) => self.store().adopt(run).await?,
            Ok(_) | Err(StoreError::Closed(_)) => return Ok(None),
            Err(error) => return Err(error),
        }
        let plan = project.plan(&opening.job).map_err(|refusals| {
            refusals.iter().map(|one| one.message.clone()).collect::<Vec<_>>().join("; ")
        });
        let differs = || "its copy of the project is not the sender's".to_owned();
        match plan.and_then(|plan| {
            (plan.fingerprint() == ticket.plan).then_some(plan).ok_or_else(differs)
        }) {
            Ok(plan) => {
                let mut order = Order::reopened(&plan, &opening);
                if let Some(leader) = order.after {
                    order.after = Some(self.services.last_try(leader).await?.handle);
                }
                Accepted::resume(&self.services, &self.cleanup, order, opening).await.map(Some)
            }
            Err(why) => self
                .close_for(
                    run,
                    Outcome::Errored,
                    &format!("the worker `{worker}` refused it: {why}"),
                )
                .await
                .map(|_| None),
        }
    }

    /// Closes a run if it is still open, and then gives back what it holds, through `projects`.
    /// A worker that wakes up later can record nothing, and so does nothing. It is safe to repeat.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn finalize(
        &self,
        ticket: &Ticket,
        exit: ExitReason,
        projects: &[Project],
    ) -> Result<Finalized, StoreError> {
        let summary = match self.store().summary(ticket.run).await {
            Err(StoreError::Unknown(_)) => return Ok(Finalized::default()),
            summary => summary?,
        };
        if exit == ExitReason::Ended && summary.outcome.is_some() && summary.leases_held.is_empty()
        {
            return Ok(Finalized::default());
        }
        if exit == ExitReason::Lost && self.services.waiting(ticket.run).await?.is_some() {
            return Ok(Finalized { is_held: false, retry: Some(ticket.clone()) });
        }
        let is_cancelled = exit == ExitReason::Cancelled
            || self.store().get(crate::driver::CANCEL_SHELF, ticket.run.as_str()).await?.is_some();
        match exit {
            _ if is_cancelled => self.close_cancelled(ticket.run).await?,
            ExitReason::Untaken => {
                let reason = format!("no worker has {}", ticket.needs);
                self.close_for(ticket.run, Outcome::Errored, &reason).await?
            }
            _ => self.close_for(ticket.run, Outcome::Interrupted, "its worker was lost").await?,
        };
        let is_held = self.sweep_run(ticket.run, projects).await?;
        let ended = self.store().summary(ticket.run).await?;
        let was_lost = exit == ExitReason::Lost
            && ended.outcome == Some(Outcome::Interrupted)
            && ended.fault != Some(FaultKind::Cancelled);
        let retry = if was_lost && ticket.retries > 0 {
            Some(self.open_retry(ticket).await?)
        } else {
            None
        };
        Ok(Finalized { is_held, retry })
    }

    async fn open_retry(&self, ticket: &Ticket) -> Result<Ticket, StoreError> {
        let run = ticket.run.successor();
        if let Some(Entry::Opened(first)) =
            self.store().entries(ticket.run).await?.into_iter().next()
        {
            match self
                .store()
                .open(&Opening {
                    handle: run,
                    at: self.now(),
                    retry_of: Some(ticket.run),
                    ..*first
                })
                .await
            {
                Ok(()) | Err(StoreError::Taken(_)) => self.store().disown(&[run]).await?,
                Err(error) => return Err(error),
            }
        }
        Ok(Ticket { run, retries: ticket.retries - 1, ..ticket.clone() })
    }
}

impl Services {
    /// The opening of a run that waits for a worker.
    pub(crate) async fn waiting(&self, run: Handle) -> Result<Option<Opening>, StoreError> {
        Ok(match <[Entry; 1]>::try_from(self.store.entries(run).await?) {
            Ok([Entry::Opened(opening)]) if opening.is_for_fleet => Some(*opening),
            _ => None,
        })
    }

    /// The run itself, or the last of those that tried it again.
    pub(super) async fn last_try(&self, run: Handle) -> Result<Summary, StoreError> {
        let mut last = self.store.summary(run).await?;
        while last.outcome == Some(Outcome::Interrupted) {
            match self.store.summary(last.handle.successor()).await {
                Err(StoreError::Unknown(_)) => break,
                next => last = next?,
            }
        }
        Ok(last)
    }
}
