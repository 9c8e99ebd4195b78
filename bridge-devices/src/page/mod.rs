//! A web page as a screen, whichever protocol drives the browser.

mod screen;
mod widget;

use std::time::Duration;

use bridge_core::file::duration;
use bridge_core::{Fault, Value, async_trait};
use serde::Deserialize;

pub(crate) use screen::PageScreen;
pub(crate) use widget::{Chat, Widget};

/// Declares the function `bridgePage(task, given)`, which answers in JSON text.
pub(crate) const SCRIPT: &str = include_str!("page.js");

/// In CSS pixels of the top frame's viewport.
pub(crate) type Point = (f64, f64);

/// What a protocol has to offer.
#[async_trait]
pub(crate) trait Page: Send + Sync + 'static {
    /// The frames that the script can run in, the top one first.
    async fn frames(&self) -> Result<Vec<Frame>, Fault>;

    /// Runs a task of [`SCRIPT`]. The answer is `None` if the frame has gone.
    async fn run(&self, frame: Frame, task: &str, given: &Value) -> Result<Option<Value>, Fault>;

    /// Where a frame's viewport starts, or `None` if it is not shown.
    async fn offset(&self, _frame: Frame) -> Result<Option<Point>, Fault> {
        Ok(Some((0.0, 0.0)))
    }

    /// A PNG or JPEG file.
    async fn screenshot(&self) -> Result<Vec<u8>, Fault>;

    /// Presses at the first point, moves through the others, and lets go.
    async fn stroke(&self, path: &[Point]) -> Result<(), Fault>;

    /// Scrolls what is in the middle by so many viewports.
    async fn wheel(&self, by: (f64, f64)) -> Result<(), Fault>;

    /// Types into the focused field.
    async fn write(&self, text: &str) -> Result<(), Fault>;

    async fn press_enter(&self) -> Result<(), Fault>;

    /// The inner error says why the page did not load.
    async fn navigate(&self, url: &str) -> Result<Result<(), String>, Fault>;

    /// For how long no request that began after `since` has been under way, if the protocol knows.
    fn idle(&self, _since: tokio::time::Instant) -> Duration {
        Duration::MAX
    }

    /// What has happened beside the page since the last call.
    async fn notices(&self) -> Vec<String>;
}

/// A protocol's own name for a frame.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Frame(pub(crate) u64);

/// The settings that every scheme for pages has.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) origins: Vec<String>,
    #[serde(with = "duration")]
    pub(crate) settle: Duration,
    #[serde(with = "duration")]
    pub(crate) settle_limit: Duration,
    pub(crate) chat: Option<Chat>,
}

impl Settings {
    pub(crate) const KEYS: [&str; 4] = ["origins", "settle", "settle_limit", "chat"];
}

impl Default for Settings {
    fn default() -> Self {
        let (settle, settle_limit) = (Duration::from_millis(500), Duration::from_secs(10));
        Self { origins: Vec::new(), settle, settle_limit, chat: None }
    }
}
