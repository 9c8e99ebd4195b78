//! A native app as a screen, whichever tool drives the phone.

mod hierarchy;
mod screen;

use bridge_core::device::{Extra, Key, Keystroke, Offer};
use bridge_core::{Fault, async_trait};

pub(crate) use hierarchy::Node;
pub(crate) use screen::AppScreen;

use crate::rejected;

/// In the coordinates that the phone takes input in, which on a dense screen are not its pixels.
pub(crate) type Point = (f64, f64);

/// What a tool has to offer.
#[async_trait]
pub(crate) trait Handset: Send + Sync + 'static {
    /// The elements, as XML.
    async fn source(&self) -> Result<String, Fault>;

    /// A PNG file.
    async fn screenshot(&self) -> Result<Vec<u8>, Fault>;

    async fn size(&self) -> Result<Point, Fault>;

    /// Presses at one point, and lets go at the same or another.
    async fn stroke(&self, from: Point, to: Point) -> Result<(), Fault>;

    async fn tap(&self, node: &Node) -> Result<(), Fault> {
        self.stroke(node.middle, node.middle).await
    }

    async fn write(&self, field: &Node, text: &str) -> Result<(), Fault>;

    /// What a field holds now, or `None` if the app has gone on from it.
    async fn text(&self, field: &Node) -> Result<Option<String>, Fault> {
        let nodes = hierarchy::read(&self.source().await?)?;
        Ok(nodes.into_iter().find(|node| node.is_same(field)).map(|node| node.text))
    }

    async fn enter(&self, _field: &Node) -> Result<(), Fault> {
        self.press(&Key::Enter.into()).await
    }

    async fn press(&self, keystroke: &Keystroke) -> Result<(), Fault>;

    async fn back(&self) -> Result<(), Fault>;

    async fn clear(&self, field: &Node) -> Result<(), Fault>;

    async fn open(&self, url: &str) -> Result<(), Fault>;
}

/// iOS takes no keys, and its lists are wheels on which a choice cannot be tapped.
pub(crate) fn offer(is_android: bool) -> Offer {
    use Extra::{Back, Press, Select, Wait};
    Offer::screen().with_extras(if is_android {
        &[Press, Select, Back, Wait]
    } else {
        &[Back, Wait]
    })
}

/// A key's code in Android's `KeyEvent`.
pub(crate) fn android_key(key: Key) -> Result<u32, Fault> {
    Ok(match key {
        Key::Character(digit @ '0'..='9') => 7 + u32::from(digit) - u32::from('0'),
        Key::Character(letter) if letter.is_ascii_alphabetic() => {
            29 + u32::from(letter.to_ascii_lowercase()) - u32::from('a')
        }
        Key::ArrowUp => 19,
        Key::ArrowDown => 20,
        Key::ArrowLeft => 21,
        Key::ArrowRight => 22,
        Key::Alt => 57,
        Key::Shift => 59,
        Key::Tab => 61,
        Key::Character(' ') => 62,
        Key::Enter => 66,
        Key::Backspace => 67,
        Key::PageUp => 92,
        Key::PageDown => 93,
        Key::Escape => 111,
        Key::Delete => 112,
        Key::Control => 113,
        Key::Meta => 117,
        Key::Home => 122,
        Key::End => 123,
        Key::Function(number) => 130 + u32::from(number),
        other => return Err(rejected(format!("Android has no key {other}; type it"))),
    })
}
