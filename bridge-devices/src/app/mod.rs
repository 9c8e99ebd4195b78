//! A native app as a screen, whichever tool drives the phone.

mod hierarchy;

use std::sync::Mutex;
use std::time::Duration;

use bridge_core::device::{Command, Direction, Element, Screen, Spot, View};
use bridge_core::{Fault, async_trait, suggest};
use tokio::time::Instant;

pub(crate) use hierarchy::Node;

use crate::lock;
use crate::origins::Origins;
use crate::picture::picture;

/// How often the screen is scrolled in search of an element.
const MOST_SCROLLS: usize = 8;
const SETTLE_LIMIT: Duration = Duration::from_secs(10);

/// In the coordinates that the phone takes input in, which on a dense screen are not its pixels.
pub(crate) type Point = (f64, f64);

/// Success, why it cannot be done, or a device that is lost.
pub(crate) type Done = Result<Result<(), String>, Fault>;

/// What a tool has to offer.
#[async_trait]
pub(crate) trait Handset: Send + Sync + 'static {
    /// The elements, as XML.
    async fn source(&self) -> Result<String, Fault>;
    /// A PNG file.
    async fn screenshot(&self) -> Result<Vec<u8>, Fault>;
    async fn size(&self) -> Result<Point, Fault>;
    /// Presses at one point, and lets go at the same or another.
    async fn stroke(&self, from: Point, to: Point) -> Done;
    async fn tap(&self, node: &Node) -> Done {
        self.stroke(node.middle, node.middle).await
    }
    async fn write(&self, field: &Node, text: &str, enter: bool) -> Done;
    async fn clear(&self, field: &Node) -> Done;
    async fn open(&self, url: &str) -> Done;
}

pub(crate) struct AppScreen<H> {
    handset: H,
    origins: Origins,
    settle: Duration,
    /// The picture's pixels in one unit of input, at the last look.
    scale: Mutex<f64>,
    /// The field that was last tapped, for a tool that does not say where the focus is.
    tapped: Mutex<Option<Node>>,
}

impl<H: Handset> AppScreen<H> {
    pub(crate) async fn start(
        handset: H,
        origins: Origins,
        settle: Duration,
    ) -> Result<Self, Fault> {
        let screen =
            Self { handset, origins, settle, scale: Mutex::new(1.0), tapped: Mutex::default() };
        screen.settle().await.map(|()| screen)
    }

    async fn nodes(&self) -> Result<Vec<Node>, Fault> {
        hierarchy::read(&self.handset.source().await?)
    }

    /// Waits until two readings of the screen, a while apart, are the same.
    async fn settle(&self) -> Result<(), Fault> {
        let (started, mut before) = (Instant::now(), self.handset.source().await?);
        loop {
            tokio::time::sleep(self.settle).await;
            let now = self.handset.source().await?;
            if now == before || started.elapsed() >= SETTLE_LIMIT {
                return Ok(());
            }
            before = now;
        }
    }

    async fn scroll(&self, direction: Direction) -> Done {
        let ((width, height), (x, y)) = (self.handset.size().await?, direction.vector());
        let at = |sign: f64| (width * (0.5 + sign * 0.25 * x), height * (0.5 + sign * 0.25 * y));
        self.handset.stroke(at(1.0), at(-1.0)).await
    }

    /// Scrolls down until the element is there, or the screen moves no more.
    async fn reach(&self, spot: &Spot, field: bool) -> Result<Result<Node, String>, Fault> {
        let mut names = Vec::new();
        for _ in 0..MOST_SCROLLS {
            let nodes = self.nodes().await?;
            if let Some(node) = hierarchy::find(&nodes, spot, field) {
                return Ok(Ok(node.clone()));
            }
            let now: Vec<String> =
                nodes.into_iter().filter_map(|node| node.names.into_iter().next()).collect();
            if std::mem::replace(&mut names, now) == names
                || self.scroll(Direction::Down).await?.is_err()
            {
                break;
            }
        }
        let (kind, sought) = (
            if field { "field" } else { "element" },
            if let Spot::Named(name) = spot { name } else { "" },
        );
        Ok(Err(format!("the screen has no {kind} {spot}; {}", suggest(sought, names))))
    }

    async fn place(&self, spot: &Spot) -> Result<Result<Point, String>, Fault> {
        if let Spot::Point(x, y) = spot {
            let scale = *lock(&self.scale);
            return Ok(Ok((x / scale, y / scale)));
        }
        Ok(self.reach(spot, false).await?.map(|node| node.middle))
    }

    async fn tap(&self, spot: &Spot, field: bool) -> Done {
        let node = match spot {
            Spot::Point(..) => Err(self.place(spot).await?.unwrap_or_default()),
            _ => match self.reach(spot, field).await? {
                Ok(node) => Ok(node),
                Err(why) => return Ok(Err(why)),
            },
        };
        *lock(&self.tapped) = node.clone().ok().filter(|node| node.is_field);
        match node {
            Ok(node) => self.handset.tap(&node).await,
            Err(point) => self.handset.stroke(point, point).await,
        }
    }

    async fn focused(&self) -> Result<Option<Node>, Fault> {
        let focused = self.nodes().await?.into_iter().find(|node| node.is_focused && node.is_field);
        Ok(focused.or_else(|| lock(&self.tapped).clone()))
    }

    async fn focus(&self, field: Option<&Spot>) -> Result<Result<Node, String>, Fault> {
        if let Some(field) = field
            && let Err(why) = self.tap(field, true).await?
        {
            return Ok(Err(why));
        }
        Ok(self
            .focused()
            .await?
            .ok_or_else(|| "no field has the focus; tap one, or name one".to_owned()))
    }

    async fn act(&self, command: &Command) -> Done {
        /// The value, or else the end of the command with the reason.
        macro_rules! or_refuse {
            ($found:expr) => {
                match $found {
                    Ok(found) => found,
                    Err(why) => return Ok(Err(why)),
                }
            };
        }
        match command {
            Command::Tap(spot) => self.tap(spot, false).await,
            Command::Drag(from, to) => {
                let (from, to) =
                    (or_refuse!(self.place(from).await?), or_refuse!(self.place(to).await?));
                self.handset.stroke(from, to).await
            }
            Command::Scroll(direction) => self.scroll(*direction).await,
            Command::ScrollTo(spot) => Ok(self.place(spot).await?.map(drop)),
            Command::Open(url) => {
                self.handset.open(or_refuse!(self.origins.permit(url)).as_str()).await
            }
            Command::Type { text, into, enter } => {
                self.handset
                    .write(&or_refuse!(self.focus(into.as_ref()).await?), text, *enter)
                    .await
            }
            Command::Clear(field) => {
                self.handset.clear(&or_refuse!(self.focus(field.as_ref()).await?)).await
            }
        }
    }
}

#[async_trait]
impl<H: Handset> Screen for AppScreen<H> {
    async fn look(&self) -> Result<View, Fault> {
        let (nodes, picture) =
            (self.nodes().await?, picture(self.handset.screenshot().await?).await?);
        let (width, height) = self.handset.size().await?;
        let scale = f64::from(picture.size.0.max(picture.size.1)) / width.max(height).max(1.0);
        *lock(&self.scale) = scale;
        let describe = |node: &Node| {
            let mut element = Element::default();
            element.name.clone_from(node.names.first()?);
            element.role = if node.is_password { "password" } else { &node.role }.to_owned();
            element.value.extend(node.is_field.then_some(node.text.as_str()));
            element.at = ((node.middle.0 * scale) as i32, (node.middle.1 * scale) as i32);
            Some(element)
        };
        // What is in a field is the actor's, and no check may take it for the product's.
        let texts = nodes.iter().filter(|node| !node.is_field && !node.text.is_empty());
        let mut view = View::default();
        view.text = Vec::from_iter(texts.map(|node| node.text.as_str())).join("\n");
        (view.elements, view.picture) =
            (nodes.iter().filter_map(describe).collect(), Some(picture));
        Ok(view)
    }

    async fn takes_password(&self, field: Option<&Spot>) -> Result<Option<bool>, Fault> {
        let node = match field {
            Some(field) => self.reach(field, true).await?.ok(),
            None => self.focused().await?,
        };
        Ok(node.map(|node| node.is_password))
    }

    async fn perform(&self, command: &Command) -> Done {
        let done = self.act(command).await?;
        self.settle().await.map(|()| done)
    }
}
