//! Following messages, tasks and their updates, which both versions shape nearly alike.

use std::collections::{HashMap, HashSet};

use bridge_core::capability::{Reply, ToolCall};
use bridge_core::{Fault, Value, excerpt, json};

use crate::protocol::calls::{call, decoded};
use crate::protocol::turn::Turn;

/// What is known of the conversation and of its open task.
#[derive(Default)]
pub(super) struct Progress {
    context: Option<String>,
    task: Option<String>,
    /// This turn's artifacts by id, in the order of their first parts.
    artifacts: Vec<(String, Reply)>,
    /// Those of earlier turns, which every snapshot of the task repeats.
    delivered: HashMap<String, Reply>,
    /// What the agent said while it worked.
    remarks: Vec<Reply>,
    /// This turn's calls of the agent's own tools.
    calls: Vec<ToolCall>,
    /// The task's calls so far, as they were written, since every snapshot repeats them.
    known_calls: HashSet<String>,
}

impl Progress {
    pub(super) fn context(&self) -> Option<&str> {
        self.context.as_deref()
    }

    /// The task that is at work or waits for input.
    pub(super) fn task(&self) -> Option<&str> {
        self.task.as_deref()
    }

    pub(super) fn hear(
        &mut self,
        result: &Value,
        streaming: bool,
        turn: &mut Turn,
    ) -> Result<(), Fault> {
        // 1.0 wraps each kind in a field, and 0.3 has it bare.
        let kinds = ["message", "task", "statusUpdate", "artifactUpdate"];
        let news = kinds.into_iter().find_map(|kind| result.get(kind)).unwrap_or(result);
        let id = |key: &str| news[key].as_str().filter(|id| !id.is_empty()).map(str::to_owned);
        self.context = id("contextId").or(self.context.take());
        self.find_calls(news);

        if news.get("parts").is_some() {
            self.conclude(reply(news), turn);
            self.forget_task();
            return Ok(());
        }
        let is_snapshot = news.get("id").is_some();
        self.task = id("id").or(id("taskId")).or(self.task.take());
        let listed = news["artifacts"].as_array().into_iter().flatten();
        for (index, artifact) in listed.chain(news.get("artifact")).enumerate() {
            self.add(artifact, index, news["append"] == true, turn);
        }

        let state = news["status"]["state"].as_str().unwrap_or_default();
        let state = state.trim_start_matches("TASK_STATE_").replace('_', "-").to_lowercase();
        let said = reply(&news["status"]["message"]);
        match state.as_str() {
            // A stream may open with the task as the last turn left it.
            "input-required" | "auth-required" if streaming && is_snapshot => {}
            "input-required" | "auth-required" => self.conclude(said, turn),
            "completed" | "rejected" => {
                let last = news["history"].as_array().and_then(|history| history.last());
                let last =
                    last.filter(|last| last["role"] == "agent" || last["role"] == "ROLE_AGENT");
                let is_mute =
                    said.is_empty() && self.artifacts.is_empty() && self.remarks.is_empty();
                self.conclude(last.filter(|_| is_mute).map_or(said, reply), turn);
                self.forget_task();
            }
            "failed" | "canceled" | "cancelled" => {
                let why = if said.text.is_empty() { "no reason given" } else { &said.text };
                return Err(Fault::product(format!("the task ended as {state}: {}", excerpt(why))));
            }
            _ if said.is_empty() || self.remarks.last() == Some(&said) => {}
            _ => {
                turn.part(news["status"].to_string().len());
                self.remarks.push(said);
            }
        }
        Ok(())
    }

    /// A2A has no tool calls of its own. Google's ADK sends them as data parts that it marks.
    fn find_calls(&mut self, news: &Value) {
        let listed = |key| news[key].as_array().into_iter().flatten();
        let holders = listed("history").chain(listed("artifacts"));
        let holders = holders.chain([news, &news["artifact"], &news["status"]["message"]]);
        for part in holders.filter_map(|holder| holder["parts"].as_array()).flatten() {
            let data = &part["data"];
            match part["metadata"]["adk_type"].as_str() {
                Some("function_call") if self.known_calls.insert(data.to_string()) => {
                    self.calls.push(call(&data["id"], &data["name"], &data["args"]));
                }
                Some("function_response") => {
                    if let Some(call) = self.calls.iter_mut().rfind(|call| {
                        data["name"] == call.tool
                            && data["id"].as_str().unwrap_or_default() == call.id
                    }) {
                        call.result = Some(decoded(&data["response"]));
                    }
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, artifact: &Value, index: usize, append: bool, turn: &mut Turn) {
        let id = artifact["artifactId"].as_str().map_or_else(|| index.to_string(), str::to_owned);
        let (new, size) = (reply(artifact), artifact.to_string().len());
        match self.artifacts.iter_mut().rfind(|(known, _)| *known == id) {
            Some((_, old)) if append => {
                old.text.push_str(&new.text);
                old.extras.extend(new.extras);
                turn.part(size);
            }
            Some((_, old)) => *old = new,
            None if !append && self.delivered.get(&id) == Some(&new) => {}
            None => {
                self.artifacts.push((id, new));
                turn.part(size);
            }
        }
    }

    /// Ends the turn. Remarks are the answer only if there is no other.
    fn conclude(&mut self, said: Reply, turn: &mut Turn) {
        let mut replies: Vec<_> = self.artifacts.iter().map(|(_, reply)| reply.clone()).collect();
        self.delivered.extend(self.artifacts.drain(..));
        replies.extend((!said.is_empty() && !replies.contains(&said)).then_some(said));
        let remarks = std::mem::take(&mut self.remarks);
        match replies.first_mut() {
            Some(first) => {
                first.extras.extend(remarks.iter().map(|one| json!({ "progress": one })))
            }
            None => replies = remarks,
        }
        let calls = std::mem::take(&mut self.calls);
        match replies.first_mut() {
            Some(first) => first.calls = calls,
            None => replies.push(calls.into_iter().fold(Reply::default(), Reply::with_call)),
        }
        for reply in replies {
            turn.message(reply);
        }
        turn.exhaust();
    }

    fn forget_task(&mut self) {
        self.task = None;
        self.delivered.clear();
        self.known_calls.clear();
    }
}

/// The parts of a message or an artifact. Files and data are shown beside the text.
fn reply(holder: &Value) -> Reply {
    let parts = holder["parts"].as_array().into_iter().flatten();
    let (texts, others): (Vec<_>, Vec<_>) = parts.partition(|part| part["text"].is_string());
    // An artifact keeps each streamed chunk as a part, so nothing may go between those.
    let gap = if holder.get("role").is_some() { "\n" } else { "" };
    let text = texts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join(gap);
    others.into_iter().cloned().fold(Reply::text(text), Reply::with_extra)
}
