//! A web page as a screen, whichever protocol drives the browser.

mod edit;
mod find;
mod screen;
mod sessions;
mod widget;

use std::time::Duration;

use bridge_core::device::{Extra, Key, Keystroke, Offer, Problem, Wanted};
use bridge_core::file::duration;
use bridge_core::{Fault, Value, async_trait};
use serde::Deserialize;

pub(crate) use screen::PageScreen;
pub(crate) use sessions::{Cookie, CredentialPlace, Sessions, SignOut, session_lessors};
pub(crate) use widget::{Chat, Widget};

use crate::origins::{Origins, start_page};

/// The body of a function. It declares `bridgePage(task, given)`, which answers in JSON text.
pub(crate) const SCRIPT: &str = concat!(
    include_str!("script/elements.js"),
    include_str!("script/read.js"),
    include_str!("script/find.js"),
    include_str!("script/edit.js"),
    include_str!("script/activity.js"),
    include_str!("script/tasks.js"),
);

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

    async fn hover(&self, point: Point) -> Result<(), Fault>;

    /// Scrolls what is in the middle by so many viewports.
    async fn wheel(&self, by: (f64, f64)) -> Result<(), Fault>;

    /// Presses and releases each in turn.
    async fn press(&self, keys: &[Keystroke]) -> Result<(), Fault>;

    /// Whether a character can be typed as a key.
    fn has_key(&self, character: char) -> bool {
        !character.is_control()
    }

    /// Puts text into the focused field, as pasting does.
    async fn insert(&self, text: &str) -> Result<(), Fault>;

    /// The inner error says why the page did not load.
    async fn navigate(&self, url: &str) -> Result<Result<(), String>, Fault>;

    /// For how long no request that began after `since` has been under way, if the protocol knows.
    fn idle(&self, _since: tokio::time::Instant) -> Duration {
        Duration::MAX
    }

    async fn cookies(&self) -> Result<Vec<Cookie>, Fault>;

    /// What has happened beside the page since the last call, in words and as data.
    fn take_notices(&self) -> (Vec<String>, Vec<Problem>);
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
    #[serde(with = "duration")]
    pub(crate) wait: Duration,
    pub(crate) chat: Option<Chat>,
    pub(crate) sign_out: Option<SignOut>,
}

impl Settings {
    pub(crate) const KEYS: [&str; 6] =
        ["origins", "settle", "settle_limit", "wait", "chat", "sign_out"];

    /// What is wrong with these settings for a job's page.
    pub(crate) fn check(&self, wanted: &Wanted) -> Result<(), String> {
        let origins = start_page(wanted).and(Origins::new(wanted, &self.origins))?;
        self.sign_out.iter().try_for_each(|how| how.request(&origins).map(drop))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            origins: Vec::new(),
            settle: Duration::from_millis(500),
            settle_limit: Duration::from_secs(10),
            wait: crate::DEFAULT_WAIT,
            chat: None,
            sign_out: None,
        }
    }
}

/// What every page has. A touch screen has no pointer to hover with.
pub(crate) fn offer(has_mouse: bool) -> Offer {
    use Extra::{Back, Hover, Press, Select, Upload, Wait};
    let mut offer = Offer::screen().with_extras(if has_mouse {
        &[Press, Hover, Select, Upload, Back, Wait]
    } else {
        &[Press, Select, Upload, Back, Wait]
    });
    offer.address = true;
    offer
}

/// A key's code in Windows, which pages read as `keyCode`, and its code point in WebDriver.
pub(crate) fn key_codes(key: Key) -> Result<(u32, char), Fault> {
    Ok(match key {
        Key::Character(one @ (' ' | '0'..='9' | 'a'..='z' | 'A'..='Z')) => {
            (one.to_ascii_uppercase().into(), one)
        }
        Key::Character(other) => (0, other),
        Key::Function(number) => {
            let number = u32::from(number);
            (111 + number, char::from_u32(0xE030 + number).unwrap_or_default())
        }
        Key::Backspace => (8, '\u{E003}'),
        Key::Tab => (9, '\u{E004}'),
        Key::Enter => (13, '\u{E007}'),
        Key::Shift => (16, '\u{E008}'),
        Key::Control => (17, '\u{E009}'),
        Key::Alt => (18, '\u{E00A}'),
        Key::Escape => (27, '\u{E00C}'),
        Key::PageUp => (33, '\u{E00E}'),
        Key::PageDown => (34, '\u{E00F}'),
        Key::End => (35, '\u{E010}'),
        Key::Home => (36, '\u{E011}'),
        Key::ArrowLeft => (37, '\u{E012}'),
        Key::ArrowUp => (38, '\u{E013}'),
        Key::ArrowRight => (39, '\u{E014}'),
        Key::ArrowDown => (40, '\u{E015}'),
        Key::Delete => (46, '\u{E017}'),
        Key::Meta => (91, '\u{E03D}'),
        other => return Err(Fault::ours(format!("a browser has no key {other}"))),
    })
}
