//! What an actor sees.

use std::fmt;
use std::ops::Not;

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
    /// The HTTP status with which a page came.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// All its text, also what has to be scrolled to.
    pub text: String,
    /// What can be acted on. A password field has no value.
    pub elements: Vec<Element>,
    /// What happened beside the screen since the last look: console errors, failed requests, dialogs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    /// The errors among those notices, as data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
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
    /// The URL that a link leads to.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub href: String,
    /// Whether it is a field, whose `value` is typed or chosen.
    #[serde(skip_serializing_if = "Not::not")]
    pub editable: bool,
    /// Whether it cannot be used now.
    #[serde(skip_serializing_if = "Not::not")]
    pub disabled: bool,
    /// Whether it has the focus.
    #[serde(skip_serializing_if = "Not::not")]
    pub focused: bool,
    /// Whether a modal dialog stands in front of it.
    #[serde(skip_serializing_if = "Not::not")]
    pub behind_dialog: bool,
    /// Whether it is ticked, if it can be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<bool>,
    /// Whether its menu or section is open, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expanded: Option<bool>,
    /// Whether it is the chosen tab or option, if it is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selected: Option<bool>,
}

/// An error on a page.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// Where it came from.
    pub kind: ProblemKind,
    /// The error's words, or the request's URL.
    pub text: String,
    /// The status of a request that was answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
}

/// Where an error on a page came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProblemKind {
    /// A script wrote it to the console.
    Console,
    /// A script threw it, and nothing caught it.
    Uncaught,
    /// A request failed, or was answered with 400 or more.
    Request,
}

impl Problem {
    /// An error, with the status if it is an answered request.
    pub fn new(kind: ProblemKind, text: impl Into<String>, status: Option<u16>) -> Self {
        Self { kind, text: text.into(), status }
    }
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
        let elements = self
            .elements
            .iter_mut()
            .flat_map(|e| [&mut e.role, &mut e.name, &mut e.value, &mut e.href]);
        let problems = self.problems.iter_mut().map(|problem| &mut problem.text);
        let texts = elements.chain(&mut self.notices).chain([&mut self.location, &mut self.text]);
        for text in texts.chain(problems) {
            scrubber.string(text);
        }
    }
}

/// The screen in words, for an agent that cannot see.
impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = if self.location.is_empty() { "" } else { " at " };
        writeln!(f, "The screen{at}{} shows:\n{}", self.location, self.text)?;
        for Element { role, name, value, at: (x, y), disabled, behind_dialog, .. } in &self.elements
        {
            let value = format!("{value:.500}");
            let value = if value.is_empty() { value } else { format!(" = {value:?}") };
            write!(f, "\n- {role} {name:?}{value} at {x},{y}")?;
            f.write_str(if *disabled { ", disabled" } else { "" })?;
            f.write_str(if *behind_dialog { ", behind the dialog" } else { "" })?;
        }
        self.notices.iter().try_for_each(|notice| write!(f, "\n({notice})"))
    }
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Picture").field("size", &self.size).finish_non_exhaustive()
    }
}
