//! The page's microphone and loudspeaker, as the conversation.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::capability::{Channel, Conversation, Visit};
use bridge_core::voice::{Audio, Call, Ear, Mouth, Turns};
use bridge_core::{Fault, Value, async_trait, json};

use super::tabs::Tabs;
use crate::page::PageScreen;
use crate::picture::decoded;

/// As `sound.js` has it.
const RATE: u32 = 24_000;

pub(super) fn setup() -> [(&'static str, Value); 2] {
    [
        ("Runtime.addBinding", json!({ "name": "bridgeHear" })),
        ("Page.addScriptToEvaluateOnNewDocument", json!({ "source": include_str!("sound.js") })),
    ]
}

pub(super) fn hear(ear: &Ear, samples: &Value) {
    if let Ok(audio) = Audio::from_pcm(decoded(samples), RATE) {
        ear.audio(&audio);
    }
}

#[derive(Clone)]
pub(super) struct Sound {
    pub(super) screen: Arc<PageScreen<Tabs>>,
    pub(super) ear: Ear,
    pub(super) turns: Turns,
    pub(super) greets: bool,
}

#[async_trait]
impl Conversation for Sound {
    fn greets(&self) -> bool {
        self.greets
    }

    async fn open(&self, _visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        Ok(Box::new(Call::new(self.clone(), self.ear.clone(), self.turns)))
    }
}

#[async_trait]
impl Mouth for Sound {
    async fn write(&mut self, _text: &str) -> Result<(), Fault> {
        Err(Fault::ours("a microphone takes no text"))
    }

    async fn sound(&mut self, piece: &Audio) -> Result<(), Fault> {
        let tabs = &self.screen.page;
        let speak = format!(
            "window.bridgeSpeak?.('{}', {})",
            BASE64_STANDARD.encode(piece.pcm()),
            piece.rate()
        );
        let tab = tabs.front()?;
        for (context, _) in &tab.frames {
            tabs.browser.tell(
                &tab.session,
                "Runtime.evaluate",
                json!({ "expression": speak, "contextId": context }),
            );
        }
        Ok(())
    }
}
