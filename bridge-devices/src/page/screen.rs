//! Looking at a page, and carrying out operations on it.

use std::sync::Mutex;
use std::time::Duration;

use bridge_core::device::{Command, Element, Key, Operation, Screen, Spot, View};
use bridge_core::{Fault, Value, async_trait, excerpt, json};
use serde::Deserialize;
use tokio::time::Instant;

use super::find::{POLL, Purpose};
use super::{Frame, Page, Point, Sessions, Settings};
use crate::origins::Origins;
use crate::picture::picture;
use crate::{lock, perform, rejected, unsupported};

/// The share of the viewport that one scroll moves.
const SCROLL: f64 = 0.8;
const DRAG_STEPS: u32 = 8;
const READ_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct PageScreen<P> {
    pub(crate) page: P,
    pub(super) settings: Settings,
    origins: Origins,
    sessions: Sessions,
    /// The picture's pixels in a CSS pixel, at the last look.
    scale: Mutex<f64>,
}

/// What the script tells of one frame.
#[derive(Deserialize)]
struct Reading {
    location: String,
    status: Option<u16>,
    text: String,
    width: f64,
    elements: Vec<Placed>,
}

#[derive(Deserialize)]
struct Placed {
    point: Point,
    #[serde(flatten)]
    element: Element,
}

impl<P: Page> PageScreen<P> {
    /// Loads the start page.
    pub(crate) async fn start(
        page: P,
        url: &str,
        (origins, sessions): (Origins, Sessions),
        settings: &Settings,
    ) -> Result<Self, Fault> {
        let (settings, scale) = (settings.clone(), Mutex::new(1.0));
        let screen = Self { page, settings, origins, sessions, scale };
        let opened = screen.operate(&Operation::Basic(Command::Open(url.to_owned()))).await;
        let noted = screen.note_sessions().await;
        opened.and(noted).map(|()| screen)
    }

    /// Conceals the sessions that the product has given the page, and takes them as leases.
    async fn note_sessions(&self) -> Result<(), Fault> {
        // Cookies come first: they can still be read when the page hangs or has crashed.
        self.sessions.note_cookies(self.page.cookies().await?).await?;
        let storage = self.everywhere("storage", &json!({})).await?;
        let storage = storage.into_iter().filter_map(|(_, it)| serde_json::from_value(it).ok());
        self.sessions.note_storage(storage.collect()).await
    }

    /// A page may have been given a session since the last look.
    pub(crate) async fn conclude(&self) {
        if self.note_sessions().await.is_err() {
            tracing::warn!("the page's sessions could not be read at the end of the run");
        }
    }

    /// The answers of the frames that have one.
    pub(super) async fn everywhere(
        &self,
        task: &str,
        given: &Value,
    ) -> Result<Vec<(Frame, Value)>, Fault> {
        let mut answers = Vec::new();
        for frame in self.page.frames().await? {
            let answer = self.page.run(frame, task, given).await?;
            answers.extend(answer.filter(|answer| !answer.is_null()).map(|answer| (frame, answer)));
        }
        Ok(answers)
    }

    /// Waits until there has been no request and no change for a while, and says if that came.
    pub(super) async fn settle(&self, since: Instant) -> Result<bool, Fault> {
        let (wanted, done) = (self.settings.settle, Instant::now());
        loop {
            let frames = self.everywhere("quiet", &json!({})).await?;
            let quiet = frames.iter().filter_map(|(_, ms)| ms.as_f64()).reduce(f64::min);
            let quiet = Duration::from_millis(quiet.unwrap_or_default() as u64);
            let quiet = quiet.min(self.page.idle(since)).min(done.elapsed());
            if quiet >= wanted || done.elapsed() >= self.settings.settle_limit {
                return Ok(quiet >= wanted);
            }
            // While it is busy, nobody knows when the quiet will begin.
            tokio::time::sleep(if quiet.is_zero() { POLL } else { wanted - quiet }).await;
        }
    }

    /// Where a point of the picture is in the viewport, if the spot is one.
    pub(super) fn point(&self, spot: &Spot) -> Option<Point> {
        let (Spot::Point(x, y), scale) = (spot, *lock(&self.scale)) else { return None };
        Some((x / scale, y / scale))
    }

    async fn place(&self, spot: &Spot, purpose: Purpose) -> Result<Point, Fault> {
        match self.point(spot) {
            Some(point) => Ok(point),
            None => Ok(self.reach(spot, purpose).await?.at),
        }
    }

    async fn drag(&self, from: &Spot, to: &Spot) -> Result<(), Fault> {
        // The end is found last but not scrolled to, or the start would move.
        let start = self.place(from, Purpose::Tap).await?;
        let end = match self.point(to) {
            Some(point) => point,
            None => self.locate(to, self.settings.wait).await?,
        };
        let at = |step| {
            let share = f64::from(step) / f64::from(DRAG_STEPS);
            (start.0 + (end.0 - start.0) * share, start.1 + (end.1 - start.1) * share)
        };
        self.page.stroke(&Vec::from_iter((0..=DRAG_STEPS).map(at))).await
    }

    async fn wait(&self, spot: &Spot, gone: bool, limit: Duration) -> Result<(), Fault> {
        if !gone {
            return self.locate(spot, limit).await.map(drop);
        }
        match self.search_until((spot, Purpose::See), false, limit).await? {
            Some(_) => Err(rejected(format!("{spot} is still there"))),
            None => Ok(()),
        }
    }

    async fn back(&self) -> Result<(), Fault> {
        let Some(&top) = self.page.frames().await?.first() else {
            return Err(rejected("the page is still loading"));
        };
        match self.page.run(top, "back", &json!({})).await? {
            Some(Value::Bool(false)) => Err(rejected("there is no page before this one")),
            _ => Ok(()),
        }
    }

    pub(super) async fn act(&self, command: &Command) -> Result<(), Fault> {
        match command {
            Command::Tap(spot) => self.tap(spot).await,
            Command::Drag(from, to) => self.drag(from, to).await,
            Command::Scroll(direction) => {
                let (x, y) = direction.vector();
                self.page.wheel((x * SCROLL, y * SCROLL)).await
            }
            Command::ScrollTo(spot) => self.place(spot, Purpose::See).await.map(drop),
            Command::Open(url) => {
                let url = self.origins.permit(url).map_err(rejected)?;
                let failed = |why| rejected(format!("{} did not load: {why}", url.path()));
                self.page.navigate(url.as_str()).await?.map_err(failed)
            }
            Command::Type { text, into, enter } => {
                self.edit(into.as_ref(), Some(text)).await?;
                if *enter {
                    self.page.press(&[Key::Enter.into()]).await?;
                }
                Ok(())
            }
            Command::Clear(field) => self.edit(field.as_ref(), None).await,
        }
    }

    /// A page that is being replaced cannot be read for a moment.
    async fn read(&self) -> Result<Vec<(Frame, Reading)>, Fault> {
        let started = Instant::now();
        loop {
            let frames = self.everywhere("read", &json!({})).await?;
            if let Some(error) = frames.first().and_then(|(_, top)| top["error"].as_str()) {
                return Err(Fault::ours(format!("the page cannot be read: {}", excerpt(error))));
            }
            if !frames.is_empty() {
                let read = |(frame, it)| Some((frame, Reading::deserialize(it).ok()?));
                return Ok(frames.into_iter().filter_map(read).collect());
            }
            // An empty view would be taken for an empty page.
            if started.elapsed() >= self.settings.settle_limit.max(READ_TIMEOUT) {
                return Err(Fault::ours("the page cannot be read: it runs no script"));
            }
            tokio::time::sleep(POLL).await;
        }
    }
}

#[async_trait]
impl<P: Page> Screen for PageScreen<P> {
    async fn look(&self) -> Result<View, Fault> {
        let (frames, screenshot) = tokio::try_join!(self.read(), self.page.screenshot())?;
        let (picture, mut view, mut scale) = (picture(screenshot).await?, View::default(), 1.0);
        if let Some((_, top)) = frames.first() {
            (view.location, view.status) = (top.location.clone(), top.status);
            scale = f64::from(picture.size.0) / top.width.max(1.0);
        }
        let mut texts = Vec::new();
        for (frame, Reading { text, elements, .. }) in frames {
            let Some((left, top)) = self.page.offset(frame).await? else { continue };
            texts.extend(Some(text).filter(|text| !text.is_empty()));
            for Placed { point: (x, y), mut element } in elements {
                element.at = (((x + left) * scale) as i32, ((y + top) * scale) as i32);
                view.elements.push(element);
            }
        }
        (view.text, view.picture) = (texts.join("\n"), Some(picture));
        (view.notices, view.problems) = self.page.take_notices();
        *lock(&self.scale) = scale;
        // Last, so that any session which the view quotes is concealed before that is recorded.
        self.note_sessions().await.map(|()| view)
    }

    async fn takes_password(&self, field: Option<&Spot>) -> Result<Option<bool>, Fault> {
        let Some(field) = field else {
            let focused = self.everywhere("focused", &json!({})).await?;
            return Ok(focused.first().map(|(_, field)| field["password"] == true));
        };
        match self.search_until((field, Purpose::Type), true, self.settings.wait).await {
            Err(fault) if crate::is_miss(&fault) => Ok(None),
            found => Ok(found?.map(|(_, found)| found.password)),
        }
    }

    async fn perform(&self, command: &Command) -> Result<Result<(), String>, Fault> {
        perform(self, command).await
    }

    async fn operate(&self, operation: &Operation) -> Result<(), Fault> {
        let started = Instant::now();
        match operation {
            Operation::Basic(command) => self.act(command).await,
            Operation::Press(keystroke) => self.page.press(std::slice::from_ref(keystroke)).await,
            Operation::Hover(spot) => {
                self.page.hover(self.place(spot, Purpose::Point).await?).await
            }
            Operation::Select { into, option } => self.select(into, option).await,
            Operation::Upload { into, file } => self.upload(into, file).await,
            Operation::Back => self.back().await,
            Operation::Wait { spot, gone, timeout } => {
                self.wait(spot, *gone, timeout.unwrap_or(self.settings.wait)).await
            }
            _ => Err(unsupported()),
        }?;
        if !self.settle(started).await? {
            self.everywhere("giveUp", &json!({})).await?;
        }
        Ok(())
    }
}
