//! The one way from an action to the product: the gate, the intent on record, the call, the result.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::context::Context;
use super::conversation::{Conversations, Delivery};
use super::deadline::Interruption;
use super::devices::Devices;
use super::prepare::Setup;
use super::stop::{End, Stop};
use super::throttle::{Backoff, retry_after};
use super::{Participant, speech};
use crate::base::{Fault, FaultKind, PUBLISH, SAY, Secret, excerpt, millis};
use crate::data::{
    Action, Answer, Args, Artifact, Deed, HabitState, HttpExchange, Observation, PendingUndo,
    Reply, ToolResult, UndoCall, View,
};
use crate::define::{Admitted, DeviceCall, Dispatch, Gate, Refused, Role, ToolRequest, Utterance};
use crate::driver::Undoer;
use crate::ports::Visit;

/// One actor at work in the product.
pub(super) struct Episode<'a> {
    pub(super) cx: &'a mut Context,
    devices: &'a mut Devices,
    conversations: Conversations,
    gate: Arc<Gate>,
    visit: Visit,
    habits: HabitState,
    /// The last call on the wire, for a session.
    exchange: HttpExchange,
}

/// A call whose intent is on record.
pub(super) struct Committed {
    call: Admitted<ToolRequest>,
    visit: Visit,
}

/// What came of a call, and after how many milliseconds.
type Sent = (Result<ToolResult, Interruption>, u64);

impl Committed {
    pub(super) async fn send_within(&self, silence: Duration) -> Sent {
        let sent = Instant::now();
        let result = timeout(silence, self.call.send(&self.visit)).await;
        let result = result
            .map_err(|_| Interruption::Silent(silence))
            .and_then(|result| result.map_err(Interruption::Fault));
        (result, millis(sent.elapsed()))
    }
}

impl<'a> Episode<'a> {
    pub(super) fn new(Participant { cx, devices }: &'a mut Participant, setup: Setup) -> Self {
        let Setup { gate, visit, habits } = setup;
        cx.has_habits = habits.habits().change_input();
        cx.has_unseen_habits = habits.acts_unseen(cx.job().voice);
        let (conversations, exchange) =
            (Conversations::new(visit.clone()), HttpExchange::default());
        Self { cx, devices, conversations, gate: Arc::new(gate), visit, habits, exchange }
    }

    pub(super) fn gate(&self) -> &Gate {
        &self.gate
    }

    pub(super) fn visit(&self) -> &Visit {
        &self.visit
    }

    pub(super) fn view(&self) -> Option<&View> {
        self.devices.view()
    }

    /// The last call on the wire, scrubbed.
    pub(super) fn last_exchange(&self) -> HttpExchange {
        let (mut exchange, scrubber) = (self.exchange.clone(), self.visit.scope().scrubber());
        if let Some(request) = &mut exchange.request {
            request.scrub(&scrubber);
        }
        for (_, value) in &mut exchange.response_headers {
            scrubber.string(value);
        }
        exchange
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

    pub(super) async fn perform(&mut self, action: Action, unchecked: bool) -> Result<Answer, End> {
        self.devices.mark_stale_if(action.reaches_product());
        match self.gate.admit(action, unchecked) {
            Ok(Dispatch::Message(_)) if self.conversations.awaits_approval() => self.out_of_turn(
                "the product is waiting for an approval; answer that with `approve` first",
            ),
            Ok(Dispatch::Approval(answer)) => {
                match Box::pin(self.conversations.approve(self.cx, &answer)).await? {
                    Some(replies) => Ok(Answer::Replies(replies)),
                    None => self.out_of_turn(
                        "there is nothing to approve: the product has not asked for an approval",
                    ),
                }
            }
            Ok(Dispatch::Role(role)) => Box::pin(self.set_role(role)).await.map(|()| Answer::Noted),
            Ok(Dispatch::Message(message)) => self.say(message).await.map(Answer::Replies),
            Ok(Dispatch::Call(call)) => self.call(call, unchecked).await.map(Answer::Result),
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

    /// A model can do something else. The later steps of a script would be out of turn too.
    fn out_of_turn(&mut self, reason: &str) -> Result<Answer, End> {
        let refused = self.refuse(Refused { action: SAY.to_owned(), reason: reason.to_owned() });
        if self.cx.order.plan.is_scripted() {
            Err(Stop::errored(reason).into())
        } else {
            Ok(refused)
        }
    }

    /// The account gets its own role back when the run ends.
    async fn set_role(&mut self, role: Admitted<Role>) -> Result<(), End> {
        let (site, who) = (self.cx.site.clone(), self.visit.who().clone());
        let actors = self.cx.order.plan.project().integration().actors().cloned();
        self.cx.commit(Deed::RoleChanged { role: role.name.clone() }).await?;
        self.visit.scope().at_end({
            let (site, who) = (site.clone(), who.clone());
            async move {
                if let Some(actors) = actors {
                    _ = actors.align(&site, &who).await;
                }
            }
        });
        Ok(self.cx.deadline.request("changing the actor's role", role.send(&site, &who)).await?)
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

    async fn call(
        &mut self,
        meant: Admitted<ToolRequest>,
        unchecked: bool,
    ) -> Result<ToolResult, End> {
        let committed = self.commit_call(meant, unchecked).await?;
        let mut backoff = Backoff::default();
        loop {
            let sent = Instant::now();
            let result = self.cx.wait(committed.call.send(&committed.visit)).await;
            let is_throttled = matches!(&result, Ok(result) if result.status == Some(429))
                && !self.cx.trail.expects_rate_limit();
            let asked = || retry_after(&committed.visit.response_headers());
            let Some(pause) = is_throttled.then(|| backoff.next(asked())).flatten() else {
                return self.record_result(&committed, (result, millis(sent.elapsed())));
            };
            committed.visit.take_request();
            self.cx.wait_out(pause).await?;
        }
    }

    /// Puts a call on record without sending it. If it cannot be sent, gives what came of it instead.
    pub(super) async fn commit_alone(
        &mut self,
        action: Action,
        unchecked: bool,
    ) -> Result<Committed, Result<Answer, End>> {
        self.devices.mark_stale_if(true);
        match self.gate.admit(action, unchecked) {
            Ok(Dispatch::Call(call)) => self.commit_call(call, unchecked).await.map_err(Err),
            Ok(_) => Err(Err(Stop::errored("only calls of tools can be sent together").into())),
            Err(refused) => Err(Ok(self.refuse(refused))),
        }
    }

    /// Puts a call on record as the actor types it. A slip that the gate refuses is not made.
    async fn commit_call(
        &mut self,
        meant: Admitted<ToolRequest>,
        unchecked: bool,
    ) -> Result<Committed, End> {
        self.conceal_passwords(&meant.tool, &meant.args);
        let typed = self.mistype(&meant.tool, &meant.args);
        let (call, meant) =
            match typed.and_then(|args| self.gate.admit_call(&meant.tool, args, unchecked).ok()) {
                Some(typed) => (typed, Some(meant.args.clone())),
                None => (meant, None),
            };
        self.cx
            .commit(Deed::Called { tool: call.tool.clone(), args: call.args.clone(), meant })
            .await?;
        Ok(Committed { call, visit: self.visit.for_step() })
    }

    pub(super) fn record_result(
        &mut self,
        Committed { call, visit }: &Committed,
        (result, after_ms): Sent,
    ) -> Result<ToolResult, End> {
        self.exchange = visit.exchange();
        let result = result.map_err(|why| self.cx.assign_blame(&call.tool, why, Some(visit)))?;
        self.cx.trail.timed_call(after_ms);
        let deed = Deed::Returned { tool: call.tool.clone(), result: result.clone(), after_ms };
        self.cx.trail.emit_answer(self.cx.trail.turn(), deed, self.exchange.request.clone());
        Ok(result)
    }

    fn conceal_passwords(&self, tool: &str, args: &Args) {
        for password in self.gate.grant().passwords(tool, args) {
            self.visit.scope().conceal(&Secret::new(password));
        }
    }

    /// Makes the marker of an undo durable, and gives its key.
    pub(super) async fn add_undo(
        &mut self,
        call: UndoCall,
        is_complete: bool,
    ) -> Result<String, Fault> {
        let refused = |why| Fault::ours(why).with_kind(FaultKind::Rejected).without_effect();
        self.gate.admit_call(&call.call, call.args.clone(), !is_complete).map_err(refused)?;
        self.conceal_passwords(&call.call, &call.args);
        let scope = self.visit.scope();
        let (id, stored_id) = PendingUndo::ids(call.clone(), is_complete, &scope.scrubber());
        let undoer = Arc::new(Undoer { gate: Arc::clone(&self.gate), visit: self.visit.clone() });
        let key =
            scope.holdings().mark_undo(undoer, self.visit.who().clone(), id, stored_id).await?;
        self.cx.undos.insert(key.clone(), (self.cx.trail.turn(), call.call));
        Ok(key)
    }

    /// Gives an undo its arguments, now that its step has been answered. With none, drops it.
    pub(super) async fn set_undo(&mut self, key: &str, args: Option<Args>) -> Result<(), Fault> {
        let (scope, unknown) =
            (self.visit.scope(), || Fault::ours(format!("the run has no undo {key}")));
        let call = self.cx.undos.get(key).ok_or_else(unknown)?.1.clone();
        let Some(args) = args else {
            self.cx.undos.shift_remove(key);
            return scope.holdings().discard(key).await;
        };
        let (id, stored_id) = PendingUndo::ids(UndoCall { call, args }, true, &scope.scrubber());
        scope.holdings().update_undo(key, id, stored_id).await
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
    pub(super) async fn close(mut self) {
        self.conversations.close(self.cx).await;
    }
}
