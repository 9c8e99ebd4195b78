//! The OpenAI Realtime protocol.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::capability::{Args, Channel, Conversation, Medium, Scope, Visit};
use bridge_core::file::{Section, duration};
use bridge_core::voice::{Audio, Call, Ear, Mouth, Turns};
use bridge_core::{Fault, Refusals, Value, async_trait, excerpt, json};
use serde::Deserialize;

use super::codec::{Codec, Encoding};
use crate::protocol::websocket::Place;
use crate::request::Endpoint;
use crate::resample::resample;
use crate::task::Task;
use crate::websocket::{self, Payload, Receiver, Sender, closed};

const RATE: u32 = 24_000;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    model: Option<String>,
    session: Args,
    commit: bool,
    #[serde(with = "duration::optional")]
    silence: Option<Duration>,
    greets: bool,
}

struct Realtime {
    place: Place,
    keys: Keys,
}

pub(in crate::protocol) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    Ok(Arc::new(Realtime {
        keys: table.without(["path"]).read()?,
        place: Place::read(table, endpoint, "/realtime")?,
    }))
}

#[async_trait]
impl Conversation for Realtime {
    fn greets(&self) -> bool {
        self.keys.greets
    }

    fn medium(&self) -> Medium {
        Medium::Either
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let Keys { model, session, commit, silence, .. } = &self.keys;
        let call =
            model.iter().fold(self.place.call(visit)?, |call, model| call.query("model", model));
        let ((sender, receiver), ear) = (websocket::connect(call).await?, Ear::new(visit.scope()));
        let (scope, heard) = (visit.scope().clone(), ear.clone());
        let reader = Task::spawn(async move {
            let Err(fault) = listen(receiver, &heard, &scope).await;
            heard.fail(fault);
        });
        let line = Line { sender, commit: *commit, _reader: reader };
        if !session.is_empty() {
            let mut session = session.clone();
            session.entry("type").or_insert_with(|| "realtime".into());
            line.send([json!({ "type": "session.update", "session": session })]).await?;
        }
        Ok(Box::new(Call::new(
            line,
            ear,
            Turns::after(*silence).announced(true).open_microphone(!commit),
        )))
    }
}

async fn listen(
    mut receiver: Receiver,
    ear: &Ear,
    scope: &Scope,
) -> Result<std::convert::Infallible, Fault> {
    let mut codec = Codec::new(Encoding::Pcm, Some(RATE)).map_err(Fault::ours)?;
    loop {
        let Payload::Text(text) = receiver.next().await?.ok_or_else(closed)? else { continue };
        let nonsense =
            |what| Fault::product(format!("the product sent {what}: {}", excerpt(&text)));
        let event: Value = serde_json::from_str(&text).map_err(|_| nonsense("no event"))?;
        let field = |key: &str| event[key].as_str().unwrap_or_default();
        // The preview of the protocol had the same events without `output_`.
        match field("type").replace("response.output_", "response.").as_str() {
            "session.created" => {
                event["session"]["id"].as_str().into_iter().for_each(|id| scope.set_session(id))
            }
            "response.audio.delta" => {
                let sound = BASE64_STANDARD.decode(field("delta"));
                ear.audio(
                    &codec
                        .decode(&sound.map_err(|_| nonsense("audio in an unexpected format"))?)?,
                );
            }
            "response.audio_transcript.done" => ear.text(field("transcript")),
            "response.text.done" => ear.text(field("text")),
            "response.function_call_arguments.done" => {
                ear.extra(json!({ "tool_call": { "name": field("name"), "arguments": field("arguments") } }));
            }
            "input_audio_buffer.speech_started" => ear.clear(),
            "response.done" if event["response"]["status"] == "failed" => {
                return Err(nonsense("a failed response"));
            }
            "response.done" => ear.done(),
            "error" => return Err(nonsense("an error")),
            _ => {}
        }
    }
}

struct Line {
    sender: Sender,
    /// Whether the server has to be told that the actor has finished.
    commit: bool,
    _reader: Task,
}

impl Line {
    async fn send(&self, events: impl IntoIterator<Item = Value>) -> Result<(), Fault> {
        self.sender
            .send(Vec::from_iter(events.into_iter().map(|event| Payload::Text(event.to_string()))))
            .await
    }
}

#[async_trait]
impl Mouth for Line {
    async fn write(&mut self, text: &str) -> Result<(), Fault> {
        let item = json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": text }] });
        self.send([
            json!({ "type": "conversation.item.create", "item": item }),
            json!({ "type": "response.create" }),
        ])
        .await
    }

    fn prepare(&self, speech: &Audio) -> Result<Audio, Fault> {
        resample(speech, RATE)
    }

    async fn sound(&mut self, piece: &Audio) -> Result<(), Fault> {
        self.send([json!({ "type": "input_audio_buffer.append", "audio": BASE64_STANDARD.encode(piece.pcm()) })]).await
    }

    async fn finish(&mut self) -> Result<(), Fault> {
        let events =
            ["input_audio_buffer.commit", "response.create"].map(|kind| json!({ "type": kind }));
        self.send(events.into_iter().take(if self.commit { 2 } else { 0 })).await
    }
}
