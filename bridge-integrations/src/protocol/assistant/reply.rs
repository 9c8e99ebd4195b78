//! One turn as a [`Reply`], whatever its protocol.

use bridge_core::Value;
use bridge_core::capability::{CallStatus, Reply, ToolCall};

use crate::protocol::calls::decoded;

/// Puts a turn's text, extras and calls together.
#[derive(Default)]
pub(super) struct ReplyBuilder {
    reply: Reply,
    /// The last turn's requests for approval, until this turn says what became of them.
    answered: Vec<ToolCall>,
    denied: bool,
}

impl ReplyBuilder {
    /// For the turn that follows the answer to these requests.
    pub(super) fn after(answered: Vec<ToolCall>, approved: bool) -> Self {
        Self { reply: Reply::default(), answered, denied: !approved }
    }

    /// Adds a message's text, which is a string or a list of parts.
    pub(super) fn text(&mut self, content: &Value) {
        let parts = super::items(content).filter_map(|part| {
            part.as_str().or(part["text"].as_str()).or(part["refusal"].as_str())
        });
        let text = String::from_iter(content.as_str().into_iter().chain(parts));
        if !text.trim().is_empty() {
            self.reply.text.extend((!self.reply.text.is_empty()).then_some('\n'));
            self.reply.text += &text;
        }
    }

    pub(super) fn extra(&mut self, extra: Value) {
        self.reply.extras.push(extra);
    }

    /// Adds a call, unless it is one that was just answered, announced again.
    pub(super) fn call(&mut self, call: ToolCall) {
        if !self.answered.iter().any(|asked| (&asked.id, &asked.tool) == (&call.id, &call.tool)) {
            self.reply.calls.push(call);
        }
    }

    /// Says what became of a call of this turn, or of one that was just answered. After a denial,
    /// an error is how most products say that they did not make the call.
    pub(super) fn result(&mut self, id: &Value, mut status: CallStatus, result: &Value) {
        if let Some(index) = self.answered.iter().position(|call| *id == call.id) {
            self.reply.calls.push(self.answered.remove(index));
            if self.denied && status == CallStatus::Failed {
                status = CallStatus::Denied;
            }
        }
        if let Some(call) = self.reply.calls.iter_mut().rfind(|call| *id == call.id) {
            call.status = status;
            call.result = (!result.is_null()).then(|| decoded(result));
        }
    }

    /// Adds a request for approval, in place of the call with its id.
    pub(super) fn request(&mut self, call: ToolCall) {
        let call = call.with_status(CallStatus::AwaitsApproval);
        self.answered.retain(|asked| asked.id != call.id || call.id.is_empty());
        match self.reply.calls.iter_mut().rfind(|known| known.id == call.id && !call.id.is_empty())
        {
            Some(known) => *known = call,
            None => self.reply.calls.push(call),
        }
    }

    pub(super) fn finish(mut self) -> Reply {
        if self.denied {
            let dropped =
                self.answered.into_iter().map(|call| call.with_status(CallStatus::Denied));
            self.reply.calls.splice(..0, dropped);
        }
        self.reply
    }
}
