//! One message from the product.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Blob;
use crate::base::Scrubber;
use crate::data::Audio;

/// One message from the product.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// What it said.
    pub text: String,
    /// What it showed beside the text, such as buttons and cards, in the product's own shape.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extras: Vec<Value>,
    /// Its sound. A record holds a [reference](Self::recording) in its place.
    #[serde(skip)]
    pub audio: Option<Audio>,
    /// What our listener made of the sound. It is also the `text`, unless the product wrote its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heard: Option<String>,
    /// Where the sound is stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recording: Option<Blob>,
    /// Milliseconds from the end of the actor's message to the product's first sound.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_audio_ms: Option<u64>,
    /// Milliseconds for which the product went on after the actor had cut in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop_ms: Option<u64>,
}

impl Reply {
    /// A message of plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Adds something shown beside the text.
    #[must_use]
    pub fn with_extra(mut self, extra: Value) -> Self {
        self.extras.push(extra);
        self
    }

    /// Whether it says and shows nothing.
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.extras.is_empty() && self.audio.is_none()
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        scrubber.string(&mut self.text);
        self.heard.iter_mut().for_each(|heard| scrubber.string(heard));
        self.extras.iter_mut().for_each(|extra| scrubber.value(extra));
    }
}
