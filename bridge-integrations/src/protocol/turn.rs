//! Turn-taking, which is the same whatever the frames look like.

use std::collections::VecDeque;
use std::time::Duration;

use bridge_core::capability::{Channel, Reply};
use bridge_core::{Ceiling, Fault, FaultKind, Value, async_trait};
use futures::FutureExt as _;
use tokio::task::unconstrained;
use tokio::time::{Instant, timeout_at};

const MOST_MESSAGES: usize = 1000;
/// So that a flood cannot keep [`Turns::catch_up`] from returning.
const MOST_LATE_FRAMES: usize = 100_000;

/// How one protocol says things, and what its frames mean.
#[async_trait]
pub(super) trait Dialect: Send {
    /// Sends a message.
    async fn say(&mut self, text: &str) -> Result<(), Fault>;

    /// Waits for one frame and tells the turn what it held. It must lose nothing when it is
    /// dropped at an await.
    async fn listen(&mut self, turn: &mut Turn) -> Result<(), Fault>;

    /// Sees each message as it is handed over.
    fn heard(&mut self, _reply: &Reply) {}

    /// Hangs up.
    async fn close(&mut self) {}

    /// Why what has come so far is no message, if anything has.
    fn mismatch(&self) -> Option<String> {
        None
    }

    /// The request or the connection, for messages.
    fn name(&self) -> &str;
}

/// What the product has said since the actor last spoke.
#[derive(Debug, Default)]
pub(super) struct Turn {
    whole: VecDeque<Reply>,
    /// A message that is still being streamed.
    partial: Reply,
    messages: usize,
    bytes: usize,
    first_part: Option<Instant>,
    last_part: Option<Instant>,
    /// When the turn ends unless another part comes, in place of the quiet period.
    ends_at: Option<Instant>,
    /// The product has said that it is at work, so that no pause ends the turn.
    pub(super) busy: bool,
    ended: bool,
    /// Nothing more can come before the actor speaks again.
    exhausted: bool,
}

impl Turn {
    /// Adds a whole message.
    pub(super) fn message(&mut self, reply: Reply) {
        self.flush();
        self.count(&reply.text, &reply.extras);
        self.messages += 1;
        self.whole.push_back(reply);
    }

    /// Adds to the message that is being streamed.
    pub(super) fn chunk(&mut self, text: &str, extras: Vec<Value>) {
        self.count(text, &extras);
        self.partial.text.push_str(text);
        self.partial.extras.extend(extras);
    }

    /// Adds a whole message, in place of the streamed one if it repeats that.
    pub(super) fn conclude(&mut self, mut reply: Reply) {
        if reply.text.trim_start().starts_with(self.partial.text.trim()) {
            reply.extras.splice(..0, std::mem::take(&mut self.partial).extras);
        }
        self.message(reply);
    }

    /// Ends the turn. What comes after this is late.
    pub(super) fn end(&mut self) {
        self.flush();
        self.ended = true;
    }

    /// Ends the turn, and says that nothing can come late.
    pub(super) fn exhaust(&mut self) {
        self.end();
        self.exhausted = true;
    }

    /// Completes the streamed message, and ends the turn after a pause unless more comes.
    #[cfg(feature = "promethist")]
    pub(super) fn linger(&mut self, pause: Duration) {
        self.flush();
        self.ends_at = Some(Instant::now() + pause);
    }

    /// Notes a part of this size, which the dialect keeps until it knows the whole message.
    pub(super) fn part(&mut self, bytes: usize) {
        let now = Instant::now();
        self.bytes += bytes;
        self.first_part.get_or_insert(now);
        (self.last_part, self.ends_at) = (Some(now), None);
    }

    /// Whether any part of a message has come.
    pub(super) fn has_begun(&self) -> bool {
        self.first_part.is_some()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended
    }

    fn flush(&mut self) {
        let partial = std::mem::take(&mut self.partial);
        if !partial.is_empty() {
            self.messages += 1;
            self.whole.push_back(partial);
        }
    }

    fn count(&mut self, text: &str, extras: &[Value]) {
        self.part(text.len() + extras.iter().map(|one| one.to_string().len()).sum::<usize>());
    }

    fn excess(&self) -> Option<String> {
        if self.messages > MOST_MESSAGES {
            Some(format!("{MOST_MESSAGES} messages"))
        } else {
            (self.bytes > Ceiling::REPLY.get()).then(|| Ceiling::REPLY.to_string())
        }
    }
}

/// A [`Dialect`] as a [`Channel`].
pub(super) struct Turns<D> {
    dialect: D,
    quiet: Option<Duration>,
    turn: Turn,
    late: Vec<Reply>,
    /// Reported once the messages that came before it have been handed over.
    fault: Option<Fault>,
}

impl<D: Dialect> Turns<D> {
    /// A turn ends when the dialect says so, or `quiet` after the last part of a message.
    pub(super) fn new(dialect: D, quiet: Option<Duration>) -> Self {
        Self { dialect, quiet, turn: Turn::default(), late: Vec::new(), fault: None }
    }

    /// For a product that speaks only in answer to a request, and has had none yet.
    #[cfg(feature = "http")]
    pub(super) fn idle(mut self) -> Self {
        self.turn.exhaust();
        self
    }

    /// Gives the product a moment to begin a greeting that nobody announced, and hears it out, so
    /// that it counts as late and not as the first answer.
    #[cfg(feature = "websocket")]
    pub(super) async fn settle(&mut self) {
        const WAIT: Duration = Duration::from_millis(200);
        /// A product that never stops talking must still be spoken to.
        const LONGEST_GREETING: Duration = Duration::from_secs(10);
        let start = Instant::now();
        while !self.turn.ended && self.fault.is_none() {
            let pause = self.quiet.unwrap_or(WAIT);
            let until = self.turn.last_part.map_or(start + WAIT, |last| last + pause);
            if self.turn.busy {
                self.listen().await;
            } else if timeout_at(until.min(start + LONGEST_GREETING), self.listen()).await.is_err()
            {
                break;
            }
        }
    }

    async fn listen(&mut self) {
        let heard = self.dialect.listen(&mut self.turn).await;
        let endless = |excess| {
            Fault::product(format!("the reply did not end within {excess}"))
                .with_kind(FaultKind::TooLarge)
        };
        let fault = heard.err().or_else(|| self.turn.excess().map(endless));
        self.fault = fault.map(|fault| self.named(fault));
        if self.fault.is_some() && self.turn.bytes <= Ceiling::REPLY.get() {
            // The start of a message that broke off belongs on the record.
            self.turn.flush();
        }
    }

    /// The shared client's faults name their request already.
    fn named(&self, fault: Fault) -> Fault {
        let name = self.dialect.name();
        if fault.to_string().starts_with(name) { fault } else { fault.context(name) }
    }

    /// Takes in what has arrived, without waiting.
    fn catch_up(&mut self) {
        for _ in 0..MOST_LATE_FRAMES {
            let stopped = self.turn.exhausted || self.fault.is_some();
            if stopped || unconstrained(self.listen()).now_or_never().is_none() {
                break;
            }
        }
        self.turn.flush();
        for reply in self.turn.whole.drain(..) {
            self.dialect.heard(&reply);
            self.late.push(reply);
        }
    }
}

#[async_trait]
impl<D: Dialect> Channel for Turns<D> {
    async fn send(&mut self, text: &str) -> Result<(), Fault> {
        // What is here already cannot be the answer to this message.
        self.catch_up();
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        }
        self.turn = Turn::default();
        let Err(fault) = self.dialect.say(text).await else { return Ok(()) };
        // No answer is on its way, and after a rate limit the message is sent again.
        self.turn.exhaust();
        Err(self.named(fault))
    }

    async fn receive(&mut self) -> Result<Option<Reply>, Fault> {
        loop {
            if let Some(reply) = self.turn.whole.pop_front() {
                self.dialect.heard(&reply);
                return Ok(Some(reply));
            }
            if let Some(fault) = &self.fault {
                return Err(fault.clone());
            }
            if self.turn.ended {
                return Ok(None);
            }
            let quiet_at = self.turn.last_part.zip(self.quiet).map(|(last, quiet)| last + quiet);
            match self.turn.ends_at.or(quiet_at).filter(|_| !self.turn.busy) {
                None => self.listen().await,
                Some(end) => {
                    if timeout_at(end, self.listen()).await.is_err() {
                        self.turn.end();
                    }
                }
            }
        }
    }

    fn late(&mut self) -> Vec<Reply> {
        self.catch_up();
        std::mem::take(&mut self.late)
    }

    fn first_part(&self) -> Option<Instant> {
        self.turn.first_part
    }

    fn awaited(&self) -> Option<String> {
        let state = match self.dialect.mismatch() {
            Some(mismatch) => mismatch,
            None if self.turn.has_begun() => "the reply began and did not end".to_owned(),
            None => "no reply came".to_owned(),
        };
        Some(format!("{}: {state}", self.dialect.name()))
    }

    async fn close(&mut self) {
        self.dialect.close().await;
    }
}
