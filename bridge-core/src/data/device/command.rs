//! The six commands: as tools that an agent is offered, and as data that a screen is given.

use std::fmt;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::excerpt;
use crate::data::{Args, Param, Signature};

/// What every screen can do. Further commands are [`Operation`](crate::device::Operation)s.
#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    /// Taps or clicks.
    Tap(Spot),
    /// Presses at one spot, and lets go at another.
    Drag(Spot, Spot),
    /// Scrolls by most of a screen.
    Scroll(Direction),
    /// Scrolls until this is in view.
    ScrollTo(Spot),
    /// Goes to a URL that the gate has permitted. It may be relative to the start.
    Open(String),
    /// Types at the end of a field.
    Type {
        /// The text, which may be a secret.
        text: String,
        /// The field, or `None` for the focused one.
        into: Option<Spot>,
        /// Whether Enter is pressed afterwards.
        enter: bool,
    },
    /// Empties this field, or the focused one.
    Clear(Option<Spot>),
}

/// A place on a screen.
#[derive(Debug, Clone, PartialEq)]
pub enum Spot {
    /// The element with this visible or accessible name.
    Named(String),
    /// A CSS selector on a page, or an element's id in an app.
    Selector(String),
    /// A point in the picture.
    Point(f64, f64),
}

/// Which part of the content is to come into view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// What is above.
    Up,
    /// What is below.
    Down,
    /// What is to the left.
    Left,
    /// What is to the right.
    Right,
}

impl Direction {
    /// The way that the view moves, as x and y.
    pub fn vector(self) -> (f64, f64) {
        match self {
            Self::Up => (0.0, -1.0),
            Self::Down => (0.0, 1.0),
            Self::Left => (-1.0, 0.0),
            Self::Right => (1.0, 0.0),
        }
    }
}

/// Something of the actor's that is typed without the agent's knowing it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Own {
    Login,
    Password,
    Credential,
}

impl Own {
    pub(crate) fn of(args: &Args) -> Result<Option<Self>, String> {
        let own = args.get("own").map(Self::deserialize).transpose();
        own.map_err(|_| "`own` is `login`, `password` or `credential`".to_owned())
    }
}

pub(crate) fn is_command(tool: &str) -> bool {
    tool.starts_with("device.")
}

/// Whether it is one of the six that every screen has.
pub(crate) fn is_basic_command(tool: &str) -> bool {
    matches!(
        tool.strip_prefix("device."),
        Some("tap" | "drag" | "scroll" | "open" | "type" | "clear")
    )
}

pub(super) fn spot_signature(name: &str, about: &str) -> Signature {
    let about = format!("{about} Give its name as `text`, or a `selector`, or `x` and `y`.");
    Signature::new(name, about)
        .optional("text", Param::String)
        .optional("selector", Param::String)
        .optional("x", Param::Number)
        .optional("y", Param::Number)
}

pub(crate) fn signatures() -> [Signature; 6] {
    let spot = spot_signature;
    let mut scroll = spot("device.scroll", "Scroll in a `direction`, or else to an element.");
    scroll.schema["properties"]["direction"] =
        json!({ "type": "string", "enum": ["up", "down", "left", "right"] });
    let mut drag = Signature::new("device.drag", "Drag from one element or point to another.")
        .param("from", Param::Object)
        .param("to", Param::Object);
    drag.schema["properties"] = json!({ "from": spot("", "").schema, "to": spot("", "").schema });
    let about = "Type `text` into the field named `into`, or else the focused one. `enter` submits \
                 it. To sign in, give `own` in place of `text`.";
    let mut typing = Signature::new("device.type", about)
        .optional("text", Param::String)
        .optional("into", Param::String)
        .optional("selector", Param::String)
        .optional("enter", Param::Boolean)
        .typed("text");
    typing.schema["properties"]["own"] =
        json!({ "type": "string", "enum": ["login", "password", "credential"] });
    [
        spot("device.tap", "Tap or click something on the screen."),
        drag,
        scroll,
        Signature::new("device.open", "Go to an address.").param("url", Param::String),
        typing,
        spot("device.clear", "Empty a field; by default, the focused one."),
    ]
}

impl Command {
    /// Reads a call whose arguments fit the tool's signature. For `own`, the text is left empty.
    pub(crate) fn read(tool: &str, args: &Args) -> Result<Self, String> {
        let text = |key| args.get(key).and_then(Value::as_str).map(str::to_owned);
        let needed = |spot: Option<Spot>| {
            spot.ok_or_else(|| format!("`{tool}` needs `text`, or `selector`, or `x` and `y`"))
        };
        let end = |key| match args.get(key) {
            Some(Value::Object(end)) => needed(Spot::read(end, "text")?),
            _ => needed(None),
        };
        Ok(match tool {
            "device.tap" => Self::Tap(needed(Spot::read(args, "text")?)?),
            "device.drag" => Self::Drag(end("from")?, end("to")?),
            "device.clear" => Self::Clear(Spot::read(args, "text")?),
            "device.open" => Self::Open(text("url").unwrap_or_default()),
            "device.scroll" => match (Spot::read(args, "text")?, args.get("direction")) {
                (Some(spot), None) => Self::ScrollTo(spot),
                (None, None) => Self::Scroll(Direction::Down),
                (None, Some(way)) if let Ok(way) = Direction::deserialize(way) => Self::Scroll(way),
                _ => {
                    return Err("give an element, or a `direction`: up, down, left or right".into());
                }
            },
            "device.type" if Own::of(args)?.is_some() == text("text").is_some() => {
                return Err("`device.type` needs either `text` or `own`".to_owned());
            }
            "device.type" => Self::Type {
                text: text("text").unwrap_or_default(),
                into: Spot::read(args, "into")?,
                enter: args.get("enter") == Some(&Value::Bool(true)),
            },
            _ => return Err(format!("`{}` is no command of a device", excerpt(tool))),
        })
    }
}

impl Spot {
    pub(super) fn read(args: &Args, name: &str) -> Result<Option<Self>, String> {
        let text =
            |key| args.get(key).and_then(Value::as_str).filter(|text| !text.trim().is_empty());
        let number = |key| args.get(key).and_then(Value::as_f64);
        match (text(name), text("selector"), number("x"), number("y")) {
            (None, None, None, None) => Ok(None),
            (Some(name), None, None, None) => Ok(Some(Self::Named(name.to_owned()))),
            (None, Some(selector), None, None) => Ok(Some(Self::Selector(selector.to_owned()))),
            (None, None, Some(x), Some(y)) => Ok(Some(Self::Point(x, y))),
            _ => Err(format!("give only one of `{name}`, `selector`, and `x` with `y`")),
        }
    }
}

impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => write!(f, "\"{}\"", excerpt(name)),
            Self::Selector(selector) => write!(f, "`{}`", excerpt(selector)),
            Self::Point(x, y) => write!(f, "the point {x},{y}"),
        }
    }
}
