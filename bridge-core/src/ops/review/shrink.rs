//! The fewest actions that still fail the same way, by delta debugging against the live product.

use std::collections::HashSet;

use serde_json::Value;

use super::Replay;
use super::scenario::{ScenarioFailure, ScenarioReplay};
use crate::base::{Outcome, Refusal, Refusals, StoreError};
use crate::data::{Action, Check, Deed, Matcher, Record, Subject, Summary, Which};
use crate::ops::Bridge;

/// What shrinking found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Shrunk {
    /// The smallest run that failed the same way. If there is none, the one that did not.
    pub run: Summary,
    /// Its actions.
    pub replay: Replay,
    /// How far it got.
    pub extent: Extent,
    /// Whether it goes away when the actions are sent as they were meant. `None` if no habit
    /// changed them.
    pub needs_typos: Option<bool>,
}

/// How far shrinking got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extent {
    /// No action can go.
    Minimal,
    /// Every action is kept. The check looks for something, so a sound product would fail it too
    /// once the action that asks for it was left out.
    Whole,
    /// The bridge was interrupted, so more might have gone.
    Interrupted,
    /// The fault did not show again.
    NotReproduced,
}

/// How a run failed.
#[derive(PartialEq)]
enum Failure {
    /// At the sealed check of this index. A check for something that is missing also fails when
    /// the question was never asked, so there the same wrong answer is wanted too.
    Check(usize, Option<Value>),
    /// The product broke while it was doing this.
    Broke(String),
}

struct Search<'a, F> {
    bridge: &'a Bridge,
    on_run: F,
}

impl Bridge {
    /// Repeats a failed run with fewer and fewer of its actions. `on_run` hears of each try.
    ///
    /// # Errors
    /// If the run failed on neither a check nor a break, it cannot be repeated, or the store fails.
    pub async fn shrink(
        &self,
        replay: &Replay,
        on_run: impl FnMut(&Summary),
    ) -> Result<Shrunk, Refusals> {
        let handle = replay.record.handle;
        let no_failure =
            || Refusal::new(format!("the run {handle} has no failed check or break to shrink"));
        let mut search = Search { bridge: self, on_run };
        if let Some(scenario) = &replay.scenario {
            let failure = ScenarioFailure::of(&replay.record).ok_or_else(no_failure)?;
            return search
                .narrow_scenario(replay, scenario.until_turn(replay.record.how.turns), &failure)
                .await;
        }
        let mut failure = Failure::of(&replay.record).ok_or_else(no_failure)?;
        let (run, record) = search.attempt(replay).await?;
        if Failure::of(&record).as_ref() != Some(&failure) {
            // The wrong answer differs from run to run, so only the check can be the same.
            failure = failure.loosened();
        }
        let mut shrunk =
            Shrunk { run, replay: replay.clone(), extent: Extent::Whole, needs_typos: None };
        if !failure.shows_in(&record) {
            return Ok(Shrunk { extent: Extent::NotReproduced, ..shrunk });
        }

        // Where the typos are the cause, the actions as they were meant are a control: a part of
        // them that does not pass has lost the question.
        shrunk.needs_typos = search.needs_typos(replay, &failure).await?;
        let has_control = shrunk.needs_typos == Some(true);
        if !has_control && search.fails_unasked(replay, &failure).await? {
            return Ok(shrunk);
        }
        shrunk.extent = search.narrow(&mut shrunk, &failure, has_control).await?;
        if !has_control && shrunk.replay.actions() < replay.actions() {
            shrunk.needs_typos = search.needs_typos(&shrunk.replay, &failure).await?;
        }
        Ok(shrunk)
    }
}

impl<F: FnMut(&Summary)> Search<'_, F> {
    async fn narrow(
        &mut self,
        shrunk: &mut Shrunk,
        failure: &Failure,
        has_control: bool,
    ) -> Result<Extent, Refusals> {
        let whole = shrunk.replay.clone();
        let question = failure.question_in(&whole);
        let (mut kept, mut tried) = (Vec::from_iter(0..whole.acts.len()), HashSet::new());
        let mut size = kept.len().div_ceil(2);
        'smaller: while kept.len() > 1 {
            let alone = kept.chunks(size).map(<[usize]>::to_vec);
            let without =
                |part: &[usize]| kept.iter().copied().filter(|at| !part.contains(at)).collect();
            let mut candidates = Vec::from_iter(alone.chain(kept.chunks(size).map(without)));
            candidates.retain(|one| question.is_none_or(|at| one.contains(&at)));
            for candidate in candidates.into_iter().filter(|one| tried.insert(one.clone())) {
                if self.bridge.is_interrupted() {
                    return Ok(Extent::Interrupted);
                }
                let replay =
                    whole.with(candidate.iter().map(|at| whole.acts[*at].clone()).collect());
                let (run, record) = self.attempt(&replay).await?;
                if failure.shows_in(&record)
                    && (!has_control || self.needs_typos(&replay, failure).await? == Some(true))
                {
                    (shrunk.run, shrunk.replay, kept) = (run, replay, candidate);
                    size = size.min(kept.len().div_ceil(2));
                    continue 'smaller;
                }
            }
            if size == 1 {
                break;
            }
            size = size.div_ceil(2);
        }
        Ok(Extent::Minimal)
    }

    /// Tries each step's absence once, the last first, so that a step goes after those that needed it.
    async fn narrow_scenario(
        &mut self,
        whole: &Replay,
        mut kept: ScenarioReplay,
        failure: &ScenarioFailure,
    ) -> Result<Shrunk, Refusals> {
        let with = |scenario: &ScenarioReplay| Replay {
            scenario: Some(scenario.clone()),
            ..whole.clone()
        };
        let (mut run, record) = self.attempt(&with(&kept)).await?;
        let mut extent =
            if failure.shows_in(&record, &kept) { Extent::Minimal } else { Extent::NotReproduced };
        for index in (0..kept.steps.len()).rev() {
            if self.bridge.is_interrupted() {
                extent = Extent::Interrupted;
            }
            let candidate =
                kept.without(index, &whole.project, failure).filter(|_| extent == Extent::Minimal);
            let Some(candidate) = candidate else { continue };
            let (tried, record) = self.attempt(&with(&candidate)).await?;
            if failure.shows_in(&record, &candidate) {
                (run, kept) = (tried, candidate);
            }
        }
        Ok(Shrunk { run, replay: with(&kept), extent, needs_typos: None })
    }

    async fn needs_typos(
        &mut self,
        replay: &Replay,
        failure: &Failure,
    ) -> Result<Option<bool>, Refusals> {
        if replay.acts.iter().all(|act| act.meant.is_none()) || self.bridge.is_interrupted() {
            return Ok(None);
        }
        let (run, record) = self.attempt(&replay.as_meant()).await?;
        let decided = run.passed() || run.outcome == Some(Outcome::Failed);
        Ok(decided.then(|| !failure.loosened().shows_in(&record)))
    }

    /// Whether a sound product, too, fails this way once the action that matters is left out.
    async fn fails_unasked(
        &mut self,
        replay: &Replay,
        failure: &Failure,
    ) -> Result<bool, Refusals> {
        let Failure::Check(index, found) = failure else { return Ok(false) };
        let check = &replay.record.checks[*index].check;
        Ok(match check.subject {
            _ if replay.actions() == 1 => false,
            Subject::Oracle(_) => {
                failure.shows_in(&self.attempt(&replay.with(Vec::new())).await?.1)
            }
            Subject::Reply(Which::Any) => wants_something(check),
            _ => wants_one_answer(check) && found.is_none(),
        })
    }

    async fn attempt(&mut self, replay: &Replay) -> Result<(Summary, Record), Refusals> {
        let unstored = |error: StoreError| Refusal::new(error.to_string());
        let run = self.bridge.run(replay.order()?).await.map_err(unstored)?;
        (self.on_run)(&run);
        let record = self.bridge.record(run.handle).await.map_err(unstored)?;
        Ok((run, record))
    }
}

fn wants_something(check: &Check) -> bool {
    !matches!(check.matcher, Matcher::Lacks | Matcher::AtMost)
}

fn wants_one_answer(check: &Check) -> bool {
    use Subject::{Oracle, Reply, Result, Screen};
    wants_something(check)
        && matches!(check.subject, Reply(Which::Last) | Result(_) | Screen | Oracle(_))
}

impl Failure {
    fn of(record: &Record) -> Option<Self> {
        if record.outcome != Some(Outcome::Failed) {
            return None;
        }
        if let Some(index) = record.checks.iter().position(|judged| !judged.held) {
            let judged = &record.checks[index];
            let found = wants_one_answer(&judged.check).then(|| judged.found.clone());
            return Some(Self::Check(index, found));
        }
        let mut deeds = record.how.steps.iter().rev().map(|step| &step.deed);
        deeds.find(|deed| matches!(deed, Deed::Broke { .. }))?;
        deeds.find_map(|deed| match deed {
            Deed::Called { tool, .. } => Some(Self::Broke(tool.clone())),
            Deed::Said { .. } => Some(Self::Broke(crate::base::SAY.to_owned())),
            Deed::Submitted { .. } => Some(Self::Broke(crate::base::PUBLISH.to_owned())),
            _ => None,
        })
    }

    fn loosened(&self) -> Self {
        match self {
            Self::Check(index, _) => Self::Check(*index, None),
            Self::Broke(action) => Self::Broke(action.clone()),
        }
    }

    /// The action that got the wrong answer. Another might get the same one by right.
    fn question_in(&self, replay: &Replay) -> Option<usize> {
        let Self::Check(index, Some(_)) = self else { return None };
        let asks = |action: &Action| match (&replay.record.checks[*index].check.subject, action) {
            (Subject::Reply(_), Action::Say { .. } | Action::Speak { .. })
            | (Subject::Screen, _) => true,
            (Subject::Result(wanted), Action::Call { tool, .. }) => wanted == tool,
            _ => false,
        };
        replay.acts.iter().rposition(|act| act.sent.iter().any(asks))
    }

    fn shows_in(&self, record: &Record) -> bool {
        let Self::Check(index, found) = self else {
            return Self::of(record).as_ref() == Some(self);
        };
        record.checks.get(*index).is_some_and(|judged| {
            // A check also fails when it had nothing to read, which is not the product's doing.
            let has_read = matches!(judged.check.subject, Subject::Oracle(_))
                || record.how.steps.iter().any(|step| match (&judged.check.subject, &step.deed) {
                    (Subject::Result(wanted), Deed::Returned { tool, .. }) => wanted == tool,
                    (
                        Subject::Reply(_) | Subject::Shown | Subject::Timing(_),
                        Deed::Replied { .. },
                    ) => true,
                    (
                        Subject::Screen | Subject::ScreenPart(_) | Subject::Shown,
                        Deed::Showed { .. },
                    ) => true,
                    (Subject::Shown, Deed::Returned { .. }) => true,
                    _ => false,
                });
            !judged.held && has_read && found.as_ref().is_none_or(|found| *found == judged.found)
        })
    }
}
