//! What a service does unasked: the sweep, the roster and the index. And how it stops.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bridge_core::fleet::Terms;
use bridge_core::{EventKind, Fault, Handle, Project, Shift};
use tokio::time::{sleep, timeout};

use super::Service;

const INDEX_EVERY: Duration = Duration::from_secs(2);
const TIDY_EVERY: Duration = Duration::from_secs(3600);

/// Says each trouble once, and again only after it has gone.
struct Troubles(fn(&str), HashSet<String>);

impl Troubles {
    fn now(&mut self, troubles: impl IntoIterator<Item = String>) {
        let troubles = HashSet::from_iter(troubles);
        troubles.difference(&self.1).for_each(|new| (self.0)(new));
        self.1 = troubles;
    }
}

impl Service {
    /// Sweeps, works the rosters and keeps the index up, until `stop` ends. It then accepts no
    /// more runs, gives those it has a while to finish, interrupts the rest, and returns when every
    /// lease has gone back.
    pub async fn work(&self, stop: impl Future<Output = ()>) {
        let (terms, evaluated) = (&self.0.terms, Mutex::default());
        let wind_down = async {
            stop.await;
            _ = timeout(terms.drain, self.0.intake.drain()).await;
            self.bridge().interrupt("the service was stopped");
            self.0.intake.drain().await;
        };
        tokio::select! {
            _ = async { tokio::join!(wind_down, self.roster()) } => {}
            (never, ..) = async { tokio::join!(self.sweep(), self.tidy(), self.follow(&evaluated), self.index(&evaluated)) } => match never {},
        }
        _ = timeout(INDEX_EVERY, self.catch_up(&evaluated)).await;
    }

    async fn roster(&self) {
        let terms = &self.0.terms;
        let mut plans = Vec::new();
        for project in terms.projects.iter().filter(|_| terms.roster) {
            let roster = project.roster().map_err(|refusals| refusals.to_string());
            let worked = match (roster, &terms.fleet) {
                (Ok(roster), Some(fleet)) => fleet
                    .schedule(project.name(), &roster, &Terms::default())
                    .await
                    .map_err(|fault| fault.to_string()),
                (roster, _) => roster.map(|roster| plans.extend(roster)),
            };
            worked
                .err()
                .into_iter()
                .for_each(|why| (terms.warn)(&format!("a roster is not worked: {why}")));
        }
        // A shift ends when the store fails or a budget is spent, and neither need be for good.
        while !plans.is_empty() && !self.bridge().is_interrupted() {
            match self.bridge().shift(Shift::new(plans.clone())).await {
                Ok(mut roster) => while roster.next().await.is_some() {},
                Err(refusals) => (terms.warn)(&format!("the roster is not worked: {refusals}")),
            }
            _ = timeout(terms.sweep_every, self.bridge().interrupted()).await;
        }
    }

    async fn sweep(&self) -> Infallible {
        let terms = &self.0.terms;
        let projects: Vec<Project> = terms
            .projects
            .iter()
            .chain(terms.ad_hoc.iter().map(|(_, project)| project))
            .cloned()
            .collect();
        let mut troubles = Troubles(terms.warn, HashSet::new());
        loop {
            match self.bridge().sweep(&projects).await {
                Ok(swept) => troubles.now(swept.held.iter().map(ToString::to_string)),
                Err(error) => troubles.now([format!("the sweep failed: {error}")]),
            }
            sleep(terms.sweep_every).await;
        }
    }

    async fn tidy(&self) -> Infallible {
        loop {
            sleep(TIDY_EVERY).await;
            // The sweep tells of a store that fails.
            _ = self.0.intake.tidy().await;
        }
    }

    /// Counts closed runs, and notes those whose scores have changed.
    async fn follow(&self, evaluated: &Mutex<HashSet<Handle>>) -> Infallible {
        let mut events = self.bridge().subscribe();
        loop {
            let Some(Ok(event)) = events.next().await else { continue };
            if event.kind == EventKind::Evaluation && self.0.terms.index.is_some() {
                evaluated.lock().unwrap_or_else(PoisonError::into_inner).insert(event.run);
            } else if event.kind == EventKind::Closed
                && let Ok(run) = self.bridge().store().summary(event.run).await
            {
                self.0.closed.lock().unwrap_or_else(PoisonError::into_inner).add(&run);
            }
        }
    }

    async fn index(&self, evaluated: &Mutex<HashSet<Handle>>) -> Infallible {
        let mut troubles = Troubles(self.0.terms.warn, HashSet::new());
        loop {
            troubles.now(
                self.catch_up(evaluated)
                    .await
                    .err()
                    .map(|fault| format!("the index is behind, and will catch up: {fault}")),
            );
            sleep(INDEX_EVERY).await;
        }
    }

    async fn catch_up(&self, evaluated: &Mutex<HashSet<Handle>>) -> Result<(), Fault> {
        let Some(index) = &self.0.terms.index else { return Ok(()) };
        let (mut index, changed) =
            (index.lock().await, || evaluated.lock().unwrap_or_else(PoisonError::into_inner));
        index.catch_up(self.bridge()).await?;
        let runs = Vec::from_iter(changed().iter().copied());
        for run in runs {
            changed().remove(&run);
            let summary =
                self.bridge().store().summary(run).await.ok().filter(|run| run.outcome.is_some());
            index.put(summary.as_slice()).await.inspect_err(|_| _ = changed().insert(run))?;
        }
        Ok(())
    }
}
