use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use super::Visit;
use crate::{Fault, Scrubber};

/// The surface, when the thing under test is the conversation. Granted as `conversation.say`.
#[async_trait]
pub trait Conversation: Send + Sync + 'static {
    /// Whether the product speaks first. If so, its opening turn is read before the first move.
    fn greets(&self) -> bool {
        false
    }

    /// Starts one run's conversation, under its credential. Give the product's own id for it to
    /// [`Scope::set_session`](super::Scope::set_session) as soon as it is known.
    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault>;
}

/// One open conversation. The driver calls `send`, then `receive` until the turn ends, and so on.
#[async_trait]
pub trait Channel: Send {
    /// Sends a message, which is never empty. Send it once: a retry would say it twice.
    async fn send(&mut self, text: &str) -> Result<(), Fault>;

    /// The next whole message of the product's turn, or `None` when the turn has ended.
    ///
    /// The protocol says what ends a turn: a frame, the end of a response, a quiet period after a
    /// first message. Join the chunks of a streamed message before returning it. Wait as long as
    /// it takes: the driver's watchdog decides when the product has fallen silent.
    async fn receive(&mut self) -> Result<Option<Reply>, Fault>;

    /// Messages that have arrived since the turn ended, without waiting for any. The driver asks
    /// before the next message and at the end, and files them under the turn they belong to.
    fn late(&mut self) -> Vec<Reply> {
        Vec::new()
    }

    /// When the first part of this turn came, if that was before its first message was whole.
    /// The time to first reply is measured to it.
    fn first_part(&self) -> Option<Instant> {
        None
    }

    /// What `receive` was waiting for, and what had come instead. It is added to the reason when
    /// the product falls silent.
    fn awaited(&self) -> Option<String> {
        None
    }

    /// Hangs up politely. After a crash or a dropped run, the channel is only dropped.
    async fn close(&mut self) {}
}

/// One message from the product.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// What it said.
    pub text: String,
    /// What it showed beside the text, such as buttons and cards, in the product's own shape.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extras: Vec<Value>,
}

impl Reply {
    /// A message of plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), extras: Vec::new() }
    }

    /// Adds something shown beside the text.
    #[must_use]
    pub fn with_extra(mut self, extra: Value) -> Self {
        self.extras.push(extra);
        self
    }

    /// Whether it says and shows nothing.
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.extras.is_empty()
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        scrubber.string(&mut self.text);
        self.extras.iter_mut().for_each(|extra| scrubber.value(extra));
    }
}
