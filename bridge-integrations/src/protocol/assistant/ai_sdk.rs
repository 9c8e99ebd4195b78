//! The Vercel AI SDK's UI message stream, as `useChat` reads it.

use std::collections::HashMap;
use std::sync::Arc;

use bridge_core::capability::{CallStatus, Conversation, Visit};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait, excerpt, json};
use serde::Deserialize;

use super::{NOT_RUN, Progress, Protocol, ReplyBuilder, Thread, copy, invalid, new_id, reported};
use crate::client::Call;
use crate::model::responses::append;
use crate::protocol::calls::{call, decoded};
use crate::request::Endpoint;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AiSdk {
    history: Option<bool>,
}

pub(in crate::protocol) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    super::read::<AiSdk>(table, endpoint)
}

#[async_trait]
impl Protocol for AiSdk {
    type Thread = Chat;

    const PATH: &str = "/api/chat";
    const RESERVED: &[&str] = &["id", "message", "messages"];

    async fn start(&self, call: Call, visit: &Visit) -> Result<(Call, Chat), Fault> {
        let id = new_id();
        visit.scope().set_session(&id);
        Ok((call, Chat { id, sends_history: self.history.unwrap_or(true), ..Chat::default() }))
    }
}

#[derive(Default)]
struct Chat {
    id: String,
    sends_history: bool,
    messages: Vec<Value>,
    /// The assistant's message less its parts. It goes on after a request for approval.
    head: Value,
    parts: Vec<Value>,
    /// How many of the parts are from before that request.
    earlier: usize,
    /// The index of each text or reasoning part that is being streamed, by its type and id.
    open: HashMap<(&'static str, String), usize>,
    is_finished: bool,
}

impl Chat {
    fn answer(&self) -> Value {
        let mut message = self.head.clone();
        message["parts"] = self.parts.as_slice().into();
        message
    }

    fn body(&self, last: Value) -> Value {
        let mut body = json!({ "id": self.id, "trigger": "submit-message" });
        if self.sends_history {
            body["messages"] = self.messages.iter().cloned().chain([last]).collect();
        } else {
            body["message"] = last;
        }
        body
    }

    fn write(&mut self, kind: &'static str, event: &Value, is_last: bool) {
        let key = (kind, event["id"].to_string());
        let index = *self.open.entry(key.clone()).or_insert(self.parts.len());
        if index == self.parts.len() {
            self.parts.push(json!({ "type": kind, "text": "", "state": "done" }));
        }
        append(&mut self.parts[index]["text"], &event["delta"]);
        copy(event, &["providerMetadata"], &mut self.parts[index]);
        if is_last {
            self.open.remove(&key);
        }
    }

    /// The part of the call that an event is about. An id may be used again for a later call.
    fn tool(&mut self, event: &Value) -> Result<&mut Value, Fault> {
        let (id, name) = (&event["toolCallId"], event["toolName"].as_str());
        let known = self.parts.iter().rposition(|part| part.get("toolCallId") == Some(id));
        let known = known.filter(|&index| name.is_none() || !has_ended(&self.parts[index]));
        let index = known.unwrap_or(self.parts.len());
        match (known, name) {
            (Some(_), _) => {}
            (None, Some(name)) if event["dynamic"] == true => {
                self.parts
                    .push(json!({ "type": "dynamic-tool", "toolName": name, "toolCallId": id }));
            }
            (None, Some(name)) => {
                self.parts.push(json!({ "type": format!("tool-{name}"), "toolCallId": id }))
            }
            (None, None) => {
                let event = excerpt(&event.to_string());
                return Err(invalid(format!("an event is about a call that never began: {event}")));
            }
        }
        Ok(&mut self.parts[index])
    }

    fn take_tool(&mut self, step: &str, event: &Value) -> Result<(), Fault> {
        let state = match step {
            "input-start" | "input-delta" => "input-streaming",
            "input-error" | "output-error" => "output-error",
            "approval-request" => "approval-requested",
            "input-available" | "output-available" | "output-denied" => step,
            _ => return Ok(()),
        };
        let part = self.tool(event)?;
        part["state"] = state.into();
        copy(event, &["input", "errorText", "providerExecuted", "title", "toolMetadata"], part);
        if let Some(metadata) = event.get("providerMetadata") {
            let key =
                if has_ended(part) { "resultProviderMetadata" } else { "callProviderMetadata" };
            part[key] = metadata.clone();
        }
        match step {
            "input-delta" => append(&mut part["input"], &event["inputTextDelta"]),
            "output-available" => part["output"] = event["output"].clone(),
            "approval-request" => {
                part["approval"] = json!({ "id": event["approvalId"] });
                copy(event, &["signature", "inputSchemaInput"], &mut part["approval"]);
                if let Some(descriptor) = event.get("approvalDescriptor") {
                    part["approval"]["descriptor"] = descriptor.clone();
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// A part with the type and the id of an earlier one replaces it.
    fn show(&mut self, part: Value) {
        let same = |old: &&mut Value| {
            !part["id"].is_null() && old["id"] == part["id"] && old["type"] == part["type"]
        };
        match self.parts.iter_mut().find(same) {
            Some(old) => *old = part,
            None => self.parts.push(part),
        }
    }

    /// The server refuses a history in which a call has no result.
    fn close_calls(&mut self) {
        for part in &mut self.parts {
            match part["state"].as_str() {
                Some("approval-responded") if part["approval"]["approved"] == false => {
                    part["state"] = "output-denied".into();
                }
                Some("input-streaming" | "input-available" | "approval-responded") => {
                    part["input"] = decoded(&part["input"]);
                    part["state"] = "output-error".into();
                    part["errorText"] = NOT_RUN.into();
                }
                _ => {}
            }
        }
    }
}

fn has_ended(part: &Value) -> bool {
    part["state"].as_str().is_some_and(|state| state.starts_with("output-"))
}

impl Thread for Chat {
    fn say(&mut self, text: &str) -> Value {
        self.close_calls();
        if !self.parts.is_empty() {
            self.messages.push(self.answer());
        }
        let message =
            json!({ "id": new_id(), "role": "user", "parts": [{ "type": "text", "text": text }] });
        let body = self.body(message.clone());
        self.messages.push(message);
        self.head = json!({ "id": new_id(), "role": "assistant" });
        (self.parts, self.earlier, self.open, self.is_finished) = Default::default();
        body
    }

    fn approve(&mut self, approved: bool) -> Result<Value, Fault> {
        self.close_calls();
        for part in self.parts.iter_mut().filter(|part| part["state"] == "approval-requested") {
            part["state"] = "approval-responded".into();
            part["approval"]["approved"] = approved.into();
        }
        (self.earlier, self.is_finished) = (self.parts.len(), false);
        self.open.clear();
        let mut body = self.body(self.answer());
        body["messageId"] = self.head["id"].clone();
        Ok(body)
    }

    fn take(&mut self, _: Option<&str>, event: Value) -> Result<Progress, Fault> {
        if let Some(metadata) = event.get("messageMetadata").filter(|metadata| !metadata.is_null())
        {
            json_patch::merge(&mut self.head["metadata"], metadata);
        }
        match event["type"].as_str().unwrap_or_default() {
            "start" if event["messageId"].is_string() => {
                self.head["id"] = event["messageId"].clone()
            }
            "start-step" => self.parts.push(json!({ "type": "step-start" })),
            "finish-step" => self.open.clear(),
            "text-delta" => {
                self.write("text", &event, false);
                return Ok(Progress::Text);
            }
            kind @ ("text-start" | "text-end") => self.write("text", &event, kind == "text-end"),
            kind @ ("reasoning-start" | "reasoning-delta" | "reasoning-end") => {
                self.write("reasoning", &event, kind == "reasoning-end");
            }
            "file" | "source-url" | "source-document" => self.show(event),
            "error" => return Err(reported(&event["errorText"])),
            "abort" => return Err(reported(&"the server aborted the answer".into())),
            "finish" if event["finishReason"] == "error" => {
                return Err(reported(&"the model finished with an error".into()));
            }
            // An app may write data after `finish`, so the stream is read to its end.
            "finish" => self.is_finished = true,
            kind if kind.starts_with("data-") && event["transient"] != true => self.show(event),
            kind => {
                if let Some(step) = kind.strip_prefix("tool-") {
                    self.take_tool(step, &event)?;
                }
            }
        }
        Ok(Progress::Other)
    }

    fn may_close(&self) -> bool {
        self.is_finished
    }

    fn report(&self, reply: &mut ReplyBuilder) {
        for (index, part) in self.parts.iter().enumerate() {
            let (kind, is_new) = (part["type"].as_str().unwrap_or_default(), index >= self.earlier);
            let Some(id) = part.get("toolCallId") else {
                match kind {
                    "text" if is_new => reply.text(&part["text"]),
                    "reasoning" | "step-start" => {}
                    _ if is_new => reply.extra(part.clone()),
                    _ => {}
                }
                continue;
            };
            let tool =
                kind.strip_prefix("tool-").map_or_else(|| part["toolName"].clone(), Value::from);
            let made = call(id, &tool, &part["input"]);
            if is_new {
                reply.call(made.clone());
            } else if part.get("approval").is_none() {
                continue;
            }
            match part["state"].as_str().unwrap_or_default() {
                "approval-requested" => reply.request(made),
                "output-available" => reply.result(id, CallStatus::Made, &part["output"]),
                "output-error" => reply.result(id, CallStatus::Failed, &part["errorText"]),
                "output-denied" => reply.result(id, CallStatus::Denied, &Value::Null),
                _ => {}
            }
        }
    }
}
