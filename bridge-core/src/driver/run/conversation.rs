//! The conversations that an actor has open.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::context::Context;
use super::deadline::Interruption;
use super::speech::{self, Speech};
use super::stop::{End, Stop};
use super::throttle::Backoff;
use crate::base::{Fault, FaultKind, SAY, millis};
use crate::data::{Deed, Flag, Reply};
use crate::define::{Admitted, Approval, Plan, Utterance};
use crate::ports::{CallReporting, Channel, Conversation, Device, Visit};

/// A turn of more messages than this is one that never ends.
const MAX_MESSAGES: usize = 1000;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Conversations {
    visit: Visit,
    /// The device whose conversation takes the place of the integration's main one.
    device: Option<Arc<dyn Device>>,
    open: Vec<OpenChannel>,
    /// What the product has said that the agent has not yet seen.
    unprompted: Vec<Reply>,
}

struct OpenChannel {
    to: Option<String>,
    channel: Box<dyn Channel>,
    reports_calls: bool,
    /// The turn of its last message, and when that was sent.
    turn: u32,
    sent: Instant,
}

/// How a message goes out, and what habits did to it, as in [`Deed::Said`].
pub(super) struct Delivery {
    pub(super) meant: Option<String>,
    pub(super) astray: bool,
    pub(super) speech: Option<Speech>,
}

impl Conversations {
    pub(super) fn new(visit: Visit) -> Self {
        Self { visit, device: None, open: Vec::new(), unprompted: Vec::new() }
    }

    pub(super) fn use_device(&mut self, device: Option<Arc<dyn Device>>) {
        self.device = device;
    }

    /// The specialist that stands in for the main conversation, if there is no such conversation.
    pub(super) fn default_specialist(&self, cx: &Context) -> Option<String> {
        let name = cx.order.plan.project().integration().default_specialist();
        name.filter(|_| self.device.is_none()).map(str::to_owned)
    }

    pub(super) fn take_unprompted(&mut self) -> Vec<Reply> {
        std::mem::take(&mut self.unprompted)
    }

    /// One message, and the product's turn in answer to it.
    pub(super) async fn exchange(
        &mut self,
        cx: &mut Context,
        message: &Admitted<Utterance>,
        Delivery { meant, astray, speech }: Delivery,
    ) -> Result<Vec<Reply>, End> {
        self.receive_late(cx).await?;
        let known = self.open.iter().position(|open| open.to == message.to);
        let mut open = match known {
            Some(index) => self.open.swap_remove(index),
            None => Box::pin(self.connect(cx, message.to.clone())).await?,
        };
        let (text, to) = (message.text.clone(), message.to.clone());
        let recording = speech.as_ref().and_then(|speech| speech.recording.clone());
        cx.commit(Deed::Said { text, meant, to, astray, recording }).await?;
        // More may have come while the intent was written.
        self.receive_late_on(cx, &mut open).await?;
        self.visit.take_request();
        let (step, mut backoff) = ((SAY, &self.visit), Backoff::default());
        loop {
            (open.turn, open.sent) = (cx.trail.turn(), Instant::now());
            let channel = &mut *open.channel;
            let sending = async {
                match &speech {
                    Some(Speech { audio, interjection, .. }) => {
                        message.speak(channel, audio, interjection.as_ref()).await
                    }
                    None => message.send(channel).await,
                }
            };
            if cx.answer_unless_throttled(step, &mut backoff, sending).await?.is_some() {
                break;
            }
        }
        if speech.is_some() {
            open.sent = Instant::now();
        }
        self.receive_answer(cx, open).await
    }

    pub(super) fn awaits_approval(&self) -> bool {
        self.open.iter().any(|open| open.channel.awaits_approval())
    }

    /// Answers a request for approval, and gives the product's turn. `None` if there is no request.
    pub(super) async fn approve(
        &mut self,
        cx: &mut Context,
        answer: &Admitted<Approval>,
    ) -> Result<Option<Vec<Reply>>, End> {
        let asking = self.open.iter().position(|open| open.channel.awaits_approval());
        let Some(mut open) = asking.map(|index| self.open.swap_remove(index)) else {
            return Ok(None);
        };
        cx.commit(Deed::Approved { approved: answer.approved }).await?;
        self.visit.take_request();
        let (step, mut backoff) = ((SAY, &self.visit), Backoff::default());
        loop {
            (open.turn, open.sent) = (cx.trail.turn(), Instant::now());
            let sending = answer.send(&mut *open.channel);
            if cx.answer_unless_throttled(step, &mut backoff, sending).await?.is_some() {
                break;
            }
        }
        self.receive_answer(cx, open).await.map(Some)
    }

    async fn receive_answer(
        &mut self,
        cx: &mut Context,
        mut open: OpenChannel,
    ) -> Result<Vec<Reply>, End> {
        let replies = self.receive(cx, &mut open, true).await?;
        self.open.push(open);
        if replies.is_empty() {
            return Err(self.invalid(cx, "the product answered with nothing"));
        }
        Ok(replies)
    }

    /// Opens the main conversation before the first move, if the product speaks first.
    pub(super) async fn receive_greeting(&mut self, cx: &mut Context) -> Result<(), End> {
        if find(&cx.order.plan, self.device.as_deref(), None).is_some_and(Conversation::greets) {
            let open = Box::pin(self.connect(cx, self.default_specialist(cx))).await?;
            self.open.push(open);
        }
        Ok(())
    }

    async fn connect(&mut self, cx: &mut Context, to: Option<String>) -> Result<OpenChannel, End> {
        let (plan, device) = (cx.order.plan.clone(), self.device.clone());
        let conversation = find(&plan, device.as_deref(), to.as_deref())
            .ok_or_else(|| Stop::errored("the device offered a conversation, and has none"))?;
        cx.trail.flush().await?;
        let (step, mut backoff) = ((SAY, &self.visit), Backoff::default());
        let (channel, sent) = loop {
            let (opening, sent) = (conversation.open(&self.visit), Instant::now());
            if let Some(channel) = cx.answer_unless_throttled(step, &mut backoff, opening).await? {
                break (channel, sent);
            }
        };
        cx.may_hide_calls |= conversation.call_reporting() == CallReporting::Optional;
        let reports_calls = conversation.call_reporting() != CallReporting::Never;
        let mut open = OpenChannel { to, channel, reports_calls, turn: cx.trail.turn(), sent };
        if conversation.greets() {
            let greeting = self.receive(cx, &mut open, false).await?;
            self.unprompted.extend(greeting);
        } else {
            // A greeting that nobody announced is no answer to the message that follows.
            open.turn = open.turn.saturating_sub(1);
            self.receive_late_on(cx, &mut open).await?;
        }
        Ok(open)
    }

    async fn receive(
        &mut self,
        cx: &mut Context,
        open: &mut OpenChannel,
        is_timed: bool,
    ) -> Result<Vec<Reply>, End> {
        let mut replies = Vec::new();
        for _ in 0..MAX_MESSAGES {
            let mut reply = match cx.wait(open.channel.receive()).await {
                Ok(None) => return Ok(replies),
                Ok(Some(reply)) if reply.is_empty() => continue,
                Ok(Some(reply)) => reply,
                Err(why) => {
                    let awaited = open.channel.awaited().filter(|_| why.is_timeout());
                    let mut end = cx.assign_blame(SAY, why, Some(&self.visit));
                    if let (End::Broke(broke), Some(awaited)) = (&mut end, awaited) {
                        broke.fault.append(&cx.site.scope().scrub(awaited));
                    }
                    return Err(end);
                }
            };
            let after_ms = self.record(cx, open, &mut reply).await?;
            if is_timed && replies.is_empty() {
                let first_part = open.channel.first_part().map(|at| millis(at - open.sent));
                cx.trail.timed_reply(first_part.unwrap_or(after_ms));
            }
            replies.push(reply);
        }
        Err(self.invalid(cx, &format!("its turn had not ended after {MAX_MESSAGES} messages")))
    }

    /// Files what has arrived since each turn ended under that turn.
    pub(super) async fn receive_late(&mut self, cx: &mut Context) -> Result<(), End> {
        let mut all = std::mem::take(&mut self.open);
        for open in &mut all {
            self.receive_late_on(cx, open).await?;
        }
        self.open = all;
        Ok(())
    }

    async fn receive_late_on(
        &mut self,
        cx: &mut Context,
        open: &mut OpenChannel,
    ) -> Result<(), End> {
        for mut reply in open.channel.late().into_iter().filter(|reply| !reply.is_empty()) {
            self.record(cx, open, &mut reply).await?;
            self.unprompted.push(reply);
        }
        Ok(())
    }

    /// Returns the milliseconds since the actor's message.
    async fn record(
        &mut self,
        cx: &mut Context,
        open: &mut OpenChannel,
        reply: &mut Reply,
    ) -> Result<u64, Stop> {
        let after_ms = millis(open.sent.elapsed());
        if reply.audio.is_some() {
            Box::pin(speech::listen(cx, reply)).await?;
        }
        let has_no_calls = open.reports_calls && reply.calls.is_empty();
        let deed =
            Deed::Replied { reply: Reply { audio: None, has_no_calls, ..reply.clone() }, after_ms };
        cx.trail.emit_answer(open.turn, deed, self.visit.take_request());
        Ok(after_ms)
    }

    fn invalid(&self, cx: &mut Context, problem: &str) -> End {
        let fault = Fault::product(problem).with_kind(FaultKind::InvalidResponse);
        cx.assign_blame(SAY, Interruption::Fault(fault), Some(&self.visit))
    }

    pub(super) async fn close(&mut self, cx: &mut Context) {
        // The episode has its ending already.
        _ = self.receive_late(cx).await;
        if self.awaits_approval() {
            cx.trail.doubt(Flag::ApprovalUnanswered);
        }
        for mut open in self.open.drain(..) {
            _ = tokio::time::timeout(CLOSE_TIMEOUT, open.channel.close()).await;
        }
    }
}

fn find<'a>(
    plan: &'a Plan,
    device: Option<&'a dyn Device>,
    to: Option<&str>,
) -> Option<&'a dyn Conversation> {
    let own = device.filter(|_| to.is_none()).and_then(Device::conversation);
    own.or_else(|| Some(&**plan.project().integration().conversation(to)?))
}
