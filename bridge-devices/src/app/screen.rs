//! Looking at an app, and carrying out operations on it.

use std::sync::Mutex;
use std::time::Duration;

use bridge_core::device::{Command, Direction, Element, Operation, Screen, Spot, View};
use bridge_core::{Fault, async_trait, excerpt, suggest};
use tokio::time::{Instant, sleep};

use super::{Handset, Node, Point, hierarchy};
use crate::origins::Origins;
use crate::picture::picture;
use crate::{is_miss, lock, not_found, perform, rejected, unsupported};

/// How often the screen is scrolled in search of an element.
const MOST_SCROLLS: usize = 8;
const SETTLE_LIMIT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(200);

pub(crate) struct AppScreen<H> {
    handset: H,
    origins: Origins,
    settle: Duration,
    wait: Duration,
    /// The picture's pixels in one unit of input, at the last look.
    scale: Mutex<f64>,
    /// The field that was last tapped, for a tool that does not say where the focus is.
    tapped: Mutex<Option<Node>>,
}

impl<H: Handset> AppScreen<H> {
    pub(crate) async fn start(
        handset: H,
        origins: Origins,
        (settle, wait): (Duration, Duration),
    ) -> Result<Self, Fault> {
        let (scale, tapped) = (Mutex::new(1.0), Mutex::default());
        let screen = Self { handset, origins, settle, wait, scale, tapped };
        screen.settle().await.map(|()| screen)
    }

    async fn nodes(&self) -> Result<Vec<Node>, Fault> {
        hierarchy::read(&self.handset.source().await?)
    }

    /// Waits until two readings of the screen, a while apart, are the same.
    async fn settle(&self) -> Result<(), Fault> {
        let (started, mut before) = (Instant::now(), self.handset.source().await?);
        loop {
            sleep(self.settle).await;
            let now = self.handset.source().await?;
            if now == before || started.elapsed() >= SETTLE_LIMIT {
                return Ok(());
            }
            before = now;
        }
    }

    async fn scroll(&self, direction: Direction) -> Result<(), Fault> {
        let ((width, height), (x, y)) = (self.handset.size().await?, direction.vector());
        let at = |sign: f64| (width * (0.5 + sign * 0.25 * x), height * (0.5 + sign * 0.25 * y));
        self.handset.stroke(at(1.0), at(-1.0)).await
    }

    /// Scrolls down until the element is there. Where the screen moves no more, it waits for it.
    async fn reach(&self, spot: &Spot, field: bool) -> Result<Node, Fault> {
        let mut before = None;
        for _ in 0..MOST_SCROLLS {
            let nodes = self.nodes().await?;
            if let Some(node) = hierarchy::find(&nodes, spot, field) {
                return Ok(node.clone());
            }
            let names = Some(Vec::from_iter(nodes.into_iter().map(|node| node.names)));
            if names == before {
                break;
            }
            before = names;
            self.scroll(Direction::Down).await?;
        }
        self.wait_for(spot, field, self.wait).await
    }

    async fn wait_for(&self, spot: &Spot, field: bool, limit: Duration) -> Result<Node, Fault> {
        let started = Instant::now();
        loop {
            let nodes = self.nodes().await?;
            if let Some(node) = hierarchy::find(&nodes, spot, field) {
                return Ok(node.clone());
            }
            if started.elapsed() >= limit {
                let sought = if let Spot::Named(name) = spot { name } else { "" };
                let hint = suggest(sought, nodes.iter().filter_map(|node| node.names.first()));
                let kind = if field { "field" } else { "element" };
                return Err(not_found(format!("the screen has no {kind} {spot}; {hint}")));
            }
            sleep(POLL).await;
        }
    }

    async fn wait_until_gone(&self, spot: &Spot, limit: Duration) -> Result<(), Fault> {
        let started = Instant::now();
        while hierarchy::find(&self.nodes().await?, spot, false).is_some() {
            if started.elapsed() >= limit {
                return Err(rejected(format!("{spot} is still there")));
            }
            sleep(POLL).await;
        }
        Ok(())
    }

    async fn place(&self, spot: &Spot) -> Result<Point, Fault> {
        if let Spot::Point(x, y) = spot {
            let scale = *lock(&self.scale);
            return Ok((x / scale, y / scale));
        }
        Ok(self.reach(spot, false).await?.middle)
    }

    async fn tap(&self, spot: &Spot, field: bool) -> Result<(), Fault> {
        *lock(&self.tapped) = None;
        if let Spot::Point(..) = spot {
            let point = self.place(spot).await?;
            return self.handset.stroke(point, point).await;
        }
        let node = self.reach(spot, field).await?;
        if node.is_disabled {
            return Err(rejected(format!("{spot} is disabled")));
        }
        *lock(&self.tapped) = node.is_field.then(|| node.clone());
        self.handset.tap(&node).await?;
        let Some(was_ticked) = node.checked else { return Ok(()) };
        self.settle().await?;
        let is_unchanged = |now: &Node| now.is_same(&node) && now.checked == node.checked;
        let stays = was_ticked && node.role.contains("Radio");
        if !stays && self.nodes().await?.iter().any(is_unchanged) {
            let state = if was_ticked { "ticked" } else { "not ticked" };
            return Err(rejected(format!("{spot} is still {state}")));
        }
        Ok(())
    }

    async fn focused(&self) -> Result<Option<Node>, Fault> {
        let focused = self.nodes().await?.into_iter().find(|node| node.is_focused && node.is_field);
        Ok(focused.or_else(|| lock(&self.tapped).clone()))
    }

    async fn focus(&self, field: Option<&Spot>) -> Result<Node, Fault> {
        if let Some(field) = field {
            self.tap(field, true).await?;
        }
        let focused = self.focused().await?;
        focused.ok_or_else(|| not_found("no field has the focus; tap one, or name one"))
    }

    /// Types, and reads the field back. A password field shows only dots.
    async fn write(&self, field: &Node, text: &str) -> Result<(), Fault> {
        self.handset.write(field, text).await?;
        if field.is_password {
            return Ok(());
        }
        self.settle().await?;
        let Some(held) = self.handset.text(field).await? else { return Ok(()) };
        // The boxes of a code hand the focus on.
        if letters(&held).contains(&letters(text))
            || self.focused().await?.is_some_and(|now| !now.is_same(field))
        {
            return Ok(());
        }
        Err(rejected(format!("the field holds \"{}\" afterwards", excerpt(&held))))
    }

    async fn select(&self, list: &Spot, option: &str) -> Result<(), Fault> {
        let option = Spot::Named(option.to_owned());
        for spot in [list, &option] {
            self.tap(spot, false).await?;
            self.settle().await?;
        }
        match hierarchy::find(&self.nodes().await?, &option, false) {
            Some(_) => Ok(()),
            None => Err(rejected(format!("{list} does not show that choice afterwards"))),
        }
    }

    async fn act(&self, command: &Command) -> Result<(), Fault> {
        match command {
            Command::Tap(spot) => self.tap(spot, false).await,
            Command::Drag(from, to) => {
                self.handset.stroke(self.place(from).await?, self.place(to).await?).await
            }
            Command::Scroll(direction) => self.scroll(*direction).await,
            Command::ScrollTo(spot) => self.place(spot).await.map(drop),
            Command::Open(url) => {
                self.handset.open(self.origins.permit(url).map_err(rejected)?.as_str()).await
            }
            Command::Type { text, into, enter } => {
                let field = self.focus(into.as_ref()).await?;
                self.write(&field, text).await?;
                if *enter { self.handset.enter(&field).await } else { Ok(()) }
            }
            Command::Clear(field) => self.handset.clear(&self.focus(field.as_ref()).await?).await,
        }
    }
}

/// Masks add and drop punctuation and change the case, which is no loss.
fn letters(text: &str) -> String {
    text.chars().filter(|one| one.is_alphanumeric()).flat_map(char::to_lowercase).collect()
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
            element.value.extend((node.checked == Some(true)).then_some("ticked"));
            element.at = ((node.middle.0 * scale) as i32, (node.middle.1 * scale) as i32);
            (element.editable, element.checked) = (node.is_field, node.checked);
            (element.disabled, element.focused) = (node.is_disabled, node.is_focused);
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
            Some(field) => match self.reach(field, true).await {
                Err(fault) if is_miss(&fault) => None,
                found => Some(found?),
            },
            None => self.focused().await?,
        };
        Ok(node.map(|node| node.is_password))
    }

    async fn perform(&self, command: &Command) -> Result<Result<(), String>, Fault> {
        perform(self, command).await
    }

    async fn operate(&self, operation: &Operation) -> Result<(), Fault> {
        match operation {
            Operation::Basic(command) => self.act(command).await,
            Operation::Press(keystroke) => self.handset.press(keystroke).await,
            Operation::Select { into, option } => self.select(into, option).await,
            Operation::Back => self.handset.back().await,
            Operation::Wait { spot, gone: true, timeout } => {
                self.wait_until_gone(spot, timeout.unwrap_or(self.wait)).await
            }
            Operation::Wait { spot, timeout, .. } => {
                self.wait_for(spot, false, timeout.unwrap_or(self.wait)).await.map(drop)
            }
            _ => Err(unsupported()),
        }?;
        self.settle().await
    }
}
