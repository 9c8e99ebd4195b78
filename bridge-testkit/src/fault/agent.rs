//! An agent with fault points.

// A default that is not forwarded would change what is wrapped.
#![deny(clippy::missing_trait_methods)]

use async_trait::async_trait;
use bridge_core::agent::{Agent, Briefing, Disclosure, Move, Observation, Player, Profile};
use bridge_core::evaluate::Evaluation;
use bridge_core::{Fault, Outcome, Script};

use super::{Faults, Faulty};
use crate::Call;

impl Faults {
    /// The same agent, with a fault point before and after each call.
    pub fn agent<A: Agent>(&self, agent: A) -> impl Agent + use<A> {
        self.wrap(agent)
    }
}

#[async_trait]
impl<A: Agent> Agent for Faulty<A> {
    fn profile(&self) -> Profile {
        self.inner.profile()
    }

    fn script(&self) -> Option<&Script> {
        self.inner.script()
    }

    async fn disclose(&self) -> Result<Disclosure, Fault> {
        self.faults.around(Call::Disclose, self.inner.disclose()).await
    }

    async fn start(&self, briefing: &Briefing) -> Result<Box<dyn Player>, Fault> {
        let player = self.faults.around(Call::StartAgent, self.inner.start(briefing)).await?;
        Ok(Box::new(self.faults.wrap(player)))
    }
}

#[async_trait]
impl Player for Faulty<Box<dyn Player>> {
    async fn next(&mut self, seen: Observation) -> Result<Move, Fault> {
        self.faults.around(Call::NextMove, self.inner.next(seen)).await
    }

    fn session(&self) -> Option<String> {
        self.inner.session()
    }

    async fn conclude(&mut self, outcome: Outcome) -> Vec<Evaluation> {
        self.inner.conclude(outcome).await
    }
}
