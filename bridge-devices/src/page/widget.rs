//! A chat widget on a page, as the conversation.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bridge_core::capability::{Channel, Conversation, Reply, Visit};
use bridge_core::device::{Command, Spot};
use bridge_core::{Fault, async_trait, json};
use serde::Deserialize;
use tokio::time::Instant;

use super::{Page, PageScreen};

const POLL: Duration = Duration::from_millis(100);

/// The widget's parts, as CSS selectors.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Chat {
    input: String,
    replies: String,
    send: Option<String>,
    #[serde(default)]
    greets: bool,
}

pub(crate) struct Widget<P> {
    screen: Arc<PageScreen<P>>,
    chat: Chat,
    /// How many replies the page had when the actor last spoke.
    earlier: usize,
    turn: Option<VecDeque<String>>,
    first_part: Option<Instant>,
}

impl<P: Page> Widget<P> {
    pub(crate) fn new(screen: &Arc<PageScreen<P>>, chat: &Chat) -> Self {
        Self {
            screen: Arc::clone(screen),
            chat: chat.clone(),
            earlier: 0,
            turn: None,
            first_part: None,
        }
    }

    async fn replies(&self) -> Result<Vec<String>, Fault> {
        let frames =
            self.screen.everywhere("texts", &json!({ "selector": self.chat.replies })).await?;
        if let Some(error) = frames.iter().find_map(|(_, texts)| texts["error"].as_str()) {
            return Err(Fault::ours(format!("`chat.replies` cannot be looked for: {error}")));
        }
        let texts = frames.iter().filter_map(|(_, texts)| texts.as_array()).flatten();
        Ok(texts.map(|text| text.as_str().unwrap_or_default().trim().to_owned()).collect())
    }

    async fn act(&self, command: Command) -> Result<(), Fault> {
        let unusable = |fault: Fault| fault.context("the chat widget cannot be used");
        self.screen.act(&command).await.map_err(unusable)
    }
}

#[async_trait]
impl<P: Page> Conversation for Widget<P> {
    fn greets(&self) -> bool {
        self.chat.greets
    }

    async fn open(&self, _visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        Ok(Box::new(Self::new(&self.screen, &self.chat)))
    }
}

#[async_trait]
impl<P: Page> Channel for Widget<P> {
    async fn send(&mut self, text: &str) -> Result<(), Fault> {
        (self.earlier, self.turn, self.first_part) = (self.replies().await?.len(), None, None);
        let (into, send) = (Some(Spot::Selector(self.chat.input.clone())), self.chat.send.clone());
        self.act(Command::Type { text: text.to_owned(), into, enter: send.is_none() }).await?;
        match send {
            Some(button) => self.act(Command::Tap(Spot::Selector(button))).await,
            None => Ok(()),
        }
    }

    /// The turn ends when a reply has appeared and the page has settled.
    async fn receive(&mut self) -> Result<Option<Reply>, Fault> {
        let started = Instant::now();
        while self.turn.is_none() {
            if self.replies().await?.iter().skip(self.earlier).all(String::is_empty) {
                tokio::time::sleep(POLL).await;
                continue;
            }
            self.first_part = Some(Instant::now());
            self.screen.settle(started).await?;
            self.turn = Some(self.replies().await?.into_iter().skip(self.earlier).collect());
        }
        Ok(self.turn.as_mut().and_then(VecDeque::pop_front).map(Reply::text))
    }

    fn first_part(&self) -> Option<Instant> {
        self.first_part
    }

    fn awaited(&self) -> Option<String> {
        Some(format!("nothing new matched `{}`", self.chat.replies))
    }
}
