//! OpenAI's Responses API.

use bridge_core::agent::Usage;
use bridge_core::{Value, json};

use super::api::{
    Api, Call, CallResult, Completion, Flaw, Function, MOST_CALLS, Prompt, Reader, Task,
};
use super::openai::request_keys;
use super::toolbox::allowed_name;
use super::{Model, arguments};

const MOST_ITEMS: usize = 4 * MOST_CALLS;
const WANTED: &str = "a response";

pub(super) struct Responses;

impl Api for Responses {
    fn provider(&self) -> &'static str {
        "openai-responses"
    }

    fn route(&self) -> &'static str {
        "/responses"
    }

    fn key_header(&self) -> Option<&'static str> {
        None
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn reserved(&self) -> &'static [&'static str] {
        &["input", "instructions"]
    }

    fn open(&self, model: &Model, task: &Task<'_>) -> Prompt {
        // Strict is the default here, and would make every optional parameter required.
        let offer = |Function { name, description, parameters }: &Function<'_>| {
            json!({
                "type": "function",
                "name": name,
                "description": description,
                "parameters": parameters,
                "strict": false,
            })
        };
        let format = |schema| {
            let format = json!({ "type": "json_schema", "name": "answer", "strict": true, "schema": schema });
            json!({ "format": format })
        };
        let tools =
            (!task.functions.is_empty()).then(|| task.functions.iter().map(offer).collect());
        let optional = [
            ("instructions", Some(task.instructions.into())),
            ("temperature", model.temperature.map(Value::from)),
            ("max_output_tokens", model.max_tokens.map(Value::from)),
            ("text", task.answer_schema.map(format)),
            ("tools", tools),
        ];
        let mut keys = request_keys(Some(&model.name), model.stream);
        keys.extend(optional.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
        Prompt::new("input", keys, &model.extra)
    }

    fn recall(&self, prompt: &mut Prompt, said: &Completion) {
        if said.verbatim.is_empty() {
            prompt.push(&json!({ "role": "assistant", "content": said.text }));
        }
        let mut calls = said.calls.iter();
        for mut item in said.verbatim.iter().cloned() {
            if item["type"] == "function_call"
                && let Some(call) = calls.next()
            {
                item["call_id"] = call.id.as_str().into();
                item["name"] = allowed_name(&call.name).into();
                item["arguments"] = call.readable_args().to_string().into();
            }
            prompt.push(&item);
        }
    }

    fn tell(&self, prompt: &mut Prompt, results: &[CallResult<'_>], text: &str) {
        for CallResult { id, content, .. } in results {
            prompt
                .push(&json!({ "type": "function_call_output", "call_id": id, "output": content }));
        }
        if !text.is_empty() {
            prompt.push(&json!({ "role": "user", "content": text }));
        }
    }

    fn picture(&self, jpeg: &str, text: &str) -> Value {
        let url = format!("data:image/jpeg;base64,{jpeg}");
        json!([
            { "type": "input_image", "image_url": url, "detail": "auto" },
            { "type": "input_text", "text": text },
        ])
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::new(Output::default())
    }
}

/// One response, as far as it has come.
#[derive(Default)]
pub(crate) struct Output {
    /// Its output items.
    pub(crate) items: Vec<Value>,
    /// The response less its items, once it has ended.
    pub(crate) end: Option<Value>,
}

impl Output {
    /// Takes one event of a stream, or a whole response.
    pub(crate) fn take(&mut self, mut event: Value) -> Result<(), Flaw> {
        let Some(kind) = event["type"].as_str() else { return self.take_response(event) };
        match kind {
            "error" => return Err(Flaw::reported(event.get("error").unwrap_or(&event))),
            "response.completed" | "response.incomplete" | "response.failed" => {
                return self.take_response(event["response"].take());
            }
            "response.output_item.added" | "response.output_item.done"
                if event["item"].is_object() =>
            {
                *self.item(&event, &event["item"]["id"])? = event["item"].clone();
            }
            "response.output_text.delta" => {
                let item = self.item(&event, &event["item_id"])?;
                if !item["content"][0].is_object() {
                    item["type"] = "message".into();
                    item["role"] = "assistant".into();
                    item["content"] = json!([{ "type": "output_text", "annotations": [] }]);
                }
                append(&mut item["content"][0]["text"], &event["delta"]);
            }
            "response.function_call_arguments.delta" | "response.mcp_call_arguments.delta" => {
                append(&mut self.item(&event, &event["item_id"])?["arguments"], &event["delta"]);
            }
            _ => {}
        }
        Ok(())
    }

    fn take_response(&mut self, mut response: Value) -> Result<(), Flaw> {
        if !response["error"].is_null() {
            return Err(Flaw::reported(&response["error"]));
        }
        if let Some(status @ ("failed" | "cancelled" | "queued" | "in_progress")) =
            response["status"].as_str()
        {
            return Err(Flaw::reported(&format!("its status is `{status}`").into()));
        }
        match response.get_mut("output").and_then(Value::as_array_mut) {
            Some(items) if !items.is_empty() => self.items = std::mem::take(items),
            None if self.items.is_empty() => {
                return Err(Flaw::invalid(WANTED, &response.to_string()));
            }
            // Some servers do not repeat what they have streamed.
            _ => {}
        }
        self.items.retain(|item| item["type"].is_string());
        self.end = Some(response);
        Ok(())
    }

    /// The item that an event is about. Some servers give no `output_index`.
    fn item(&mut self, event: &Value, id: &Value) -> Result<&mut Value, Flaw> {
        let index = event["output_index"].as_u64().and_then(|index| usize::try_from(index).ok());
        let known = || self.items.iter().rposition(|item| item["id"] == *id);
        let index = index.or_else(known).unwrap_or(self.items.len());
        if index >= MOST_ITEMS {
            let problem = format!("the answer has more than {MOST_ITEMS} items");
            return Err(Flaw { problem, transient: false });
        } else if index >= self.items.len() {
            self.items.resize(index + 1, json!({ "id": id }));
        }
        Ok(&mut self.items[index])
    }
}

/// Adds a streamed piece to a string, which need not exist yet.
pub(crate) fn append(text: &mut Value, piece: &Value) {
    match text {
        Value::String(text) => text.extend(piece.as_str()),
        absent => absent.clone_from(piece),
    }
}

impl Reader for Output {
    fn whole(&mut self, answer: Value) -> Result<(), Flaw> {
        self.take_response(answer)
    }

    fn event(&mut self, data: &str) -> Result<bool, Flaw> {
        if data.trim() == "[DONE]" {
            return Ok(true);
        }
        self.take(serde_json::from_str(data).map_err(|_| Flaw::invalid(WANTED, data))?)?;
        Ok(self.end.is_some())
    }

    fn finish(self: Box<Self>) -> Result<Completion, Flaw> {
        let Self { items, end: Some(end) } = *self else { return Err(Flaw::cut_off()) };
        let count = |key| end["usage"][key].as_u64().unwrap_or(0);
        let reason = &end["incomplete_details"]["reason"];
        let mut said = Completion {
            usage: Usage::tokens(count("input_tokens"), count("output_tokens")),
            truncated: reason == "max_output_tokens",
            refusal: (reason == "content_filter").then(String::new),
            ..Completion::default()
        };
        for item in &items {
            let text = |key| item[key].as_str().unwrap_or_default();
            match text("type") {
                "message" => {
                    if !said.text.is_empty() {
                        said.text.push('\n');
                    }
                    for part in item["content"].as_array().into_iter().flatten() {
                        said.text.extend(part["text"].as_str());
                        if let Some(refusal) = part["refusal"].as_str() {
                            said.refusal = Some(refusal.to_owned());
                        }
                    }
                }
                "reasoning" => said.is_bound = true,
                "function_call" => said.calls.push(Call {
                    id: text("call_id").to_owned(),
                    name: text("name").to_owned(),
                    args: arguments::read(item["arguments"].clone()),
                    extra_content: None,
                }),
                _ => {}
            }
        }
        Ok(Completion { verbatim: items, ..said })
    }
}
