//! `leak` and `foreign-write`: the product refuses an actor a thing, and contradicts itself.

use super::{Evidence, Expectation, Suspicion};
use crate::explore::api::Verb;
use crate::explore::json;
use crate::explore::marker::Marker;
use crate::explore::trail::{Exchange, Purpose, StepId};
use crate::explore::words::{SHARING, Vocabulary};

pub(super) fn leaks(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let roads =
        evidence.trail.exchanges.iter().filter(|road| !is_for_administrators(evidence, road));
    roads
        .filter_map(|road| road.shown.iter().find_map(|marker| leak(evidence, road, *marker)))
        .collect()
}

/// An administrator's own door is no contradiction.
fn is_for_administrators(evidence: Evidence<'_>, road: &Exchange) -> bool {
    Vocabulary("admin moderation").has_any(&evidence.api.operations[road.step.op].words)
}

fn leak(evidence: Evidence<'_>, road: &Exchange, marker: Marker) -> Option<Suspicion> {
    let (trail, actor) = (evidence.trail, road.step.actor);
    let write = trail.before(road.id()).find(|old| old.sent.contains(&marker))?;
    if write.step.actor == actor || !write.is_accepted() {
        return None;
    }
    let thing = match write.step.purpose {
        Purpose::Create => write.id(),
        Purpose::Update => write.step.subject?,
        _ => return None,
    };
    let (_, pointer) = write.wrote.iter().find(|(written, _)| *written == marker)?;
    let (field, noun) = (json::field(pointer), evidence.noun(thing));
    // What the actor has sent, or the owner has copied into another thing, is no secret.
    let is_spent = trail.after(write.id()).take_while(|old| old.id() <= road.id()).any(|old| {
        let copies =
            || evidence.writes(old) && old.is_accepted() && !old.step.things.contains(&thing);
        old.sent.contains(&marker) && (old.step.actor == actor || copies())
    });
    if is_spent || evidence.settings.is_public(noun, &field) {
        return None;
    }
    let (before, after) = refusals(evidence, thing, road)?;
    let mut suspicion = Suspicion::new(road, String::new()).needs(write);
    let mut when = "";
    if let Some(access) = last_access(evidence, thing, road) {
        let withdrawal = trail
            .after(access.id())
            .find(|old| old.step.purpose == Purpose::Unshare && old.is_accepted())?;
        let since = trail.after(withdrawal.id()).find(|old| {
            old.step.actor == actor && old.step.purpose == Purpose::View && old.is_denied()
        });
        let since = since.filter(|refusal| refusal.id() < write.id())?;
        suspicion = suspicion.needs(withdrawal).needs(since);
        when = " after access was taken away";
    }
    suspicion.title = format!(
        "`{}` shows the `{field}` of {} to somebody who is refused it{when}",
        road.tool,
        evidence.one(thing)
    );
    if evidence.api.operations[road.step.op].searches() {
        suspicion.control = Some((write.step.actor, evidence.text(marker)));
    }
    suspicion.leaked = Some(noun.to_owned());
    // The thing itself holds the text, so the refusal is about this text.
    let held = trail
        .after(write.id())
        .find(|old| old.is(Purpose::View, thing) && old.step.actor != actor && old.shows(marker))?;
    let suspicion = suspicion.needs(held).expects_denial(before).needs(after);
    Some(suspicion.expects(road, Expectation::Lacks(evidence.text(marker))).lagging())
}

/// The actor's looks at a thing just before and just after a step, if both were refused.
fn refusals<'a>(
    evidence: Evidence<'a>,
    thing: StepId,
    road: &Exchange,
) -> Option<(&'a Exchange, &'a Exchange)> {
    let is_look =
        |old: &&Exchange| old.is(Purpose::View, thing) && old.step.actor == road.step.actor;
    let before = evidence.trail.before(road.id()).rfind(is_look)?;
    let after = evidence.trail.after(road.id()).find(is_look)?;
    (before.is_denied() && after.is_denied()).then_some((before, after))
}

/// The last sign before a step that its actor had a right to the thing: a look that was allowed,
/// a share, or a colleague's write that names the actor.
fn last_access<'a>(evidence: Evidence<'a>, thing: StepId, road: &Exchange) -> Option<&'a Exchange> {
    let named = format!("{{{{actors.{}.", road.actor);
    evidence.trail.before(road.id()).filter(|old| old.is_accepted()).rfind(|old| {
        match old.step.purpose {
            Purpose::Share => true,
            Purpose::Unshare => false,
            _ if old.step.actor == road.step.actor => old.is(Purpose::View, thing),
            _ => evidence.writes(old) && old.step.args.to_string().contains(&named),
        }
    })
}

pub(super) fn foreign_writes(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let writes = evidence
        .trail
        .exchanges
        .iter()
        .filter(|write| evidence.writes(write) && write.is_accepted());
    let writes = writes.filter(|write| !is_for_administrators(evidence, write));
    writes.filter_map(|write| foreign_write(evidence, write)).collect()
}

fn foreign_write(evidence: Evidence<'_>, write: &Exchange) -> Option<Suspicion> {
    let (trail, actor, tool) = (evidence.trail, write.step.actor, &write.tool);
    let mut later = trail.after(write.id()).take_while(|next| !evidence.writes(next));
    let view = later.find(|next| next.step.purpose == Purpose::View && next.step.actor != actor)?;
    let thing = view
        .step
        .subject
        .filter(|thing| trail.get(*thing).is_some_and(|made| made.step.actor != actor))?;
    let is_look = |old: &&Exchange| old.is(Purpose::View, thing) && old.step.actor == actor;
    let refusal = trail.before(write.id()).rfind(is_look).filter(|look| look.is_denied())?;
    let was_there = trail
        .before(write.id())
        .rfind(|old| old.is(Purpose::View, thing) && old.step.actor != actor)
        .filter(|old| old.is_accepted())?;
    if last_access(evidence, thing, write).is_some_and(|access| {
        !trail
            .after(access.id())
            .any(|old| old.step.purpose == Purpose::Unshare && old.id() < refusal.id())
    }) {
        return None;
    }
    let one = evidence.one(thing);
    let suspect = |deed: &str| {
        let title = format!("`{tool}` lets somebody who is refused {one} {deed}");
        Suspicion::new(view, title).blaming(write).expects_denial(refusal).needs(was_there)
    };
    let operation = &evidence.api.operations[write.step.op];
    let has_read = evidence.api.operations[view.step.op].item().is_some();
    let own = was_there
        .shown
        .iter()
        .find(|marker| trail.get(thing).is_some_and(|made| made.sent.contains(marker)));
    let is_gone = view.is_denied()
        || (!has_read && own.is_some_and(|marker| view.is_accepted() && !view.shows(*marker)));
    if is_gone && (operation.verb == Verb::Delete || write.step.things.contains(&thing)) {
        let expectation = match own.filter(|_| !has_read || view.status().is_none()) {
            Some(marker) => Expectation::Contains(evidence.text(*marker)),
            None => Expectation::Status(vec![was_there.status()?]),
        };
        return Some(suspect("delete it").expects(view, expectation));
    }
    // A thing may rightly show what others have added to it or made from it.
    let adds = write.step.purpose == Purpose::Create
        && write.step.oddity.as_ref().is_none_or(|odd| odd.what != "a name that is taken");
    if let Some((marker, _)) = write.wrote.iter().find(|(marker, _)| {
        view.shows(*marker) && !adds && (has_read || write.step.purpose == Purpose::Update)
    }) {
        return Some(
            suspect("change it").expects(view, Expectation::Lacks(evidence.text(*marker))),
        );
    }
    let next = trail.after(write.id()).take_while(|next| !evidence.writes(next)).find(is_look)?;
    let grants = SHARING.has_any(&operation.words)
        && write.step.things.contains(&thing)
        && next.is_accepted()
        && next.status().is_some();
    grants.then(|| Suspicion {
        step: next.id(),
        ..suspect("give themselves access").expects_denial(next)
    })
}
