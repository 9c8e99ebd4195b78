//! Fills a list and walks its pages, with a look at the whole before and after.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::next_kind;
use crate::explore::api::{Api, Field, KindId, OpId, Operation, Place};
use crate::explore::json::{self, leaves};
use crate::explore::trail::{Purpose, Saved, Step, StepId};
use crate::explore::trial::{Fill, Trial};
use crate::explore::words::{Vocabulary, words};

const LISTS: usize = 2;
const THINGS: RangeInclusive<usize> = 5..=7;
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
        let size = size_field(list);
        let styles = [
            ("page pagenumber pagenum pageno pageindex", Style::Page),
            ("offset pageoffset skip start startat startindex from", Style::Offset),
            (
                "cursor pagecursor startcursor nextcursor after pageafter afterid startafter \
                 startingafter sinceid lastid beforeid before pagetoken nexttoken token marker \
                 continuation continuationtoken",
                Style::Cursor,
            ),
        ];
        styles.into_iter().find_map(|(names, style)| {
            let position = named(names).filter(|field| {
                field.schema.get("format").is_none_or(|it| !json::plain(it).starts_with("date"))
            })?;
            let is_date = style == Style::Offset
                && position.kind() == "string"
                && position.words != ["offset"];
            (!is_date).then_some(Self { size, position, style })
        })
    }
}

fn size_field(list: &Operation) -> Option<&Field> {
    let sizes = Vocabulary(
        "limit perpage pagesize pagelimit size count max maxresult maxitem take top first row",
    );
    list.fields.iter().find(|field| field.place == Place::Query && sizes.has(&field.words.concat()))
}

/// Asks for as much of a list as it is likely to give, so that newer things hide nothing.
pub(super) fn widen(list: &Operation, step: &mut Step) {
    if let Some(field) = size_field(list).filter(|_| list.item().is_none()) {
        step.args[&field.name] =
            WHOLE.min(field.schema["maximum"].as_u64().unwrap_or(WHOLE)).into();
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
    let (kind, actor) = next_kind(trial, "paging", |_, kind| !lists(api, kind).is_empty())?;
    let mut lists = lists(api, kind);
    lists
        .sort_by_key(|(op, _)| trial.state.knowledge.tried(&["pages", api.operations[*op].name()]));
    lists.truncate(LISTS);
    // A list may lie within a thing that the listed things can do without, such as a folder.
    let nested =
        lists.iter().map(|(op, _)| *op).max_by_key(|op| api.operations[*op].slots.len())?;
    let around = trial.draft(nested, actor, &[], Fill::Minimal).await?.things;
    let first = trial.make(kind, actor, &around).await?;
    let parents = [around, trial.thing(first)?.parents.clone()].concat();
    let has_size = lists.iter().all(|(_, paging)| paging.size.is_some());
    for _ in 1..if has_size { trial.state.random.usize(THINGS) } else { THINGS_WITHOUT_SIZE } {
        trial.make(kind, actor, &parents).await?;
    }
    for (op, paging) in lists {
        trial.state.knowledge.count(&["pages", api.operations[op].name()]);
        if let Some(list) = trial.draft(op, actor, &parents, Fill::Usual).await {
            if api.operations[op].searches() {
                trial.await_index(list.clone(), "pages").await;
            }
            walk_in_orders(trial, &paging, list).await;
        }
    }
    Some(())
}

/// The paged reads that list things of a kind: its own list, and others that go by its noun.
fn lists(api: &Api, kind: KindId) -> Vec<(OpId, Paging<'_>)> {
    let kind = &api.kinds[kind];
    let is_other = |list: &Operation| {
        let is_named = list.tail.last().is_some_and(|last| *last == kind.noun || last == "search");
        is_named && list.reads() && list.slots.len() <= 1 && api.operations.len() < 60
    };
    let all = api.operations.iter().enumerate();
    let lists = all.filter(|(op, list)| kind.list == Some(*op) || is_other(list));
    lists.filter_map(|(op, list)| Some((op, Paging::of(list)?))).collect()
}

async fn walk_in_orders(trial: &mut Trial<'_>, paging: &Paging<'_>, mut list: Step) -> Option<()> {
    walk(trial, paging, &list).await;
    // Items that tie in an order are the ones that move between pages.
    let is_order = |field: &&Field| Vocabulary("sort order ordering").has_any(&field.words);
    let orders = trial.api.operations[list.op].fields.iter().filter(is_order);
    let before = list.args.clone();
    for order in orders {
        let choices: Vec<_> = order.choices().iter().filter(|it| *it != "random").collect();
        if let Some(choice) = trial.state.random.choice(choices).filter(|_| order.kind() != "array")
        {
            list.args[&order.name] = choice.clone();
        }
    }
    if list.args == before { None } else { walk(trial, paging, &list).await }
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
    let answer = &trial.trail.get(page)?.answer;
    let (body, (items, all)) = (&answer.body, json::items(&answer.body)?);
    let is_next = |name: &str| {
        let name = words(name);
        Vocabulary("next cursor after continuation").has_any(&name)
            && !Vocabulary("prev previous start").has_any(&name)
    };
    let urls = leaves(body).into_iter().filter(|(at, url)| {
        is_next(at)
            && url.as_str().is_some_and(|url| url.contains('?'))
            && !at.starts_with(&format!("{items}/"))
    });
    let urls = urls.map(|(at, _)| json::path(&at)).chain(["link next".to_owned()]);
    // `page[after]` in a URL is the argument `page_after`.
    let bracketed = position.name.split_once('_').map(|(outer, inner)| format!("{outer}[{inner}]"));
    let names: Vec<_> = [position.name.clone()].into_iter().chain(bracketed).collect();
    let in_urls =
        urls.flat_map(|url| names.iter().map(move |name| format!("{url} | query {name}")));
    let in_headers = answer.headers.iter().filter(|(name, _)| is_next(name));
    let selected = in_urls
        .chain(in_headers.map(|(name, _)| format!("header {name}")))
        .map(|pointer| Saved { step: page, pointer, item: None })
        .find(|saved| trial.trail.select(saved).is_some_and(|value| value != ""));
    if let Some(saved) = selected {
        return Some(trial.trail.save(saved));
    }
    let next = leaves(body).into_iter().find(|(at, value)| {
        let is_token = value.is_number()
            || value.as_str().is_some_and(|text| !text.is_empty() && !text.contains('?'));
        is_next(at) && is_token && !at.starts_with(&format!("{items}/"))
    });
    let last_id = || {
        let (key, _) = json::identity(all.last()?)
            .filter(|_| position.kind() == "integer" || position.words.len() > 1)?;
        Vocabulary("after since before last")
            .has_any(&position.words)
            .then(|| json::child(&format!("{items}/{}", all.len() - 1), key))
    };
    let pointer = next.map(|(at, _)| at).or_else(last_id)?;
    Some(trial.trail.save(Saved { step: page, pointer, item: None }))
}
