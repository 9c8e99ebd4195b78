//! What the providers' APIs have in common.

#![cfg_attr(
    not(all(feature = "anthropic", feature = "openai")),
    allow(dead_code, reason = "some fields are read by one provider only")
)]

use std::borrow::Cow;

use bridge_core::agent::Usage;
use bridge_core::capability::Args;
use bridge_core::{Value, excerpt};
use bytes::Bytes;
use serde::Serialize;
use serde_json::Map;

use super::Model;

/// More calls than this in one message are a model running away.
pub(super) const MOST_CALLS: usize = 128;

/// How one provider writes requests and answers.
pub(super) trait Api: Sync {
    /// The name that project files give it.
    fn provider(&self) -> &'static str;

    /// The URL that the route goes under, given the base URL as a user writes it.
    fn root<'a>(&self, base_url: &'a str) -> Cow<'a, str> {
        base_url.into()
    }

    /// The path of the one request that Bridge makes.
    fn route(&self) -> &'static str;

    /// The header that takes the key as it is, or `None` for a bearer token.
    fn key_header(&self) -> Option<&'static str>;

    /// The headers that every request needs.
    fn headers(&self) -> &'static [(&'static str, &'static str)];

    /// The keys of the body that only this API has, and that Bridge writes itself.
    fn reserved(&self) -> &'static [&'static str] {
        &[]
    }

    /// A request that lacks only the conversation.
    fn open(&self, model: &Model, task: &Task<'_>) -> Prompt;

    /// Adds what the model said. Every call has an id by now.
    fn recall(&self, prompt: &mut Prompt, said: &Completion);

    /// Adds the results of the model's calls, and then `text` unless it is empty.
    fn tell(&self, prompt: &mut Prompt, results: &[CallResult<'_>], text: &str);

    /// The content of a message that shows a JPEG, given in Base64, and then a text.
    fn picture(&self, jpeg: &str, text: &str) -> Value;

    /// A reader for one answer.
    fn reader(&self) -> Box<dyn Reader>;
}

/// Puts one answer together, whichever form it comes in.
pub(crate) trait Reader: Send {
    /// Takes an answer that came in one piece.
    fn whole(&mut self, answer: Value) -> Result<(), Flaw>;

    /// Takes one event of a stream, and says whether it is the last.
    fn event(&mut self, data: &str) -> Result<bool, Flaw>;

    /// The answer, if it is complete.
    fn finish(self: Box<Self>) -> Result<Completion, Flaw>;
}

/// What a model is set to do.
#[derive(Default)]
pub(crate) struct Task<'a> {
    pub(crate) instructions: &'a str,
    pub(crate) functions: &'a [Function<'a>],
    /// A JSON Schema for the answer, where the API can enforce one.
    pub(crate) answer_schema: Option<&'a Value>,
    pub(crate) seed: u64,
}

/// A function as it is offered.
#[derive(Serialize)]
pub(crate) struct Function<'a> {
    pub(super) name: String,
    pub(super) description: Cow<'a, str>,
    pub(super) parameters: Value,
}

/// One message from a model.
#[derive(Default)]
pub(crate) struct Completion {
    pub(crate) text: String,
    pub(crate) calls: Vec<Call>,
    /// Its parts as they came, where the provider wants them back so and in that order.
    pub(super) verbatim: Vec<Value>,
    /// Whether it has reasoning that is valid only after the very messages that it answered.
    pub(super) is_bound: bool,
    /// Reasoning in plain text, which some servers want back.
    pub(super) reasoning: Option<String>,
    /// Why the model or its provider would not answer. It may be empty.
    pub(crate) refusal: Option<String>,
    pub(crate) usage: Usage,
    /// Whether the limit on tokens ended it.
    pub(crate) truncated: bool,
}

impl Completion {
    /// Takes out the reasoning that some local models write ahead of their answer.
    pub(crate) fn take_thought(&mut self) -> Option<String> {
        let rest = self.text.trim_start().strip_prefix("<think>")?;
        let (thought, answer) = rest.split_once("</think>").unwrap_or((rest, ""));
        let thought = thought.trim().to_owned();
        self.text = answer.trim().to_owned();
        Some(thought).filter(|thought| !thought.is_empty())
    }
}

/// A model's call of a function.
pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) name: String,
    /// The arguments, or why they could not be read.
    pub(crate) args: Result<Args, String>,
    /// What Gemini wants to see again with this call.
    pub(super) extra_content: Option<Value>,
}

impl Call {
    /// The arguments to show in the history, where servers turn down anything but an object.
    pub(super) fn readable_args(&self) -> Value {
        self.args.clone().unwrap_or_default().into()
    }
}

/// What a model is told of one call.
pub(super) struct CallResult<'a> {
    pub(super) id: &'a str,
    pub(super) content: String,
    pub(super) is_error: bool,
}

/// What is wrong with an answer whose status said that all was well.
pub(crate) struct Flaw {
    pub(crate) problem: String,
    /// Whether asking again may help.
    pub(crate) transient: bool,
}

impl Flaw {
    pub(crate) fn invalid(wanted: &str, found: &str) -> Self {
        Self {
            problem: format!("the answer is not {wanted}: {}", excerpt(found)),
            transient: false,
        }
    }

    pub(super) fn cut_off() -> Self {
        Self { problem: "the stream ended before the answer did".to_owned(), transient: true }
    }

    /// The `error` of an answer or an event.
    pub(crate) fn reported(error: &Value) -> Self {
        const LASTING: [&str; 4] = [
            "invalid_request_error",
            "authentication_error",
            "permission_error",
            "insufficient_quota",
        ];
        let message = error["message"].as_str().or(error.as_str());
        let message = message.map_or_else(|| excerpt(&error.to_string()), excerpt);
        Self {
            problem: format!("the answer is an error: {message}"),
            transient: !LASTING.iter().any(|kind| error["type"] == *kind),
        }
    }
}

/// A request's JSON, which ends with the list of messages.
///
/// Each message is serialized once, when it is added, and a request shares the bytes.
#[derive(Clone)]
pub(crate) struct Prompt(Bytes);

impl Prompt {
    const END: &[u8] = b"]}";

    /// Starts with every key but the one named `list`. `extra` has the last word.
    pub(crate) fn new(
        list: &str,
        mut keys: Map<String, Value>,
        extra: &Map<String, Value>,
    ) -> Self {
        keys.extend(extra.clone());
        keys.shift_remove(list);
        keys.insert(list.to_owned(), Value::Array(Vec::new()));
        Self(Value::Object(keys).to_string().into())
    }

    pub(crate) fn push(&mut self, message: &Value) {
        let mut json = Vec::from(std::mem::take(&mut self.0));
        json.truncate(json.len() - Self::END.len());
        let (comma, message) = (if json.ends_with(b"[") { "" } else { "," }, message.to_string());
        let parts = [comma.as_bytes(), message.as_bytes(), Self::END];
        json.reserve_exact(parts.iter().map(|part| part.len()).sum());
        for part in parts {
            json.extend_from_slice(part);
        }
        self.0 = json.into();
    }

    /// The whole request.
    pub(crate) fn body(&self) -> Bytes {
        self.0.clone()
    }
}
