//! Giving back what dead runs held, and closing their records.

use std::time::Duration;

use futures::{StreamExt as _, TryStreamExt as _, stream};
use serde::Serialize;
use tokio::time::Instant;

use super::Bridge;
use crate::base::{Handle, Outcome, StoreError};
use crate::data::{Closing, Ending, Entry, Marker, Return};
use crate::define::Project;
use crate::ports::{HeldLease, Request, settle};

/// A sweep does not wait for a product to come back: the next one will try again.
const PATIENCE: Duration = Duration::from_secs(1);
const AT_ONCE: usize = 16;

/// What a sweep did.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Swept {
    /// The leases that are no longer held.
    pub given_back: Vec<Return>,
    /// The leases that still are, each with its problem.
    pub held: Vec<Return>,
    /// The dead runs whose records it closed as `interrupted`.
    pub closed: Vec<Handle>,
}

impl Bridge {
    /// Gives back all that no living run is going to, and closes the records of dead runs.
    ///
    /// A lease goes back only through one of `projects` that has its integration and address. A
    /// sweep spares the living, may run beside another, and may be killed at any moment.
    ///
    /// # Errors
    /// If the store fails. What could be given back by then has been.
    pub async fn sweep(&self, projects: &[Project]) -> Result<Swept, StoreError> {
        // Read first: a run that dies in between is left whole to the next sweep.
        let dead = self.store().orphans().await?;
        let abandoned = self.store().markers().await?.into_iter().filter(Marker::is_abandoned);
        let returns = stream::iter(abandoned).map(|marker| self.sweep_lease(marker, projects));
        let returns: Vec<_> = returns.buffer_unordered(AT_ONCE).collect().await;
        let closings = stream::iter(dead)
            .map(|run| self.close_for(run, Outcome::Interrupted, "its process died"))
            .buffer_unordered(AT_ONCE);
        let closed: Vec<_> = closings.try_collect().await?;
        self.forget_stale_cancels().await?;
        let returns: Vec<_> = returns.into_iter().collect::<Result<_, _>>()?;
        let (held, given_back) = returns.into_iter().flatten().partition(Return::is_held);
        Ok(Swept { given_back, held, closed: closed.into_iter().flatten().collect() })
    }

    /// The leases that are held now, by living runs and dead ones.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn leases(&self) -> Result<Vec<Marker>, StoreError> {
        Ok(self.store().markers().await?.into_iter().filter(Marker::is_held).collect())
    }

    /// Takes an abandoned lease out of the ledger without giving it back, for when it has been
    /// removed by hand. Says whether there was one of this key.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn forget_lease(&self, key: &str) -> Result<bool, StoreError> {
        let markers = self.store().markers().await?;
        let Some(marker) = markers.iter().find(|one| one.key == key && one.is_abandoned()) else {
            return Ok(false);
        };
        let forgotten = Return::new(marker, Ending::Forgotten, self.now());
        self.services.note_return(marker.run, &forgotten).await?;
        self.store().clear(key).await.map(|()| true)
    }

    /// `None` for a marker that was only there for its grace period.
    async fn sweep_lease(
        &self,
        marker: Marker,
        projects: &[Project],
    ) -> Result<Option<Return>, StoreError> {
        let Marker { place, kind, run, .. } = marker.clone();
        let is_its = |project: &&Project| {
            project.address() == place.address && project.integration().name() == place.integration
        };
        let mut fitting = projects.iter().filter(is_its);
        let lessor = fitting.find_map(|project| Some((project, project.lessor(&kind)?)));
        let can_reach = lessor.is_some();
        let ended = match lessor {
            Some((project, lessor)) => {
                let site = self.services.own_site(project);
                let holding = HeldLease::new(marker.clone(), lessor, Request::Unanswered);
                holding.give_back(&site, self.services.clock, Instant::now() + PATIENCE).await
            }
            None => Return {
                problem: Some(format!(
                    "a sweep needs the project `{}` and its secrets, at the address {}",
                    place.project, place.address
                )),
                ..Return::new(&marker, Ending::Held, self.now())
            },
        };
        let (was_held, mut ended) = (marker.is_held(), Return { swept: true, ..ended });
        if was_held && ended.is_held() {
            ended = self.services.note_held(run, ended).await?;
        } else if was_held {
            self.services.note_return(run, &ended).await?;
        }
        if can_reach || !ended.is_held() {
            settle(marker, &ended, &**self.store()).await;
        }
        Ok(was_held.then_some(ended))
    }

    /// Gives back what one closed run holds, whoever owns it, and says whether any is still held.
    pub(crate) async fn sweep_run(
        &self,
        run: Handle,
        projects: &[Project],
    ) -> Result<bool, StoreError> {
        let mut is_held = false;
        for marker in self.store().markers().await?.into_iter().filter(|marker| marker.run == run) {
            is_held |=
                self.sweep_lease(marker, projects).await?.is_some_and(|ended| ended.is_held());
        }
        Ok(is_held)
    }

    /// Closes a run from outside, and gives its handle unless it was closed already.
    pub(crate) async fn close_for(
        &self,
        run: Handle,
        outcome: Outcome,
        reason: &str,
    ) -> Result<Option<Handle>, StoreError> {
        let close = async {
            let mut closing = Closing::new(outcome, reason, self.now());
            closing.turns = self.record(run).await?.how.turns;
            self.services.annotate(run, &[Entry::Closed(closing.into())]).await
        };
        match close.await {
            Ok(()) => Ok(Some(run)),
            // Another sweep got there first.
            Err(StoreError::Closed(_) | StoreError::Unknown(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn forget_stale_cancels(&self) -> Result<(), StoreError> {
        for (key, _) in self.store().list(crate::driver::CANCEL_SHELF).await? {
            let Ok(run) = key.parse() else { continue };
            if !self.store().summary(run).await.is_ok_and(|run| run.outcome.is_none()) {
                self.store().put(crate::driver::CANCEL_SHELF, &key, None).await?;
            }
        }
        Ok(())
    }
}
