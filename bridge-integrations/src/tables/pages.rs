//! `pages`: a list that takes several requests.

use bridge_core::check::Path;
use bridge_core::{Fault, Value};
use serde::Deserialize;

use super::link;
use crate::client::{Answer, Call, StatusCode};

/// How to get from one page to the next.
#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub(crate) struct Pages {
    style: Style,
    pub(crate) items: Option<Path>,
    most: usize,
}

enum Style {
    Number { param: String, start: usize },
    Offset { param: String, start: usize },
    Cursor { param: String, next: Path },
    Url { next: Path },
    Link,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    page: Option<String>,
    offset: Option<String>,
    cursor: Option<String>,
    next: Option<Path>,
    #[serde(default)]
    link: bool,
    start: Option<u32>,
    items: Option<Path>,
    most: Option<std::num::NonZeroUsize>,
}

impl TryFrom<Written> for Pages {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let Written { page, offset, cursor, next, link, start, items, most } = written;
        let start = |default| start.map_or(default, |start| start as usize);
        let style = match (page, offset, cursor, next, link) {
            (Some(param), None, None, None, false) => Style::Number { param, start: start(1) },
            (None, Some(param), None, None, false) => Style::Offset { param, start: start(0) },
            (None, None, Some(param), Some(next), false) => Style::Cursor { param, next },
            (None, None, None, Some(next), false) => Style::Url { next },
            (None, None, None, None, true) => Style::Link,
            _ => {
                return Err(
                    "give one of `page`, `offset`, `cursor` with `next`, `next` and `link`",
                );
            }
        };
        Ok(Self { style, items, most: most.map_or(100, Into::into) })
    }
}

/// What makes a request ask for one page.
#[derive(Clone, PartialEq)]
pub(crate) enum Place {
    First,
    Param(String, String),
    Url(String),
}

impl Place {
    pub(crate) fn apply(&self, call: Call) -> Call {
        match self {
            Self::First => call,
            Self::Param(name, value) => call.query(name, value),
            Self::Url(link) => call.at(link),
        }
    }
}

/// How a walk through the pages ended.
pub(crate) enum Walk {
    Whole(Vec<Value>),
    /// The first page was not a success.
    Refused(Box<Answer>),
}

impl Pages {
    /// Whether only an empty page tells the end.
    pub(crate) fn counts_items(&self) -> bool {
        matches!(self.style, Style::Number { .. } | Style::Offset { .. })
    }

    /// Joins the lists that `take` finds in each page, within `budget` bytes in all.
    pub(crate) async fn walk<F: Future<Output = Result<Answer, Fault>>>(
        &self,
        take: &Path,
        mut budget: usize,
        fetch: impl Fn(Place) -> F,
    ) -> Result<Walk, Fault> {
        let (mut all, mut seen, mut previous) = (Vec::new(), 0, Vec::new());
        let mut place = self.counted(0, 0).unwrap_or(Place::First);
        let mut pages = 0;
        loop {
            let answer = fetch(place.clone()).await?;
            let past_the_end = self.counts_items() && answer.status() == StatusCode::NOT_FOUND;
            let answer = match pages {
                0 if !answer.status().is_success() => return Ok(Walk::Refused(Box::new(answer))),
                1.. if past_the_end => return Ok(Walk::Whole(all)),
                _ => answer.success()?,
            };
            let items = list(&answer, self.items.as_ref().unwrap_or(take))?;
            if self.counts_items() && items.is_empty() {
                return Ok(Walk::Whole(all));
            }
            (pages, seen) = (pages + 1, seen + items.len());
            let next = self.counted(pages, seen).or(self.told(&answer)?);

            let endless = |why: &str| Fault::product(format!("{}: {why}", answer.name()));
            if next.as_ref() == Some(&place) || (self.counts_items() && items == previous) {
                return Err(endless("the same page came twice; check `pages`"));
            }
            if pages > self.most {
                return Err(endless(&format!(
                    "the list did not end within {} pages; raise `most`",
                    self.most
                )));
            }
            budget = (budget.checked_sub(answer.bytes().len()))
                .ok_or_else(|| endless("the pages outgrew `max_body_bytes` under [transport]"))?;

            all.extend(list(&answer, take)?);
            let Some(next) = next else { return Ok(Walk::Whole(all)) };
            (place, previous) = (next, items);
        }
    }

    /// The place after so many pages and items, where it is ours to count.
    fn counted(&self, pages: usize, items: usize) -> Option<Place> {
        let (param, value) = match &self.style {
            Style::Number { param, start } => (param, start + pages),
            Style::Offset { param, start } => (param, start + items),
            _ => return None,
        };
        Some(Place::Param(param.clone(), value.to_string()))
    }

    /// The next place, where the answer tells it.
    fn told(&self, answer: &Answer) -> Result<Option<Place>, Fault> {
        let text = |path: &Path| {
            Ok::<_, Fault>(match path.all(&answer.json()?).last() {
                Some(Value::String(text)) if !text.is_empty() => Some(text.clone()),
                Some(Value::Number(number)) => Some(number.to_string()),
                _ => None,
            })
        };
        Ok(match &self.style {
            Style::Cursor { param, next } => text(next)?.map(|at| Place::Param(param.clone(), at)),
            Style::Url { next } => text(next)?.map(Place::Url),
            Style::Link => link::next(answer.headers()).map(|link| Place::Url(link.to_owned())),
            Style::Number { .. } | Style::Offset { .. } => None,
        })
    }
}

fn list(answer: &Answer, path: &Path) -> Result<Vec<Value>, Fault> {
    match answer.select(path)? {
        Value::Array(items) => Ok(items),
        // Servers written in Go send an empty list so.
        Value::Null => Ok(Vec::new()),
        _ => Err(answer.nonsense(format!("a page in which `{path}` is not a list"))),
    }
}
