//! Who plays the actor: a [`Script`], a model, a closure, or an [`Agent`] of your own.

mod closure;
mod script;

use async_trait::async_trait;

pub use closure::*;

use crate::base::{Fault, Outcome};
use crate::data::{Briefing, Disclosure, Evaluation, Move, Observation, Profile, Script};

/// Plays an actor. One agent serves many runs at once, each through a [`Player`] of its own.
///
/// Any fault from an agent makes the run `errored`.
#[async_trait]
pub trait Agent: Send + Sync + 'static {
    /// What it is, for the record, and what it needs.
    fn profile(&self) -> Profile;

    /// Its actions, if they are known beforehand. They are then checked when the job is defined.
    fn script(&self) -> Option<&Script> {
        None
    }

    /// Reads its own configuration, and says what it would bring to a run beyond the grant.
    ///
    /// Called before any credential is issued. The answer goes on the record, and the run is
    /// refused unless the actor's permit covers all of it.
    async fn disclose(&self) -> Result<Disclosure, Fault> {
        Ok(Disclosure::default())
    }

    /// Starts one episode.
    async fn start(&self, briefing: &Briefing) -> Result<Box<dyn Player>, Fault>;
}

/// An agent during one episode.
#[async_trait]
pub trait Player: Send {
    /// The next move, given what came of the last. The driver may drop the future at a limit.
    async fn next(&mut self, seen: Observation) -> Result<Move, Fault>;

    /// The id of its session, if it lives elsewhere. It goes on the record.
    fn session(&self) -> Option<String> {
        None
    }

    /// Hears the outcome once the record is closed, and gives what its own side makes of the run.
    /// That joins the record as annotations. It is awaited for at most five minutes.
    async fn conclude(&mut self, _outcome: Outcome) -> Vec<Evaluation> {
        Vec::new()
    }
}
