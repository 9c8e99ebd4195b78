//! The loop: observe, propose, gate, dispatch. It knows nothing about checks or verdicts.

use std::time::Duration;

use futures::future::{Either, select};
use tokio::time::Instant;

use super::account::Account;
use super::prepare::Stage;
use super::talk::Line;
use super::watch::Cut;
use super::{Run, Stop, conduct};
use crate::base::{Blame, Scrubber, counted};
use crate::data::{
    Action, Answer, Deed, Evidence, Flag, HabitState, Identity, Move, Observation, Price, Reply,
    View,
};
use crate::define::Gate;
use crate::ports::{Player, Visit};

/// So many moves in a row that do nothing mean that the agent is stuck.
const MOST_IDLE: u32 = 3;
/// So many turns in a row of thanks and goodbyes mean that nobody is going to hang up.
const MOST_FAREWELLS: u32 = 2;

/// What ended an episode.
pub(super) enum End {
    /// The agent did.
    Done,
    TurnLimit(u32),
    Patience(u32),
    Farewells,
    Budget(String),
    /// The product broke, fell silent or used up the time. `action` is what it was asked for.
    Broke {
        action: String,
        class: &'static str,
        message: String,
    },
    Stopped(Stop),
}

impl End {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Done => "the actor was done".to_owned(),
            Self::TurnLimit(turns) => {
                format!("the limit of {} was reached", counted(*turns, "turn"))
            }
            Self::Patience(moves) => {
                format!("the actor gave up quietly after {}", counted(*moves, "move"))
            }
            Self::Farewells => "both sides kept thanking each other and saying goodbye".to_owned(),
            Self::Budget(message) | Self::Broke { message, .. } => message.clone(),
            Self::Stopped(stop) => stop.reason.clone(),
        }
    }
}

impl From<Stop> for End {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

/// An episode that has ended.
pub(super) struct Played {
    pub(super) end: End,
    pub(super) who: Identity,
    pub(super) had_credential: bool,
    pub(super) account: Account,
    pub(super) evidence: Evidence,
}

pub(super) struct Episode<'a> {
    pub(super) run: &'a mut Run,
    pub(super) gate: Gate,
    pub(super) visit: Visit,
    pub(super) manner: HabitState,
    pub(super) lines: Vec<Line>,
    /// What the product has said that the agent has not yet seen.
    pub(super) unprompted: Vec<Reply>,
    /// The screen, until the agent has seen it.
    pub(super) view: Option<View>,
    pub(super) account: Account,
    pub(super) evidence: Evidence,
    /// The time spent waiting for each side, to tell who used up the time limit.
    pub(super) agent_time: Duration,
    pub(super) product_time: Duration,
    scripted: bool,
    price: Option<Price>,
}

impl Run {
    pub(super) async fn play(&mut self, stage: Stage) -> Played {
        let Stage { gate, visit, mut player, manner, flags } = stage;
        let agent = self.order.plan.agent();
        let mut episode = Episode {
            scripted: agent.script().is_some() || self.order.replay_of.is_some(),
            price: agent.profile().price,
            evidence: Evidence::for_checks(&self.prepared.expect),
            account: Account { flags, ..Account::default() },
            lines: Vec::new(),
            unprompted: Vec::new(),
            view: None,
            agent_time: Duration::ZERO,
            product_time: Duration::ZERO,
            run: self,
            gate,
            visit,
            manner,
        };
        let Err(end) = episode.turns(&mut *player).await;
        episode.hang_up().await;
        let Episode { visit, mut account, evidence, scripted, .. } = episode;
        *crate::base::lock(&self.player) = Some(player);
        let could_try = !self.prepared.who.grant.is_empty();
        if !scripted && could_try && !account.tried && matches!(end, End::Done) {
            account.flags.push(Flag::EndedBeforeTrying);
        }
        let had_credential = visit.credential().is_some();
        Played { end, who: visit.who().clone(), had_credential, account, evidence }
    }
}

impl Episode<'_> {
    async fn turns(&mut self, player: &mut dyn Player) -> Result<std::convert::Infallible, End> {
        let (most, patience) =
            (self.run.order.plan.job().limits.turns, self.manner.habits().patience);
        let (mut answers, mut idle, mut farewells) = (Vec::new(), 0, 0);
        Box::pin(self.sit_down()).await?;
        self.hear_greeting().await?;
        loop {
            let played = self.turn();
            if let Some(moves) = patience.filter(|moves| played >= *moves) {
                return Err(End::Patience(moves));
            } else if played >= most {
                return Err(End::TurnLimit(most));
            }
            let Move { actions, .. } = self.propose(player, answers).await?;
            self.run.progress.turns += 1;
            let ends = actions.iter().any(|a| matches!(a, Action::Finish { .. } | Action::End));
            let acts = actions.iter().any(|action| !matches!(action, Action::Think(_)));
            let takes_leave = !self.scripted && self.watch_conduct(&actions);

            answers = Vec::with_capacity(actions.len());
            for action in actions {
                answers.push(self.take(action).await?);
            }
            if self.run.station.device.is_some() && (self.run.station.unseen || !ends) {
                Box::pin(self.look()).await?;
            }
            if ends {
                return Err(End::Done);
            }
            idle = if acts { 0 } else { idle + 1 };
            let returns_it = |answer: &Answer| matches!(answer, Answer::Replies(all) if all.iter().any(|r| conduct::has_farewell(&r.text)));
            farewells =
                if takes_leave && answers.iter().any(returns_it) { farewells + 1 } else { 0 };
            if idle == MOST_IDLE {
                return Err(
                    Stop::errored(format!("the agent did nothing for {MOST_IDLE} moves")).into()
                );
            } else if farewells == MOST_FAREWELLS {
                return Err(End::Farewells);
            }
        }
    }

    /// Shows the agent what came of its last move, and gets its next.
    async fn propose(
        &mut self,
        player: &mut dyn Player,
        answers: Vec<Answer>,
    ) -> Result<Move, End> {
        let turn = self.turn() + 1;
        if let Some(pause) = self.manner.pause().filter(|_| turn > 1) {
            self.run.trail.flush().await?;
            self.run.watch.rest(pause).await.map_err(|cut| self.run.watch.stop(cut))?;
        }
        if !self.scripted {
            self.run.watch.exhausted().await?.map_or(Ok(()), |spent| Err(End::Budget(spent)))?;
        }
        self.hear_late().await?;
        let unprompted = std::mem::take(&mut self.unprompted);
        let mut seen = Observation { turn, answers, unprompted, view: self.view.take() };
        scrub(&mut seen, &self.visit.scope().scrubber());

        let watchdog = self.run.order.plan.job().limits.watchdog;
        let (Run { watch, trail, progress, .. }, started) = (&mut *self.run, Instant::now());
        watch.begin("waiting for the agent");
        let proposed = {
            // The last results are written while the agent thinks. If it needs no time, they go
            // with its next action.
            let thinking = std::pin::pin!(watch.wait(Duration::MAX, player.next(seen)));
            match select(thinking, std::pin::pin!(trail.flush())).await {
                Either::Left((proposed, _)) => proposed,
                Either::Right((flushed, thinking)) => {
                    flushed?;
                    thinking.await
                }
            }
        };
        self.agent_time += started.elapsed();
        match proposed {
            Ok(proposed) => {
                if proposed.actions.is_empty() && started.elapsed() >= watchdog {
                    trail.step(
                        turn,
                        Deed::Watchdog { quiet_ms: crate::base::millis(started.elapsed()) },
                    );
                }
                let usage = proposed.usage.priced(self.price);
                progress.usage += usage;
                watch.spend(usage).await?;
                Ok(proposed)
            }
            Err(Cut::TimeLimit) => Err(self.cut_short("", Cut::TimeLimit)),
            Err(cut) => Err(watch.stop(cut).into()),
        }
    }

    /// Flags a role slip, and says whether the move only takes its leave.
    fn watch_conduct(&mut self, actions: &[Action]) -> bool {
        let mut only_leave = true;
        for action in actions.iter().filter(|action| action.reaches_product()) {
            let text = if let Action::Say { text, .. } = action { text } else { "" };
            only_leave &= conduct::is_only_farewell(text);
            if conduct::speaks_as_assistant(text) {
                self.account.doubt(Flag::RoleSlip);
            }
        }
        only_leave
    }

    async fn take(&mut self, action: Action) -> Result<Answer, End> {
        match self.gate.admit(action) {
            Ok(permit) => self.dispatch(permit).await,
            Err(refused) => {
                self.record(Deed::Refused {
                    action: refused.action,
                    reason: refused.reason.clone(),
                });
                Ok(Answer::Refused(refused.reason))
            }
        }
    }

    /// The end of an episode whose wait was cut, laid at the right door.
    pub(super) fn cut_short(&mut self, action: &str, cut: Cut) -> End {
        let why = self.run.watch.explain(&cut);
        let (blame, class, message) = match &cut {
            Cut::Cancelled => return self.run.watch.stop(cut).into(),
            Cut::Fault(fault) => (fault.blame(), "broke", format!("`{action}`: {why}")),
            Cut::Silent(_) | Cut::TimeLimit
                if action == super::station::DEVICE && self.run.station.device.is_none() =>
            {
                (Blame::Ours, "", format!("the device did not start: {why}"))
            }
            Cut::Silent(_) => (Blame::Product, "fell silent", format!("`{action}`: {why}")),
            Cut::TimeLimit if self.agent_time > self.product_time => {
                (Blame::Ours, "", format!("{why}, most of it waiting for the agent"))
            }
            Cut::TimeLimit => {
                (Blame::Product, "fell silent", format!("{why}, waiting for the product"))
            }
        };
        self.record(Deed::Broke { blame, message: message.clone() });
        match blame {
            Blame::Product => End::Broke { action: action.to_owned(), class, message },
            Blame::Ours => Stop::errored(message).into(),
        }
    }

    pub(super) fn turn(&self) -> u32 {
        self.run.progress.turns
    }

    pub(super) fn record(&mut self, deed: Deed) {
        self.run.trail.step(self.run.progress.turns, deed);
    }
}

/// No secret reaches a model, even one that the product splits over two messages.
fn scrub(seen: &mut Observation, scrubber: &Scrubber) {
    let mut replies: Vec<&mut Reply> = Vec::new();
    for answer in &mut seen.answers {
        match answer {
            Answer::Replies(some) => replies.extend(some),
            Answer::Result(result) => scrubber.value(&mut result.body),
            Answer::Published(text) | Answer::Refused(text) => scrubber.string(text),
            Answer::Noted => {}
        }
    }
    replies.extend(&mut seen.unprompted);
    seen.view.iter_mut().for_each(|view| view.scrub(scrubber));
    replies.iter_mut().flat_map(|reply| &mut reply.heard).for_each(|heard| scrubber.string(heard));
    replies.iter_mut().flat_map(|reply| &mut reply.extras).for_each(|extra| scrubber.value(extra));
    scrubber.parts(&mut replies.into_iter().map(|reply| &mut reply.text).collect::<Vec<_>>());
}
