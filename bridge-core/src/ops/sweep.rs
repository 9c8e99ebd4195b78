//! Giving back what dead runs held, and closing their records.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem::discriminant;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join, join_all};
use futures::{StreamExt as _, TryStreamExt as _, stream};
use serde::Serialize;
use tokio::time::Instant;

use super::Bridge;
use super::undo::SweptUndo;
use crate::base::{Handle, Outcome, StoreError};
use crate::data::{ACCOUNT, Closing, Ending, Entry, Marker, Return, UNDO};
use crate::define::Project;
use crate::ports::{Deadline, HeldLease, Lessor, Request, recipe_digest};

/// How many leases go back to one product at once, and how many records are closed at once.
const AT_ONCE: usize = 32;
/// A product that takes this long to give back none of a batch is not asked again in that sweep.
const UNRESPONSIVE: Duration = Duration::from_secs(5);

/// How one lease stands after a sweep. `None` for a marker that is only there for its grace period.
type SweptLease = Result<Option<Return>, StoreError>;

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
    /// A lease goes back only through the one of `projects` that took it out, and only while that
    /// revokes as it did then. A sweep spares the living, may run beside another, and may be killed
    /// at any moment.
    ///
    /// # Errors
    /// If the store fails. What could be given back by then has been.
    pub async fn sweep(&self, projects: &[Project]) -> Result<Swept, StoreError> {
        // Read first: a run that dies in between is left whole to the next sweep.
        let dead = self.store().orphans().await?;
        let mut by_product = BTreeMap::<_, Vec<_>>::new();
        for marker in self.markers().await?.into_iter().filter(Marker::is_abandoned) {
            let product = (marker.place.address.clone(), marker.place.project.clone());
            by_product.entry(product).or_default().push(marker);
        }
        let returns = by_product.into_values().map(|markers| self.sweep_product(markers, projects));
        let closings = stream::iter(dead)
            .map(|run| self.close_for(run, Outcome::Interrupted, "its process died"))
            .buffer_unordered(AT_ONCE);
        let (returns, closed) = join(join_all(returns), closings.try_collect::<Vec<_>>()).await;
        let closed = closed?.into_iter().flatten().collect();
        let returns: Vec<_> = returns.into_iter().flatten().collect::<Result<_, _>>()?;
        self.catch_up().await?;
        self.forget_stale_cancels().await?;
        let (held, given_back) = returns.into_iter().flatten().partition(Return::is_held);
        Ok(Swept { given_back, held, closed })
    }

    /// The leases that are held now, by living runs and dead ones.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn leases(&self) -> Result<Vec<Marker>, StoreError> {
        Ok(self.markers().await?.into_iter().filter(Marker::is_held).collect())
    }

    /// Takes an abandoned lease out of the ledger without giving it back, for when it has been
    /// removed by hand. Says whether there was one of this key.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn forget_lease(&self, key: &str) -> Result<bool, StoreError> {
        let markers = self.markers().await?;
        let Some(marker) = markers.iter().find(|one| one.key == key && one.is_abandoned()) else {
            return Ok(false);
        };
        let forgotten = Return::new(marker, Ending::Forgotten, self.now());
        self.services.note_return(marker.run, &forgotten).await?;
        self.store().clear(key).await?;
        self.services.unsettled.forget(key);
        Ok(true)
    }

    /// The ledger as it would be had it taken every write of this process.
    async fn markers(&self) -> Result<Vec<Marker>, StoreError> {
        let unsettled = self.services.unsettled.all();
        let current = |stored: Marker| match unsettled.get(&stored.key) {
            Some((marker, ended)) => ended.is_held().then(|| marker.clone()),
            None => Some(stored),
        };
        Ok(self.store().markers().await?.into_iter().filter_map(current).collect())
    }

    /// Writes what ended runs of this process could not.
    async fn catch_up(&self) -> Result<(), StoreError> {
        let Self { services, .. } = self;
        services.close_unclosed().await?;
        for (marker, ended) in services.unsettled.all().into_values() {
            if !ended.is_held() {
                services.note_return_once(marker.run, &ended).await?;
            }
            services.unsettled.settle(marker, &ended, &**self.store()).await;
        }
        Ok(())
    }

    async fn sweep_product(
        &self,
        mut markers: Vec<Marker>,
        projects: &[Project],
    ) -> Vec<SweptLease> {
        // Leases on which the product always hangs must not always come first.
        fastrand::shuffle(&mut markers);
        let (mut all, mut is_unresponsive) = (Vec::new(), false);
        for batch in in_batches(markers) {
            let started = Instant::now();
            let sweep = async |marker: &Marker| match is_unresponsive {
                true => self.leave_held(marker, "its product does not answer".to_owned()).await,
                false => self.sweep_lease(marker.clone(), projects).await,
            };
            let swept = join_all(batch.iter().map(sweep)).await;
            let is_back = |one: &SweptLease| matches!(one, Ok(Some(ended)) if !ended.is_held());
            is_unresponsive |= started.elapsed() >= UNRESPONSIVE && !swept.iter().any(is_back);
            all.extend(swept);
        }
        all
    }

    async fn sweep_lease(&self, marker: Marker, projects: &[Project]) -> SweptLease {
        let (project, lessor) = match lessor_of(self, &marker, projects) {
            Ok(found) => found,
            Err(problem) => return self.leave_held(&marker, problem).await,
        };
        let site = self.services.own_site(project);
        let holding = HeldLease::new(marker.clone(), lessor, Request::InDoubt);
        let ended = holding.give_back(&site, self.services.clock, Deadline::of_sweep()).await;
        let (was_held, mut ended) = (marker.is_held(), Return { swept: true, ..ended });
        if was_held && ended.is_held() {
            ended = self.services.note_held(marker.run, ended).await?;
        } else if was_held {
            self.services.note_return(marker.run, &ended).await?;
        }
        self.services.unsettled.settle(marker, &ended, &**self.store()).await;
        Ok(was_held.then_some(ended))
    }

    /// Reports a lease that this sweep does not try, unless its record says that it has ended.
    async fn leave_held(&self, marker: &Marker, problem: String) -> SweptLease {
        if !marker.is_held() {
            return Ok(None);
        }
        let held = Return { swept: true, ..Return::held(marker, problem, self.now()) };
        let ended = self.services.note_held(marker.run, held).await?;
        if !ended.is_held() {
            self.services.unsettled.settle(marker.clone(), &ended, &**self.store()).await;
        }
        Ok(Some(ended))
    }

    /// Gives back what one closed run holds, whoever owns it, and says whether any is still held.
    pub(crate) async fn sweep_run(
        &self,
        run: Handle,
        projects: &[Project],
    ) -> Result<bool, StoreError> {
        let mut is_held = false;
        let runs: Vec<Handle> = self.record(run).await?.with.into_values().chain([run]).collect();
        let own =
            self.store().markers().await?.into_iter().filter(|marker| runs.contains(&marker.run));
        for marker in in_batches(own.collect()).into_iter().flatten() {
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
        self.close_with(run, Closing::new(outcome, reason, self.now())).await
    }

    pub(super) async fn close_with(
        &self,
        run: Handle,
        mut closing: Closing,
    ) -> Result<Option<Handle>, StoreError> {
        let close = async {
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

/// Credentials and the like come first. Then each scenario's undo calls follow one another, the
/// newest first, and last go the accounts that those are made as.
fn in_batches(markers: Vec<Marker>) -> Vec<Vec<Marker>> {
    let (mut undos, rest): (Vec<_>, Vec<_>) =
        markers.into_iter().partition(|marker| marker.kind == UNDO);
    let (accounts, first): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|marker| marker.kind == ACCOUNT);
    undos.sort_by_key(|marker| Reverse((marker.marked_at, marker.key.len(), marker.key.clone())));
    let batches = first.chunks(AT_ONCE).chain(undos.chunks(1)).chain(accounts.chunks(AT_ONCE));
    batches.map(<[Marker]>::to_vec).collect()
}

/// The project and the lessor that took a lease out. Any other could be told "not found", or send
/// nothing, while the lease lives on.
fn lessor_of<'a>(
    bridge: &Bridge,
    marker: &Marker,
    projects: &'a [Project],
) -> Result<(&'a Project, Arc<dyn Lessor>), String> {
    let Marker { place, key, .. } = marker;
    let mut problem = format!(
        "a sweep needs the project `{}` and its secrets, at the address {}",
        place.project, place.address
    );
    for project in projects {
        let is_its = project.address() == place.address
            && project.integration().name() == place.integration
            && (project.name() == place.project || place.project.is_empty());
        if is_its && marker.kind == UNDO {
            return Ok((
                project,
                Arc::new(SweptUndo { bridge: bridge.clone(), project: project.clone() }),
            ));
        }
        let Some(lessor) = project.lessor(&marker.kind).filter(|_| is_its) else { continue };
        // A marker of release 0.1 has no recipe.
        let same_recipe = marker.recipe.is_none() || marker.recipe == recipe_digest(&*lessor);
        if same_recipe && discriminant(&lessor.revocation()) == discriminant(&marker.revocation) {
            return Ok((project, lessor));
        }
        problem = format!(
            "the project `{}` no longer revokes as it did when this was taken out; sweep with its \
             files as they were, or remove it in the product and run `bridge leases --forget {key}`",
            place.project
        );
    }
    Err(problem)
}
