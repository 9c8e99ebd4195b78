//! The parts of a turn, which are the same in both directions.

use std::time::Duration;

use bridge_core::capability::{Reply, ToolResult};
use bridge_core::device::{Picture, View};
use bridge_core::voice::Audio;
use bridge_core::{Value, excerpt, json};
use serde::Deserialize as _;

use crate::socketio::Data;

/// At the highest sample rate, this is still well within Socket.IO's usual limit on a frame.
const PIECE: Duration = Duration::from_secs(2);

pub(super) enum Part {
    Text(String),
    Audio(Audio),
    /// What the product shows beside its words.
    Content(Value),
    Screen(Box<View>),
    /// What came of a command.
    Result(ToolResult),
    Done,
}

impl Part {
    pub(super) fn of_speech(text: &str, audio: Option<&Audio>) -> impl Iterator<Item = Self> {
        let text = (!text.is_empty()).then(|| Self::Text(text.to_owned()));
        text.into_iter()
            .chain(audio.into_iter().flat_map(|audio| audio.chunks(PIECE)).map(Self::Audio))
    }

    pub(super) fn of_reply(reply: &Reply) -> impl Iterator<Item = Self> {
        Self::of_speech(&reply.text, reply.audio.as_ref())
            .chain(reply.extras.iter().cloned().map(Self::Content))
    }

    pub(super) fn write(self) -> Data {
        let mut data = Data::default();
        let part = match self {
            Self::Text(text) => json!({ "type": "text", "text": text }),
            Self::Audio(audio) => {
                json!({ "type": "audio", "rate": audio.rate(), "audio": data.attach(audio.pcm().clone()) })
            }
            Self::Content(content) => json!({ "type": "content", "content": content }),
            Self::Screen(view) => {
                let (image, size) = view
                    .picture
                    .as_ref()
                    .map(|picture| (data.attach(picture.jpeg.clone()), picture.size))
                    .unzip();
                json!({ "type": "screen", "image": image, "size": size, "view": view })
            }
            Self::Result(result) => json!({ "type": "result", "result": result }),
            Self::Done => json!({ "type": "done" }),
        };
        data.arguments.push(part);
        data
    }

    pub(super) fn read(data: &Data) -> Result<Self, String> {
        let part = data.arguments.first().unwrap_or(&Value::Null);
        let read = match part["type"].as_str() {
            Some("text") => part["text"].as_str().map(|text| Self::Text(text.to_owned())),
            Some("audio") => {
                let rate = part["rate"].as_u64().and_then(|rate| u32::try_from(rate).ok());
                let sound = data
                    .attachment(&part["audio"])
                    .zip(rate)
                    .ok_or("it needs binary `audio` and a `rate`".to_owned());
                let audio = sound.and_then(|(pcm, rate)| Audio::from_pcm(pcm.clone(), rate));
                Some(Self::Audio(
                    audio.map_err(|why| format!("audio in an unexpected format: {why}"))?,
                ))
            }
            Some("content") => Some(Self::Content(part["content"].clone())),
            Some("screen") => View::deserialize(&part["view"]).ok().map(|mut view| {
                let picture =
                    data.attachment(&part["image"]).zip(<_>::deserialize(&part["size"]).ok());
                view.picture = picture.map(|(jpeg, size)| Picture::new(jpeg.clone(), size));
                Self::Screen(view.into())
            }),
            Some("result") => ToolResult::deserialize(&part["result"]).ok().map(Self::Result),
            Some("done") => Some(Self::Done),
            _ => None,
        };
        read.ok_or_else(|| {
            format!("something that is no part of a turn: {}", excerpt(&part.to_string()))
        })
    }
}

/// Text and sound that are gathered until a turn is complete.
#[derive(Default)]
pub(super) struct Speech {
    pub(super) text: String,
    pcm: Vec<u8>,
    rate: Option<u32>,
}

impl Speech {
    const MOST_BYTES: usize = 32 << 20;

    /// Takes in a part of speech, and gives any other back.
    pub(super) fn add(&mut self, part: Part) -> Result<Option<Part>, String> {
        match part {
            _ if self.text.len() + self.pcm.len() > Self::MOST_BYTES => {
                return Err("more than 32 MiB in one turn".to_owned());
            }
            Part::Text(text) => {
                self.text.extend([if self.text.is_empty() { "" } else { " " }, &text])
            }
            Part::Audio(audio) if *self.rate.get_or_insert(audio.rate()) == audio.rate() => {
                self.pcm.extend(audio.pcm())
            }
            Part::Audio(_) => {
                return Err(
                    "audio in an unexpected format: its rate changed within a turn".to_owned()
                );
            }
            other => return Ok(Some(other)),
        }
        Ok(None)
    }

    pub(super) fn take(&mut self) -> (String, Option<Audio>) {
        let Self { text, pcm, rate } = std::mem::take(self);
        (text, rate.and_then(|rate| Audio::from_pcm(pcm, rate).ok()))
    }
}
