//! The loop: choose a routine, run a trial, judge it, and confirm what is new.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bridge_core::record::Occurrence;
use futures::StreamExt as _;
use futures::channel::mpsc::{self, UnboundedSender};

use super::finding::occurrence;
use super::report::{Progress, Sight};
use super::routines::{Case, Routine, Surfaces};
use super::rules::{Rules, Suspicion};
use super::shrink::{Reproduction, Shrinker};
use super::trail::{Purpose, Trail};
use super::trial::{Context, State, Trial};
use super::witness::{self, Verdict};
use super::{Learned, marker};

/// How often a cause is taken up again after it did not repeat.
const MOST_ATTEMPTS: u32 = 3;
/// Hundredths of the budget for repeats that begin late. The rest of the half is for witnesses.
const OVERTIME: u32 = 25;
const SAVING_INTERVAL: Duration = Duration::from_secs(15);
const WITNESSES_AT_ONCE: usize = 8;
/// Each of these may need browsers.
const CASES_AT_ONCE: usize = 3;
const LAG: Duration = Duration::from_secs(4);
const SHORTEST_LAG: Duration = Duration::from_secs(2);

pub(super) struct Exploration<'a> {
    pub context: Context<'a>,
    pub rules: &'a Rules,
    pub on_progress: &'a (dyn Fn(Progress) + Sync),
    pub defects: AtomicUsize,
    /// The causes whose witnesses have passed, because the product was only slow.
    pub passed: Mutex<Vec<String>>,
}

/// What has become of each cause.
#[derive(Default)]
struct Cases {
    attempts: BTreeMap<String, u32>,
    /// Suspicions that have not repeated.
    doubtful: BTreeMap<String, Occurrence>,
    reopened: BTreeSet<String>,
}

impl Cases {
    fn is_closed(&self, suspicion: &Suspicion) -> bool {
        let mut causes = suspicion.causes.iter().chain(&suspicion.broader);
        causes.any(|cause| {
            self.attempts.get(cause).is_some_and(|attempts| *attempts >= MOST_ATTEMPTS)
        })
    }

    /// Gives a cause one more attempt, once: what lagged may have hidden a fault of the same tool.
    fn reopen(&mut self, cause: String) {
        if self.reopened.insert(cause.clone()) {
            self.attempts.insert(cause, MOST_ATTEMPTS - 1);
        }
    }

    fn close(&mut self, suspicion: &Suspicion) {
        for cause in &suspicion.causes {
            self.attempts.insert(cause.clone(), MOST_ATTEMPTS);
            self.doubtful.remove(cause);
        }
    }
}

impl Exploration<'_> {
    /// Works until the budget is spent. Witnesses are played meanwhile, since some must wait.
    pub(super) async fn run(&self, state: &mut State, surfaces: &mut Surfaces<'_>) {
        let (sender, receiver) = mpsc::unbounded();
        let witnesses = receiver
            .map(|(found, key)| self.testify(found, key))
            .buffer_unordered(WITNESSES_AT_ONCE);
        let leaks = witnesses.filter_map(std::future::ready).collect::<Vec<_>>();
        let (case_sender, cases) = mpsc::unbounded();
        let cases = cases.map(|case| self.try_case(case)).buffer_unordered(CASES_AT_ONCE);
        let more = cases.filter_map(std::future::ready).collect::<Vec<_>>();
        let work = self.work(state, sender, (surfaces, case_sender));
        let ((), leaks, more) = futures::join!(work, leaks, more);
        for (noun, actor) in leaks.into_iter().chain(more) {
            state.coverage.see(&noun, actor, Sight::Leaked);
        }
    }

    async fn work(
        &self,
        state: &mut State,
        witnesses: UnboundedSender<(Reproduction, String)>,
        (surfaces, raised): (&mut Surfaces<'_>, UnboundedSender<Case>),
    ) {
        let Context { api, settings, staff, budget } = self.context;
        let (mut cases, mut spent) = (Cases::default(), [0; Routine::ALL.len()]);
        let (mut idle, mut saved_at) = (0, Duration::ZERO);
        while !budget.is_spent(staff) && idle < 200 {
            let tours = state.coverage.fewest_tours(api);
            // All else builds on what the first tour of each operation learns.
            let is_opening = tours == 0 && !budget.is_half_spent(staff);
            if !is_opening || budget.is_quarter_spent(staff) {
                for case in Box::pin(surfaces.take_turn(state, self.lag())).await {
                    // The receiver lives as long as this loop.
                    let _ = raised.unbounded_send(case);
                }
            }
            let turn = (0..spent.len())
                .min_by_key(|turn| spent[*turn])
                .filter(|_| !is_opening)
                .unwrap_or(0);
            let nonce = marker::nonce(&mut state.random);
            let mut trial = Trial::new(self.context, state, nonce);
            Routine::ALL[turn].run(&mut trial).await;
            let trail = trial.tidy().await;
            let is_idle = trail.exchanges.iter().all(|it| it.step.purpose == Purpose::Profile);
            idle = if is_idle { idle + 1 } else { 0 };
            if !is_opening {
                spent[turn] +=
                    (trail.exchanges.len() as u64 + 10) * 1000 / Routine::ALL[turn].weight(tours);
            }
            let passed =
                std::mem::take(&mut *self.passed.lock().unwrap_or_else(PoisonError::into_inner));
            passed.into_iter().for_each(|cause| cases.reopen(cause));
            for suspicion in self.rules.judge(api, settings, &trail) {
                if !cases.is_closed(&suspicion)
                    && let Some(found) = self.confirm(state, &mut cases, &trail, suspicion).await
                {
                    // The receiver lives as long as this loop.
                    let _ = witnesses.unbounded_send(found);
                }
            }
            staff.rest().await;
            if budget.elapsed() - saved_at > SAVING_INTERVAL {
                saved_at = budget.elapsed();
                // The save at the end reports a store that fails.
                _ = Learned::save(self.context, state).await;
            }
            (self.on_progress)(Progress {
                elapsed: budget.elapsed(),
                requests: staff.requests(),
                reached: state.coverage.reached(),
                operations: api.operations.len(),
                defects: self.defects.load(Ordering::Relaxed),
            });
        }
        for finding in cases.doubtful.into_values() {
            staff.team.report(finding);
        }
        surfaces.close().await;
    }

    /// A suspicion that repeats, and the key of its finding.
    async fn confirm(
        &self,
        state: &mut State,
        cases: &mut Cases,
        trail: &Trail,
        suspicion: Suspicion,
    ) -> Option<(Reproduction, String)> {
        let budget = self.context.budget.extended(OVERTIME);
        let context = Context { budget: &budget, ..self.context };
        let cause = suspicion.causes.first()?;
        *cases.attempts.entry(cause.clone()).or_default() += 1;
        let mut shrinker =
            Shrinker { context, rules: self.rules, state, trail, suspicion: &suspicion };
        let Some(found) = shrinker.reproduce().await else {
            let is_race =
                suspicion.needs.iter().filter_map(|id| trail.get(*id)).any(|old| old.step.together);
            let is_late = budget.is_spent(context.staff);
            // What lags is expected not to repeat.
            if !suspicion.may_lag || is_race {
                let why = if is_late {
                    "the budget ran out before it was repeated"
                } else {
                    "it did not happen again with new things"
                };
                cases.doubtful.insert(
                    cause.clone(),
                    occurrence(context, cause, &suspicion, trail, None, &Verdict::Unverified(why)),
                );
            }
            return None;
        };
        cases.doubtful.remove(cause);
        if found.suspicion.causes != suspicion.causes && cases.is_closed(&found.suspicion) {
            return None;
        }
        cases.close(&found.suspicion);
        // Whichever of its causes is met first, a finding keeps its key from day to day.
        let (causes, known) = (&found.suspicion.causes, &mut state.knowledge.causes);
        let key = causes.iter().find_map(|cause| known.get(cause)).or(causes.first())?.clone();
        known.extend(causes.iter().map(|cause| (cause.clone(), key.clone())));
        Some((found, key))
    }

    /// How long a change may take to show.
    fn lag(&self) -> Duration {
        let left = self.context.budget.extended(45).time_left();
        self.context.settings.lag.unwrap_or(left.clamp(SHORTEST_LAG, LAG))
    }

    /// As [`testify`](Self::testify), for what an assistant or a page has shown.
    async fn try_case(&self, case: Case) -> Option<(String, usize)> {
        let is_defect = case.report(self.context, self.lag()).await;
        self.defects.fetch_add(usize::from(is_defect), Ordering::Relaxed);
        case.leaked().filter(|_| is_defect)
    }

    /// Plays a witness and reports its finding. Gives what leaked to whom, if that is what it shows.
    async fn testify(&self, found: Reproduction, key: String) -> Option<(String, usize)> {
        let Some(verdict) = witness::play(self.context, &found, self.lag()).await else {
            self.passed
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(found.suspicion.causes);
            return None;
        };
        let is_defect = matches!(verdict, Verdict::Defect(_));
        let is_own_list = |op| self.context.api.kinds.iter().any(|kind| kind.list == Some(op));
        let shown_by = found.trail.get(found.suspicion.step)?.step.op;
        // Most indexes and caches are late to forget, so only a whole witness counts against one.
        if !is_defect && found.suspicion.kind == "undead" && !is_own_list(shown_by) {
            return None;
        }
        self.defects.fetch_add(usize::from(is_defect), Ordering::Relaxed);
        let finding = occurrence(
            self.context,
            &key,
            &found.suspicion,
            &found.trail,
            Some(&found.steps),
            &verdict,
        );
        self.context.staff.team.report(finding);
        let actor = found.trail.get(found.suspicion.step)?.step.actor;
        found.suspicion.leaked.filter(|_| is_defect).map(|noun| (noun, actor))
    }
}
