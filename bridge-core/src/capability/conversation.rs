use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use super::Visit;
use crate::blob::Blob;
use crate::voice::Audio;
use crate::{Fault, Scrubber};

/// The surface, when the thing under test is the conversation. Granted as `conversation.say`.
#[async_trait]
pub trait Conversation: Send + Sync + 'static {
    /// Whether the product speaks first. If so, its opening turn is read before the first move.
    fn greets(&self) -> bool {
        false
    }

    /// What it takes from the actor. A job that does not fit is refused when it is defined.
    fn medium(&self) -> Medium {
        Medium::Text
    }

    /// Whether a channel keeps a connection open between turns. More runs fit in the limit on open
    /// files where none does.
    fn stays_connected(&self) -> bool {
        true
    }

    /// Starts one run's conversation, under its credential. Give the product's own id for it to
    /// [`Scope::set_session`](super::Scope::set_session) as soon as it is known.
    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault>;
}

/// What a conversation takes from the actor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Medium {
    /// Written messages.
    Text,
    /// Speech.
    Audio,
    /// Whichever the job has.
    Either,
}

/// One open conversation. The driver calls `send`, then `receive` until the turn ends, and so on.
#[async_trait]
pub trait Channel: Send {
    /// Sends a message, which is never empty. Send it once: a retry would say it twice.
    async fn send(&mut self, text: &str) -> Result<(), Fault>;

    /// Sends a message aloud, in place of `send`, and returns when it has been said. If there is
    /// something to say `over` the answer, the actor cuts in with it.
    ///
    /// [`voice::Call`](crate::voice::Call) implements this, and the turn-taking that goes with it.
    async fn speak(
        &mut self,
        text: &str,
        _speech: &Audio,
        _over: Option<&Audio>,
    ) -> Result<(), Fault> {
        self.send(text).await
    }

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
    /// Its sound. A record holds a [reference](Self::recording) in its place.
    #[serde(skip)]
    pub audio: Option<Audio>,
    /// What our listener made of the sound. It is also the `text`, unless the product wrote its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heard: Option<String>,
    /// Where the sound is stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recording: Option<Blob>,
    /// Milliseconds from the end of the actor's message to the product's first sound.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_audio_ms: Option<u64>,
    /// Milliseconds for which the product went on after the actor had cut in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop_ms: Option<u64>,
}

impl Reply {
    /// A message of plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Adds something shown beside the text.
    #[must_use]
    pub fn with_extra(mut self, extra: Value) -> Self {
        self.extras.push(extra);
        self
    }

    /// Whether it says and shows nothing.
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.extras.is_empty() && self.audio.is_none()
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        scrubber.string(&mut self.text);
        self.heard.iter_mut().for_each(|heard| scrubber.string(heard));
        self.extras.iter_mut().for_each(|extra| scrubber.value(extra));
    }
}
