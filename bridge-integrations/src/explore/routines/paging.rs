//! Fills a list and walks its pages, with a look at the whole before and after.

use serde_json::Value;

use super::next_kind;
use crate::explore::api::{Field, KindId, Operation, Place};
use crate::explore::json::{self, leaves};
use crate::explore::trail::{Purpose, Saved, Step, StepId};
use crate::explore::trial::{Fill, Trial};
use crate::explore::words::{Vocabulary, words};

const LISTS: usize = 2;
const THINGS: usize = 5;
/// Enough for a second page where the product chooses the size.
const THINGS_WITHOUT_SIZE: usize = 26;
const MOST_PAGES: usize = 8;
const WHOLE: u64 = 50;

/// The arguments by which a list is paged.
struct Paging<'a> {
    size: Option<&'a Field>,
    position: &'a Field,
    style: Style,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Page,
    Offset,
    Cursor,
}

impl<'a> Paging<'a> {
    fn of(list: &'a Operation) -> Option<Self> {
        let named = |names: &'static str| {
            list.fields.iter().find(|field| {
                field.place != Place::Path && Vocabulary(names).has(&field.words.concat())
            })
        };
        let size = named("limit perpage pagesize size count maxresult take top first");
        let styles = [
            ("page pagenumber", Style::Page),
            ("offset skip start", Style::Offset),
            ("cursor after pagetoken nexttoken token startingafter afterid", Style::Cursor),
        ];
        styles
            .into_iter()
            .find_map(|(names, style)| Some(Self { size, position: named(names)?, style }))
    }
}

pub(super) async fn run(trial: &mut Trial<'_>) -> Option<()> {
    for _ in 0..LISTS {
        fill_and_walk(trial).await;
    }
    Some(())
}

async fn fill_and_walk(trial: &mut Trial<'_>) -> Option<()> {
    let api = trial.api;
    let paging = |kind: KindId| Paging::of(&api.operations[api.kinds[kind].list?]);
    let (kind, actor) = next_kind(trial, "paging", |_, kind| paging(kind).is_some())?;
    let paging = paging(kind)?;
    let first = trial.make(kind, actor, &[]).await?;
    let parents = trial.thing(first)?.parents.clone();
    for _ in 1..if paging.size.is_some() { THINGS } else { THINGS_WITHOUT_SIZE } {
        trial.make(kind, actor, &parents).await?;
    }
    let list = trial.draft(api.kinds[kind].list?, actor, &parents, Fill::Minimal).await?;
    walk(trial, &paging, &list).await;
    // Items that tie in an order are the ones that move between pages.
    let is_order = |field: &&Field| Vocabulary("sort order ordering").has_any(&field.words);
    let order = api.operations[list.op].fields.iter().find(is_order)?;
    let mut sorted = list.clone();
    sorted.args[&order.name] = trial.state.random.choice(order.choices())?.clone();
    walk(trial, &paging, &sorted).await
}

async fn walk(trial: &mut Trial<'_>, paging: &Paging<'_>, list: &Step) -> Option<()> {
    let sized = |size: u64, purpose| {
        let mut step = Step { purpose, ..list.clone() };
        if let Some(field) = paging.size {
            step.args[&field.name] =
                size.min(field.schema["maximum"].as_u64().unwrap_or(size)).into();
        }
        step
    };
    let whole = sized(WHOLE, Purpose::List);
    trial.send(whole.clone()).await?;
    let page = sized(2, Purpose::Page(paging.size.map(|_| 2)));
    let mut number = first_page(trial, paging, &page).await?;
    let mut position = match paging.style {
        Style::Page => Some(number.into()),
        Style::Offset => Some(0.into()),
        Style::Cursor => None,
    };
    let mut offset = 0;
    for _ in 0..MOST_PAGES {
        let mut step = page.clone();
        if let Some(position) = position.take() {
            step.args[&paging.position.name] = position;
        }
        let sent = trial.send(step).await?;
        let (id, count) = (sent.id(), json::items(sent.body()).map_or(0, |(_, items)| items.len()));
        (number, offset) = (number + 1, offset + count);
        position = match paging.style {
            _ if count == 0 => None,
            Style::Page => Some(number.into()),
            Style::Offset => Some(offset.into()),
            Style::Cursor => cursor(trial, id, paging.position),
        };
        if position.is_none() {
            break;
        }
    }
    trial.send(whole).await.map(drop)
}

/// Whether pages count from 0 or from 1.
async fn first_page(trial: &mut Trial<'_>, paging: &Paging<'_>, page: &Step) -> Option<u64> {
    let schema = &paging.position.schema;
    if let Some(first) =
        schema["default"].as_u64().or(schema["minimum"].as_u64().filter(|least| *least == 1))
    {
        return Some(first);
    }
    if paging.style != Style::Page {
        return Some(0);
    }
    let mut first_items = Vec::new();
    for number in [0, 1] {
        let mut step = Step { purpose: Purpose::Other, ..page.clone() };
        step.args[&paging.position.name] = number.into();
        let sent = trial.send(step).await?;
        let items =
            json::items(sent.body()).filter(|(_, items)| sent.is_accepted() && items.len() <= 2);
        first_items.push(items.and_then(|(_, items)| items.first().cloned()));
    }
    Some(u64::from(first_items[0].is_none() || first_items[0] == first_items[1]))
}

fn cursor(trial: &mut Trial<'_>, page: StepId, position: &Field) -> Option<Value> {
    let body = trial.trail.get(page)?.body();
    let (items, all) = json::items(body)?;
    let next = leaves(body).into_iter().find(|(at, value)| {
        let name = words(at);
        let is_next = Vocabulary("next cursor after").has_any(&name)
            && !Vocabulary("prev previous start").has_any(&name);
        let is_token = value.is_number()
            || value.as_str().is_some_and(|text| !text.is_empty() && !text.contains('?'));
        is_next && is_token && !at.starts_with(&format!("{items}/"))
    });
    let last_id = || {
        let (key, _) = json::identity(all.last()?)
            .filter(|_| position.kind() == "integer" || position.words.len() > 1)?;
        position
            .words
            .contains(&"after".into())
            .then(|| json::child(&format!("{items}/{}", all.len() - 1), key))
    };
    let pointer = next.map(|(at, _)| at).or_else(last_id)?;
    Some(trial.trail.save(Saved { step: page, pointer, item: None }))
}
