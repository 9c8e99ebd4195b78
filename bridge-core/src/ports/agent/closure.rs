//! A closure as the agent.

use async_trait::async_trait;

use super::{Agent, Player};
use crate::base::Fault;
use crate::data::{Briefing, Move, Observation, Profile};

/// An agent made of a closure, which is called for every move.
///
/// Each run gets a clone of the closure, so what it captures by value is that run's own memory.
///
/// ```
/// use bridge_core::agent::{self, Action, Claim};
///
/// let agent = agent::from_fn(|_briefing, seen| {
///     let answered = seen.replies().any(|reply| reply.text.contains("days"));
///     async move {
///         Ok(if answered { Action::finish(Claim::Succeeded, "told") } else { Action::say("terms?") })
///     }
/// });
/// ```
pub fn from_fn<F, Fut, M>(decide: F) -> impl Agent
where
    F: FnMut(&Briefing, Observation) -> Fut + Clone + Send + Sync + 'static,
    Fut: Future<Output = Result<M, Fault>> + Send,
    M: Into<Move>,
{
    Closure { decide, briefing: Briefing::default() }
}

struct Closure<F> {
    decide: F,
    briefing: Briefing,
}

#[async_trait]
impl<F> Agent for Closure<F>
where
    F: Clone + Send + Sync + 'static,
    Self: Player,
{
    fn profile(&self) -> Profile {
        Profile::new("closure")
    }

    async fn start(&self, briefing: &Briefing) -> Result<Box<dyn Player>, Fault> {
        Ok(Box::new(Self { decide: self.decide.clone(), briefing: briefing.clone() }))
    }
}

#[async_trait]
impl<F, Fut, M> Player for Closure<F>
where
    F: FnMut(&Briefing, Observation) -> Fut + Send,
    Fut: Future<Output = Result<M, Fault>> + Send,
    M: Into<Move>,
{
    async fn next(&mut self, seen: Observation) -> Result<Move, Fault> {
        Ok((self.decide)(&self.briefing, seen).await?.into())
    }
}
