//! A control run: the same errand without the actor's habits, which tells their doing from the
//! product's.

use std::sync::Weak;

use futures::future::BoxFuture;
use tokio::time::timeout;

use super::Accepted;
use super::context::Context;
use super::transcript::Transcript;
use super::writer::WRITE_TIMEOUT;
use crate::data::{Action, Habits, Record, Script, Summary};
use crate::define::{Decider, Job};
use crate::driver::{CleanupThread, Control, Order};

/// What the one control run of a finding showed, if it is safe to make one and it settled anything.
/// `defect` is the key that the finding has as a defect.
pub(super) async fn settle(
    cx: &mut Context,
    cleanup: &Weak<CleanupThread>,
    transcript: &Transcript,
    defect: &str,
) -> Option<Control> {
    let once = cx.services.lessons.control(&subject(cx), defect);
    let control = once.get_or_try_init(|| async {
        let run = make(cx, cleanup, transcript).await.ok_or(())?;
        let is_settled = run.passed() || run.findings().any(|finding| finding.key == defect);
        is_settled.then_some(Control { run: run.handle, passed: run.passed() }).ok_or(())
    });
    control.await.ok().copied()
}

/// The record of a new control run, if it is safe to make one.
pub(super) async fn record(
    cx: &mut Context,
    cleanup: &Weak<CleanupThread>,
    transcript: &Transcript,
) -> Option<Record> {
    let run = make(cx, cleanup, transcript).await?;
    timeout(WRITE_TIMEOUT, cx.services.record(run.handle)).await.ok()?.ok()
}

async fn make(
    cx: &mut Context,
    cleanup: &Weak<CleanupThread>,
    transcript: &Transcript,
) -> Option<Summary> {
    let playing = play(cx, cleanup, order(cx, transcript)?);
    let run = playing.await?;
    cx.push_returns(run.leases_held.clone());
    Some(run)
}

/// Takes note of a run that needed no control: it passed, or failed for a clean typist.
pub(super) fn note_result(cx: &Context, passed: bool) {
    if cx.order.replay_of.is_none() {
        cx.services.lessons.contradict(|| subject(cx), passed);
    }
}

/// The runs for which one control run speaks.
fn subject(cx: &Context) -> String {
    let project = cx.order.plan.project();
    let (job, actor) = (cx.job().name(), cx.actor().0);
    serde_json::json!([project.name(), project.address(), job, actor, cx.order.row]).to_string()
}

fn order(cx: &Context, transcript: &Transcript) -> Option<Order> {
    let plan = &cx.order.plan;
    let job = Job {
        habits: Some(Habits::default()),
        evaluate: Vec::new(),
        decider: Decider::Checks,
        ..plan.job().clone()
    };
    let script = match plan.agent().script() {
        Some(script) => script.clone(),
        None if transcript.lacks_a_secret() || transcript.has_approvals() => return None,
        None => Script::from_iter(transcript.actions_as_meant()),
    };
    let tools = plan.project().integration().tools();
    let only_reads_or_talks = |action: &Action| match action {
        Action::Say { .. } => true,
        Action::Call { tool, .. } => tools.is_some_and(|tools| tools.only_reads(tool)),
        Action::Note(_) => false,
        other => !other.reaches_product(),
    };
    let mut actions =
        script.steps().iter().flat_map(|step| step.parts()).flat_map(|one| &one.action);
    if job.device_uri.is_some() || !actions.all(only_reads_or_talks) {
        return None;
    }
    let job = job.agent(script);
    let Order { actor, row, after, .. } = cx.order.clone();
    let order = cx.order.part(&plan.project().define(job).ok()?, cx.as_parent());
    Some(Order { actor, row, after, replay_of: Some(cx.site.scope().handle()), ..order })
}

/// Boxed, since a run's future would otherwise contain itself.
fn play(
    cx: &Context,
    cleanup: &Weak<CleanupThread>,
    order: Order,
) -> BoxFuture<'static, Option<Summary>> {
    let (services, cleanup) = (cx.services.clone(), cleanup.upgrade());
    Box::pin(async move {
        let accepted = Accepted::open(&services, &cleanup?, order).await.ok()?;
        Some(accepted.spawn().await)
    })
}
