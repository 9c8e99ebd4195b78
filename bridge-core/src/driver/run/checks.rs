//! Sealing checks before the first step, and judging them. Only this file asks the oracle.

use std::ops::ControlFlow;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::context::Context;
use super::prepare::filled_in;
use super::stop::Stop;
use super::throttle::Backoff;
use crate::base::{Fault, FaultKind};
use crate::data::{
    Check, Flag, Judged, Matcher, Operand, Path, Question, Sealed, Subject, is_error_report, narrow,
};
use crate::define::{Bindings, Filler};

/// One of the job's `expect` checks.
pub(super) struct Expectation {
    written: Check,
    /// `None` for one that takes a saved value, and so is sealed as a template.
    sealed: Option<Sealed>,
}

/// A check that has been judged.
pub(super) struct Checked {
    /// The check as the job has it. That is the same in every run, so it names a finding.
    pub(super) written: Value,
    pub(super) judged: Judged,
    /// The turn of its step, if it is on one.
    pub(super) turn: Option<u32>,
}

/// Fixes every check with its value, and decides whether the test is fair.
pub(super) async fn seal(cx: &mut Context, bindings: &Bindings) -> Result<Vec<Expectation>, Stop> {
    let plan = cx.order.plan.clone();
    let (job, mut expectations, mut held_already) = (plan.job(), Vec::new(), Vec::new());
    let fill = |check: &Check| {
        filled_in(Filler::bound(job, bindings), |filler| filler.check(check.clone()))
    };
    for check in &job.given {
        let sealed = seal_one(cx, fill(check)?).await?;
        let judged = judge(cx, &sealed).await?;
        cx.prepared.given.push(judged.clone());
        if !judged.held {
            return Err(
                cx.unfair(Stop::unfair(format!("a `given` did not hold: {}", judged.detail)))
            );
        }
    }
    let has_company = job.expectations().count() > 1 || job.actors.len() > 1;
    for written in job.expectations() {
        let filler = Filler::bound(job, bindings);
        let template = filler.check(written.clone());
        if filler.missing().iter().any(|missing| missing.source == "saved") {
            cx.prepared.expect.push(Sealed { check: template, value: Value::Null });
            expectations.push(Expectation { written, sealed: None });
            continue;
        }
        let check = fill(&written)?;
        let value = value_of(cx, &check).await?;
        // From one actor among several, such as an editor, nothing may be hidden.
        if check.is_leak_check() && has_company && check.matcher.is_vacuous(&value) {
            continue;
        }
        let sealed = sealed(cx, check, value)?;
        if let Subject::Oracle(question) = &sealed.check.subject {
            // What the episode is to make may not be there to ask about yet.
            let before = ask_oracle(cx, question).await;
            held_already.push(before.is_ok_and(|found| sealed.judge_value(&found).held));
        }
        cx.prepared.expect.push(sealed.clone());
        expectations.push(Expectation { written, sealed: Some(sealed) });
    }
    cx.deadline.check().map_err(|why| cx.deadline.stop(why))?;
    cx.prepared.fair = Some(true);
    cx.trail.observe_for(&cx.prepared.expect, !job.given.is_empty());
    if !plan.is_scenario() && !held_already.is_empty() && held_already.into_iter().all(|held| held)
    {
        cx.trail.doubt(Flag::DoingNothingWouldPass);
    }
    Ok(expectations)
}

pub(super) async fn seal_one(cx: &mut Context, check: Check) -> Result<Sealed, Stop> {
    let value = value_of(cx, &check).await?;
    sealed(cx, check, value)
}

impl Expectation {
    pub(super) async fn judge(
        self,
        cx: &mut Context,
        bindings: &Bindings,
    ) -> Result<Checked, Stop> {
        let written = serde_json::json!(self.written);
        let sealed = match self.sealed {
            Some(sealed) => sealed,
            None => {
                let check = filled_in(Filler::bound(cx.job(), bindings), |filler| {
                    filler.check(self.written)
                })?;
                seal_one(cx, check).await?
            }
        };
        Ok(Checked { written, judged: judge(cx, &sealed).await?, turn: None })
    }
}

/// Nothing that the product did counts against it, or for it, if it never let the actor in.
pub(super) fn require_accepted_credential(cx: &mut Context) -> Result<(), Stop> {
    match cx
        .trail
        .observed()
        .evidence()
        .locked_out_of()
        .filter(|_| cx.prepared.who.credential.is_some())
    {
        Some(tool) => Err(Stop::errored(format!(
            "`{tool}` answered 401, and the product accepted the actor's credential nowhere; \
             check how it is sent"
        ))),
        None => Ok(()),
    }
}

/// Judges a check on what the product showed, or asks the oracle until it holds or its time is up.
pub(super) async fn judge(cx: &mut Context, sealed: &Sealed) -> Result<Judged, Stop> {
    let Subject::Oracle(question) = &sealed.check.subject else {
        return Ok(cx.trail.observed().judge(sealed));
    };
    let (start, mut pause) = (Instant::now(), Duration::from_millis(50));
    loop {
        let judged = judge_stored(cx, sealed, question).await;
        let left = sealed.check.within.unwrap_or_default().saturating_sub(start.elapsed());
        if left.is_zero() || judged.as_ref().is_ok_and(|judged| judged.held) {
            return judged;
        }
        cx.deadline.sleep(pause.min(left)).await?;
        pause = Duration::from_secs(1).min(pause * 2);
    }
}

/// A thing that was saved under a mistyped name is found under that name.
async fn judge_stored(
    cx: &mut Context,
    sealed: &Sealed,
    question: &Question,
) -> Result<Judged, Stop> {
    let judged = judge_answer(cx, sealed, question).await;
    let is_open = judged.as_ref().map_or(true, |judged| sealed.needs_second_reading(judged));
    match cx.trail.observed().evidence().as_typed(question).filter(|_| is_open) {
        Some(typed) => match judge_answer(cx, sealed, &typed).await {
            Ok(second) if !sealed.needs_second_reading(&second) => Ok(second),
            _ => judged,
        },
        None => judged,
    }
}

async fn judge_answer(
    cx: &mut Context,
    sealed: &Sealed,
    question: &Question,
) -> Result<Judged, Stop> {
    let found = ask_oracle(cx, question).await?;
    let mut scrubbed = found.clone();
    cx.site.scope().scrubber().value(&mut scrubbed);
    let both = [found, scrubbed];
    Ok(cx.trail.observed().judge_stored(sealed, &both).unless_error(&both[0]))
}

async fn value_of(cx: &mut Context, check: &Check) -> Result<Value, Stop> {
    match &check.operand {
        Operand::Value(value) => Ok(value.clone()),
        Operand::Oracle(question) => {
            let answer = ask_oracle(cx, question).await?;
            if check.matcher == Matcher::Lacks && is_error_report(&answer) {
                return Err(Stop::errored(format!("{question} only reports an error")));
            }
            narrow(&answer, question.path.as_deref()).map_err(|why| {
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
async fn ask_oracle(cx: &mut Context, question: &Question) -> Result<Value, Stop> {
    let mut backoff = Backoff::default();
    loop {
        let asking = async {
            let oracle = cx.order.plan.project().integration().oracle();
            let oracle = oracle.ok_or_else(|| Fault::ours("the integration has none"))?;
            let who = cx.prepared.who.identity.as_ref();
            let who = who.ok_or_else(|| Fault::ours("the actor is not known"))?;
            match oracle.ask(&cx.site, who, &question.oracle, &question.args).await {
                Ok(answer) => Ok(ControlFlow::Break(answer)),
                Err(fault) => {
                    let is_throttled = fault.kind() == FaultKind::RateLimited;
                    let pause = is_throttled.then(|| backoff.next(fault.retry_after())).flatten();
                    let failed = || fault.context(format_args!("`{}`", question.oracle));
                    pause.map(ControlFlow::Continue).ok_or_else(failed)
                }
            }
        };
        match cx.deadline.request("asking the oracle", asking).await? {
            ControlFlow::Break(answer) => return Ok(answer),
            ControlFlow::Continue(pause) => cx.deadline.sleep(pause).await?,
        }
    }
}
