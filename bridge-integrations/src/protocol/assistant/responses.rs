//! A product that is a Responses endpoint.

use std::sync::Arc;

use bridge_core::capability::{CallStatus, Conversation, Scope, Visit};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait, json};
use serde::Deserialize;

use super::{NOT_RUN, Progress, Protocol, ReplyBuilder, Thread, copy, items};
use crate::client::Call;
use crate::model::Flaw;
use crate::model::openai::request_keys;
use crate::model::responses::Output;
use crate::protocol::calls::call;
use crate::request::Endpoint;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Responses {
    model: Option<String>,
    system: Option<String>,
    stream: Option<bool>,
    history: Option<bool>,
}

pub(in crate::protocol) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    super::read::<Responses>(table, endpoint)
}

#[async_trait]
impl Protocol for Responses {
    type Thread = Items;

    const PATH: &str = "/responses";
    const RESERVED: &[&str] = &["input", "previous_response_id"];

    async fn start(&self, call: Call, visit: &Visit) -> Result<(Call, Items), Fault> {
        let (keys, scope) = (self.clone(), visit.scope().clone());
        Ok((call, Items { keys, scope, input: Vec::new(), output: Output::default() }))
    }
}

struct Items {
    keys: Responses,
    scope: Scope,
    /// What the last request held.
    input: Vec<Value>,
    output: Output,
}

impl Items {
    fn request(&mut self, news: Vec<Value>) -> Value {
        let Responses { model, system, stream, history } = &self.keys;
        let mut body = request_keys(model.as_deref(), stream.unwrap_or(true));
        body.extend(system.clone().map(|system| ("instructions".to_owned(), system.into())));
        let Output { items, end } = std::mem::take(&mut self.output);
        let results = Vec::from_iter(items.iter().filter_map(|item| not_run(item, &items)));
        if history.unwrap_or(true) {
            self.input.extend(items);
        } else {
            self.input.clear();
            body.extend(end.map(|end| ("previous_response_id".to_owned(), end["id"].clone())));
        }
        self.input.extend(results.into_iter().chain(news));
        body.insert("input".to_owned(), self.input.as_slice().into());
        body.into()
    }
}

/// The server refuses a history in which a call that it left to the client has no result.
fn not_run(item: &Value, all: &[Value]) -> Option<Value> {
    let kind = item["type"]
        .as_str()
        .filter(|kind| ["function_call", "custom_tool_call"].contains(kind))?;
    let (kind, id) = (format!("{kind}_output"), &item["call_id"]);
    let has_result = all.iter().any(|one| one["type"] == kind && one["call_id"] == *id);
    (!has_result).then(|| json!({ "type": kind, "call_id": id, "output": NOT_RUN }))
}

impl Thread for Items {
    const MAY_BE_WHOLE: bool = true;

    fn say(&mut self, text: &str) -> Value {
        self.request(vec![json!({ "role": "user", "content": text })])
    }

    fn approve(&mut self, approved: bool) -> Result<Value, Fault> {
        let requests =
            self.output.items.iter().filter(|item| item["type"] == "mcp_approval_request");
        let answers = requests.map(|item| {
            json!({ "type": "mcp_approval_response", "approval_request_id": item["id"], "approve": approved })
        });
        Ok(self.request(answers.collect()))
    }

    fn take(&mut self, _: Option<&str>, event: Value) -> Result<Progress, Fault> {
        let is_text = event["type"] == "response.output_text.delta";
        self.output.take(event).map_err(|Flaw { problem, .. }| Fault::product(problem))?;
        let Some(end) = &self.output.end else {
            return Ok(if is_text { Progress::Text } else { Progress::Other });
        };
        if let Some(id) = end["id"].as_str() {
            self.scope.set_session(id);
        }
        Ok(Progress::End)
    }

    fn report(&self, reply: &mut ReplyBuilder) {
        for item in &self.output.items {
            let ids = ["approval_request_id", "call_id", "id"].map(|key| &item[key]);
            let id = ids.into_iter().find(|id| id.is_string()).unwrap_or(&Value::Null);
            let made = || call(id, &item["name"], item.get("arguments").unwrap_or(&item["input"]));
            match item["type"].as_str().unwrap_or_default() {
                "message" => {
                    reply.text(&item["content"]);
                    for annotation in
                        items(&item["content"]).flat_map(|part| items(&part["annotations"]))
                    {
                        reply.extra(annotation.clone());
                    }
                }
                "function_call" | "custom_tool_call" => reply.call(made()),
                "function_call_output" | "custom_tool_call_output" => {
                    reply.result(id, CallStatus::Made, &item["output"]);
                }
                "mcp_approval_request" => reply.request(made()),
                "mcp_call" => {
                    reply.call(made());
                    match &item["error"] {
                        Value::Null => reply.result(id, CallStatus::Made, &item["output"]),
                        error => reply.result(id, CallStatus::Failed, error),
                    }
                }
                kind => {
                    // A hosted tool, such as `web_search`.
                    if let Some(tool) = kind.strip_suffix("_call") {
                        let mut args = json!({});
                        copy(item, &["action", "queries", "code"], &mut args);
                        reply.call(call(id, &tool.into(), &args));
                    }
                }
            }
        }
    }
}
