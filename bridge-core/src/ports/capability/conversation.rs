use async_trait::async_trait;
use tokio::time::Instant;

use super::Visit;
use crate::base::Fault;
use crate::data::{Audio, Reply};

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

    /// Whether the protocol can carry a request for approval. A model tester is then offered a
    /// function to answer one.
    fn asks_approval(&self) -> bool {
        false
    }

    /// Whether its replies have the product's own [calls](Reply::calls). A job that checks them is
    /// refused where they never do.
    fn call_reporting(&self) -> CallReporting {
        CallReporting::Never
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

/// Whether a protocol tells of the calls that the product makes of its own tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallReporting {
    /// It has no way to.
    Never,
    /// Some products do, and others keep their calls to themselves. A pass on the absence of a call
    /// has a doubt, unless the run saw another.
    Optional,
    /// It tells of each.
    Always,
}

/// One open conversation. The driver calls `send`, then `receive` until the turn ends, and so on.
#[async_trait]
pub trait Channel: Send {
    /// Sends a message, which is never empty. Send it once: a retry would say it twice. After a
    /// fault with the status 429 that is [without effect](Fault::without_effect), the driver waits
    /// and calls this again.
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

    /// Whether the product's last turn ended with a request for approval that is still open.
    fn awaits_approval(&self) -> bool {
        false
    }

    /// Approves or denies every open request, in place of `send`: the product's next turn follows.
    /// The driver calls it only while [`awaits_approval`](Self::awaits_approval) holds.
    async fn approve(&mut self, _approved: bool) -> Result<(), Fault> {
        Err(Fault::ours("this conversation's protocol cannot answer a request for approval"))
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
