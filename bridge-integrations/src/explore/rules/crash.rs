//! `crash`: a 5xx, a dropped connection, or no answer.

use super::{Evidence, Suspicion};
use crate::explore::api::Place;
use crate::explore::json;
use crate::explore::trail::{Ending, Exchange};
use crate::explore::trial::MIXED;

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
        (Ending::Dropped, _) => "drops the connection".to_owned(),
        (Ending::Hung, _) => "does not answer".to_owned(),
        _ => return None,
    };
    let tool = &exchange.tool;
    let mut suspicion = Suspicion::new(exchange, format!("`{tool}` {what}"));
    if let Some(oddity) = &exchange.step.oddity {
        let (field, odd) = (json::field(&oddity.pointer), oddity.what);
        suspicion.causes = vec![format!("{tool} {odd}")];
        suspicion.broader = Some(tool.clone());
        suspicion.title += &format!(" when given {odd}");
        if !field.is_empty() {
            suspicion.title += &format!(" in `{field}`");
            suspicion.causes.splice(..0, [format!("{tool} {field}")]);
            // One mistake that several operations on the same things meet has one cause.
            let operation = &evidence.api.operations[exchange.step.op];
            let family = operation.slots.first().map_or(&operation.path, |slot| &slot.collection);
            suspicion.causes.insert(2, format!("{family} {field} {odd}"));
            if operation.field(&field).is_some_and(|field| field.place == Place::Header) {
                suspicion.causes.push(format!("header {odd}"));
            }
            let made = operation.makes.filter(|_| {
                operation.field(&field).is_some_and(|field| field.place == Place::Body)
            });
            suspicion
                .causes
                .extend(made.map(|kind| format!("new {} {field}", evidence.api.kinds[kind].noun)));
        }
    }
    if evidence.api.operations[exchange.step.op].fields.is_empty()
        && !evidence.trail.exchanges.iter().any(|other| other.step.made.is_some())
    {
        suspicion.doubt =
            Some("it fails whatever is done, so this deployment may not be set up for it");
    } else if matches!(exchange.status(), Some(502..=504)) {
        suspicion.doubt = Some("that status says that something behind the product is away");
    }
    Some(suspicion)
}
