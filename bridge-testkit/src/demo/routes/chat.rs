//! The assistant and the tester, as models behind a Chat Completions server.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use axum::extract::State;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, Shared};
use crate::demo::accounts::Rights;
use crate::demo::assistant::{Assistant, Context};
use crate::demo::desk::Desk;
use crate::demo::problem::Problem;
use crate::demo::tester::{self, Move};

/// How many of the user's latest messages the assistant reads to recover the context.
const REMEMBERED: usize = 50;

pub(super) fn routes() -> Router<Arc<Desk>> {
    Router::new().route("/models", get(models)).route("/chat/completions", post(complete))
}

async fn models() -> Json<Value> {
    let data = ["assistant", "tester"]
        .map(|id| json!({ "id": id, "object": "model", "created": 0, "owned_by": "demo" }));
    Json(json!({ "object": "list", "data": data }))
}

#[derive(Deserialize)]
struct Request {
    model: String,
    messages: Vec<Message>,
    tools: Option<Vec<Value>>,
    stream: Option<bool>,
    #[serde(default)]
    stream_options: Value,
}

impl Request {
    fn said_by(&self, roles: &[&str]) -> Vec<String> {
        self.messages
            .iter()
            .filter(|message| roles.contains(&message.role.as_str()))
            .map(Message::text)
            .collect()
    }

    fn offers(&self, function: &str) -> bool {
        self.tools.iter().flatten().any(|tool| tool["function"]["name"] == function)
    }
}

#[derive(Deserialize)]
struct Message {
    role: String,
    #[serde(default)]
    content: Value,
}

impl Message {
    fn text(&self) -> String {
        match &self.content {
            Value::Array(parts) => {
                Vec::from_iter(parts.iter().filter_map(|part| part["text"].as_str())).join("\n")
            }
            content => content.as_str().unwrap_or_default().into(),
        }
    }
}

async fn complete(State(desk): Shared, Json(request): Json<Request>) -> Reply<Response> {
    let next = match request.model.as_str() {
        "assistant" => Move::Say(assist(&desk, &request)?),
        "tester" => play_customer(&request),
        _ => return Err(Problem::not_found("there is no such model; use `assistant` or `tester`")),
    };
    let completion = Completion::new(&request, next);
    Ok(if request.stream == Some(true) { completion.streamed() } else { completion.whole() })
}

fn assist(desk: &Desk, request: &Request) -> Reply<String> {
    let data = desk.data();
    let assistant =
        Assistant { articles: &data.articles, defects: &data.defects, rights: Rights::Visitor };
    let mut context = Context::default();
    let mut reply = None;
    for message in request.said_by(&["user"]).iter().rev().take(REMEMBERED).rev() {
        reply = Some(assistant.reply(&mut context, message));
    }
    reply.ok_or_else(|| {
        Problem::invalid("`messages` has nothing to answer; add one with the role `user`")
    })
}

fn play_customer(request: &Request) -> Move {
    let briefing = request.said_by(&["system", "developer"]).join("\n");
    let moves = request.said_by(&["assistant"]).len();
    let since_own_move =
        request.messages.rsplit(|message| message.role == "assistant").next().unwrap_or_default();
    let heard = Vec::from_iter(since_own_move.iter().map(Message::text)).join("\n");
    match tester::next_move(&briefing, moves, &heard) {
        Move::Finish { .. } if !request.offers("finish") => Move::Say("Thanks, goodbye.".into()),
        next => next,
    }
}

/// One answer, ready to be sent in either form.
struct Completion<'a> {
    request: &'a Request,
    text: Option<String>,
    tool_calls: Option<Value>,
    created: u64,
}

impl<'a> Completion<'a> {
    fn new(request: &'a Request, next: Move) -> Self {
        let (text, tool_calls) = match next {
            Move::Say(text) => (Some(text), None),
            Move::Finish { outcome, reason } => {
                let arguments = json!({ "outcome": outcome, "reason": reason }).to_string();
                let id = format!("call_{}", request.messages.len());
                let function = json!({ "name": "finish", "arguments": arguments });
                (
                    None,
                    Some(
                        json!([{ "index": 0, "id": id, "type": "function", "function": function }]),
                    ),
                )
            }
        };
        let created = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Self { request, text, tool_calls, created }
    }

    fn whole(&self) -> Response {
        let mut message = json!({ "role": "assistant", "content": self.text });
        if let Some(calls) = &self.tool_calls {
            message["tool_calls"] = calls.clone();
        }
        let choice =
            json!({ "index": 0, "message": message, "finish_reason": self.finish_reason() });
        Json(self.envelope("chat.completion", &[choice], Some(self.usage()))).into_response()
    }

    fn streamed(&self) -> Response {
        let chunk = |choices: &[Value], usage| {
            self.envelope("chat.completion.chunk", choices, usage).to_string()
        };
        let delta = |delta: Value, finish_reason: Option<&str>| {
            chunk(&[json!({ "index": 0, "delta": delta, "finish_reason": finish_reason })], None)
        };
        let words = self.text.iter().flat_map(|text| text.split_inclusive(' '));

        let mut chunks = vec![delta(json!({ "role": "assistant", "content": "" }), None)];
        chunks.extend(words.map(|word| delta(json!({ "content": word }), None)));
        chunks.extend(
            self.tool_calls.iter().map(|calls| delta(json!({ "tool_calls": calls }), None)),
        );
        chunks.push(delta(json!({}), Some(self.finish_reason())));
        if self.request.stream_options["include_usage"] == true {
            chunks.push(chunk(&[], Some(self.usage())));
        }
        chunks.push("[DONE]".into());

        let events = chunks
            .into_iter()
            .map(|data| Ok::<_, std::convert::Infallible>(Event::default().data(data)));
        Sse::new(futures::stream::iter(events)).into_response()
    }

    fn envelope(&self, object: &str, choices: &[Value], usage: Option<Value>) -> Value {
        json!({
            "id": format!("chatcmpl-{}-{}", self.created, self.request.messages.len()),
            "object": object,
            "created": self.created,
            "model": self.request.model,
            "choices": choices,
            "usage": usage,
        })
    }

    fn finish_reason(&self) -> &'static str {
        if self.tool_calls.is_some() { "tool_calls" } else { "stop" }
    }

    /// A word counts as a token, and so does a function call.
    fn usage(&self) -> Value {
        let count = |text: &str| text.split_whitespace().count();
        let prompt: usize =
            self.request.messages.iter().map(|message| count(&message.text())).sum();
        let completion = self.text.as_deref().map_or(1, count);
        json!({ "prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion })
    }
}
