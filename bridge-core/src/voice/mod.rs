//! Sound: [`Audio`], speaking and listening, and the turn-taking of a [`Call`].
//!
//! With a [`Speaker`] and a [`Listener`] in its project, any agent can hold a spoken conversation.
//! The record keeps what was meant, what was heard, and the audio of both sides.

mod audio;
mod call;
mod ear;
mod line;
mod wav;

use async_trait::async_trait;

pub use audio::Audio;
pub use call::{Call, Mouth, Turns};
pub use ear::Ear;
pub(crate) use line::{noisy, telephone};

use crate::Fault;
use crate::agent::Profile;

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
