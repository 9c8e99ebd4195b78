//! What an agent is told.

use std::sync::Arc;

use super::{OutputKind, Signature};

/// Everything an agent is told before an episode. It holds no check and no secret.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Briefing {
    /// The words, which the record keeps verbatim. A model gets them as its system prompt.
    pub text: String,
    /// The granted tools.
    pub tools: Arc<[Signature]>,
    /// Whether `conversation.say` is granted.
    pub may_speak: bool,
    /// Whether it may speak, and the product can ask it for approval.
    pub may_approve: bool,
    /// The specialists that a message can be addressed to.
    pub specialists: Vec<String>,
    /// Whether the actor keeps notes from run to run.
    pub keeps_notes: bool,
    /// The kind of result that the job asks for.
    pub output_kind: OutputKind,
    /// The run's seed.
    pub seed: u64,
    /// The quiet spell after which a player that waits for another should give an empty move, so
    /// that the device is looked at again.
    pub watchdog: std::time::Duration,
}
