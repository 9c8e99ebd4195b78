//! A product that is a Chat Completions endpoint.

use std::collections::BTreeMap;
use std::sync::Arc;

use bridge_core::capability::{CallReporting, Channel, Conversation, Reply, ToolCall, Visit};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait, json};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Map;

use crate::client::{Call, Response, StatusCode};
use crate::model::openai::{Choice, request_keys};
use crate::model::{Completion, Prompt, read_answer};
use crate::request::{Endpoint, Payload, Placeholders, UrlPath};

const USUAL_PATH: &str = "/chat/completions";

/// `protocol = "openai"`: each message is one request, which holds the conversation so far.
struct OpenAi {
    endpoint: Endpoint,
    path: UrlPath,
    extra: Option<Payload>,
    keys: Keys,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    model: Option<String>,
    system: Option<String>,
    stream: bool,
    history: Option<bool>,
    api_version: Option<String>,
}

pub(super) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    let (mut refusals, known) = (Refusals::default(), endpoint.placeholders());
    let keys = table.without(["path", "extra"]).read_partial(&mut refusals);
    let path = refusals.keep(match table.at("path") {
        path if path.exists() => UrlPath::read(&path, &known),
        path => UrlPath::parse(USUAL_PATH, &known).map_err(|why| path.refuse(why).into()),
    });
    let extra = refusals.keep(read_extra(&table.at("extra"), &known));
    let (Some(keys), Some(path), Some(extra)) = (keys, path, extra) else { return Err(refusals) };
    refusals.into_result(Arc::new(OpenAi { endpoint: endpoint.clone(), path, extra, keys }))
}

fn read_extra(table: &Section, known: &Placeholders) -> Result<Option<Payload>, Refusals> {
    match table.optional::<BTreeMap<String, IgnoredAny>>()? {
        None => Ok(None),
        Some(keys) if keys.contains_key("messages") => {
            Err(table.at("messages").refuse("Bridge writes this key itself; use `system`").into())
        }
        Some(_) => Payload::read(table, known).map(Some),
    }
}

#[async_trait]
impl Conversation for OpenAi {
    fn call_reporting(&self) -> CallReporting {
        CallReporting::Optional
    }

    fn stays_connected(&self) -> bool {
        false
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let Self { endpoint, path, extra, keys } = self;
        let values = endpoint.values(visit);
        let mut call = endpoint.client().post(path.url(&values)?).visit(visit);
        if let Some(version) = &keys.api_version {
            call = call.query("api-version", version);
        }
        let extra = match extra.as_ref().map(|extra| extra.fill(&values)) {
            Some(Value::Object(extra)) => extra,
            _ => Map::new(),
        };
        let mut prompt =
            Prompt::new("messages", request_keys(keys.model.as_deref(), keys.stream), &extra);
        if let Some(system) = &keys.system {
            prompt.push(&json!({ "role": "system", "content": system }));
        }
        Ok(Box::new(Thread {
            call: call.headers(endpoint.headers().fill(&values)),
            blank: (keys.history == Some(false)).then(|| prompt.clone()),
            prompt,
            unread: None,
            has_answered: false,
        }))
    }
}

/// One conversation.
struct Thread {
    call: Call,
    prompt: Prompt,
    /// What each request starts from, if the product keeps the history itself.
    blank: Option<Prompt>,
    /// The answer that is the next turn.
    unread: Option<Response>,
    has_answered: bool,
}

#[async_trait]
impl Channel for Thread {
    async fn send(&mut self, text: &str) -> Result<(), Fault> {
        // A message that is turned down may be sent again, so it joins the history only after.
        let mut prompt = self.blank.as_ref().unwrap_or(&self.prompt).clone();
        prompt.push(&json!({ "role": "user", "content": text }));
        let response = self.call.clone().body("application/json", prompt.body()).send().await?;
        self.unread = Some(self.accepted(response).await?);
        self.prompt = prompt;
        Ok(())
    }

    async fn receive(&mut self) -> Result<Option<Reply>, Fault> {
        let Some(response) = self.unread.take() else { return Ok(None) };
        let mut said = read_answer(response, Box::new(Choice::default())).await?;
        // The product's refusal is its answer.
        said.text.extend(said.refusal.take());
        self.prompt.push(&json!({ "role": "assistant", "content": said.text }));
        self.has_answered = true;
        Ok(Some(reply(said)))
    }
}

impl Thread {
    /// A route or a model that has never been there is a mistake in the settings.
    async fn accepted(&mut self, response: Response) -> Result<Response, Fault> {
        let misses = [StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED];
        let is_ours = !self.has_answered && misses.contains(&response.status());
        response.success().await.map_err(|fault| {
            let advice = "check `model`, `path` and the address, which usually ends in /v1";
            if is_ours { Fault::ours(format!("{fault}; {advice}")) } else { fault }
        })
    }
}

/// The product's own tool calls are recorded, and never carried out.
fn reply(said: Completion) -> Reply {
    said.calls.into_iter().fold(Reply::text(said.text), |reply, call| {
        let args = Value::from(call.args.ok());
        let shown = json!({ "tool_call": { "name": call.name, "arguments": args } });
        reply.with_extra(shown).with_call(ToolCall::new(call.name, args).with_id(call.id))
    })
}
