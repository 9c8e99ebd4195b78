//! The one way from an action to the product: the gate, the intent on record, the call, the result.

use tokio::time::Instant;

use super::context::Context;
use super::conversation::{Conversations, Delivery};
use super::devices::Devices;
use super::prepare::Setup;
use super::speech;
use super::stop::{End, Stop};
use crate::base::{PUBLISH, SAY, Secret, excerpt, millis};
use crate::data::{
    Action, Answer, Args, Artifact, Deed, HabitState, Observation, Reply, ToolResult,
};
use crate::define::{Admitted, DeviceCall, Dispatch, Gate, Refused, ToolRequest, Utterance};
use crate::ports::Visit;

/// One actor at work in the product.
pub(super) struct Episode<'a> {
    pub(super) cx: &'a mut Context,
    devices: &'a mut Devices,
    conversations: Conversations,
    gate: Gate,
    visit: Visit,
    habits: HabitState,
}

impl<'a> Episode<'a> {
    pub(super) fn new(cx: &'a mut Context, devices: &'a mut Devices, setup: Setup) -> Self {
        let Setup { gate, visit, habits } = setup;
        Self { conversations: Conversations::new(visit.clone()), cx, devices, gate, visit, habits }
    }

    /// Opens the devices, and the conversation if the product speaks first.
    pub(super) async fn open(&mut self) -> Result<(), End> {
        Box::pin(self.devices.open(self.cx, &self.visit)).await?;
        self.conversations.use_device(self.devices.with_conversation());
        if self.gate.grant().has(SAY) {
            self.conversations.receive_greeting(self.cx).await?;
        }
        Ok(())
    }

    /// Ends the episode if the actor has no turn left, and else takes its pause between moves.
    pub(super) async fn before_turn(&mut self) -> Result<(), End> {
        let (played, limit) = (self.cx.trail.turn(), self.cx.order.plan.turn_limit());
        if let Some(moves) = self.habits.habits().patience.filter(|moves| played >= *moves) {
            return Err(End::Patience(moves));
        } else if played >= limit {
            return Err(End::TurnLimit(limit));
        }
        if let Some(pause) = self.habits.pause().filter(|_| played > 0) {
            self.cx.trail.flush().await?;
            self.cx.deadline.sleep(pause).await?;
        }
        Ok(())
    }

    /// What came of the last move, and whatever else the product has shown since. It is not scrubbed.
    pub(super) async fn observe(&mut self, answers: Vec<Answer>) -> Result<Observation, End> {
        self.conversations.receive_late(self.cx).await?;
        let (unprompted, view) = (self.conversations.take_unprompted(), self.devices.take_view());
        Ok(Observation { turn: self.cx.trail.turn() + 1, answers, unprompted, view })
    }

    /// Looks at the screen, if there is one. Unless `always`, only if it may have changed.
    pub(super) async fn look(&mut self, always: bool) -> Result<(), End> {
        if self.devices.has_screen() && (always || self.devices.is_stale()) {
            Box::pin(self.devices.look(self.cx, &self.visit)).await?;
        }
        Ok(())
    }

    pub(super) async fn perform(&mut self, action: Action) -> Result<Answer, End> {
        self.devices.mark_stale_if(action.reaches_product());
        match self.gate.admit(action) {
            Ok(Dispatch::Message(message)) => self.say(message).await.map(Answer::Replies),
            Ok(Dispatch::Call(call)) => self.call(call).await.map(Answer::Result),
            Ok(Dispatch::Command(command)) => {
                Box::pin(self.command(command)).await.map(Answer::Result)
            }
            Ok(Dispatch::Publish(artifact)) => self.publish(artifact).await.map(Answer::Published),
            Ok(Dispatch::Note(text)) => self.note(text).await.map(|()| Answer::Noted),
            Ok(Dispatch::Record(deed)) => {
                self.cx.trail.emit(deed);
                Ok(Answer::Noted)
            }
            Ok(Dispatch::Nothing) => Ok(Answer::Noted),
            Err(refused) => Ok(self.refuse(refused)),
        }
    }

    fn refuse(&mut self, Refused { action, reason }: Refused) -> Answer {
        self.cx.trail.emit(Deed::Refused { action, reason: reason.clone() });
        Answer::Refused(reason)
    }

    /// Habits may make several messages of one, and send them elsewhere. Each passes the gate.
    async fn say(&mut self, meant: Admitted<Utterance>) -> Result<Vec<Reply>, End> {
        let main = self.conversations.default_specialist(self.cx);
        let specialists = self.cx.order.plan.project().integration().specialists();
        let all = specialists
            .map(|(name, _)| Some(name.to_owned()))
            .chain(main.is_none().then_some(None));
        let meant_for = meant.to.clone().or(main);
        let strayed = self.habits.stray(&meant_for, all.collect());
        let (astray, to) = (strayed.is_some(), strayed.unwrap_or(meant_for));
        let mut messages = match &meant.audio {
            Some(audio) => vec![speech::words_of(self.cx, &meant.text, audio).await?],
            None => self.habits.say(&meant.text, &self.visit.scope().scrubber()),
        }
        .into_iter();
        let (mut replies, mut unread) = (Vec::new(), 0);
        loop {
            let next = messages.next().or_else(|| {
                let new = &replies[std::mem::replace(&mut unread, replies.len())..];
                self.habits
                    .concede(new, &self.visit.scope().scrubber())
                    .filter(|_| meant.audio.is_none())
            });
            let Some(next) = next else { return Ok(replies) };
            let utterance =
                Utterance { text: next.text, to: to.clone(), audio: meant.audio.clone() };
            let message = self.gate.admit_message(utterance).map_err(Stop::errored)?;
            let speech = speech::voice(self.cx, &mut self.habits, &message).await?;
            let delivery = Delivery { meant: next.meant, astray, speech };
            replies.extend(self.conversations.exchange(self.cx, &message, delivery).await?);
        }
    }

    async fn call(&mut self, meant: Admitted<ToolRequest>) -> Result<ToolResult, End> {
        let call = self.commit_call(meant).await?;
        let (visit, sent) = (self.visit.for_step(), Instant::now());
        let result = self.cx.answer_to(&call.tool, &visit, call.send(&visit)).await?;
        let (tool, after_ms) = (call.tool.clone(), millis(sent.elapsed()));
        self.cx.trail.timed_call(after_ms);
        let deed = Deed::Returned { tool, result: result.clone(), after_ms };
        self.cx.trail.emit_answer(self.cx.trail.turn(), deed, visit.take_request());
        Ok(result)
    }

    /// Puts a call on record as the actor types it. A slip that the gate refuses is not made.
    async fn commit_call(
        &mut self,
        meant: Admitted<ToolRequest>,
    ) -> Result<Admitted<ToolRequest>, End> {
        for password in self.gate.grant().passwords(&meant.tool, &meant.args) {
            self.visit.scope().conceal(&Secret::new(password));
        }
        let typed = self.mistype(&meant.tool, &meant.args);
        let (call, meant) =
            match typed.and_then(|args| self.gate.admit_call(&meant.tool, args).ok()) {
                Some(typed) => (typed, Some(meant.args.clone())),
                None => (meant, None),
            };
        self.cx
            .commit(Deed::Called { tool: call.tool.clone(), args: call.args.clone(), meant })
            .await?;
        Ok(call)
    }

    async fn command(&mut self, meant: Admitted<DeviceCall>) -> Result<ToolResult, End> {
        let field = self.devices.inspect_field(self.cx, &self.visit, &meant).await?;
        let typed = self.mistype(&meant.tool, &meant.args).filter(|_| field.is_some());
        let (call, meant) =
            match typed.and_then(|args| self.gate.admit_command(&meant.tool, args).ok()) {
                Some(typed) => (typed, Some(meant.args.clone())),
                None => (meant, None),
            };
        self.devices.perform(self.cx, &self.visit, &call, meant, field).await
    }

    /// The arguments that are sent, if a habit changes those that were meant.
    fn mistype(&mut self, tool: &str, meant: &Args) -> Option<Args> {
        self.habits.fill_in(self.gate.grant().tool(tool)?, meant, &self.visit.scope().scrubber())
    }

    async fn publish(&mut self, artifact: Admitted<Artifact>) -> Result<String, End> {
        let (plan, visit) = (self.cx.order.plan.clone(), self.visit.for_step());
        self.cx.commit(Deed::Submitted { artifact: Artifact::clone(&artifact) }).await?;
        let sending = artifact.send(plan.project().integration(), &visit);
        let reference = self.cx.answer_to(PUBLISH, &visit, sending).await?;
        let deed = Deed::Published { reference: reference.clone() };
        self.cx.trail.emit_answer(self.cx.trail.turn(), deed, visit.take_request());
        Ok(reference)
    }

    async fn note(&mut self, text: String) -> Result<(), End> {
        let clean = excerpt(&self.visit.scope().scrub(&text));
        self.cx.trail.emit(Deed::Note { text });
        let kept =
            self.cx.services.note(self.cx.order.plan.project(), self.cx.actor().0, &clean).await;
        Ok(kept.map_err(|error| {
            Stop::errored(format!("the actor's note could not be kept: {error}"))
        })?)
    }

    /// Closes the conversations.
    pub(super) async fn close(mut self) -> Visit {
        self.conversations.close(self.cx).await;
        self.visit
    }
}
