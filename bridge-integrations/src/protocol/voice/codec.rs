//! Bare sound on the wire.

use bridge_core::Fault;
use bridge_core::voice::Audio;
use bytes::Bytes;
use serde::Deserialize;

/// How files begin that a product may send where samples are expected.
const CONTAINERS: [(&[u8], &str); 5] = [
    (b"RIFF", "WAV"),
    (b"OggS", "Ogg"),
    (b"ID3\x04", "MP3"),
    (b"fLaC", "FLAC"),
    (b"\x1A\x45\xDF\xA3", "WebM"),
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Encoding {
    #[default]
    Pcm,
    Mulaw,
}

#[derive(Debug, Clone)]
pub(super) struct Codec {
    encoding: Encoding,
    pub(super) rate: u32,
    /// The first half of a sample that a frame cut in two.
    half: Option<u8>,
}

impl Codec {
    pub(super) fn new(encoding: Encoding, rate: Option<u32>) -> Result<Self, String> {
        let rate = rate.unwrap_or(if encoding == Encoding::Mulaw { 8000 } else { 16_000 });
        Audio::from_pcm(Bytes::new(), rate).map(|_| Self { encoding, rate, half: None })
    }

    pub(super) fn encode(&self, audio: &Audio) -> Bytes {
        match self.encoding {
            Encoding::Pcm => audio.pcm().clone(),
            Encoding::Mulaw => audio.to_mulaw().into(),
        }
    }

    pub(super) fn decode(&mut self, frame: &[u8]) -> Result<Audio, Fault> {
        let container = CONTAINERS.iter().find(|(start, _)| frame.starts_with(start));
        match (container, self.encoding) {
            (Some((_, name)), _) => Err(format!("it is a file in {name} format, not bare samples")),
            (None, Encoding::Mulaw) => Audio::from_mulaw(frame, self.rate),
            (None, Encoding::Pcm) => {
                let mut pcm: Vec<u8> =
                    self.half.take().into_iter().chain(frame.iter().copied()).collect();
                self.half = (pcm.len() % 2 == 1).then(|| pcm.pop()).flatten();
                Audio::from_pcm(pcm, self.rate)
            }
        }
        .map_err(|why| {
            Fault::product(format!("the product sent audio in an unexpected format: {why}"))
        })
    }
}
