use std::sync::Mutex;
use std::time::Duration;

use bridge_core::device::{Command, Element, Screen, Spot, View};
use bridge_core::{Fault, Value, async_trait, excerpt, json, suggest};
use tokio::time::Instant;

use super::{Frame, Page, Point, Settings};
use crate::lock;
use crate::origins::Origins;
use crate::picture::picture;

/// The share of the viewport that one scroll moves.
const SCROLL: f64 = 0.8;
const DRAG_STEPS: u32 = 8;

/// A command that could not be done, or a device that is lost.
pub(super) enum Miss {
    Refused(String),
    Lost(Fault),
}

impl From<Fault> for Miss {
    fn from(fault: Fault) -> Self {
        Self::Lost(fault)
    }
}

pub(crate) struct PageScreen<P> {
    pub(crate) page: P,
    origins: Origins,
    settle: (Duration, Duration),
    /// From the last look: the picture's pixels in a CSS pixel, and the names of the elements.
    seen: Mutex<(f64, Vec<String>)>,
}

impl<P: Page> PageScreen<P> {
    /// Loads the start page.
    pub(crate) async fn start(
        page: P,
        url: &str,
        origins: Origins,
        settings: &Settings,
    ) -> Result<Self, Fault> {
        let settle = (settings.settle, settings.settle_limit);
        let screen = Self { page, origins, settle, seen: Mutex::new((1.0, Vec::new())) };
        screen.perform(&Command::Open(url.to_owned())).await?.map_err(Fault::product)?;
        Ok(screen)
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

    /// Waits until there has been no request and no change for a while, or gives up on that.
    pub(super) async fn settle(&self, since: Instant) -> Result<(), Fault> {
        let ((wanted, limit), done) = (self.settle, Instant::now());
        loop {
            let frames = self.everywhere("quiet", &json!({})).await?;
            let quiet = frames.iter().filter_map(|(_, ms)| ms.as_f64()).reduce(f64::min);
            let quiet = Duration::from_millis(quiet.unwrap_or_default() as u64);
            let quiet = quiet.min(self.page.idle(since)).min(done.elapsed());
            if quiet >= wanted || done.elapsed() >= limit {
                return Ok(());
            }
            // While it is busy, nobody knows when the quiet will begin.
            let busy = quiet.is_zero().then_some(Duration::from_millis(100));
            tokio::time::sleep(busy.unwrap_or(wanted - quiet)).await;
        }
    }

    async fn search(&self, spot: &Spot, field: bool) -> Result<(Frame, Value, Value), Miss> {
        let given = match spot {
            Spot::Selector(selector) => json!({ "selector": selector, "field": field }),
            Spot::Named(name) => json!({ "name": name, "field": field }),
            Spot::Point(..) => return Err(Miss::Refused(format!("{spot} is no element"))),
        };
        let found = self.everywhere("find", &given).await?;
        if let Some(error) = found.iter().find_map(|(_, found)| found["error"].as_str()) {
            return Err(Miss::Refused(format!("{spot} cannot be looked for: {}", excerpt(error))));
        }
        let rank = |(_, found): &(Frame, Value)| found["rank"].as_f64().unwrap_or(f64::MAX);
        let best = found.into_iter().min_by(|a, b| rank(a).total_cmp(&rank(b)));
        best.map(|(frame, found)| (frame, found, given)).ok_or_else(|| {
            let (kind, names) = (if field { "field" } else { "element" }, &lock(&self.seen).1);
            let sought = if let Spot::Named(name) = spot { name } else { "" };
            Miss::Refused(format!("the screen has no {kind} {spot}; {}", suggest(sought, names)))
        })
    }

    /// Scrolls to a spot, and gives its place. A field gets the focus.
    async fn reach(&self, spot: &Spot, field: bool) -> Result<(Point, Option<String>), Miss> {
        if let Spot::Point(x, y) = spot {
            let scale = lock(&self.seen).0;
            return Ok(((x / scale, y / scale), None));
        }
        let (frame, _, mut given) = self.search(spot, field).await?;
        given["reach"] = true.into();
        let found = self.page.run(frame, "find", &given).await?.unwrap_or_default();
        let place = point(&found["at"]).zip(self.page.offset(frame).await?);
        let ((x, y), (left, top)) =
            place.ok_or_else(|| Miss::Refused(format!("{spot} has gone")))?;
        Ok(((x + left, y + top), found["obstacle"].as_str().map(|why| format!("{spot} {why}"))))
    }

    async fn usable(&self, spot: &Spot, field: bool) -> Result<Point, Miss> {
        let (point, obstacle) = self.reach(spot, field).await?;
        obstacle.map_or(Ok(point), |why| Err(Miss::Refused(why)))
    }

    /// Runs `append` or `clear` on a field, and says whether that did all that was wanted.
    async fn edit(&self, field: Option<&Spot>, task: &str, text: &str) -> Result<bool, Miss> {
        match field {
            Some(point @ Spot::Point(..)) => {
                self.page.stroke(&[self.usable(point, false).await?]).await?
            }
            Some(field) => drop(self.usable(field, true).await?),
            None => {}
        }
        let answers = self.everywhere(task, &json!({ "text": text })).await?;
        let none = "no field that can be typed in has the focus; tap one, or name one";
        let (_, answer) = answers.first().ok_or_else(|| Miss::Refused(none.to_owned()))?;
        match answer["obstacle"].as_str().or(answer["error"].as_str()) {
            Some(why) => Err(Miss::Refused(format!("the field {}", excerpt(why)))),
            None => Ok(answer["done"] == true),
        }
    }

    pub(super) async fn act(&self, command: &Command) -> Result<(), Miss> {
        match command {
            Command::Tap(spot) => self.page.stroke(&[self.usable(spot, false).await?]).await?,
            Command::Drag(from, to) => {
                // The end is found last but not scrolled to, or the start would move.
                let start = self.usable(from, false).await?;
                let end = match to {
                    Spot::Point(..) => self.reach(to, false).await?.0,
                    _ => {
                        let (frame, found, _) = self.search(to, false).await?;
                        let place = point(&found["at"]).zip(self.page.offset(frame).await?);
                        place.map_or(start, |((x, y), (left, top))| (x + left, y + top))
                    }
                };
                let along = |step| f64::from(step) / f64::from(DRAG_STEPS);
                let at = |share: f64| {
                    (start.0 + (end.0 - start.0) * share, start.1 + (end.1 - start.1) * share)
                };
                self.page.stroke(&Vec::from_iter((0..=DRAG_STEPS).map(along).map(at))).await?;
            }
            Command::Scroll(direction) => {
                let (x, y) = direction.vector();
                self.page.wheel((x * SCROLL, y * SCROLL)).await?;
            }
            Command::ScrollTo(spot) => drop(self.reach(spot, false).await?),
            Command::Open(url) => {
                let url = self.origins.permit(url).map_err(Miss::Refused)?;
                let failed = |why| Miss::Refused(format!("{} did not load: {why}", url.path()));
                self.page.navigate(url.as_str()).await?.map_err(failed)?;
            }
            Command::Type { text, into, enter } => {
                if !self.edit(into.as_ref(), "append", text).await? {
                    self.page.write(text).await?;
                }
                if *enter {
                    self.page.press_enter().await?;
                }
            }
            Command::Clear(field) => drop(self.edit(field.as_ref(), "clear", "").await?),
        }
        Ok(())
    }
}

#[async_trait]
impl<P: Page> Screen for PageScreen<P> {
    async fn look(&self) -> Result<View, Fault> {
        let nothing = json!({});
        let (frames, screenshot) =
            tokio::try_join!(self.everywhere("read", &nothing), self.page.screenshot())?;
        let (picture, mut view) = (picture(screenshot).await?, View::default());
        let width = frames.first().and_then(|(_, top)| top["width"].as_f64());
        let scale = width
            .filter(|width| *width > 0.0)
            .map_or(1.0, |width| f64::from(picture.size.0) / width);
        let mut texts = Vec::new();
        for (frame, read) in &frames {
            let Some((left, top)) = self.page.offset(*frame).await? else { continue };
            texts.extend(read["text"].as_str().filter(|text| !text.is_empty()));
            for found in read["elements"].as_array().into_iter().flatten() {
                let text = |key| found[key].as_str().unwrap_or_default().to_owned();
                let (mut element, (x, y)) =
                    (Element::default(), point(&found["at"]).unwrap_or_default());
                (element.role, element.name, element.value) =
                    (text("role"), text("name"), text("value"));
                element.at = (((x + left) * scale) as i32, ((y + top) * scale) as i32);
                view.elements.push(element);
            }
        }
        view.location.extend(frames.first().and_then(|(_, top)| top["location"].as_str()));
        (view.text, view.notices, view.picture) =
            (texts.join("\n"), self.page.notices().await, Some(picture));
        let names = view.elements.iter().map(|element| element.name.clone());
        *lock(&self.seen) = (scale, names.filter(|name| !name.is_empty()).collect());
        Ok(view)
    }

    async fn takes_password(&self, field: Option<&Spot>) -> Result<Option<bool>, Fault> {
        let found = match field {
            None => {
                self.everywhere("focused", &json!({})).await?.into_iter().next().map(|one| one.1)
            }
            Some(field) => match self.search(field, true).await {
                Ok((_, found, _)) => Some(found),
                Err(Miss::Refused(_)) => None,
                Err(Miss::Lost(fault)) => return Err(fault),
            },
        };
        Ok(found.map(|found| found["password"] == true))
    }

    async fn perform(&self, command: &Command) -> Result<Result<(), String>, Fault> {
        let started = Instant::now();
        match self.act(command).await {
            Ok(()) => self.settle(started).await.map(Ok),
            Err(Miss::Refused(why)) => Ok(Err(why)),
            Err(Miss::Lost(fault)) => Err(fault),
        }
    }
}

fn point(pair: &Value) -> Option<Point> {
    pair[0].as_f64().zip(pair[1].as_f64())
}
