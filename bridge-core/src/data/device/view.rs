//! What an actor sees.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::base::Scrubber;

/// A screen at one moment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct View {
    /// Where the application is, such as the page's URL.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub location: String,
    /// All its text, also what has to be scrolled to.
    pub text: String,
    /// What can be acted on. A password field has no value.
    pub elements: Vec<Element>,
    /// What happened beside the screen since the last look: console errors, failed requests, dialogs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    /// The screenshot. A record holds a reference in its place.
    #[serde(skip)]
    pub picture: Option<Picture>,
}

/// Something on a screen that can be acted on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Element {
    /// Such as `button`, `link` or `textbox`.
    pub role: String,
    /// Its accessible or visible name.
    pub name: String,
    /// What a field holds, or whether a box is ticked.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub value: String,
    /// Its middle, in pixels of the picture. It lies outside if it has to be scrolled to.
    pub at: (i32, i32),
}

/// A screenshot as JPEG.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// The file.
    pub jpeg: Bytes,
    /// Its width and height in pixels.
    pub size: (u32, u32),
}

impl Picture {
    /// A picture.
    pub fn new(jpeg: impl Into<Bytes>, size: (u32, u32)) -> Self {
        Self { jpeg: jpeg.into(), size }
    }
}

impl View {
    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        let elements =
            self.elements.iter_mut().flat_map(|e| [&mut e.role, &mut e.name, &mut e.value]);
        let texts = elements.chain(&mut self.notices).chain([&mut self.location, &mut self.text]);
        texts.for_each(|text| scrubber.string(text));
    }
}

/// The screen in words, for an agent that cannot see.
impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = if self.location.is_empty() { "" } else { " at " };
        writeln!(f, "The screen{at}{} shows:\n{}", self.location, self.text)?;
        for Element { role, name, value, at: (x, y) } in &self.elements {
            let value = if value.is_empty() { String::new() } else { format!(" = {value:?}") };
            write!(f, "\n- {role} {name:?}{value} at {x},{y}")?;
        }
        self.notices.iter().try_for_each(|notice| write!(f, "\n({notice})"))
    }
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Picture").field("size", &self.size).finish_non_exhaustive()
    }
}
