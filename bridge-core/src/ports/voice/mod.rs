//! Sound: [`Audio`], speaking and listening, and the turn-taking of a [`Call`].

mod call;
mod ear;

use async_trait::async_trait;

pub use call::*;
pub use ear::*;

use crate::base::Fault;
use crate::data::{Audio, Profile};

/// Text to speech.
#[async_trait]
pub trait Speaker: Send + Sync + 'static {
    /// What it is, and the secrets it needs.
    fn profile(&self) -> Profile;

    /// Says a text. Any fault makes the run `errored`.
    async fn speak(&self, text: &str) -> Result<Audio, Fault>;
}

/// Speech to text.
#[async_trait]
pub trait Listener: Send + Sync + 'static {
    /// What it is, and the secrets it needs.
    fn profile(&self) -> Profile;

    /// Writes down what is said. Any fault makes the run `errored`.
    async fn transcribe(&self, audio: &Audio) -> Result<String, Fault>;
}
