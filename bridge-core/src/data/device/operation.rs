//! All that a screen can be asked to do: the six commands, the further ones, and a host's own.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};

use super::{Command, Keystroke, Spot, spot_signature};
use crate::data::{Args, Param, Signature};

/// Something to do on a screen. A screen is given only those that its
/// [`Offer`](crate::device::Offer) or its scheme has named.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Operation {
    /// One of the six commands that every screen has.
    Basic(Command),
    /// Presses a key where the focus is.
    Press(Keystroke),
    /// Moves the pointer there, without a click.
    Hover(Spot),
    /// Chooses from a list.
    Select {
        /// The list.
        into: Spot,
        /// The choice's visible name.
        option: String,
    },
    /// Attaches a file.
    Upload {
        /// The file field, or the control that asks for a file.
        into: Spot,
        /// A file that the gate has permitted.
        file: Attachment,
    },
    /// Goes to the screen before this one.
    Back,
    /// Waits for an element.
    Wait {
        /// The element.
        spot: Spot,
        /// Whether it is to disappear.
        gone: bool,
        /// For how long, or `None` for the device's own limit.
        timeout: Option<Duration>,
    },
    /// One of the [scheme's own](crate::device::Scheme::commands) commands.
    Custom {
        /// Its name, such as `device.shake`.
        tool: String,
        /// Arguments that fit its signature.
        args: Args,
    },
}

/// A command that not every screen has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extra {
    /// `device.press`
    Press,
    /// `device.hover`
    Hover,
    /// `device.select`
    Select,
    /// `device.upload`
    Upload,
    /// `device.back`
    Back,
    /// `device.wait`
    Wait,
}

/// A file to upload. It travels with its content, since the device may be on another machine.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attachment {
    /// Its name, without a folder.
    pub name: String,
    /// What it holds.
    pub content: Bytes,
}

impl Attachment {
    /// A file of this name.
    pub fn new(name: impl Into<String>, content: impl Into<Bytes>) -> Self {
        Self { name: name.into(), content: content.into() }
    }
}

impl Extra {
    pub(crate) const ALL: [Self; 6] =
        [Self::Press, Self::Hover, Self::Select, Self::Upload, Self::Back, Self::Wait];

    /// The name by which it is granted and called.
    pub fn tool(self) -> &'static str {
        match self {
            Self::Press => "device.press",
            Self::Hover => "device.hover",
            Self::Select => "device.select",
            Self::Upload => "device.upload",
            Self::Back => "device.back",
            Self::Wait => "device.wait",
        }
    }

    pub(crate) fn named(tool: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|extra| extra.tool() == tool)
    }

    /// `files` are those that may be uploaded.
    pub(crate) fn signature(self, files: &[String]) -> Signature {
        let plain = |about: &str| Signature::new(self.tool(), about);
        let field = |about: &str| {
            plain(about).optional("into", Param::String).optional("selector", Param::String)
        };
        match self {
            Self::Press => plain("Press a `key`, such as Escape, Tab, ArrowDown or Control+A.")
                .param("key", Param::String),
            Self::Hover => spot_signature(self.tool(), "Move the pointer onto something."),
            Self::Select => field("Choose the `option` of the list named `into`.")
                .param("option", Param::String),
            Self::Upload => {
                let about = "Attach a `file` to the field or button named `into`. Your files:";
                field(&format!("{about} {}", json!(files))).param("file", Param::String)
            }
            Self::Back => plain("Go back to the screen before this one."),
            Self::Wait => plain(
                "Wait until the element with this `text` or `selector` is there, or is `gone`. \
                 `timeout` is a time such as 30s.",
            )
            .optional("text", Param::String)
            .optional("selector", Param::String)
            .optional("gone", Param::Boolean)
            .optional("timeout", Param::String),
        }
    }
}

impl Operation {
    /// Reads a call of a built-in command whose arguments fit its signature. An upload's file has
    /// the path as its name, and no content yet.
    pub(crate) fn read(tool: &str, args: &Args) -> Result<Self, String> {
        let Some(extra) = Extra::named(tool) else {
            return Command::read(tool, args).map(Self::Basic);
        };
        let text = |key| args.get(key).and_then(Value::as_str);
        let spot = |key| {
            Spot::read(args, key)?.ok_or_else(|| format!("`{tool}` needs `{key}` or `selector`"))
        };
        let needed = |key| {
            let given = text(key).filter(|text| !text.is_empty());
            given.ok_or_else(|| format!("`{tool}` needs `{key}`"))
        };
        Ok(match extra {
            Extra::Press => Self::Press(needed("key")?.parse()?),
            Extra::Hover => Self::Hover(spot("text")?),
            Extra::Select => Self::Select { into: spot("into")?, option: needed("option")?.into() },
            Extra::Upload => {
                let file = Attachment::new(needed("file")?, Bytes::new());
                Self::Upload { into: spot("into")?, file }
            }
            Extra::Back => Self::Back,
            Extra::Wait => Self::Wait {
                spot: spot("text")?,
                gone: args.get("gone") == Some(&Value::Bool(true)),
                timeout: (text("timeout").map(humantime::parse_duration).transpose())
                    .map_err(|_| "`timeout` is a time such as \"30s\"")?,
            },
        })
    }
}

impl fmt::Debug for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attachment").field("name", &self.name).finish_non_exhaustive()
    }
}
