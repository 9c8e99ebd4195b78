//! The OpenAI Realtime protocol.

mod hearing;

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::capability::{Args, CallReporting, Channel, Conversation, Medium, Visit};
use bridge_core::file::{Section, duration};
use bridge_core::voice::{Audio, Call, Ear, Mouth, Turns};
use bridge_core::{Fault, Refusals, Value, async_trait, excerpt, json};
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::timeout;

use super::codec::{Codec, Encoding};
use crate::protocol::websocket::Place;
use crate::request::Endpoint;
use crate::resample::resample;
use crate::task::Task;
use crate::websocket::{self, Payload, Sender};
use hearing::Hearing;

const RATE: u32 = 24_000;
/// How long a server may take to describe its session.
const SESSION_WAIT: Duration = Duration::from_secs(2);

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
    fn call_reporting(&self) -> CallReporting {
        CallReporting::Always
    }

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
        let session = configured(session, *commit);
        let (told, mut input) = watch::channel(encoding(&session, "input")?);
        let hearing = Hearing::new(
            ear.clone(),
            visit.scope(),
            encoding(&session, "output")?,
            told,
            *silence,
        )?;
        let reader = Task::spawn(hearing.run(receiver));
        // Unless the project names the format of our sound, the server's first event does.
        _ = timeout(SESSION_WAIT, input.wait_for(Option::is_some)).await;
        let codec = codec(input.borrow().unwrap_or_default())?;
        let line = Speaking { sender, codec, commit: *commit, _reader: reader };
        if !session.is_null() {
            line.send([json!({ "type": "session.update", "session": session })]).await?;
        }
        Ok(Box::new(Call::new(
            line,
            ear,
            Turns::after(*silence).announced(true).open_microphone(!commit),
        )))
    }
}

/// The project's `session` with what `commit` needs, or null if there is nothing to say.
fn configured(session: &Args, commit: bool) -> Value {
    if session.is_empty() && !commit {
        return Value::Null;
    }
    let mut session = session.clone();
    session.entry("type").or_insert_with(|| "realtime".into());
    // The server's voice detection would commit and answer as well.
    if commit
        && let Some(input) = table(&mut session, "audio").and_then(|audio| table(audio, "input"))
    {
        input.entry("turn_detection").or_insert(Value::Null);
    }
    session.into()
}

fn table<'a>(parent: &'a mut Args, key: &str) -> Option<&'a mut Args> {
    parent.entry(key).or_insert_with(|| json!({})).as_object_mut()
}

/// How a session encodes its `input` or `output`, if it says so.
fn encoding(session: &Value, side: &str) -> Result<Option<Encoding>, Fault> {
    let preview = &session[format!("{side}_audio_format")];
    match session["audio"][side]["format"]["type"].as_str().or(preview.as_str()) {
        None => Ok(None),
        Some("audio/pcm" | "pcm16") => Ok(Some(Encoding::Pcm)),
        Some("audio/pcmu" | "g711_ulaw") => Ok(Some(Encoding::Mulaw)),
        Some(other) => Err(Fault::ours(format!(
            "the session's {side} is `{}`; set `audio/pcm` or `audio/pcmu` in `session`",
            excerpt(other)
        ))),
    }
}

fn codec(encoding: Encoding) -> Result<Codec, Fault> {
    Codec::new(encoding, (encoding == Encoding::Pcm).then_some(RATE)).map_err(Fault::ours)
}

struct Speaking {
    sender: Sender,
    codec: Codec,
    /// Whether the server has to be told that the actor has finished.
    commit: bool,
    _reader: Task,
}

impl Speaking {
    async fn send(&self, events: impl IntoIterator<Item = Value>) -> Result<(), Fault> {
        self.sender
            .send(Vec::from_iter(events.into_iter().map(|event| Payload::Text(event.to_string()))))
            .await
    }
}

#[async_trait]
impl Mouth for Speaking {
    async fn write(&mut self, text: &str) -> Result<(), Fault> {
        let item = json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": text }] });
        self.send([
            json!({ "type": "conversation.item.create", "item": item }),
            json!({ "type": "response.create" }),
        ])
        .await
    }

    fn prepare(&self, speech: &Audio) -> Result<Audio, Fault> {
        resample(speech, self.codec.rate)
    }

    async fn sound(&mut self, piece: &Audio) -> Result<(), Fault> {
        self.send([json!({ "type": "input_audio_buffer.append", "audio": BASE64_STANDARD.encode(self.codec.encode(piece)) })]).await
    }

    async fn finish(&mut self) -> Result<(), Fault> {
        let events =
            ["input_audio_buffer.commit", "response.create"].map(|kind| json!({ "type": kind }));
        self.send(events.into_iter().take(if self.commit { 2 } else { 0 })).await
    }
}
