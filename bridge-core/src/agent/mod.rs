//! Who plays the actor: a [`Script`], a model, a closure, or an [`Agent`] of your own.
//!
//! An agent returns [`Action`]s as data and never holds a capability, so whatever it asks for goes
//! through the gate. It is never shown the checks or a secret.

mod action;
mod briefing;
mod closure;
mod script;
mod usage;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use action::{Action, Answer, Claim, Move, Observation};
pub use briefing::Briefing;
pub use closure::from_fn;
pub use script::Script;
pub use usage::{Price, Usage};

use crate::evaluate::Evaluation;
use crate::{Fault, Outcome, SecretRef};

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

/// What an agent or an evaluator is, and what it needs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Profile {
    /// Its kind and model, such as `openai gpt-4o-mini`.
    pub description: String,
    /// Its secrets. A job is refused if one is missing, and all are kept out of the record.
    pub secrets: Vec<SecretRef>,
    /// What its tokens cost.
    pub price: Option<Price>,
    /// Whether it [speaks](Action::Speak) by itself, and so needs no speaker.
    pub has_voice: bool,
}

impl Profile {
    /// A profile with no secrets and no price.
    pub fn new(description: impl Into<String>) -> Self {
        Self { description: description.into(), secrets: Vec::new(), price: None, has_voice: false }
    }

    /// Adds secrets.
    #[must_use]
    pub fn with_secrets(mut self, secrets: impl IntoIterator<Item = SecretRef>) -> Self {
        self.secrets.extend(secrets);
        self
    }

    /// Sets the price.
    #[must_use]
    pub fn with_price(self, price: impl Into<Option<Price>>) -> Self {
        Self { price: price.into(), ..self }
    }

    /// States whether it speaks by itself.
    #[must_use]
    pub fn with_voice(self, has_voice: bool) -> Self {
        Self { has_voice, ..self }
    }

    /// What stands in the way of using it.
    pub(crate) fn problems(&self, whose: &str) -> Vec<String> {
        let unset = self.secrets.iter().filter_map(|secret| secret.get().err());
        let unset = unset.map(|fault| format!("{whose} needs a secret, but {fault}"));
        let mut prices = self.price.into_iter().flat_map(|price| [price.input, price.output]);
        let unfit = prices.any(|price| !(price.is_finite() && price >= 0.0));
        unset
            .chain(unfit.then(|| format!("{whose} has a price that is not zero or more")))
            .collect()
    }
}

/// What an agent brings of its own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Disclosure {
    /// The tools and traits that its own configuration gives it.
    pub tools: Vec<String>,
    /// The rest of that configuration, for the record.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub configuration: Value,
}

impl Disclosure {
    /// An agent that brings these tools.
    pub fn tools(tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { tools: tools.into_iter().map(Into::into).collect(), configuration: Value::Null }
    }

    /// Adds the rest of its configuration.
    #[must_use]
    pub fn with_configuration(self, configuration: Value) -> Self {
        Self { configuration, ..self }
    }
}
