//! Playing a script whose steps have actors, saved values, checks and undo calls.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::checks::{self, Checked};
use super::episode::Episode;
use super::prepare::filled_in;
use super::stop::{End, Stop};
use super::together;
use crate::base::excerpt;
use crate::data::{
    Action, Answer, Check, Deed, ScriptStep, Sealed, Selector, Subject, Usage, is_error_report,
    this_step,
};
use crate::define::{Bindings, Filler, Plan};

pub(super) struct Scenario<'a, 'b> {
    plan: Plan,
    /// The job's own actor first.
    episodes: &'a mut [Episode<'b>],
    bindings: &'a mut Bindings,
    checked: Vec<Checked>,
}

/// A step that is filled in and ready to be sent.
pub(super) struct Ready<'a> {
    pub(super) step: &'a ScriptStep,
    /// The index of its actor's episode.
    pub(super) actor: usize,
    pub(super) action: Action,
    checks: Vec<Sealed>,
    /// The key of its undo's lease.
    undo: Option<String>,
}

impl<'a, 'b> Scenario<'a, 'b> {
    pub(super) fn new(
        plan: Plan,
        episodes: &'a mut [Episode<'b>],
        bindings: &'a mut Bindings,
    ) -> Self {
        Self { plan, episodes, bindings, checked: Vec::new() }
    }

    /// Plays the script, and gives the checks that were judged on its steps.
    pub(super) async fn play(mut self, steps: &[ScriptStep]) -> (End, Vec<Checked>) {
        (self.steps(steps).await.err().unwrap_or(End::Done), self.checked)
    }

    async fn steps(&mut self, steps: &[ScriptStep]) -> Result<(), End> {
        for episode in &mut *self.episodes {
            episode.open().await?;
        }
        self.start_turn(steps).await?;
        // Findings and reports go with the action before them, and so cost no turn.
        let (mut has_acted, mut is_finished) = (false, false);
        for (index, step) in steps.iter().enumerate() {
            if step.reaches_product() && std::mem::replace(&mut has_acted, true) {
                if is_finished {
                    break;
                }
                self.start_turn(&steps[index..]).await?;
            }
            is_finished |= matches!(step.action, Some(Action::Finish { .. } | Action::End));
            self.step(index + 1, step, &steps[index + 1..]).await?;
        }
        Ok(())
    }

    /// All actors count the same turns, so that their records read as one.
    async fn start_turn(&mut self, left: &[ScriptStep]) -> Result<(), End> {
        match self.episodes[0].before_turn().await {
            Err(end @ (End::TurnLimit(_) | End::Patience(_)))
                if left.iter().any(ScriptStep::has_checks) =>
            {
                return Err(Stop::errored(format!(
                    "{}, before all steps were checked",
                    end.describe()
                ))
                .into());
            }
            other => other?,
        }
        let time_left = self.episodes[0].cx.deadline.time_left();
        for episode in &mut *self.episodes {
            episode.observe(Vec::new()).await?;
            episode.cx.deadline.allow(time_left);
            episode.cx.trail.start_turn(Usage::default());
        }
        Ok(())
    }

    async fn step(
        &mut self,
        number: usize,
        step: &ScriptStep,
        later: &[ScriptStep],
    ) -> Result<(), End> {
        let waits = step.parts().iter().chain([step]).filter_map(|part| part.wait);
        if let Some(longest) = waits.max() {
            self.episodes[0].cx.deadline.sleep(longest).await?;
        }
        let mut all = Vec::new();
        for part in step.parts() {
            all.push(self.prepare(part).await?);
        }
        let (started, mut pause) = (Instant::now(), Duration::from_millis(50));
        let mut answers = self.send(number, step, &mut all).await?;
        loop {
            let checked = self.judge(number, step, &all, &answers).await?;
            let holds = checked.iter().all(|one| one.judged.held);
            let left = step.within.unwrap_or_default().saturating_sub(started.elapsed());
            if holds || left.is_zero() {
                self.checked.extend(checked);
                if !holds {
                    return Err(End::StepFailed(number));
                }
                // A last step that is rightly turned down has made nothing for its undo to name.
                let is_turned_down = matches!(&answers[..], [Answer::Result(result)] if !result.ok);
                if !(later.is_empty() && is_turned_down && step.has_checks() && step.undo.is_some())
                {
                    self.save_all(number, &all, &answers)?;
                }
                if let ([ready], [answer]) = (&all[..], &answers[..])
                    && later.iter().any(ScriptStep::has_checks)
                {
                    self.require_effect(number, ready, answer)?;
                }
                return Ok(());
            }
            self.episodes[0].cx.deadline.sleep(pause.min(left)).await?;
            pause = Duration::from_secs(1).min(pause * 2);
            // A command on a screen is not repeated: the screen is looked at again.
            if all[0].action.is_device_command() {
                self.episodes[all[0].actor].look(true).await?;
            } else {
                answers = self.send(number, step, &mut all).await?;
            }
        }
    }

    /// Later checks assume that a change was made, unless its step says what else it expects.
    fn require_effect(
        &self,
        number: usize,
        ready: &Ready<'_>,
        answer: &Answer,
    ) -> Result<(), Stop> {
        let (Action::Call { tool, .. }, Answer::Result(result)) = (&ready.action, answer) else {
            return Ok(());
        };
        let tools = self.plan.project().integration().tools();
        let only_reads = tools.is_some_and(|tools| tools.only_reads(tool));
        // A further actor is often there to be kept out.
        let is_kept_out = ready.actor > 0 && matches!(result.status, Some(403 | 404));
        let was_made = result.ok && !is_error_report(&result.body);
        if was_made || only_reads || is_kept_out || ready.step.has_checks() || ready.step.unchecked
        {
            return Ok(());
        }
        let status = result.status.map(|status| format!(" with {status}")).unwrap_or_default();
        Err(Stop::errored(format!(
            "step {number}: the product turned `{tool}` down{status}, so later checks would prove \
             nothing; give the step an `expect` if that is intended. It answered: {}",
            excerpt(&result.body.to_string())
        )))
    }

    /// Fills a step in, and seals its checks.
    async fn prepare<'s>(&mut self, step: &'s ScriptStep) -> Result<Ready<'s>, Stop> {
        let is_named = |episode: &Episode<'_>| step.actor() == Some(episode.cx.actor().0);
        let actor = self.episodes.iter().position(is_named).unwrap_or_default();
        let (episode, written) =
            (&mut self.episodes[actor], step.action.as_ref().unwrap_or(&Action::End));
        let (action, filled): (_, Vec<Check>) =
            filled_in(Filler::bound(self.plan.job(), self.bindings), |filler| {
                let checks = step.expect.iter().map(|check| filler.check(written.resolve(check)));
                (filler.action(written, episode.gate().grant()), checks.collect())
            })?;
        let mut checks = Vec::new();
        for check in filled {
            checks.push(checks::seal_one(episode.cx, check).await?);
        }
        Ok(Ready { step, actor, action, checks, undo: None })
    }

    /// Sends a step's calls, with their undo calls on record before and brought up to date after.
    async fn send(
        &mut self,
        number: usize,
        step: &ScriptStep,
        all: &mut [Ready<'_>],
    ) -> Result<Vec<Answer>, End> {
        for ready in &mut *all {
            ready.undo = self.add_undo(ready).await?;
            self.episodes[ready.actor].cx.trail.observe_step(&ready.checks);
        }
        let answers = match &*all {
            [one] if step.action.is_some() => {
                let episode = &mut self.episodes[one.actor];
                vec![episode.perform(one.action.clone(), one.step.unchecked).await]
            }
            several => together::send(self.episodes, several).await,
        };
        for (ready, answer) in all.iter().zip(&answers) {
            self.settle_undo(ready, answer).await?;
        }
        let answers: Vec<Answer> = answers.into_iter().collect::<Result<_, _>>()?;
        for (ready, answer) in all.iter().zip(&answers) {
            if let (Answer::Refused(reason), true) = (answer, self.plan.is_scenario()) {
                return Err(Stop::errored(format!("step {number} was refused: {reason}")).into());
            }
            self.episodes[ready.actor].look(false).await?;
        }
        Ok(answers)
    }

    async fn judge(
        &mut self,
        number: usize,
        step: &ScriptStep,
        all: &[Ready<'_>],
        answers: &[Answer],
    ) -> Result<Vec<Checked>, Stop> {
        let (mut checked, turn) = (Vec::new(), Some(self.episodes[0].cx.trail.turn()));
        for (ready, answer) in all.iter().zip(answers) {
            let cx = &mut *self.episodes[ready.actor].cx;
            for (sealed, written) in ready.checks.iter().zip(&ready.step.expect) {
                // Of one actor's calls at the same moment, each check reads its own.
                let judged = match (&sealed.check.subject, &ready.action, answer) {
                    (Subject::Oracle(_), ..) => checks::judge(cx, sealed).await?,
                    (_, Action::Call { tool, args }, Answer::Result(result))
                        if step.action.is_none() =>
                    {
                        let called =
                            Deed::Called { tool: tool.clone(), args: args.clone(), meant: None };
                        let returned = Deed::Returned {
                            tool: tool.clone(),
                            result: result.clone(),
                            after_ms: 0,
                        };
                        cx.trail.observed_in(sealed, [called, returned]).judge(sealed)
                    }
                    _ => cx.trail.observed_in_step().judge(sealed),
                };
                let held = judged.held;
                checked.push(Checked {
                    written: json!([number, ready.action.needs(), written]),
                    judged,
                    turn,
                });
                if !held {
                    checks::require_accepted_credential(cx)?;
                    return Ok(checked);
                }
            }
        }
        if !step.statuses.is_empty() {
            let status = |answer: &Answer| {
                if let Answer::Result(result) = answer { json!(result.status) } else { Value::Null }
            };
            let check = this_step().same_items(step.statuses.clone());
            let sealed = Sealed { check, value: json!(step.statuses) };
            let judged = sealed.judge_value(&answers.iter().map(status).collect());
            checked.push(Checked { written: json!(step), judged, turn });
        }
        Ok(checked)
    }

    fn save_all(
        &mut self,
        number: usize,
        all: &[Ready<'_>],
        answers: &[Answer],
    ) -> Result<(), End> {
        for (ready, answer) in all.iter().zip(answers) {
            self.save(ready, answer)
                .map_err(|why| Stop::errored(format!("step {number} {why}")))?;
        }
        Ok(())
    }

    /// Keeps all that the step's paths find, and says of the first that finds nothing what came instead.
    fn save(&mut self, ready: &Ready<'_>, answer: &Answer) -> Result<(), String> {
        if ready.step.save.is_empty() {
            return Ok(());
        }
        let episode = &self.episodes[ready.actor];
        let (subject, turned_down) = match answer {
            _ if ready.action.is_device_command() => (json!(episode.view()), None),
            Answer::Result(result) => (result.body.clone(), result.status.filter(|_| !result.ok)),
            Answer::Replies(replies) => (
                replies.iter().map(|one| one.text.as_str()).collect::<Vec<_>>().join("\n").into(),
                None,
            ),
            Answer::Published(reference) => (reference.as_str().into(), None),
            Answer::Refused(_) | Answer::Noted => (Value::Null, None),
        };
        let headers = episode.last_exchange().response_headers;
        let mut missed = Ok(());
        for (name, path) in &ready.step.save {
            let filler = Filler::bound(self.plan.job(), self.bindings);
            let selector = filler.path(path).parse::<Selector>().ok();
            match selector.and_then(|selector| selector.select(&subject, &headers)) {
                Some(found) => drop(self.bindings.saved.insert(name.clone(), found)),
                None => {
                    let status = turned_down
                        .map(|status| format!(", with the status {status},"))
                        .unwrap_or_default();
                    let came = excerpt(&episode.visit().scope().scrub(&subject));
                    missed = missed.and(Err(format!(
                        "found nothing to save as `{name}` at {path}; the answer{status} was {came}"
                    )));
                }
            }
        }
        missed
    }

    async fn add_undo(&mut self, ready: &Ready<'_>) -> Result<Option<String>, Stop> {
        let Some(undo) = &ready.step.undo else { return Ok(None) };
        // A name that this step saves anew must not stand for its earlier value.
        let mut before = self.bindings.clone();
        before.saved.retain(|name, _| !ready.step.save.contains_key(name));
        let episode = &mut self.episodes[ready.actor];
        let (call, is_complete) =
            Filler::bound(self.plan.job(), &before).undo(undo, episode.gate().grant());
        episode.add_undo(call, is_complete).await.map(Some).map_err(unmarked)
    }

    async fn settle_undo(
        &mut self,
        ready: &Ready<'_>,
        answer: &Result<Answer, End>,
    ) -> Result<(), Stop> {
        let (Some(key), Some(undo)) = (&ready.undo, &ready.step.undo) else { return Ok(()) };
        let args = match answer {
            Ok(Answer::Refused(_)) => None,
            Ok(Answer::Result(result)) if !result.ok => None,
            Err(End::Broke(broke)) if !broke.fault.may_have_acted() => None,
            Err(_) => return Ok(()),
            Ok(answer) => {
                self.bindings.saved.retain(|name, _| !ready.step.save.contains_key(name));
                // A path that finds nothing is reported once the step's checks have been judged.
                _ = self.save(ready, answer);
                let grant = self.episodes[ready.actor].gate().grant();
                match Filler::bound(self.plan.job(), self.bindings).undo(undo, grant) {
                    (call, true) => Some(call.args),
                    (_, false) => return Ok(()),
                }
            }
        };
        self.episodes[ready.actor].set_undo(key, args).await.map_err(unmarked)
    }
}

fn unmarked(fault: crate::base::Fault) -> Stop {
    Stop::errored(format!("the step's undo: {fault}"))
}
