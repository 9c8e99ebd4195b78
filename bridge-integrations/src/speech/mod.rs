//! Text to speech and speech to text: an OpenAI-compatible endpoint, or a local command.

mod command;
mod openai;

pub use command::Program;
pub use openai::Endpoint;

/// What speech recognisers are trained on.
const LISTENING_RATE: u32 = 16_000;
