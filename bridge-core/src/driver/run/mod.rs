//! One run, in the order of its files:
//!
//! ```text
//! accepted   open the record
//! prepare    health ─ identity ─ disclosure ─ seal the checks ─ credential
//! turns      an agent proposes actions; or a `scenario`, a `session` or a `team` does
//! episode    habits ─ gate ─ record the intent ─ the call ─ record the result
//! trail      scrub each step once, and book it
//! decide     checks ─ outcome ─ blame ─ finding
//! finish     undo ─ give back ─ close
//! ```

mod absence;
mod accepted;
mod blame;
mod cause;
mod checks;
mod conduct;
mod context;
mod control;
mod conversation;
mod deadline;
mod decide;
mod devices;
mod episode;
mod finding;
mod finish;
mod lapses;
mod precedent;
mod prepare;
mod report;
mod scenario;
mod session;
mod speech;
mod stop;
mod team;
mod throttle;
mod together;
mod trail;
mod transcript;
mod turns;
mod writer;

use std::sync::{Arc, Mutex, Weak};

use tokio::sync::OwnedSemaphorePermit;

pub use accepted::*;
pub(crate) use stop::Stop;

use crate::base::{Handle, catch_panic, lock};
use crate::data::{Closing, Opening};
use crate::driver::{CleanupThread, Order, Services};
use crate::ports::Player;
use context::Context;
use decide::Played;
use devices::Devices;
use episode::Episode;
use prepare::Prepared;
use scenario::Scenario;
use session::SessionServer;
use team::TeamRun;

/// All of a run that must outlive a dropped future, so that another thread can finish it.
struct Run {
    lead: Participant,
    /// The further actors of a scenario. Each has a record of its own.
    parts: Vec<Participant>,
    session: Option<SessionServer>,
    team: Option<Arc<TeamRun>>,
    cleanup: Weak<CleanupThread>,
    places: Vec<OwnedSemaphorePermit>,
    /// Kept after the episode, for what it has to say of the outcome.
    player: Mutex<Option<Box<dyn Player>>>,
    closing: Option<Closing>,
}

struct Participant {
    cx: Context,
    devices: Devices,
}

impl Participant {
    fn new(services: &Arc<Services>, order: Order, opening: Opening) -> Self {
        Self { cx: Context::new(services, order, opening), devices: Devices::default() }
    }
}

impl Run {
    fn new(lead: Participant, cleanup: Weak<CleanupThread>) -> Self {
        let (parts, session, team, places, player, closing) = Default::default();
        Self { lead, parts, session, team, cleanup, places, player, closing }
    }

    /// Everything up to the decision.
    async fn work(&mut self) {
        let services = Arc::clone(&self.lead.cx.services);
        let worked = tokio::select! {
            biased;
            worked = catch_panic(self.prepare_play_decide()) => worked,
            never = services.active.listen(&*services.store) => match never {},
        };
        let panicked =
            |panic| Stop::errored(format!("{}: it {panic}", self.lead.cx.deadline.activity()));
        let worked = worked.map_err(panicked).flatten();
        self.closing = Some(worked.unwrap_or_else(|stop| stop.closing(services.clock.now())));
    }

    async fn prepare_play_decide(&mut self) -> Result<Closing, Stop> {
        let (plan, cx) = (self.lead.cx.order.plan.clone(), &mut self.lead.cx);
        for slots in std::mem::take(&mut cx.order.slots) {
            self.places.extend(
                cx.deadline.wait_unlimited(async { Ok(slots.acquire_owned().await) }).await?,
            );
        }
        cx.deadline.start();
        if let Some(procedure) = &plan.job().procedure {
            let team =
                self.team.insert(Arc::new(TeamRun::new(cx, self.cleanup.clone(), &**procedure)));
            return Box::pin(Arc::clone(team).run(cx, &**procedure)).await;
        }
        Box::pin(self.open_parts()).await?;
        let preparing = prepare::prepare(&mut self.lead.cx, &mut self.parts);
        let Prepared { setups, mut bindings, expectations, mut player } =
            Box::pin(preparing).await?;

        let participants = std::iter::once(&mut self.lead).chain(&mut self.parts);
        let mut episodes: Vec<_> =
            participants.zip(setups).map(|(one, setup)| Episode::new(one, setup)).collect();
        let (end, checked) = match (&mut self.session, &mut player, plan.agent().script()) {
            (Some(session), ..) => (Box::pin(session.serve(&mut episodes[0])).await, Vec::new()),
            (None, Some(player), _) => {
                (turns::play(&mut episodes[0], &mut **player).await, Vec::new())
            }
            (None, None, script) => {
                let scenario = Scenario::new(plan.clone(), &mut episodes, &mut bindings);
                Box::pin(scenario.play(script.map_or(&[], |script| script.steps()))).await
            }
        };
        for episode in episodes {
            episode.close().await;
        }
        *lock(&self.player) = player;
        let played = Played { end, checked, expectations, bindings };
        let deciding = decide::decide(&mut self.lead.cx, &mut self.parts, &self.cleanup, played);
        Ok(Box::pin(deciding).await)
    }

    async fn open_parts(&mut self) -> Result<(), Stop> {
        let cx = &mut self.lead.cx;
        for plan in cx.order.plan.clone().parts() {
            let order = cx.order.part(plan, cx.as_parent());
            let opening = order.opening(Handle::random(), cx.services.clock.now());
            cx.prepared.with.insert(opening.actor.clone(), opening.handle);
            let part = self.parts.push_mut(Participant::new(&cx.services, order, opening));
            part.cx.deadline.start();
            let unopened = |error| Stop::errored(format!("a further actor's record: {error}"));
            part.cx.trail.open().await.map_err(unopened)?;
        }
        Ok(())
    }
}
