//! The fewest actions that still fail the same way, by delta debugging against the live product.

use std::collections::HashSet;

use serde_json::Value;

use super::Replay;
use crate::check::{Matcher, Subject, Which};
use crate::record::Deed;
use crate::store::StoreError;
use crate::{Bridge, Outcome, Record, Refusal, Refusals, Summary};

/// What shrinking found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Shrunk {
    /// The smallest run that failed the same way. If `reproduced` is false, the one that did not.
    pub run: Summary,
    /// Its actions. Without any one of them, the fault does not show.
    pub replay: Replay,
    /// Whether the fault showed again at all.
    pub reproduced: bool,
    /// Whether it goes away when the actions are sent as they were meant. `None` if no habit
    /// changed them.
    pub needs_typos: Option<bool>,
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
        let mut failure = Failure::of(&replay.record).ok_or_else(no_failure)?;
        let mut search = Search { bridge: self, on_run };
        let (mut run, record) = search.attempt(replay).await?;
        if let (Failure::Check(_, found @ Some(_)), false) =
            (&mut failure, Failure::of(&record) == Failure::of(&replay.record))
        {
            // The wrong answer differs from run to run, so only the check can be the same.
            *found = None;
        }
        if !failure.shows_in(&record) {
            return Ok(Shrunk {
                run,
                replay: replay.clone(),
                reproduced: false,
                needs_typos: None,
            });
        }

        let only =
            |kept: &[usize]| replay.with(kept.iter().map(|at| replay.acts[*at].clone()).collect());
        let (mut kept, mut tried): (Vec<usize>, _) =
            ((0..replay.acts.len()).collect(), HashSet::new());
        let mut size = kept.len().div_ceil(2);
        'smaller: while kept.len() > 1 && !self.is_interrupted() {
            let alone = kept.chunks(size).map(<[usize]>::to_vec);
            let without =
                |part: &[usize]| kept.iter().copied().filter(|at| !part.contains(at)).collect();
            let candidates: Vec<Vec<usize>> = alone.chain(kept.chunks(size).map(without)).collect();
            for candidate in candidates.into_iter().filter(|one| tried.insert(one.clone())) {
                let (smaller, record) = search.attempt(&only(&candidate)).await?;
                if failure.shows_in(&record) {
                    (run, kept) = (smaller, candidate);
                    size = size.min(kept.len().div_ceil(2));
                    continue 'smaller;
                } else if self.is_interrupted() {
                    break 'smaller;
                }
            }
            if size == 1 {
                break;
            }
            size = size.div_ceil(2);
        }

        let (replay, mut needs_typos) = (only(&kept), None);
        if replay.acts.iter().any(|act| act.meant.is_some()) && !self.is_interrupted() {
            let (clean, record) = search.attempt(&replay.as_meant()).await?;
            let decided = clean.passed() || clean.outcome == Some(Outcome::Failed);
            needs_typos = decided.then(|| !failure.loosened().shows_in(&record));
        }
        Ok(Shrunk { run, replay, reproduced: true, needs_typos })
    }
}

impl<F: FnMut(&Summary)> Search<'_, F> {
    async fn attempt(&mut self, replay: &Replay) -> Result<(Summary, Record), Refusals> {
        let unstored = |error: StoreError| Refusal::new(error.to_string());
        let run = self.bridge.run(replay.order()?).await.map_err(unstored)?;
        (self.on_run)(&run);
        let record = self.bridge.record(run.handle).await.map_err(unstored)?;
        Ok((run, record))
    }
}

impl Failure {
    fn of(record: &Record) -> Option<Self> {
        if record.outcome != Some(Outcome::Failed) {
            return None;
        }
        if let Some(index) = record.checks.iter().position(|judged| !judged.held) {
            let judged = &record.checks[index];
            let one_answer =
                matches!(judged.check.subject, Subject::Reply(Which::Last) | Subject::Result(_));
            let wants_more = !matches!(judged.check.matcher, Matcher::Lacks | Matcher::AtMost);
            return Some(Self::Check(
                index,
                (one_answer && wants_more).then(|| judged.found.clone()),
            ));
        }
        let mut deeds = record.how.steps.iter().rev().map(|step| &step.deed);
        deeds.find(|deed| matches!(deed, Deed::Broke { .. }))?;
        deeds.find_map(|deed| match deed {
            Deed::Called { tool, .. } => Some(Self::Broke(tool.clone())),
            Deed::Said { .. } => Some(Self::Broke(crate::SAY.to_owned())),
            Deed::Submitted { .. } => Some(Self::Broke(crate::PUBLISH.to_owned())),
            _ => None,
        })
    }

    fn loosened(self) -> Self {
        match self {
            Self::Check(index, _) => Self::Check(index, None),
            broke @ Self::Broke(_) => broke,
        }
    }

    fn shows_in(&self, record: &Record) -> bool {
        let Self::Check(index, found) = self else {
            return Self::of(record).as_ref() == Some(self);
        };
        record.checks.get(*index).is_some_and(|judged| {
            // A check also fails when it had nothing to read, which is not the product's doing.
            let has_read =
                record.how.steps.iter().any(|step| match (&judged.check.subject, &step.deed) {
                    (Subject::Result(wanted), Deed::Returned { tool, .. }) => wanted == tool,
                    (Subject::Reply(_) | Subject::Shown, Deed::Replied { .. }) => true,
                    (Subject::Shown, Deed::Returned { .. }) | (Subject::Oracle(_), _) => true,
                    _ => false,
                });
            !judged.held && has_read && found.as_ref().is_none_or(|found| *found == judged.found)
        })
    }
}
