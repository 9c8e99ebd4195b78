//! Voice endpoints: bare samples over a WebSocket or Socket.IO, and the OpenAI Realtime protocol.

mod codec;
pub(super) mod realtime;

use std::sync::Arc;
use std::time::Duration;

use bridge_core::capability::{Channel, Conversation, Medium, Visit};
use bridge_core::check::Path;
use bridge_core::file::{Section, duration};
use bridge_core::voice::{Audio, Call, Ear, Mouth, Turns};
use bridge_core::{Fault, Refusals, Value, async_trait};
use serde::Deserialize;

use super::frame::{Frame, Sign};
use super::websocket::Place;
use crate::request::{Endpoint, Payload};
use crate::resample::resample;
use crate::socketio::{Client, Data, Emitter, Incoming, Options};
use crate::task::Task;
use crate::websocket::{self, Sender, closed};
use codec::{Codec, Encoding};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    transport: Transport,
    encoding: Encoding,
    rate: Option<u32>,
    send: Option<String>,
    reply: Option<Path>,
    done: Option<Sign>,
    clear: Option<Sign>,
    error: Option<Sign>,
    #[serde(with = "duration::optional")]
    silence: Option<Duration>,
    greets: bool,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Transport {
    #[default]
    Websocket,
    Socketio,
}

struct Voice {
    place: Place,
    keys: Arc<Keys>,
    codec: Codec,
    /// A WebSocket's first message, or Socket.IO's auth object.
    opening: Option<Payload>,
}

pub(super) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    let is_socketio = table.at("transport").optional().ok().flatten() == Some(Transport::Socketio);
    let (usual_path, opening) =
        if is_socketio { (super::socketio::PATH, "auth") } else { ("", "start") };
    let keys: Keys = table.without(["path", opening]).read()?;
    let codec = Codec::new(keys.encoding, keys.rate).map_err(|why| table.at("rate").refuse(why))?;
    let opening = table.at(opening);
    let opening =
        opening.exists().then(|| Payload::read(&opening, &endpoint.placeholders())).transpose()?;
    Ok(Arc::new(Voice {
        place: Place::read(table, endpoint, usual_path)?,
        keys: Arc::new(keys),
        codec,
        opening,
    }))
}

#[async_trait]
impl Conversation for Voice {
    fn greets(&self) -> bool {
        self.keys.greets
    }

    fn medium(&self) -> Medium {
        Medium::Audio
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let (call, ear) = (self.place.call(visit)?, Ear::new(visit.scope()));
        let opening =
            self.opening.as_ref().map(|payload| payload.fill(&self.place.endpoint.values(visit)));
        let hearing =
            Hearing { keys: Arc::clone(&self.keys), codec: self.codec.clone(), ear: ear.clone() };
        let (wire, reader) = if self.keys.transport == Transport::Socketio {
            let client =
                Client::connect(call, &Options::default().auth(opening.unwrap_or_default()))
                    .await?;
            let event = self.keys.send.clone().unwrap_or_else(|| "audio".to_owned());
            (Wire::SocketIo(client.emitter().clone(), event), Task::spawn(hearing.events(client)))
        } else {
            let (sender, receiver) = websocket::connect(call).await?;
            sender.send(opening.map(|start| websocket::Payload::Text(start.to_string()))).await?;
            (Wire::WebSocket(sender), Task::spawn(hearing.frames(receiver)))
        };
        let turns = Turns::after(self.keys.silence)
            .announced(self.keys.done.is_some())
            .open_microphone(true);
        Ok(Box::new(Call::new(
            Line { wire, codec: self.codec.clone(), _reader: reader },
            ear,
            turns,
        )))
    }
}

struct Hearing {
    keys: Arc<Keys>,
    codec: Codec,
    ear: Ear,
}

impl Hearing {
    async fn frames(mut self, mut receiver: websocket::Receiver) {
        let Err(fault): Result<std::convert::Infallible, _> = async {
            loop {
                match receiver.next().await?.ok_or_else(closed)? {
                    websocket::Payload::Binary(sound) => {
                        self.ear.audio(&self.codec.decode(&sound)?)
                    }
                    websocket::Payload::Text(text) => self.hear(&Frame::text(None, text))?,
                }
            }
        }
        .await;
        self.ear.fail(fault);
    }

    async fn events(mut self, mut client: Client) {
        let Err(fault): Result<std::convert::Infallible, _> = async {
            loop {
                if let Incoming::Event { name, data, .. } =
                    client.next().await?.ok_or_else(closed)?
                {
                    for sound in data.attachments() {
                        self.ear.audio(&self.codec.decode(sound)?);
                    }
                    self.hear(&Frame::event(Some(name), data.arguments))?;
                }
            }
        }
        .await;
        self.ear.fail(fault);
    }

    fn hear(&self, frame: &Frame) -> Result<(), Fault> {
        let is = |sign: &Option<Sign>| sign.as_ref().is_some_and(|sign| sign.marks(frame));
        if is(&self.keys.error) {
            return Err(frame.as_error());
        }
        let texts = self.keys.reply.as_ref().map(|path| frame.texts(Some(path)));
        texts.iter().flatten().for_each(|text| self.ear.text(text));
        is(&self.keys.clear).then(|| self.ear.clear());
        is(&self.keys.done).then(|| self.ear.done());
        Ok(())
    }
}

enum Wire {
    WebSocket(Sender),
    SocketIo(Emitter, String),
}

struct Line {
    wire: Wire,
    codec: Codec,
    _reader: Task,
}

#[async_trait]
impl Mouth for Line {
    async fn write(&mut self, _text: &str) -> Result<(), Fault> {
        Err(Fault::ours("a voice endpoint takes no text; give the job `voice = true`"))
    }

    fn prepare(&self, speech: &Audio) -> Result<Audio, Fault> {
        resample(speech, self.codec.rate)
    }

    async fn sound(&mut self, piece: &Audio) -> Result<(), Fault> {
        match (&self.wire, self.codec.encode(piece)) {
            (Wire::WebSocket(sender), sound) => {
                sender.send([websocket::Payload::Binary(sound)]).await
            }
            (Wire::SocketIo(emitter, event), sound) => {
                let mut data = Data::default();
                let placeholder: Value = data.attach(sound);
                data.arguments.push(placeholder);
                emitter.emit(event, data).await
            }
        }
    }
}
