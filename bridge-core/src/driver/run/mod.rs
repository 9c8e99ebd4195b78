//! One run, in the order of its files:
//!
//! ```text
//! accepted   open the record
//! prepare    health ─ identity ─ disclosure ─ seal the checks ─ credential
//! turns      observe ─ the agent proposes ─▶ again
//! episode    habits ─ gate ─ record the intent ─ the call ─ record the result
//! trail      scrub each step once, and book it
//! decide     checks ─ outcome ─ finding
//! finish     give back ─ close
//! ```

mod accepted;
mod checks;
mod conduct;
mod context;
mod conversation;
mod deadline;
mod decide;
mod devices;
mod episode;
mod finding;
mod finish;
mod prepare;
mod report;
mod speech;
mod stop;
mod trail;
mod turns;
mod writer;

use std::sync::{Arc, Mutex};

use tokio::sync::OwnedSemaphorePermit;

pub use accepted::*;
pub(crate) use stop::Stop;

use crate::base::{catch_panic, lock};
use crate::data::{Closing, Opening};
use crate::driver::{Order, Services};
use crate::ports::Player;
use context::Context;
use devices::Devices;
use episode::Episode;

/// All of a run that must outlive a dropped future, so that another thread can finish it.
struct Run {
    cx: Context,
    devices: Devices,
    places: Vec<OwnedSemaphorePermit>,
    /// Kept after the episode, for what it has to say of the outcome.
    player: Mutex<Option<Box<dyn Player>>>,
    closing: Option<Closing>,
}

impl Run {
    fn new(services: &Arc<Services>, order: Order, opening: Opening) -> Self {
        let (devices, places, player) = Default::default();
        Self { cx: Context::new(services, order, opening), devices, places, player, closing: None }
    }

    /// Everything up to the decision.
    async fn work(&mut self) {
        let services = Arc::clone(&self.cx.services);
        let worked = tokio::select! {
            biased;
            worked = catch_panic(self.prepare_play_decide()) => worked,
            never = services.active.listen(&*services.store) => match never {},
        };
        let panicked =
            |panic| Stop::errored(format!("{}: it {panic}", self.cx.deadline.activity()));
        let worked = worked.map_err(panicked).flatten();
        self.closing = Some(worked.unwrap_or_else(|stop| stop.closing(services.clock.now())));
    }

    async fn prepare_play_decide(&mut self) -> Result<Closing, Stop> {
        let cx = &mut self.cx;
        for slots in std::mem::take(&mut cx.order.slots) {
            self.places.extend(
                cx.deadline.wait_unlimited(async { Ok(slots.acquire_owned().await) }).await?,
            );
        }
        cx.deadline.start();
        let (setup, mut player, expectations) = Box::pin(prepare::prepare(cx)).await?;
        let mut episode = Episode::new(cx, &mut self.devices, setup);
        let end = turns::play(&mut episode, &mut *player).await;
        let visit = episode.close().await;
        *lock(&self.player) = Some(player);
        Ok(Box::pin(decide::decide(cx, &visit, end, expectations)).await)
    }
}
