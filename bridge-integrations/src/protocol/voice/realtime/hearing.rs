//! Reading the server's events.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::capability::Scope;
use bridge_core::voice::Ear;
use bridge_core::{Fault, Value, excerpt, json};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::{Codec, Encoding, codec, encoding};
use crate::protocol::calls::{call, decoded};
use crate::websocket::{Payload, Receiver, closed};

/// The errors that only mean that the server's voice detection was quicker than we were.
const HARMLESS: [&str; 3] = [
    "conversation_already_has_active_response",
    "input_audio_buffer_commit_empty",
    "response_cancel_not_active",
];

pub(super) struct Hearing {
    ear: Ear,
    scope: Scope,
    codec: Codec,
    /// Whether the project names the format of the product's sound.
    is_configured: bool,
    silence: Duration,
    input: watch::Sender<Option<Encoding>>,
    /// The ids of this response's calls, of which up to three events tell.
    calls: HashSet<String>,
    /// Whether this response has had words or sound.
    has_spoken: bool,
    /// When a turn that is only a call ends, unless another response begins.
    ends_at: Option<Instant>,
}

impl Hearing {
    /// `output` is the format that the project names, and `input` is told the server's.
    pub(super) fn new(
        ear: Ear,
        scope: &Scope,
        output: Option<Encoding>,
        input: watch::Sender<Option<Encoding>>,
        silence: Option<Duration>,
    ) -> Result<Self, Fault> {
        Ok(Self {
            ear,
            scope: scope.clone(),
            codec: codec(output.unwrap_or_default())?,
            is_configured: output.is_some(),
            silence: silence.unwrap_or(Duration::from_secs(1)),
            input,
            calls: HashSet::new(),
            has_spoken: false,
            ends_at: None,
        })
    }

    pub(super) async fn run(mut self, mut receiver: Receiver) {
        let Err(fault) = self.listen(&mut receiver).await;
        self.ear.fail(fault);
    }

    async fn listen(&mut self, receiver: &mut Receiver) -> Result<Infallible, Fault> {
        loop {
            let next = match self.ends_at {
                None => Ok(receiver.next().await),
                Some(end) => timeout_at(end, receiver.next()).await,
            };
            let Ok(frame) = next else {
                self.ends_at = None;
                self.ear.done();
                continue;
            };
            if let Payload::Text(text) = frame?.ok_or_else(closed)? {
                self.hear(&text)?;
            }
        }
    }

    fn hear(&mut self, text: &str) -> Result<(), Fault> {
        let invalid = |what| Fault::product(format!("the product sent {what}: {}", excerpt(text)));
        let event: Value = serde_json::from_str(text).map_err(|_| invalid("no event"))?;
        let field = |key: &str| event[key].as_str().unwrap_or_default();
        // The preview of the protocol had the same events without `output_`.
        match field("type").replace("response.output_", "response.").as_str() {
            "session.created" | "session.updated" => self.hear_session(&event)?,
            "response.created" => self.ends_at = None,
            "response.audio.delta" => {
                let sound = BASE64_STANDARD.decode(field("delta"));
                let sound = sound.map_err(|_| invalid("audio in an unexpected format"))?;
                self.has_spoken = true;
                self.ear.audio(&self.codec.decode(&sound)?);
            }
            "response.audio_transcript.done" => self.hear_text(field("transcript")),
            "response.text.done" => self.hear_text(field("text")),
            "response.function_call_arguments.done" | "response.item.done" => {
                self.hear_call(event.get("item").unwrap_or(&event));
            }
            "input_audio_buffer.speech_started" => self.ear.clear(),
            "response.done" if event["response"]["status"] == "failed" => {
                return Err(invalid("a failed response"));
            }
            "response.done" => self.hear_end(&event["response"]),
            "error" if HARMLESS.iter().any(|code| event["error"]["code"] == *code) => {}
            "error" if event["error"]["type"] == "invalid_request_error" => {
                let error = excerpt(&event["error"].to_string());
                return Err(Fault::ours(format!(
                    "the product refused an event; check `session`: {error}"
                )));
            }
            "error" => return Err(invalid("an error")),
            _ => {}
        }
        Ok(())
    }

    fn hear_session(&mut self, event: &Value) -> Result<(), Fault> {
        let session = &event["session"];
        if let Some(id) = session["id"].as_str() {
            self.scope.set_session(id);
        }
        if self.input.borrow().is_none() {
            self.input.send_replace(Some(encoding(session, "input")?.unwrap_or_default()));
        }
        // The first event does not know the project's `session` yet.
        if (event["type"] == "session.updated" || !self.is_configured)
            && let Some(output) = encoding(session, "output")?
        {
            self.codec = codec(output)?;
        }
        Ok(())
    }

    fn hear_text(&mut self, text: &str) {
        self.has_spoken = true;
        self.ear.text(text);
    }

    fn hear_call(&mut self, item: &Value) {
        let (name, args) = (&item["name"], &item["arguments"]);
        let mut made = call(item.get("call_id").unwrap_or(&item["id"]), name, args);
        if name.is_string()
            && item["type"] != "mcp_approval_request"
            && self.calls.insert(made.id.clone())
        {
            made.result = item.get("output").filter(|output| !output.is_null()).map(decoded);
            self.ear.extra(json!({ "tool_call": { "name": name, "arguments": args } }));
            self.ear.call(made);
        }
    }

    fn hear_end(&mut self, response: &Value) {
        for item in response["output"].as_array().into_iter().flatten() {
            self.hear_call(item);
        }
        let is_only_a_call = !std::mem::take(&mut self.has_spoken) && !self.calls.is_empty();
        self.calls.clear();
        if response["status_details"]["reason"] == "turn_detected" {
            // The actor went on speaking, and the answer to the whole follows.
        } else if is_only_a_call {
            self.ends_at = Some(Instant::now() + self.silence);
        } else {
            self.ear.done();
        }
    }
}
