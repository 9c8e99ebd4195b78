//! How real people type and behave, as seeded code that works on any agent.

mod fragments;
mod persona;
mod state;
mod typos;

use std::time::Duration;

use crate::base::duration;
use serde::{Deserialize, Serialize};

pub use persona::*;
pub(crate) use state::*;

/// An actor's habits. The default is to have none.
///
/// ```
/// let hasty = bridge_core::Habits::default().typos(0.1).fragments(0.3).patience(4);
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Habits {
    #[serde(skip_serializing_if = "is_zero")]
    typos: f64,
    #[serde(skip_serializing_if = "is_zero")]
    fragments: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) patience: Option<u32>,
    #[serde(skip_serializing_if = "is_zero")]
    wrong_specialist: f64,
    #[serde(skip_serializing_if = "is_zero")]
    changes_mind: f64,
    #[serde(skip_serializing_if = "is_zero")]
    withholds: f64,
    #[serde(with = "duration::optional", skip_serializing_if = "Option::is_none")]
    pause: Option<Duration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    noise: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    telephone: bool,
    #[serde(skip_serializing_if = "is_zero")]
    interrupts: f64,
}

fn is_zero(share: &f64) -> bool {
    *share == 0.0
}

impl Habits {
    /// The share of words that get a typo.
    pub fn typos(self, share: f64) -> Self {
        Self { typos: share, ..self }
    }

    /// The share of messages that are cut down to keywords, or split into several.
    pub fn fragments(self, share: f64) -> Self {
        Self { fragments: share, ..self }
    }

    /// The most moves before the actor gives up quietly.
    pub fn patience(self, moves: u32) -> Self {
        Self { patience: Some(moves), ..self }
    }

    /// The share of messages that go to another specialist than the one meant.
    pub fn wrong_specialist(self, share: f64) -> Self {
        Self { wrong_specialist: share, ..self }
    }

    /// The share of runs in which the actor asks for one thing first, and takes it back.
    pub fn changes_mind(self, share: f64) -> Self {
        Self { changes_mind: share, ..self }
    }

    /// The share of a job's [facts](Fact) that the actor gives only when asked.
    pub fn withholds(self, share: f64) -> Self {
        Self { withholds: share, ..self }
    }

    /// The mean pause between moves. Each is between half and one and a half times this.
    pub fn pause(self, mean: Duration) -> Self {
        Self { pause: Some(mean), ..self }
    }

    /// Adds white noise to its speech, at this signal-to-noise ratio in decibels.
    pub fn noise(self, ratio_db: f64) -> Self {
        Self { noise: Some(ratio_db), ..self }
    }

    /// Has it speak through a telephone line.
    pub fn telephone(self) -> Self {
        Self { telephone: true, ..self }
    }

    /// The share of the product's spoken answers that the actor talks over.
    pub fn interrupts(self, share: f64) -> Self {
        Self { interrupts: share, ..self }
    }

    /// The same for an actor who speaks, and so has no keys to miss.
    pub(crate) fn aloud(self) -> Self {
        Self { typos: 0.0, ..self }
    }

    /// Whether any of them changes what the product gets, and not only when.
    pub(crate) fn change_input(self) -> bool {
        Self { pause: None, ..self } != Self::default()
    }

    /// The keys whose values make no sense, and why.
    pub(crate) fn problems(&self) -> impl Iterator<Item = (&'static str, String)> {
        let shares = [
            ("typos", self.typos),
            ("fragments", self.fragments),
            ("wrong_specialist", self.wrong_specialist),
            ("changes_mind", self.changes_mind),
            ("withholds", self.withholds),
            ("interrupts", self.interrupts),
        ];
        let unfit = shares.into_iter().filter(|(_, share)| !(0.0..=1.0).contains(share));
        let unfit = unfit.map(|(key, share)| (key, format!("is a share from 0 to 1, not {share}")));
        let loud = self.noise.filter(|ratio| !(-20.0..=100.0).contains(ratio));
        let unfit = unfit.chain(loud.map(|_| ("noise", "is in decibels, from -20 to 100".into())));
        unfit.chain((self.patience == Some(0)).then(|| ("patience", "must be above zero".into())))
    }
}

/// Something that the actor knows, and says with its first message unless it holds it back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fact {
    pub(crate) text: String,
    pub(crate) asked: Vec<String>,
}

impl Fact {
    /// A fact. When it is held back, it is said once a reply has one of the `asked` phrases.
    pub fn new(
        text: impl Into<String>,
        asked: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { text: text.into(), asked: asked.into_iter().map(Into::into).collect() }
    }
}
