//! The one driver.
//!
//! ```text
//! prepare:  health ─ identity ─ disclosure ─ ask the oracle, seal ─ mark, issue
//! episode:  observe ─ agent proposes ─ gate ─ record intent ─ dispatch ─ record result ─▶ again
//! decide:   ask the oracle ─ outcome ─ finding
//! finish:   give back ─ close
//! ```

mod accepted;
mod account;
mod conduct;
mod decide;
mod dispatch;
mod episode;
mod operate;
mod prepare;
mod seal;
mod sighting;
mod station;
mod talk;
mod trail;
mod watch;

use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;

pub use accepted::*;

use crate::base::{Outcome, catch_panic};
use crate::data::{Closing, Entry, Opening, Preparation, Return, Summary, Usage};
use crate::driver::{Order, Services};
use crate::ports::{Player, Site};
use station::Station;
use trail::Trail;
use watch::Watch;

const DOWN: &str = "the product was down";

/// All of a run that must outlive a dropped future, so that another thread can finish it.
struct Run {
    services: Arc<Services>,
    order: Order,
    site: Site,
    watch: Watch,
    trail: Trail,
    prepared: Preparation,
    progress: Progress,
    station: Station,
    places: Vec<OwnedSemaphorePermit>,
    /// Kept after the episode, for what it has to say of the outcome.
    player: std::sync::Mutex<Option<Box<dyn Player>>>,
    closing: Option<Closing>,
}

#[derive(Default)]
struct Progress {
    preparation_recorded: bool,
    /// For each sealed check, its index among the job's own.
    sealed_from: Vec<usize>,
    turns: u32,
    latencies_ms: Vec<u64>,
    usage: Usage,
    agent_session: Option<String>,
}

/// Why a run ends without a decision on its checks.
#[derive(Debug, Clone)]
pub(crate) struct Stop {
    outcome: Outcome,
    reason: String,
}

impl Stop {
    pub(crate) fn errored(reason: impl Into<String>) -> Self {
        Self { outcome: Outcome::Errored, reason: reason.into() }
    }

    pub(crate) fn unfair(reason: impl Into<String>) -> Self {
        Self { outcome: Outcome::Unfair, reason: reason.into() }
    }

    pub(crate) fn down(detail: &impl std::fmt::Display) -> Self {
        Self::unfair(format!("{DOWN}: {detail}"))
    }

    /// Whether a run's reason is that of [`down`](Self::down).
    pub(crate) fn says_down(reason: &str) -> bool {
        reason.starts_with(DOWN)
    }
}

impl Run {
    fn new(services: &Arc<Services>, order: Order, opening: Opening) -> Self {
        let (handle, plan) = (opening.handle, &order.plan);
        let site = services.site(handle, plan.project(), plan.secrets(), plan.scrubber().clone());

        let mut prepared = Preparation { errand: opening.errand.clone(), ..Preparation::default() };
        prepared.who.actor.clone_from(&opening.actor);
        Self {
            services: Arc::clone(services),
            watch: Watch::new(Arc::clone(services), handle, &order),
            trail: Trail::new(Arc::clone(services), site.scope().clone(), opening),
            order,
            site,
            prepared,
            progress: Progress::default(),
            station: Station::default(),
            places: Vec::new(),
            player: Default::default(),
            closing: None,
        }
    }

    /// Everything up to the decision.
    async fn work(&mut self) {
        let services = Arc::clone(&self.services);
        let worked = tokio::select! {
            biased;
            worked = catch_panic(self.prepare_play_decide()) => worked,
            never = services.active.listen(&*services.store) => match never {},
        };
        let panicked = |panic| Stop::errored(format!("{}: it {panic}", self.watch.doing()));
        self.closing =
            Some(worked.map_err(panicked).flatten().unwrap_or_else(|stop| {
                Closing::new(stop.outcome, stop.reason, services.clock.now())
            }));
    }

    async fn prepare_play_decide(&mut self) -> Result<Closing, Stop> {
        for slots in std::mem::take(&mut self.order.slots) {
            let place = self.watch.wait_on(async { Ok(slots.acquire_owned().await) }).await;
            self.places.extend(place.map_err(|cut| self.watch.stop(cut))?);
        }
        self.watch.start();
        let stage = Box::pin(self.prepare()).await?;
        let played = self.play(stage).await;
        Box::pin(self.decide(played)).await
    }

    fn record_preparation(&mut self) {
        if !std::mem::replace(&mut self.progress.preparation_recorded, true) {
            self.trail.push(Entry::Prepared(self.prepared.clone().into()));
        }
    }

    /// Gives back and closes. It may be dropped at any await, and called again on another runtime.
    async fn finish(&mut self) -> Summary {
        self.record_preparation();
        Box::pin(self.put_away()).await;
        let returns = self.site.end_leases().await;
        if !returns.is_empty() {
            returns.iter().for_each(|ended| self.trail.push(Entry::Lease(ended.clone())));
            // The trail keeps a failure for the closing entry.
            if self.trail.flush().await.is_ok() {
                self.defer_to_sweeps(returns).await;
            }
        }
        self.site.scope().holdings().settle().await;
        let now = self.services.clock.now();
        let dropped = || Closing::new(Outcome::Interrupted, "its caller dropped it", now);
        let closing = Closing {
            at: now,
            turns: self.progress.turns,
            latencies_ms: self.progress.latencies_ms.clone(),
            usage: self.progress.usage,
            session: self.site.scope().session(),
            agent_session: self.progress.agent_session.clone(),
            ..self.closing.clone().unwrap_or_else(dropped)
        };
        self.trail.close(closing).await
    }

    /// A run that was taken for dead may fail to give back what a sweep already has.
    async fn defer_to_sweeps(&mut self, returns: Vec<Return>) {
        for held in returns.into_iter().filter(Return::is_held) {
            let noting = self.services.note_held(self.site.scope().handle(), held);
            _ = tokio::time::timeout(trail::PATIENCE, catch_panic(noting)).await;
        }
    }
}
