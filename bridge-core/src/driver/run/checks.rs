//! Sealing checks before the first step, and judging them. Only this file asks the oracle.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::context::Context;
use super::stop::Stop;
use crate::base::Fault;
use crate::data::{
    Check, Flag, Identity, Judged, Operand, Path, Question, Sealed, Subject, narrow,
};

/// One of the job's `expect` checks.
pub(super) struct Expectation {
    /// As the job has it. That is the same in every run, so it names a finding.
    pub(super) written: Check,
    pub(super) sealed: Sealed,
}

/// Fixes every check with its value, and decides whether the test is fair.
pub(super) async fn seal(
    cx: &mut Context,
    who: &Identity,
    given: Vec<Check>,
    expect: Vec<Check>,
) -> Result<Vec<Expectation>, Stop> {
    for check in given {
        let value = value_of(cx, who, &check).await?;
        let sealed = sealed(cx, check, value)?;
        let judged = judge(cx, who, &sealed).await?;
        cx.prepared.given.push(judged.clone());
        if !judged.held {
            return Err(
                cx.unfair(Stop::unfair(format!("a `given` did not hold: {}", judged.detail)))
            );
        }
    }
    let (plan, mut expectations, mut held_already) =
        (cx.order.plan.clone(), Vec::new(), Vec::new());
    let has_company = expect.len() > 1 || plan.job().actors.len() > 1;
    for (check, written) in expect.into_iter().zip(plan.job().expectations()) {
        let value = value_of(cx, who, &check).await?;
        // From one actor among several, such as an editor, nothing may be hidden.
        if check.subject == Subject::Shown && has_company && check.matcher.is_vacuous(&value) {
            continue;
        }
        let sealed = sealed(cx, check, value)?;
        if let Subject::Oracle(question) = &sealed.check.subject {
            // What the episode is to make may not be there to ask about yet.
            let before = ask_oracle(cx, who, question).await;
            held_already.push(before.is_ok_and(|found| sealed.judge_value(&found).held));
        }
        cx.prepared.expect.push(sealed.clone());
        expectations.push(Expectation { written, sealed });
    }
    cx.deadline.check().map_err(|why| cx.deadline.stop(why))?;
    cx.prepared.fair = Some(true);
    cx.trail.observe_for(&cx.prepared.expect);
    if !held_already.is_empty() && held_already.into_iter().all(|held| held) {
        cx.trail.doubt(Flag::DoingNothingWouldPass);
    }
    Ok(expectations)
}

/// Judges a check on what the product showed, or asks the oracle until it holds or its time is up.
pub(super) async fn judge(
    cx: &mut Context,
    who: &Identity,
    sealed: &Sealed,
) -> Result<Judged, Stop> {
    let Subject::Oracle(question) = &sealed.check.subject else {
        return Ok(cx.trail.observed().judge(sealed));
    };
    let (start, mut pause) = (Instant::now(), Duration::from_millis(50));
    loop {
        let judged = ask_oracle(cx, who, question).await.map(|mut found| {
            let held = sealed.judge_value(&found).held;
            cx.site.scope().scrubber().value(&mut found);
            Judged { held, ..sealed.judge_value(&found) }
        });
        let left = sealed.check.within.unwrap_or_default().saturating_sub(start.elapsed());
        if left.is_zero() || judged.as_ref().is_ok_and(|judged| judged.held) {
            return judged;
        }
        cx.deadline.sleep(pause.min(left)).await?;
        pause = Duration::from_secs(1).min(pause * 2);
    }
}

async fn value_of(cx: &mut Context, who: &Identity, check: &Check) -> Result<Value, Stop> {
    match &check.operand {
        Operand::Value(value) => Ok(value.clone()),
        Operand::Oracle(question) => {
            narrow(&ask_oracle(cx, who, question).await?, question.path.as_deref()).map_err(|why| {
                cx.unfair(Stop::unfair(format!("there is nothing to compare with: {why}")))
            })
        }
    }
}

fn sealed(cx: &mut Context, check: Check, value: Value) -> Result<Sealed, Stop> {
    if check.matcher.is_vacuous(&value) {
        return Err(
            cx.unfair(Stop::unfair(format!("the value is empty in the check that {check}")))
        );
    }
    let bad_path = check.path.as_ref().and_then(|path| path.parse::<Path>().err());
    match check.test(&value).err().or(bad_path) {
        Some(problem) => {
            Err(Stop::errored(format!("it cannot be checked that {check}: {problem}")))
        }
        None => Ok(Sealed { check, value }),
    }
}

/// The oracle gets the actor and the question, and nothing of the episode.
async fn ask_oracle(cx: &mut Context, who: &Identity, question: &Question) -> Result<Value, Stop> {
    let asking = async {
        let oracle = cx.order.plan.project().integration().oracle();
        let oracle = oracle.ok_or_else(|| Fault::ours("the integration has none"))?;
        let answer = oracle.ask(&cx.site, who, &question.oracle, &question.args).await;
        answer.map_err(|fault| fault.context(format_args!("`{}`", question.oracle)))
    };
    cx.deadline.request("asking the oracle", asking).await
}
