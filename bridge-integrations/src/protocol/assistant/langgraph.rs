//! LangGraph's server, which keeps the history in a thread.

use std::sync::Arc;

use bridge_core::capability::{CallStatus, Conversation, ToolCall, Visit};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait, json};
use serde::Deserialize;

use super::channel::first_success;
use super::{Progress, Protocol, ReplyBuilder, Thread, items, new_id};
use crate::client::Call;
use crate::protocol::calls::call;
use crate::request::Endpoint;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct LangGraph {
    assistant: String,
    #[serde(default)]
    interrupts: Interrupts,
    approve: Option<Value>,
    deny: Option<Value>,
}

/// What a graph means by an interrupt of its own shape.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Interrupts {
    #[default]
    Approvals,
    Questions,
}

pub(in crate::protocol) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    super::read::<LangGraph>(table, endpoint)
}

#[async_trait]
impl Protocol for LangGraph {
    type Thread = Graph;

    const PATH: &str = "";
    const RESERVED: &[&str] = &["assistant_id", "input", "command", "stream_mode"];

    async fn start(&self, call: Call, visit: &Visit) -> Result<(Call, Graph), Fault> {
        let threads = call.path("/threads");
        let made =
            first_success(threads.clone().json(&json!({})).send().await?).await?.read().await?;
        let thread: Value = made.json()?;
        let id = thread["thread_id"].as_str().ok_or_else(|| made.invalid("no `thread_id`"))?;
        visit.scope().set_session(id);
        let graph = Graph {
            keys: self.clone(),
            said: String::new(),
            messages: None,
            earlier: 0,
            interrupts: None,
        };
        Ok((threads.segment(id).path("/runs/stream"), graph))
    }
}

struct Graph {
    keys: LangGraph,
    /// The id of the user's last message.
    said: String,
    /// The messages that follow it, once this run has shown its state.
    messages: Option<Vec<Value>>,
    /// How many of them are from before an interrupt.
    earlier: usize,
    /// Why the graph has paused. There are none at a breakpoint such as `interrupt_before`.
    interrupts: Option<Vec<Value>>,
}

/// The shapes of an interrupt that LangChain's own libraries raise.
enum Shape<'a> {
    /// `HumanInTheLoopMiddleware`, for all the calls of a message.
    Batch(&'a Value),
    /// The same middleware, for one call.
    Single,
    /// The agent inbox's list of `HumanInterrupt`.
    Inbox,
    Custom,
}

impl<'a> Shape<'a> {
    fn of(value: &'a Value) -> Self {
        if let Some(requests) = value.get("action_requests") {
            Self::Batch(requests)
        } else if value["type"] == "tool_approval" {
            Self::Single
        } else if value[0].get("action_request").is_some() {
            Self::Inbox
        } else {
            Self::Custom
        }
    }
}

/// LangChain's messages have a `type`, and a graph may keep plain ones with a `role`.
fn role(message: &Value) -> &str {
    message["role"].as_str().or(message["type"].as_str()).unwrap_or_default()
}

fn is_from_assistant(message: &Value) -> bool {
    matches!(role(message), "ai" | "AIMessageChunk" | "assistant")
}

fn calls(message: &Value) -> impl Iterator<Item = ToolCall> {
    let all = items(&message["tool_calls"]).chain(items(&message["invalid_tool_calls"]));
    all.map(|one| call(&one["id"], &one["name"], &one["args"]))
}

impl Graph {
    fn run(&mut self, key: &str, value: &Value) -> Value {
        (self.messages, self.interrupts) = (None, None);
        json!({
            "assistant_id": self.keys.assistant,
            key: value,
            "stream_mode": ["values", "updates", "messages-tuple"],
            "on_disconnect": "cancel",
        })
    }

    fn resume(&mut self, answer: impl Fn(&Self, &Value) -> Value) -> Value {
        self.earlier = self.messages.as_ref().map_or(0, Vec::len);
        let resume = match self.interrupts.as_deref().unwrap_or_default() {
            [] => return self.run("input", &Value::Null),
            [only] => answer(self, &only["value"]),
            several => {
                let by_id = |one: &Value| {
                    (one["id"].as_str().unwrap_or_default().to_owned(), answer(self, &one["value"]))
                };
                several.iter().map(by_id).collect()
            }
        };
        self.run("command", &json!({ "resume": resume }))
    }

    fn take_state(&mut self, state: &Value) -> Result<(), Fault> {
        let Some(all) = state["messages"].as_array() else {
            if state.get("__interrupt__").is_some() {
                return Ok(());
            }
            return Err(Fault::ours("the graph's state has no list `messages`; check `assistant`"));
        };
        let asked = all.iter().rposition(|message| message["id"] == self.said);
        let asked =
            asked.or_else(|| all.iter().rposition(|one| matches!(role(one), "human" | "user")));
        self.messages = Some(all[asked.map_or(0, |index| index + 1)..].to_vec());
        Ok(())
    }

    /// The calls that have no result yet.
    fn open_calls(&self) -> Vec<ToolCall> {
        let mut open = Vec::new();
        for message in self.messages.iter().flatten() {
            open.retain(|call: &ToolCall| message["tool_call_id"] != call.id);
            open.extend(calls(message));
        }
        open
    }

    fn report_interrupt(
        &self,
        interrupt: &Value,
        open: &mut Vec<ToolCall>,
        reply: &mut ReplyBuilder,
    ) {
        let value = &interrupt["value"];
        let mut request = |tool: &Value, args: &Value| {
            let asked = call(&Value::Null, tool, args);
            let same =
                open.iter().position(|one| (&one.tool, &one.args) == (&asked.tool, &asked.args));
            reply.request(same.map_or(asked, |index| open.remove(index)));
        };
        match Shape::of(value) {
            Shape::Batch(requests) => {
                for one in items(requests) {
                    request(&one["name"], one.get("args").unwrap_or(&one["arguments"]));
                }
            }
            Shape::Single => request(&value["name"], &value["args"]),
            Shape::Inbox => {
                for one in items(value).map(|one| &one["action_request"]) {
                    request(&one["action"], &one["args"]);
                }
            }
            Shape::Custom => {
                match value {
                    Value::String(_) => reply.text(value),
                    _ => reply.extra(json!({ "interrupt": value })),
                }
                if self.keys.interrupts == Interrupts::Approvals {
                    request_all(open, &interrupt["id"], value, reply);
                }
            }
        }
    }
}

/// A pause that names no call holds up all that are open.
fn request_all(open: &[ToolCall], id: &Value, value: &Value, reply: &mut ReplyBuilder) {
    if open.is_empty() {
        reply.request(call(id, &"interrupt".into(), &json!({ "value": value })));
    }
    for call in open {
        reply.request(call.clone());
    }
}

impl Thread for Graph {
    fn say(&mut self, text: &str) -> Value {
        if self.interrupts.is_some() {
            return self.resume(|_, _| text.into());
        }
        (self.said, self.earlier) = (new_id(), 0);
        let message = json!({ "id": self.said, "type": "human", "content": text });
        self.run("input", &json!({ "messages": [message] }))
    }

    fn approve(&mut self, approved: bool) -> Result<Value, Fault> {
        if !approved && self.interrupts.as_ref().is_some_and(Vec::is_empty) {
            let problem =
                "the graph waits at a breakpoint, which takes no denial; have it call `interrupt`";
            return Err(Fault::ours(problem).without_effect());
        }
        let decision = json!({ "type": if approved { "approve" } else { "reject" } });
        Ok(self.resume(|graph, value| match Shape::of(value) {
            Shape::Batch(requests) => {
                json!({ "decisions": Vec::from_iter(items(requests).map(|_| &decision)) })
            }
            Shape::Single => decision.clone(),
            Shape::Inbox => {
                let response =
                    json!({ "type": if approved { "accept" } else { "ignore" }, "args": null });
                items(value).map(|_| response.clone()).collect()
            }
            Shape::Custom => {
                let given = if approved { &graph.keys.approve } else { &graph.keys.deny };
                given.clone().unwrap_or(approved.into())
            }
        }))
    }

    fn take(&mut self, name: Option<&str>, event: Value) -> Result<Progress, Fault> {
        match name {
            Some("values") => self.take_state(&event)?,
            Some("messages") if is_from_assistant(&event[0]) && event[0]["content"] != "" => {
                return Ok(Progress::Text);
            }
            _ => {}
        }
        // Both `values` and `updates` may tell of an interrupt.
        if let Some(raised) = event.get("__interrupt__") {
            let known = self.interrupts.get_or_insert_default();
            for one in items(raised) {
                if !known.contains(one) {
                    known.push(one.clone());
                }
            }
        }
        Ok(Progress::Other)
    }

    fn may_close(&self) -> bool {
        self.messages.is_some()
    }

    fn report(&self, reply: &mut ReplyBuilder) {
        for message in self.messages.iter().flatten().skip(self.earlier) {
            if is_from_assistant(message) {
                reply.text(&message["content"]);
            } else if role(message) == "tool" {
                let status = if message["status"] == "error" {
                    CallStatus::Failed
                } else {
                    CallStatus::Made
                };
                reply.result(&message["tool_call_id"], status, &message["content"]);
            }
            for call in calls(message) {
                reply.call(call);
            }
        }
        let Some(interrupts) = &self.interrupts else { return };
        let mut open = self.open_calls();
        if interrupts.is_empty() {
            request_all(&open, &Value::Null, &Value::Null, reply);
        }
        for interrupt in interrupts {
            self.report_interrupt(interrupt, &mut open, reply);
        }
    }
}
