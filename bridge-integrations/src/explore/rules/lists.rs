//! `undead` and `paging`: lists that disagree with a deletion, or with themselves.

use serde_json::Value;

use super::{Evidence, Expectation, Suspicion};
use crate::explore::json;
use crate::explore::marker::Marker;
use crate::explore::trail::{Exchange, Purpose};
use crate::explore::words::{Vocabulary, words};

pub(super) fn undead(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let trail = evidence.trail;
    let deletions = trail.exchanges.iter().filter(|delete| {
        delete.step.purpose == Purpose::Delete
            && delete.is_accepted()
            && delete.status() != Some(202)
    });
    let mut found = Vec::new();
    for delete in deletions {
        let lists = trail.after(delete.id()).take_while(|next| !evidence.writes(next));
        found.extend(
            lists
                .filter(|list| list.step.purpose == Purpose::List)
                .filter_map(|list| still_listed(evidence, delete, list)),
        );
    }
    found
}

fn still_listed(evidence: Evidence<'_>, delete: &Exchange, list: &Exchange) -> Option<Suspicion> {
    let (trail, thing) = (evidence.trail, delete.step.subject?);
    let earlier = trail
        .before(delete.id())
        .rfind(|old| old.step.op == list.step.op && old.args == list.args)?;
    let made = trail.get(thing)?.body();
    let identity = made.pointer(&json::subject(made)).and_then(json::identity).map(|(_, id)| id);
    // The latest text, since what a race left of the earlier may differ in a repeat.
    let writes = trail
        .before(delete.id())
        .rev()
        .filter(|old| old.id() == thing || old.is(Purpose::Update, thing));
    let (write, marker) = writes
        .flat_map(|write| write.wrote.iter().map(move |(marker, _)| (write, *marker)))
        .find(|(_, marker)| {
            let item = |list| listed(evidence, list, identity, *marker);
            item(earlier).zip(item(list)).is_some_and(|(before, after)| is_unmarked(before, after))
        })?;
    let title = format!(
        "`{}` still lists {} that `{}` has deleted",
        list.tool,
        evidence.one(thing),
        delete.tool
    );
    let mut suspicion = Suspicion::new(list, title)
        .needs(write)
        .expects(earlier, Expectation::Contains(evidence.text(marker)));
    suspicion.causes = vec![format!("{} {}", list.tool, delete.tool)];
    if !evidence.api.operations[list.step.op].searches() {
        suspicion.causes.push(delete.tool.clone());
    }
    suspicion = match delete.status() {
        Some(status) => suspicion.expects(delete, Expectation::Status(vec![status])),
        None => suspicion.needs(delete),
    };
    Some(suspicion.expects(list, Expectation::Lacks(evidence.text(marker))).lagging())
}

/// A thing as an item of a list, or of a list within another thing.
fn listed<'a>(
    evidence: Evidence<'_>,
    list: &'a Exchange,
    id: Option<&Value>,
    marker: Marker,
) -> Option<&'a Value> {
    let Some(id) = id else { return evidence.trail.item(list.body(), marker) };
    let names_it = |item: &&Value| {
        item.as_object().is_some_and(|fields| fields.values().any(|value| value == id))
    };
    let is_it = |item: &&Value| {
        json::identity(item).is_some_and(|(_, own)| own == id)
            && Marker::in_value(item, &evidence.trail.nonce).contains(&marker)
    };
    // The item of a search may have an id of its own. That of another kind of thing only refers to it.
    let is_search = evidence.api.operations[list.step.op].searches();
    let found = evidence.trail.item(list.body(), marker).filter(|item| is_search && names_it(item));
    found.or_else(|| json::all_items(list.body()).into_iter().rfind(is_it))
}

/// Whether nothing in an item says that it is now in the trash.
fn is_unmarked(before: &Value, after: &Value) -> bool {
    let is_incidental =
        |at: &str| Vocabulary("updated modified version revision score").has_any(&words(at));
    json::leaves(after)
        .into_iter()
        .all(|(at, value)| before.pointer(&at) == Some(value) || is_incidental(&at))
}

pub(super) fn paging(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let is_page = |exchange: &Exchange| matches!(exchange.step.purpose, Purpose::Page(_));
    let walks = evidence.trail.exchanges.chunk_by(|one, next| is_page(one) && is_page(next));
    walks
        .filter(|pages| pages.len() > 1)
        .filter_map(|pages| skipped_or_repeated(evidence, pages))
        .collect()
}

/// The place and the value of each item's id.
fn ids(list: &Exchange) -> Option<Vec<(String, &Value)>> {
    let (at, items) = json::items(list.body()).filter(|_| list.is_accepted())?;
    let ids = items.iter().enumerate().map(|(index, item)| {
        json::identity(item).map(|(key, id)| (json::child(&format!("{at}/{index}"), key), id))
    });
    ids.collect()
}

fn skipped_or_repeated(evidence: Evidence<'_>, pages: &[Exchange]) -> Option<Suspicion> {
    let (trail, first) = (evidence.trail, pages.first()?);
    let Purpose::Page(size) = first.step.purpose else { return None };
    let is_whole =
        |other: &&Exchange| other.step.purpose == Purpose::List && other.step.op == first.step.op;
    let (before, after) =
        (trail.before(first.id()).rfind(is_whole)?, trail.after(first.id()).find(is_whole)?);
    // Items that tie may come in another order each time.
    let (whole, again) = (ids(before)?, ids(after)?);
    let is_in_both = |(_, id): &(String, &Value)| again.iter().any(|(_, other)| other == id);
    if whole.len() != again.len() || !whole.iter().all(is_in_both) {
        return None;
    }
    let (mut walked, mut is_finished, mut previous) = (Vec::new(), false, Vec::new());
    let mut last_body = None;
    for page in pages {
        let Some(ids) = ids(page) else { break };
        // A product may ignore the size, or answer with its last page for ever.
        if size.is_some_and(|size| ids.len() > size + usize::from(!walked.is_empty())) {
            return None;
        }
        is_finished = ids.is_empty();
        let is_all = whole.iter().all(|(_, id)| walked.iter().any(|(_, _, other)| other == id));
        if ids == previous && (is_all || last_body == Some(page.body())) {
            break;
        }
        last_body = Some(page.body());
        walked.extend(ids.iter().cloned().map(|(at, id)| (page, at, id)));
        previous = ids;
    }
    let is_repeat = |index: &usize| {
        walked[..*index]
            .iter()
            .any(|old| old.2 == walked[*index].2 && old.0.id() != walked[*index].0.id())
    };
    let repeated = (0..walked.len()).find(is_repeat);
    let is_walked = |id: &Value| walked.iter().any(|(_, _, other)| *other == id);
    // Of a walk that stopped early, only what lies before an item that it saw counts as skipped.
    let is_ordered = whole == again
        && walked
            .iter()
            .filter_map(|(_, _, id)| whole.iter().position(|(_, other)| other == id))
            .is_sorted();
    let reach = whole.iter().rposition(|(_, id)| is_walked(id)).filter(|_| is_ordered).unwrap_or(0);
    let is_skipped =
        whole[..if is_finished { whole.len() } else { reach }].iter().any(|(_, id)| !is_walked(id));
    if walked.is_empty() || (repeated.is_none() && !is_skipped) {
        return None;
    }
    let what = if repeated.is_some() { "repeats" } else { "skips" };
    let title = format!(
        "`{}` {what} an item from page to page, though the list did not change",
        first.tool
    );
    let mut suspicion = Suspicion::new(first, title).needs(before).needs(after);
    suspicion.needs.extend(pages.iter().map(Exchange::id));
    let is_listed = |old: &&Exchange| {
        old.step.made.is_some_and(|kind| evidence.api.kinds[kind].list == Some(first.step.op))
            || (old.step.made.is_some()
                && old.wrote.iter().any(|(marker, _)| before.shows(*marker)))
    };
    suspicion.needs.extend(trail.before(first.id()).filter(is_listed).map(Exchange::id));
    let Some(size) = size else {
        let (page, at, _) = &walked[repeated?];
        let marker =
            *Marker::in_value(page.body().pointer(json::parent(at))?, &trail.nonce).last()?;
        return Some(suspicion.expects(page, Expectation::Lacks(evidence.text(marker))));
    };
    // Each page should hold its part of the whole list.
    for (index, (in_whole, _)) in whole.iter().enumerate().take(size * pages.len()) {
        let (items, key) = (json::parent(json::parent(in_whole)), json::field(in_whole));
        let at = json::child(&format!("{items}/{}", index % size), &key);
        suspicion = suspicion
            .expects(&pages[index / size], Expectation::SameAs(at, before.id(), in_whole.clone()));
        if walked.get(index).is_none_or(|(_, _, id)| *id != whole[index].1) {
            break;
        }
    }
    Some(suspicion)
}
