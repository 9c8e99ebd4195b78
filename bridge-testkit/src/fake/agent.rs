//! A stand-in for a model.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use bridge_core::Fault;
use bridge_core::agent::{self, Action, Briefing, Disclosure, Move, Observation, Player, Profile};

/// An agent that makes set moves and remembers all it was shown. A clone shares that memory.
///
/// Unlike a [`Script`](bridge_core::Script), its moves are not checked when the job is defined, so
/// it meets the gate as a model does. After its last move it ends the episode.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Agent {
    moves: Vec<Move>,
    brings: Disclosure,
    shown: Arc<Mutex<Shown>>,
}

#[derive(Debug, Default)]
struct Shown {
    briefings: Vec<Briefing>,
    observations: Vec<Observation>,
}

impl Agent {
    /// An agent that makes these moves in every run.
    pub fn new(moves: impl IntoIterator<Item = impl Into<Move>>) -> Self {
        Self { moves: moves.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Has it disclose this as its own.
    pub fn bringing(self, brings: Disclosure) -> Self {
        Self { brings, ..self }
    }

    /// The briefing of each run.
    pub fn briefings(&self) -> Vec<Briefing> {
        self.shown().briefings.clone()
    }

    /// What it saw before each move.
    pub fn observations(&self) -> Vec<Observation> {
        self.shown().observations.clone()
    }

    fn shown(&self) -> MutexGuard<'_, Shown> {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl agent::Agent for Agent {
    fn profile(&self) -> Profile {
        Profile::new("fake")
    }

    async fn disclose(&self) -> Result<Disclosure, Fault> {
        Ok(self.brings.clone())
    }

    async fn start(&self, briefing: &Briefing) -> Result<Box<dyn Player>, Fault> {
        self.shown().briefings.push(briefing.clone());
        Ok(Box::new(Playing { agent: self.clone(), played: 0 }))
    }
}

struct Playing {
    agent: Agent,
    played: usize,
}

#[async_trait]
impl Player for Playing {
    async fn next(&mut self, seen: Observation) -> Result<Move, Fault> {
        self.agent.shown().observations.push(seen);
        let next = self.agent.moves.get(self.played).cloned();
        self.played += 1;
        Ok(next.unwrap_or_else(|| Action::End.into()))
    }
}
