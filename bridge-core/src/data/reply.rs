//! One message from the product, and the calls of its own tools that came with it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Blob;
use crate::base::Scrubber;
use crate::data::Audio;

/// One message from the product.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// What it said.
    pub text: String,
    /// What it showed beside the text, such as buttons and cards, in the product's own shape.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extras: Vec<Value>,
    /// The calls that it made of its own tools, or wants approved, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// Whether its protocol would have reported a call, and did not. Only a record has it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_no_calls: bool,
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

    /// Adds a call of one of the product's own tools.
    #[must_use]
    pub fn with_call(mut self, call: ToolCall) -> Self {
        self.calls.push(call);
        self
    }

    /// Whether it says, shows and does nothing.
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty()
            && self.extras.is_empty()
            && self.calls.is_empty()
            && self.audio.is_none()
    }

    /// The calls that it wants approved.
    pub fn approval_requests(&self) -> impl Iterator<Item = &ToolCall> {
        self.calls.iter().filter(|call| call.status == CallStatus::AwaitsApproval)
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        scrubber.string(&mut self.text);
        if let Some(heard) = &mut self.heard {
            scrubber.string(heard);
        }
        for extra in &mut self.extras {
            scrubber.value(extra);
        }
        for call in &mut self.calls {
            call.scrub(scrubber);
        }
    }
}

/// A call that the product made of one of its own tools, in the same shape for every protocol.
///
/// A call that needs approval is reported twice, under one `id`: in the turn that asks, and in the
/// turn after the answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// The product's id for the call. It is empty where the protocol has none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// Its arguments, whole. Arguments that are not JSON are kept as a string.
    pub args: Value,
    /// How far it got.
    pub status: CallStatus,
    /// What the tool gave back, or its error, if the product showed that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
}

/// How far a [`ToolCall`] got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallStatus {
    /// The product made it.
    Made,
    /// The product made it, and says that the tool failed.
    Failed,
    /// The product waits for the actor to approve or deny it.
    AwaitsApproval,
    /// The actor denied it, and the product did not make it.
    Denied,
}

impl ToolCall {
    /// A call that was made, with no id and no result.
    pub fn new(tool: impl Into<String>, args: Value) -> Self {
        Self { id: String::new(), tool: tool.into(), args, status: CallStatus::Made, result: None }
    }

    /// Sets the product's id for it.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self { id: id.into(), ..self }
    }

    /// Sets how far it got.
    #[must_use]
    pub fn with_status(self, status: CallStatus) -> Self {
        Self { status, ..self }
    }

    /// Sets what the tool gave back.
    #[must_use]
    pub fn with_result(self, result: Value) -> Self {
        Self { result: Some(result), ..self }
    }

    /// The calls that count among those reported, in order. A request for approval counts until
    /// its answer takes its place, and a denied call does not count.
    ///
    /// ```
    /// use bridge_core::capability::{CallStatus, ToolCall};
    ///
    /// let made = ToolCall::new("refund", serde_json::json!({ "order": 7 })).with_id("a");
    /// let asked = made.clone().with_status(CallStatus::AwaitsApproval);
    /// let denied = made.clone().with_status(CallStatus::Denied);
    /// assert_eq!(ToolCall::counted([&asked]), [&asked]);
    /// assert_eq!(ToolCall::counted([&asked, &made]), [&made]);
    /// assert_eq!(ToolCall::counted([&made, &made]).len(), 2);
    /// assert!(ToolCall::counted([&asked, &denied]).is_empty());
    /// ```
    pub fn counted<'a>(reported: impl IntoIterator<Item = &'a Self>) -> Vec<&'a Self> {
        let mut calls: Vec<&Self> = Vec::new();
        for call in reported {
            match calls.iter_mut().find(|earlier| call.answers(earlier)) {
                Some(request) => *request = call,
                None => calls.push(call),
            }
        }
        calls.retain(|call| call.status != CallStatus::Denied);
        calls
    }

    fn answers(&self, earlier: &Self) -> bool {
        earlier.status == CallStatus::AwaitsApproval
            && self.status != CallStatus::AwaitsApproval
            && (&self.id, &self.tool) == (&earlier.id, &earlier.tool)
    }

    fn scrub(&mut self, scrubber: &Scrubber) {
        scrubber.string(&mut self.id);
        scrubber.string(&mut self.tool);
        scrubber.value(&mut self.args);
        if let Some(result) = &mut self.result {
            scrubber.value(result);
        }
    }
}

/// One line for a transcript, such as `called lookup({"order":7})`.
impl fmt::Display for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.status {
            CallStatus::Made => "called",
            CallStatus::Failed => "failed in",
            CallStatus::AwaitsApproval => "asks for approval of",
            CallStatus::Denied => "was denied",
        };
        write!(f, "{verb} {}({})", self.tool, self.args)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::base::Secret;

    #[test]
    fn a_reply_that_is_only_a_tool_call_is_not_empty() {
        assert!(!Reply::default().with_call(ToolCall::new("lookup", json!({}))).is_empty());
    }

    #[test]
    fn every_part_of_a_tool_call_is_scrubbed() {
        let secret = "s3cr3t-token";
        let mut scrubber = Scrubber::default();
        scrubber.add(&Secret::new(secret));
        let call = ToolCall::new(secret, json!({ secret: [secret] }));
        let mut reply = Reply::default().with_call(call.with_id(secret).with_result(json!(secret)));
        reply.scrub(&scrubber);
        assert!(!json!(reply).to_string().contains(secret));
    }
}
