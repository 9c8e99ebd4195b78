//! Anthropic's Messages API.

use std::borrow::Cow;

use bridge_core::agent::Usage;
use bridge_core::{Value, json};

use super::api::{
    Api, Call, CallResult, Completion, Flaw, Function, MOST_CALLS, Prompt, Reader, Task,
};
use super::toolbox::allowed_name;
use super::{Model, arguments};

/// The API has no default of its own.
const MAX_TOKENS: u32 = 4096;
const MOST_BLOCKS: usize = 2 * MOST_CALLS;
const WANTED: &str = "a message";

pub(super) struct Anthropic;

impl Api for Anthropic {
    fn provider(&self) -> &'static str {
        "anthropic"
    }

    /// Anthropic's own clients take the base URL without the version, and others take it with.
    fn root<'a>(&self, base_url: &'a str) -> Cow<'a, str> {
        if base_url.ends_with("/v1") { base_url.into() } else { format!("{base_url}/v1").into() }
    }

    fn route(&self) -> &'static str {
        "/messages"
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-api-key")
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn open(&self, model: &Model, task: &Task<'_>) -> Prompt {
        let offer = |Function { name, description, parameters }: &Function<'_>| json!({ "name": name, "description": description, "input_schema": parameters });
        let tools =
            (!task.functions.is_empty()).then(|| task.functions.iter().map(offer).collect());
        let keys = [
            ("model", Some(model.name.as_str().into())),
            ("max_tokens", Some(model.max_tokens.unwrap_or(MAX_TOKENS).into())),
            ("stream", model.stream.then_some(Value::Bool(true))),
            ("temperature", model.temperature.map(Value::from)),
            ("system", Some(task.instructions.into())),
            ("tools", tools),
        ];
        let keys = keys.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        Prompt::new("messages", keys.collect(), &model.extra)
    }

    fn recall(&self, prompt: &mut Prompt, said: &Completion) {
        let mut content = said.verbatim.clone();
        let uses = content.iter_mut().filter(|block| block["type"] == "tool_use");
        for (block, call) in uses.zip(&said.calls) {
            block["id"] = call.id.as_str().into();
            block["name"] = allowed_name(&call.name).into();
            block["input"] = call.readable_args();
        }
        if content.is_empty() {
            content.extend(text_block(&said.text));
        }
        prompt.push(&json!({ "role": "assistant", "content": content }));
    }

    fn tell(&self, prompt: &mut Prompt, results: &[CallResult<'_>], text: &str) {
        let results = results.iter().map(|CallResult { id, content, is_error }| {
            json!({ "type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error })
        });
        let content = Value::from_iter(results.chain(text_block(text)));
        prompt.push(&json!({ "role": "user", "content": content }));
    }

    fn picture(&self, jpeg: &str, text: &str) -> Value {
        let source = json!({ "type": "base64", "media_type": "image/jpeg", "data": jpeg });
        json!([{ "type": "image", "source": source }, { "type": "text", "text": text }])
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::new(Message::default())
    }
}

/// The API turns down a block without text.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
}

/// A message, as far as it has come.
#[derive(Default)]
struct Message {
    blocks: Vec<Block>,
    usage: Usage,
    complete: bool,
    stop_reason: Value,
}

struct Block {
    index: Option<u64>,
    content: Value,
    /// A tool's input, which streams as pieces of JSON.
    input: String,
}

impl Message {
    fn begin(&mut self, index: Option<u64>, content: Value) -> Result<(), Flaw> {
        if self.blocks.len() == MOST_BLOCKS {
            let problem = format!("the answer has more than {MOST_BLOCKS} blocks");
            return Err(Flaw { problem, transient: false });
        } else if !content.is_object() {
            return Err(Flaw::invalid(WANTED, &content.to_string()));
        }
        self.blocks.push(Block { index, content, input: String::new() });
        Ok(())
    }

    fn extend(&mut self, index: Option<u64>, delta: &Value) -> Option<()> {
        let block = self.blocks.iter_mut().rfind(|block| block.index == index)?;
        block.input.extend(delta["partial_json"].as_str());
        for key in ["text", "thinking", "signature"] {
            let Some(piece) = delta[key].as_str() else { continue };
            match &mut block.content[key] {
                Value::String(text) => text.push_str(piece),
                absent => *absent = piece.into(),
            }
        }
        Some(())
    }

    /// Counts are running totals, and an event may leave some out.
    fn count(&mut self, usage: &Value) {
        let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        let input =
            inputs.iter().filter_map(|key| usage[key].as_u64()).fold(0, u64::saturating_add);
        let output = usage["output_tokens"].as_u64().unwrap_or(0);
        self.usage =
            Usage::tokens(input.max(self.usage.input_tokens), output.max(self.usage.output_tokens));
    }
}

impl Reader for Message {
    fn whole(&mut self, mut answer: Value) -> Result<(), Flaw> {
        if answer["type"] == "error" {
            return Err(Flaw::reported(&answer["error"]));
        }
        self.count(&answer["usage"]);
        self.stop_reason = answer["stop_reason"].clone();
        let Some(blocks) = answer.get_mut("content").and_then(Value::as_array_mut) else {
            return Err(Flaw::invalid(WANTED, &answer.to_string()));
        };
        self.complete = true;
        blocks.drain(..).try_for_each(|block| self.begin(None, block))
    }

    fn event(&mut self, data: &str) -> Result<bool, Flaw> {
        let invalid = || Flaw::invalid(WANTED, data);
        let event: Value = serde_json::from_str(data).map_err(|_| invalid())?;
        let index = event["index"].as_u64();
        match event["type"].as_str().unwrap_or_default() {
            "error" => return Err(Flaw::reported(&event["error"])),
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => self.begin(index, event["content_block"].clone())?,
            "content_block_delta" => self.extend(index, &event["delta"]).ok_or_else(invalid)?,
            "message_delta" => {
                self.count(&event["usage"]);
                if let reason @ Value::String(_) = &event["delta"]["stop_reason"] {
                    self.stop_reason = reason.clone();
                }
            }
            "message_stop" => self.complete = true,
            // Pings, and whatever the API adds later.
            _ => {}
        }
        Ok(self.complete)
    }

    fn finish(self: Box<Self>) -> Result<Completion, Flaw> {
        if !self.complete {
            return Err(Flaw::cut_off());
        }
        let mut said = Completion {
            usage: self.usage,
            truncated: self.stop_reason == "max_tokens",
            refusal: (self.stop_reason == "refusal").then(String::new),
            ..Completion::default()
        };
        for Block { content, input, .. } in self.blocks {
            let text = |key| content[key].as_str().unwrap_or_default();
            match text("type") {
                "text" => {
                    said.text.push_str(text("text"));
                    said.verbatim.extend(text_block(text("text")));
                    continue;
                }
                "thinking" | "redacted_thinking" => said.is_bound = true,
                "tool_use" => {
                    let (id, name) = (text("id").to_owned(), text("name").to_owned());
                    let input =
                        if input.is_empty() { content["input"].clone() } else { input.into() };
                    said.calls.push(Call {
                        id,
                        name,
                        args: arguments::read(input),
                        extra_content: None,
                    });
                }
                _ => continue,
            }
            said.verbatim.push(content);
        }
        Ok(said)
    }
}
