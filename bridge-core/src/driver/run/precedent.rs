//! Whether what cannot be found or read now has worked in an earlier run of the job.
//!
//! If it has, the product has changed. If it never has, the job may simply be wrong.

use futures::FutureExt as _;

use super::context::Context;
use super::transcript::Transcript;
use super::writer::WRITE_TIMEOUT;
use crate::base::{Handle, Outcome};
use crate::data::{Check, Deed, HttpRequest, Query, Record, Summary};

/// How many of the latest runs with each outcome are read.
const MAX_RUNS: usize = 3;

/// An earlier run in which the same actions led to this check holding, or, without a check, in
/// which the last of them worked.
pub(super) async fn find(
    cx: &mut Context,
    transcript: &Transcript,
    check: Option<&Check>,
) -> Option<Handle> {
    let query = Query::default().project(cx.order.plan.project().name()).job(cx.job().name());
    for outcome in [Outcome::Passed, Outcome::Completed, Outcome::Failed] {
        let query = query.clone().outcome(outcome).limit(MAX_RUNS);
        let listing = cx.services.store.summaries(&query).map(Ok);
        let runs = cx.deadline.wait(WRITE_TIMEOUT, listing).await.ok()?.ok()?;
        for run in runs.into_iter().filter(Summary::is_counted) {
            let reading = cx.services.record(run.handle).map(Ok);
            let record = cx.deadline.wait(WRITE_TIMEOUT, reading).await.ok()?.ok()?;
            if has_worked(cx, transcript, check, record) {
                return Some(run.handle);
            }
        }
    }
    None
}

fn has_worked(cx: &Context, now: &Transcript, check: Option<&Check>, record: Record) -> bool {
    let reads_the_same = |held: &Check, check: &Check| {
        (&held.subject, &held.path, held.matcher) == (&check.subject, &check.path, check.matcher)
    };
    let held = check.is_none_or(|check| {
        record.checks.iter().any(|one| one.held && reads_the_same(&one.check, check))
    });
    if !held || record.who.actor != cx.actor().0 || record.errand.row != cx.order.row {
        return false;
    }
    // A scenario's arguments hold what it saved, so its script is compared in their place.
    if record.script.is_some() {
        return record.script == cx.prepared.script && record.outcome != Some(Outcome::Failed);
    }
    let (handle, then) = (record.handle, Transcript::of([record]));
    let (actions, earlier) = (now.actions_as_meant(), then.actions_as_meant());
    let got_further = earlier.len() > actions.len()
        || !then.deeds().any(|deed| matches!(deed, Deed::Broke { .. }));
    let routes = |steps: &Transcript, run: Handle| -> Vec<String> {
        steps.requests().map(|request| route(request).replace(run.as_str(), "")).collect()
    };
    let (routes, earlier_routes) = (routes(now, cx.site.scope().handle()), routes(&then, handle));
    // A job that now does less than it did never asked for what its check reads.
    let is_same = if check.is_some() { earlier == actions } else { earlier.starts_with(&actions) };
    is_same && got_further && routes.iter().all(|route| earlier_routes.contains(route))
}

/// A request's method and path, which are the manifest's and not the job's.
fn route(request: &HttpRequest) -> String {
    let path = request.url.splitn(4, '/').nth(3).unwrap_or_default();
    format!("{} {}", request.method, path.split('?').next().unwrap_or_default())
}
