//! AG-UI, as its own client keeps the messages and the shared state.

use std::sync::Arc;

use bridge_core::capability::{CallStatus, Conversation, Visit};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait, excerpt, json};
use json_patch::Patch;
use serde::Deserialize;

use super::{
    NOT_RUN, Progress, Protocol, ReplyBuilder, Thread, copy, invalid, items, new_id, reported,
};
use crate::client::Call;
use crate::model::responses::append;
use crate::protocol::calls::{call, decoded};
use crate::request::Endpoint;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AgUi {
    state: Option<Value>,
}

pub(in crate::protocol) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    super::read::<AgUi>(table, endpoint)
}

#[async_trait]
impl Protocol for AgUi {
    type Thread = Agent;

    const PATH: &str = "";
    const RESERVED: &[&str] = &["threadId", "runId", "messages", "state", "resume"];

    async fn start(&self, call: Call, visit: &Visit) -> Result<(Call, Agent), Fault> {
        let (thread, state) = (new_id(), self.state.clone().unwrap_or_else(|| json!({})));
        visit.scope().set_session(&thread);
        Ok((call, Agent { thread, state, ..Agent::default() }))
    }
}

#[derive(Default)]
struct Agent {
    thread: String,
    state: Value,
    /// Each is an object.
    messages: Vec<Value>,
    /// How many messages had followed the user's last when the run began.
    earlier: usize,
    /// The ids of the last message and the last call, which a chunk may leave out.
    current: (Value, Value),
    custom: Vec<Value>,
    interrupts: Vec<Value>,
}

impl Agent {
    fn after_user(&self) -> usize {
        self.messages.iter().rposition(|message| message["role"] == "user").map_or(0, |at| at + 1)
    }

    /// Where this run's messages begin. A snapshot may have given them all other ids.
    fn start(&self) -> usize {
        (self.after_user() + self.earlier).min(self.messages.len())
    }

    fn calls(&self) -> impl DoubleEndedIterator<Item = &Value> {
        self.messages.iter().flat_map(|message| items(&message["toolCalls"]))
    }

    /// The agent refuses a history in which a call has no result.
    fn close_calls(&mut self) {
        let is_open = |id: &&Value| {
            !self.messages.iter().chain(&self.interrupts).any(|one| one["toolCallId"] == **id)
        };
        let result = |id| json!({ "id": new_id(), "role": "tool", "toolCallId": id, "content": NOT_RUN, "error": NOT_RUN });
        let results =
            Vec::from_iter(self.calls().map(|call| &call["id"]).filter(is_open).map(result));
        self.messages.extend(results);
    }

    /// The next run's input, which answers each interrupt of the last.
    fn input(&mut self, answer: impl Fn(&Value) -> Value) -> Value {
        let mut input = json!({
            "threadId": self.thread,
            "runId": new_id(),
            "state": self.state,
            "messages": self.messages,
            "tools": [],
            "context": [],
            "forwardedProps": {},
        });
        if !self.interrupts.is_empty() {
            let entry = |one: Value| json!({ "interruptId": one["id"], "status": "resolved", "payload": answer(&one) });
            input["resume"] = self.interrupts.drain(..).map(entry).collect();
        }
        self.earlier = self.messages.len() - self.after_user();
        self.custom.clear();
        input
    }

    /// This run's message of that id, which is begun if it is new.
    fn message(&mut self, id: &Value, role: &str) -> &mut Value {
        let start = self.start();
        let is_it = |one: &Value| one["id"] == *id && one["role"] == role;
        let index = self.messages[start..].iter().rposition(is_it).map(|index| start + index);
        let index = index.unwrap_or_else(|| {
            let id = id.as_str().map_or_else(new_id, str::to_owned);
            self.messages.push(json!({ "id": id, "role": role }));
            self.messages.len() - 1
        });
        &mut self.messages[index]
    }

    fn write(&mut self, role: &str, event: &Value) {
        if event["messageId"].is_string() {
            self.current.0 = event["messageId"].clone();
        }
        let piece = event["delta"].as_str().unwrap_or_default().into();
        append(&mut self.message(&self.current.0.clone(), role)["content"], &piece);
    }

    fn find_call(&mut self, id: &Value) -> Option<&mut Value> {
        let lists =
            self.messages.iter_mut().filter_map(|one| one.get_mut("toolCalls")?.as_array_mut());
        lists.flatten().rfind(|call| call["id"] == *id && call["function"].is_object())
    }

    fn take_call(&mut self, event: &Value) -> Result<(), Fault> {
        let is_other = event["toolCallId"].is_string() && event["toolCallId"] != self.current.1;
        if is_other {
            self.current.1 = event["toolCallId"].clone();
        }
        let id = self.current.1.clone();
        if event["type"] == "TOOL_CALL_START" || (is_other && event["toolCallName"].is_string()) {
            let function = json!({ "name": event["toolCallName"], "arguments": "" });
            let call = json!({ "id": id, "type": "function", "function": function });
            match &mut self.message(&event["parentMessageId"], "assistant")["toolCalls"] {
                Value::Array(calls) => calls.push(call),
                absent => *absent = json!([call]),
            }
        }
        let Some(call) = self.find_call(&id) else {
            let event = excerpt(&event.to_string());
            return Err(invalid(format!("an event is about a call that never began: {event}")));
        };
        append(&mut call["function"]["arguments"], &event["delta"]);
        Ok(())
    }

    fn take_encrypted(&mut self, event: &Value) {
        let id = &event["entityId"];
        let entity = match event["subtype"].as_str() {
            Some("tool-call") => self.find_call(id),
            _ => self.messages.iter_mut().rfind(|message| message["id"] == *id),
        };
        if let Some(entity) = entity {
            copy(event, &["encryptedValue"], entity);
        }
    }
}

/// Whether an interrupt wants a yes or a no. Any other is a question.
fn wants_approval(interrupt: &Value) -> bool {
    let schema = &interrupt["responseSchema"];
    matches!(interrupt["reason"].as_str(), Some("tool_call" | "confirmation"))
        || schema["type"] == "boolean"
        || schema["properties"].get("approved").is_some()
}

/// The protocol has only `error` for this, and Pydantic AI says it in the `encryptedValue`.
fn status(result: &Value) -> CallStatus {
    match decoded(&result["encryptedValue"])["pydantic_ai"]["outcome"].as_str() {
        Some("denied") => CallStatus::Denied,
        None if result["error"].is_null() => CallStatus::Made,
        _ => CallStatus::Failed,
    }
}

impl Thread for Agent {
    fn say(&mut self, text: &str) -> Value {
        self.close_calls();
        self.messages.push(json!({ "id": new_id(), "role": "user", "content": text }));
        self.input(|question| match question["responseSchema"]["type"].as_str() {
            None | Some("string") => text.into(),
            Some(_) => decoded(&text.into()),
        })
    }

    fn approve(&mut self, approved: bool) -> Result<Value, Fault> {
        Ok(self.input(|interrupt| match interrupt["responseSchema"]["type"].as_str() {
            Some("boolean") => approved.into(),
            _ => json!({ "approved": approved }),
        }))
    }

    fn take(&mut self, _: Option<&str>, event: Value) -> Result<Progress, Fault> {
        match event["type"].as_str().unwrap_or_default() {
            "RUN_STARTED" => self.current = (new_id().into(), Value::Null),
            "TEXT_MESSAGE_START" => self.write("assistant", &event),
            "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK" => {
                self.write("assistant", &event);
                return Ok(Progress::Text);
            }
            "REASONING_MESSAGE_START" | "REASONING_MESSAGE_CONTENT" | "REASONING_MESSAGE_CHUNK" => {
                self.write("reasoning", &event);
            }
            "REASONING_ENCRYPTED_VALUE" => self.take_encrypted(&event),
            "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK" => self.take_call(&event)?,
            "TOOL_CALL_RESULT" => {
                let mut result = json!({ "id": event["messageId"], "role": "tool" });
                copy(&event, &["toolCallId", "content"], &mut result);
                self.messages.push(result);
            }
            "MESSAGES_SNAPSHOT" => {
                self.messages =
                    items(&event["messages"]).filter(|one| one.is_object()).cloned().collect();
            }
            "STATE_SNAPSHOT" => self.state = event["snapshot"].clone(),
            // AG-UI's own client skips a patch that does not apply.
            "STATE_DELTA" => {
                if let Ok(patch) = Patch::deserialize(&event["delta"]) {
                    _ = json_patch::patch(&mut self.state, &patch);
                }
            }
            "CUSTOM" | "ACTIVITY_SNAPSHOT" | "ACTIVITY_DELTA" => self.custom.push(event),
            "RUN_ERROR" => return Err(reported(&event)),
            "RUN_FINISHED" if event["outcome"]["type"] == "cancelled" => {
                return Err(reported(&"the agent cancelled the run".into()));
            }
            "RUN_FINISHED" => {
                self.interrupts = items(&event["outcome"]["interrupts"]).cloned().collect();
                return Ok(Progress::End);
            }
            _ => {}
        }
        Ok(Progress::Other)
    }

    fn report(&self, reply: &mut ReplyBuilder) {
        let made =
            |one: &Value| call(&one["id"], &one["function"]["name"], &one["function"]["arguments"]);
        for message in &self.messages[self.start()..] {
            match message["role"].as_str() {
                Some("assistant") => reply.text(&message["content"]),
                Some("tool") => {
                    reply.result(&message["toolCallId"], status(message), &message["content"])
                }
                _ => {}
            }
            for one in items(&message["toolCalls"]) {
                reply.call(made(one));
            }
        }
        for event in &self.custom {
            reply.extra(event.clone());
        }
        for interrupt in &self.interrupts {
            match self.calls().rfind(|one| one["id"] == interrupt["toolCallId"]) {
                Some(one) => reply.request(made(one)),
                None if wants_approval(interrupt) => {
                    let asked = json!({ "message": interrupt["message"] });
                    reply.request(call(&interrupt["id"], &"interrupt".into(), &asked));
                }
                None => {
                    reply.text(&interrupt["message"]);
                    reply.extra(json!({ "interrupt": interrupt }));
                }
            }
        }
    }
}
