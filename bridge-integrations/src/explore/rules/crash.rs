//! `crash`: a 5xx, a dropped connection, or no answer.

use super::{Evidence, Suspicion};
use crate::explore::api::Place;
use crate::explore::json;
use crate::explore::trail::{Ending, Exchange, Oddity, Purpose};
use crate::explore::trial::{LARGE, MIXED, NEGATIVE, STALE_ID, TOO_LARGE, ZERO};
use crate::explore::words::{IDENTIFIER, words};

pub(super) fn crashes(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let mut failures: Vec<_> =
        evidence.trail.exchanges.iter().filter(|old| !old.is_accepted()).collect();
    // The plainest case of a cause names its finding.
    failures.sort_by_key(|old| old.step.oddity.as_ref().map(|oddity| oddity.what == MIXED));
    failures.into_iter().filter_map(|exchange| crash(evidence, exchange)).collect()
}

fn crash(evidence: Evidence<'_>, exchange: &Exchange) -> Option<Suspicion> {
    let what = match (exchange.answer.ending, exchange.status()) {
        // "Not implemented" is an answer that the product chose.
        (Ending::Failed, Some(501)) => return None,
        (Ending::Failed, Some(status)) => format!("answers {status}"),
        (Ending::Failed, None) => "fails".to_owned(),
        (Ending::Dropped, _) if follows_failure(evidence, exchange) => return None,
        (Ending::Dropped, _) => "drops the connection".to_owned(),
        (Ending::Hung, _) => "does not answer".to_owned(),
        _ => return None,
    };
    let tool = &exchange.tool;
    let mut suspicion = Suspicion::new(exchange, format!("`{tool}` {what}"));
    let breaking = breaking_mistake(evidence, exchange);
    let stored = breaking.map_or_else(|| stored_mistakes(evidence, exchange), |one| vec![one]);
    if let Some(oddity) = &exchange.step.oddity {
        suspicion.title += &format!(" when given {}", told(oddity));
        suspicion.causes = causes(evidence, exchange, oddity);
    } else if let [(write, oddity)] = stored[..] {
        let how = if write.is_accepted() { "accepted" } else { "was given" };
        suspicion.title += &format!(" after `{}` {how} {}", write.tool, told(oddity));
        suspicion.needs.extend(breaking.map(|(write, _)| write.id()));
        suspicion.causes = vec![stored_cause(write, oddity)];
    } else if has_unusual_text(exchange) {
        suspicion.title += " when given unusual text";
        suspicion.causes.clear();
    }
    suspicion.causes.extend(has_unusual_text(exchange).then(|| format!("{tool} unusual text")));
    suspicion.broader.extend(stored.iter().map(|(write, oddity)| stored_cause(write, oddity)));
    suspicion.broader.push(tool.clone());
    if evidence.api.operations[exchange.step.op].fields.is_empty()
        && !evidence.trail.exchanges.iter().any(|other| other.step.made.is_some())
    {
        suspicion.doubt =
            Some("it fails whatever is done, so this deployment may not be set up for it");
    }
    if matches!(exchange.status(), Some(502..=504)) {
        suspicion.doubt = Some("that status says that something behind the product is away");
        suspicion.causes = vec![what];
    }
    Some(suspicion)
}

/// Some servers close the connection after a failure, and do not say so.
fn follows_failure(evidence: Evidence<'_>, exchange: &Exchange) -> bool {
    let last = evidence.trail.before(exchange.id()).next_back();
    last.is_some_and(|last| last.answer.ending == Ending::Failed)
}

fn told(oddity: &Oddity) -> String {
    match json::field(&oddity.pointer) {
        field if field.is_empty() => oddity.what.to_owned(),
        field => format!("{} in `{field}`", oddity.what),
    }
}

/// One mistake has one cause, in whichever operation on the same things it is met.
fn causes(evidence: Evidence<'_>, exchange: &Exchange, oddity: &Oddity) -> Vec<String> {
    let (tool, field, odd) = (&exchange.tool, json::field(&oddity.pointer), oddity.what);
    if field.is_empty() {
        return vec![format!("{tool} {odd}")];
    }
    let operation = &evidence.api.operations[exchange.step.op];
    let family = operation.slots.first().map_or(&operation.path, |slot| &slot.collection);
    let odd = if odd == "blank text" { "empty text" } else { odd };
    let described = operation.all_fields().into_iter().find(|it| it.pointer == oddity.pointer);
    let is_id = IDENTIFIER.has_last(&words(&field))
        || described.is_some_and(|field| !evidence.api.referred(field).is_empty());
    let names_nothing = is_id && [LARGE, ZERO, NEGATIVE].contains(&odd);
    let stale = names_nothing.then(|| format!("{tool} {STALE_ID}"));
    let wider = match described.map(|field| field.place) {
        // The database's type for ids is too small for it.
        _ if odd == TOO_LARGE && is_id => Some(format!("id {odd}")),
        Some(Place::Header) => Some(format!("header {odd}")),
        Some(Place::Query) => Some(format!("query {field} {odd}")),
        Some(Place::Path) if field != "id" => Some(format!("{family} {field}")),
        Some(Place::Body) => {
            operation.makes.map(|kind| format!("new {} {field}", evidence.api.kinds[kind].noun))
        }
        _ => None,
    };
    let own =
        [format!("{tool} {field}"), format!("{tool} {odd}"), format!("{family} {field} {odd}")];
    own.into_iter().chain(wider).chain(stale).collect()
}

/// The mistake since which every look at one of a step's things has failed. The product may have
/// refused it, and kept it all the same.
fn breaking_mistake<'a>(
    evidence: Evidence<'a>,
    exchange: &Exchange,
) -> Option<(&'a Exchange, &'a Oddity)> {
    exchange.step.things.iter().find_map(|thing| {
        let looks = evidence
            .trail
            .before(exchange.id() + 1)
            .rev()
            .filter(|old| old.is(Purpose::View, *thing));
        let first = looks.take_while(|look| look.answer.ending == Ending::Failed).last()?;
        let write = evidence.trail.before(first.id()).rfind(|old| evidence.writes(old))?;
        let is_on_it = write.id() == *thing || write.step.things.contains(thing);
        Some((write, write.step.oddity.as_ref().filter(|_| is_on_it)?))
    })
}

/// The mistakes that the product took into the things of a step. One may break all later calls.
fn stored_mistakes<'a>(
    evidence: Evidence<'a>,
    exchange: &Exchange,
) -> Vec<(&'a Exchange, &'a Oddity)> {
    let is_in_things =
        |old: &&Exchange| exchange.step.things.contains(&old.step.subject.unwrap_or(old.id()));
    let writes = evidence
        .trail
        .before(exchange.id())
        .filter(|old| old.is_accepted() && evidence.writes(old));
    writes.filter(is_in_things).filter_map(|old| Some((old, old.step.oddity.as_ref()?))).collect()
}

fn stored_cause(write: &Exchange, oddity: &Oddity) -> String {
    format!("{} stores {}", write.tool, oddity.pointer)
}

fn has_unusual_text(exchange: &Exchange) -> bool {
    let mut is_unusual = false;
    json::texts(&exchange.args, &mut |text| {
        is_unusual |= !text.is_ascii() || text.contains(['\'', '(', '[', '%']) || text.len() > 1000;
    });
    is_unusual
}
