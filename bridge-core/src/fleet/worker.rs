//! The worker's side: taking a run up once, and winding it up whatever became of it.

use serde::{Deserialize, Serialize};

use super::consign::SHELF;
use super::{Consignment, Ticket};
use crate::bridge::Services;
use crate::record::{Deed, Entry, Opening, Step};
use crate::store::StoreError;
use crate::{Accepted, Bridge, Handle, Order, Outcome, Project, Summary};

/// How a run and its worker parted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Parting {
    /// The worker saw it to its end.
    Ended,
    /// The worker died, was stopped or fell silent.
    Lost,
    /// It was called off in the fleet.
    Cancelled,
    /// No worker has what it needs.
    Untaken,
}

/// What is left of a run that has been wound up.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WoundUp {
    /// Whether a lease is still held, so that it has to be wound up again.
    pub is_held: bool,
    /// What to offer the workers next: the new run that tries it again, or the same ticket if its
    /// worker was lost before it took the run up.
    pub retry: Option<Ticket>,
}

impl Bridge {
    /// The tickets on a consignment's page. There are none past the last. It forgets the page before.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn tickets(&self, consignment: &Consignment) -> Result<Vec<Ticket>, StoreError> {
        if let Some(page) = consignment.page.checked_sub(1) {
            self.store().put(SHELF, &Consignment { page, ..*consignment }.key(), None).await?;
        }
        let page = self.store().get(SHELF, &consignment.key()).await?;
        Ok(page.map(serde_json::from_value).transpose()?.unwrap_or_default())
    }

    /// Takes a run as the named worker's own. It gives `None` if the run has ended or was ever
    /// taken before, so no episode is played twice. It also does if this copy of the project does
    /// not match the sender's, and then closes the run as `errored`.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn take_up(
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
                Accepted::resume(self, order, opening).await.map(Some)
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
    pub async fn wind_up(
        &self,
        ticket: &Ticket,
        parting: Parting,
        projects: &[Project],
    ) -> Result<WoundUp, StoreError> {
        let summary = match self.store().summary(ticket.run).await {
            Err(StoreError::Unknown(_)) => return Ok(WoundUp::default()),
            summary => summary?,
        };
        if parting == Parting::Ended && summary.outcome.is_some() && summary.leases_held.is_empty()
        {
            return Ok(WoundUp::default());
        }
        if parting == Parting::Lost && self.services.waiting(ticket.run).await?.is_some() {
            return Ok(WoundUp { is_held: false, retry: Some(ticket.clone()) });
        }
        let is_cancelled = parting == Parting::Cancelled
            || self.store().get(crate::cancel::SHELF, ticket.run.as_str()).await?.is_some();
        let (outcome, reason) = match parting {
            _ if is_cancelled => (Outcome::Interrupted, crate::cancel::CANCELLED.to_owned()),
            Parting::Untaken => (Outcome::Errored, format!("no worker has {}", ticket.needs)),
            _ => (Outcome::Interrupted, "its worker was lost".to_owned()),
        };
        self.close_for(ticket.run, outcome, &reason).await?;
        let is_held = self.sweep_run(ticket.run, projects).await?;
        let ended = self.store().summary(ticket.run).await?;
        let was_lost = parting == Parting::Lost
            && ended.outcome == Some(Outcome::Interrupted)
            && ended.reason.as_deref() != Some(crate::cancel::CANCELLED);
        let retry = if was_lost && ticket.retries > 0 {
            Some(self.open_retry(ticket).await?)
        } else {
            None
        };
        Ok(WoundUp { is_held, retry })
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
