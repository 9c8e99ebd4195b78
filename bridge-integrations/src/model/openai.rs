//! Chat Completions, as OpenAI and the many servers like it speak it.

use bridge_core::agent::Usage;
use bridge_core::{Value, json};
use serde_json::Map;

use super::api::{Api, Call, CallResult, Completion, Flaw, MOST_CALLS, Prompt, Reader, Task};
use super::toolbox::allowed_name;
use super::{Model, arguments};
use crate::client::Url;

const WANTED: &str = "a chat completion";

pub(super) struct OpenAi;

/// The keys that every request has.
pub(crate) fn request_keys(model: Option<&str>, stream: bool) -> Map<String, Value> {
    let mut keys = Map::from_iter(model.map(|model| ("model".to_owned(), model.into())));
    keys.extend(stream.then(|| ("stream".to_owned(), true.into())));
    keys
}

/// OpenAI's current models refuse `max_tokens`, and many other servers know nothing else.
fn limit_key(url: &str) -> &'static str {
    const HOSTS: [&str; 3] =
        ["api.openai.com", ".openai.azure.com", ".cognitiveservices.azure.com"];
    let url = Url::parse(url).ok();
    let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
    if HOSTS.iter().any(|end| host.ends_with(end)) { "max_completion_tokens" } else { "max_tokens" }
}

impl Api for OpenAi {
    fn provider(&self) -> &'static str {
        "openai"
    }

    fn route(&self) -> &'static str {
        "/chat/completions"
    }

    fn key_header(&self) -> Option<&'static str> {
        None
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn open(&self, model: &Model, task: &Task<'_>) -> Prompt {
        let offer = |function| json!({ "type": "function", "function": function });
        let format = |schema| {
            let schema = json!({ "name": "answer", "strict": true, "schema": schema });
            json!({ "type": "json_schema", "json_schema": schema })
        };
        let tools =
            (!task.functions.is_empty()).then(|| task.functions.iter().map(offer).collect());
        let optional = [
            ("stream_options", model.stream.then(|| json!({ "include_usage": true }))),
            // Some servers take a signed 32-bit seed, and read -1 as "choose one".
            ("seed", model.seeded.then(|| (task.seed % (1 << 31)).into())),
            ("temperature", model.temperature.map(Value::from)),
            (limit_key(&model.service.url), model.max_tokens.map(Value::from)),
            ("response_format", task.answer_schema.map(format)),
            ("tools", tools),
        ];
        let mut keys = request_keys(Some(&model.name), model.stream);
        keys.extend(optional.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
        let mut prompt = Prompt::new("messages", keys, &model.extra);
        prompt.push(&json!({ "role": "system", "content": task.instructions }));
        prompt
    }

    fn recall(&self, prompt: &mut Prompt, said: &Completion) {
        let call = |call: &Call| {
            let arguments = call.readable_args().to_string();
            let function = json!({ "name": allowed_name(&call.name), "arguments": arguments });
            let mut written = json!({ "id": call.id, "type": "function", "function": function });
            if let Some(extra_content) = &call.extra_content {
                written["extra_content"] = extra_content.clone();
            }
            written
        };
        let text = Some(&said.text).filter(|text| !text.is_empty());
        let mut message = json!({ "role": "assistant", "content": text });
        if !said.calls.is_empty() {
            message["tool_calls"] = said.calls.iter().map(call).collect();
        }
        if let Some(reasoning) = &said.reasoning {
            message["reasoning_content"] = reasoning.as_str().into();
        }
        prompt.push(&message);
    }

    fn tell(&self, prompt: &mut Prompt, results: &[CallResult<'_>], text: &str) {
        for CallResult { id, content, .. } in results {
            prompt.push(&json!({ "role": "tool", "tool_call_id": id, "content": content }));
        }
        if !text.is_empty() {
            prompt.push(&json!({ "role": "user", "content": text }));
        }
    }

    fn picture(&self, jpeg: &str, text: &str) -> Value {
        let image = json!({ "url": format!("data:image/jpeg;base64,{jpeg}") });
        json!([{ "type": "image_url", "image_url": image }, { "type": "text", "text": text }])
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::new(Choice::default())
    }
}

/// The first choice of a chat completion, as far as it has come.
#[derive(Default)]
pub(crate) struct Choice {
    /// All but its calls.
    said: Completion,
    calls: Vec<PartialCall>,
    complete: bool,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra_content: Option<Value>,
}

impl Choice {
    fn take_envelope(&mut self, envelope: &Value) -> Result<(), Flaw> {
        if let Some(error) = envelope.get("error").filter(|error| !error.is_null()) {
            return Err(Flaw::reported(error));
        }
        match envelope["choices"][0]["finish_reason"].as_str() {
            Some("length") => self.said.truncated = true,
            Some("content_filter") => _ = self.said.refusal.get_or_insert_default(),
            _ => {}
        }
        let count = |key| envelope["usage"].get(key).and_then(Value::as_u64);
        if let Some(input) = count("prompt_tokens") {
            // Gemini counts its thinking only in the total.
            let rest = count("total_tokens").map(|total| total.saturating_sub(input));
            self.said.usage =
                Usage::tokens(input, count("completion_tokens").max(rest).unwrap_or(0));
        }
        Ok(())
    }

    fn take_text(&mut self, message: &Value) {
        match &message["content"] {
            Value::String(text) => self.said.text.push_str(text),
            Value::Array(parts) => {
                self.said.text.extend(parts.iter().filter_map(|p| p["text"].as_str()))
            }
            _ => {}
        }
        if let Some(piece) = message["refusal"].as_str().filter(|piece| !piece.is_empty()) {
            self.said.refusal.get_or_insert_default().push_str(piece);
        }
        if let Some(piece) = message["reasoning_content"].as_str() {
            self.said.reasoning.get_or_insert_default().push_str(piece);
        }
    }

    fn take_calls(&mut self, message: &Value, streamed: bool) -> Result<(), Flaw> {
        for part in message["tool_calls"].as_array().into_iter().flatten() {
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let (index, id) = (part["index"].as_u64(), text(&part["id"]));
            let (name, arguments) =
                (text(&part["function"]["name"]), &part["function"]["arguments"]);
            let known = streamed.then(|| self.continued(index, &id, &name)).flatten();
            let at = known.unwrap_or(self.calls.len());
            if at == MOST_CALLS {
                let problem = format!("the answer has more than {MOST_CALLS} tool calls");
                return Err(Flaw { problem, transient: false });
            } else if known.is_none() {
                self.calls.push(PartialCall { index, ..PartialCall::default() });
            }
            let call = &mut self.calls[at];
            if call.id.is_empty() {
                call.id = id;
            }
            // A name comes once, again with every piece, or in pieces itself.
            if call.name != name {
                call.name.push_str(&name);
            }
            match arguments {
                Value::Null => {}
                Value::String(piece) => call.arguments.push_str(piece),
                whole => call.arguments.push_str(&whole.to_string()),
            }
            if let Some(extra_content) = part.get("extra_content") {
                call.extra_content = Some(extra_content.clone());
            }
        }
        Ok(())
    }

    /// The call that a piece belongs to. Servers leave out `index`, `id` or both, and some give
    /// every call the index 0.
    fn continued(&self, index: Option<u64>, id: &str, name: &str) -> Option<usize> {
        let fits =
            |call: &PartialCall| index.is_none() || call.index.is_none_or(|_| call.index == index);
        if !id.is_empty()
            && let Some(at) = self.calls.iter().rposition(|call| call.id == id && fits(call))
        {
            return Some(at);
        }
        let at = self.calls.iter().rposition(fits)?;
        let call = &self.calls[at];
        let other_id = !id.is_empty() && !call.id.is_empty();
        let finished = || serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
        let begins = !name.is_empty()
            && !call.name.is_empty()
            && (other_id || finished() || (index.is_none() && name != call.name));
        (!begins).then_some(at)
    }
}

impl Reader for Choice {
    fn whole(&mut self, answer: Value) -> Result<(), Flaw> {
        self.take_envelope(&answer)?;
        let message = &answer["choices"][0]["message"];
        if !message.is_object() {
            return Err(Flaw::invalid(WANTED, &answer.to_string()));
        }
        self.complete = true;
        self.take_text(message);
        self.take_calls(message, false)
    }

    fn event(&mut self, data: &str) -> Result<bool, Flaw> {
        if data.trim() == "[DONE]" {
            self.complete = true;
            return Ok(true);
        }
        let chunk: Value = serde_json::from_str(data).map_err(|_| Flaw::invalid(WANTED, data))?;
        self.take_envelope(&chunk)?;
        let choice = &chunk["choices"][0];
        self.complete |= choice["finish_reason"].as_str().is_some_and(|why| !why.is_empty());
        self.take_text(&choice["delta"]);
        self.take_calls(&choice["delta"], true)?;
        Ok(false)
    }

    fn finish(self: Box<Self>) -> Result<Completion, Flaw> {
        let Self { said, calls, complete: true } = *self else {
            return Err(Flaw::cut_off());
        };
        let calls =
            calls.into_iter().map(|PartialCall { id, name, arguments, extra_content, .. }| Call {
                id,
                name,
                args: arguments::read(arguments.into()),
                extra_content,
            });
        Ok(Completion { calls: calls.collect(), ..said })
    }
}

#[cfg(test)]
mod tests {
    use super::limit_key;

    #[test]
    fn only_openais_own_hosts_get_the_newer_name_of_the_token_limit() {
        for url in ["https://api.openai.com/v1", "https://acme.openai.azure.com/openai"] {
            assert_eq!(limit_key(url), "max_completion_tokens");
        }
        assert_eq!(limit_key("http://127.0.0.1:11434/api.openai.com"), "max_tokens");
    }
}
