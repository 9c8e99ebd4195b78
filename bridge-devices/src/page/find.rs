//! Waiting for the element that a step names, until it can be used.

use std::time::Duration;

use bridge_core::device::Spot;
use bridge_core::{Fault, Value, excerpt, json, suggest};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::{Frame, Page, PageScreen, Point};
use crate::{not_found, rejected};

pub(super) const POLL: Duration = Duration::from_millis(50);

/// What an element is sought for. That decides which ones fit, and what stands in the way.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Purpose {
    Tap,
    Point,
    See,
    Type,
    Choose,
    Upload,
}

/// The element of one frame that fits best.
#[derive(Deserialize)]
pub(super) struct Match {
    /// Lower is better.
    rank: f64,
    /// How many others fit as well, and do something else.
    rivals: usize,
    at: Point,
    pub(super) password: bool,
}

/// An element that is in view and can be used.
pub(super) struct Target {
    pub(super) frame: Frame,
    pub(super) at: Point,
    pub(super) kind: Option<Kind>,
}

/// A control whose own menu or dialog is the browser's, and so takes no input from us.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    List,
    Option,
    File,
}

#[derive(Deserialize)]
struct Reached {
    at: Point,
    obstacle: Option<String>,
    kind: Option<Kind>,
}

impl<P: Page> PageScreen<P> {
    /// Looks once.
    pub(super) async fn search(
        &self,
        spot: &Spot,
        purpose: Purpose,
    ) -> Result<Option<(Frame, Match)>, Fault> {
        let given = match spot {
            Spot::Selector(selector) => json!({ "selector": selector, "purpose": purpose }),
            Spot::Named(name) => json!({ "name": name, "purpose": purpose }),
            Spot::Point(..) => return Err(rejected(format!("{spot} is no element"))),
        };
        let mut matches = Vec::new();
        for (frame, answer) in self.everywhere("find", &given).await? {
            if let Some(error) = answer["error"].as_str() {
                return Err(rejected(format!("{spot} cannot be looked for: {}", excerpt(error))));
            }
            if self.page.offset(frame).await?.is_some() {
                matches.extend(Match::deserialize(answer).ok().map(|found| (frame, found)));
            }
        }
        Ok(matches.into_iter().min_by(|a, b| a.1.rank.total_cmp(&b.1.rank)))
    }

    /// Looks until the element is there, or else until it has gone. Gives the last result.
    pub(super) async fn search_until(
        &self,
        (spot, purpose): (&Spot, Purpose),
        is_wanted: bool,
        limit: Duration,
    ) -> Result<Option<(Frame, Match)>, Fault> {
        let started = Instant::now();
        loop {
            let found = self.search(spot, purpose).await?;
            if found.is_some() == is_wanted || started.elapsed() >= limit {
                return Ok(found);
            }
            sleep(POLL).await;
        }
    }

    /// Waits for an element, and gives its place without scrolling.
    pub(super) async fn locate(&self, spot: &Spot, limit: Duration) -> Result<Point, Fault> {
        match self.search_until((spot, Purpose::See), true, limit).await? {
            Some((frame, found)) => self.in_viewport(frame, found.at).await,
            None => Err(self.missing(spot, Purpose::See).await?),
        }
    }

    /// Waits until an element can be used, and scrolls to it. A field gets the focus.
    pub(super) async fn reach(&self, spot: &Spot, purpose: Purpose) -> Result<Target, Fault> {
        let started = Instant::now();
        loop {
            let obstacle = match self.try_reach(spot, purpose).await? {
                Ok(target) => return Ok(target),
                Err(obstacle) => obstacle,
            };
            match obstacle {
                _ if started.elapsed() < self.settings.wait => sleep(POLL).await,
                Some(obstacle) => return Err(rejected(format!("{spot} {obstacle}"))),
                None => return Err(self.missing(spot, purpose).await?),
            }
        }
    }

    /// The inner error is what stands in the way, or `None` if the element is not there.
    async fn try_reach(
        &self,
        spot: &Spot,
        purpose: Purpose,
    ) -> Result<Result<Target, Option<String>>, Fault> {
        let Some((frame, found)) = self.search(spot, purpose).await? else { return Ok(Err(None)) };
        if found.rivals > 0 && purpose != Purpose::See {
            return Ok(Err(Some(format!(
                "fits {} elements; name one as \"WORDS BESIDE IT > NAME\", or give a selector",
                found.rivals + 1
            ))));
        }
        let reached = self.page.run(frame, "reach", &json!({ "purpose": purpose })).await?;
        Ok(match reached.and_then(|reached| Reached::deserialize(reached).ok()) {
            Some(Reached { obstacle: None, at, kind }) => {
                Ok(Target { frame, at: self.in_viewport(frame, at).await?, kind })
            }
            reached => Err(reached.and_then(|reached| reached.obstacle)),
        })
    }

    async fn in_viewport(&self, frame: Frame, (x, y): Point) -> Result<Point, Fault> {
        let offset = self.page.offset(frame).await?;
        let (left, top) = offset.ok_or_else(|| not_found("the element's frame has gone"))?;
        Ok((x + left, y + top))
    }

    async fn missing(&self, spot: &Spot, purpose: Purpose) -> Result<Fault, Fault> {
        let sought = if let Spot::Named(name) = spot { name } else { "" };
        let given = json!({ "name": sought, "purpose": purpose });
        let frames = self.everywhere("candidates", &given).await?;
        let names = frames.iter().filter_map(|(_, names)| names.as_array()).flatten();
        let hint = suggest(sought, names.filter_map(Value::as_str));
        let kind = if purpose == Purpose::Type { "field" } else { "element" };
        Ok(not_found(format!("the screen has no {kind} {spot}; {hint}")))
    }
}
