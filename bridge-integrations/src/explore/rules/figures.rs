//! `leak` without text: a read below a refused thing gives figures that follow its owner's changes.

use serde_json::Value;

use super::access::{is_for_administrators, last_access, refusals_around};
use super::{Evidence, Suspicion};
use crate::explore::api::Operation;
use crate::explore::json;
use crate::explore::trail::{Exchange, Purpose};
use crate::explore::words::{IDENTIFIER, PUBLISHING, REVISION, Vocabulary, words};

/// Reads that are made for outsiders.
const OUTWARD: Vocabulary = Vocabulary("preview badge shield availability");
/// Numbers that change by themselves, or with every request.
const VOLATILE: Vocabulary = Vocabulary(
    "at time timestamp date updated modified created took elapsed ms remaining reset expire ttl",
);

/// The numbers in the answer to a read below a thing, unless it has text to judge it by.
pub(crate) fn figures<'a>(operation: &Operation, read: &'a Exchange) -> Vec<(String, &'a Value)> {
    let is_below = operation.reads() && !operation.slots.is_empty() && !operation.tail.is_empty();
    let is_outward = PUBLISHING.has_any(&operation.words) || OUTWARD.has_any(&operation.tail);
    if !is_below || is_outward || !read.is_accepted() || !read.shown.is_empty() {
        return Vec::new();
    }
    let mut leaves = json::leaves(read.body());
    leaves.retain(|(at, value)| {
        let name = words(&json::field(at));
        let is_other = IDENTIFIER.has_last(&name) || REVISION.has_last(&name);
        json::plain(value).parse::<f64>().is_ok() && !is_other && !VOLATILE.has_any(&name)
    });
    leaves
}

pub(super) fn leaks(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let roads = evidence.trail.exchanges.iter();
    let roads = roads.filter(|road| road.status().is_some() && road.step.purpose == Purpose::Other);
    roads.filter_map(|road| leak(evidence, road)).collect()
}

/// The colleague reads twice and gets the same, the owner makes changes, and both then get a new figure.
fn leak(evidence: Evidence<'_>, road: &Exchange) -> Option<Suspicion> {
    let (trail, actor) = (evidence.trail, road.step.actor);
    let thing = *road.step.things.last()?;
    let owner = trail.get(thing).map(|made| made.step.actor).filter(|owner| *owner != actor)?;
    let is_same = |old: &Exchange, actor: usize| {
        old.is_accepted()
            && (old.step.actor, old.step.op, &old.args) == (actor, road.step.op, &road.args)
    };
    let owners = trail.after(road.id()).next().filter(|next| is_same(next, owner))?;
    let mut earlier = trail.before(road.id()).rev().filter(|old| is_same(old, actor));
    let (second, first) = (earlier.next()?, earlier.next()?);
    let since = trail.after(second.id()).take_while(|old| old.id() < road.id());
    let changes: Vec<_> = since.filter(|old| evidence.writes(old) && old.is_accepted()).collect();
    if changes.is_empty()
        || changes.iter().any(|change| change.step.actor != owner)
        || is_for_administrators(evidence, road)
        || last_access(evidence, thing, road).is_some()
    {
        return None;
    }
    let (before, after) = refusals_around(trail, thing, road)?;
    let figures = figures(&evidence.api.operations[road.step.op], road);
    let (at, _) = figures.into_iter().find(|(at, now)| {
        let [first, second, owners] = [first, second, owners].map(|read| read.body().pointer(at));
        first == second
            && second != Some(now)
            && owners == Some(now)
            && !evidence.settings.is_public(evidence.noun(thing), &json::field(at))
    })?;
    let title = format!(
        "`{}` shows figures of {}, such as `{}`, to somebody who is refused it",
        road.tool,
        evidence.one(thing),
        json::path(&at)
    );
    let needed = [first, second, owners, after].into_iter().chain(changes);
    let suspicion = needed.fold(Suspicion::new(road, title), Suspicion::needs);
    let leaked = Some(evidence.noun(thing).to_owned());
    Some(Suspicion { leaked, ..suspicion.expects_denial(before).expects_denial(road) })
}
