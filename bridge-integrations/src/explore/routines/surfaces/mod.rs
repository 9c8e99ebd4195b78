//! The ways to the product's things beside its tools: its assistant and its pages.
//!
//! The things are made through the tools, which also say who is refused them. What an assistant or
//! a page then shows is held against that.

mod assistant;
mod case;
mod pages;
mod scene;
mod visit;
mod witness;

use std::time::Duration;

use tokio::time::Instant;

use self::assistant::Assistant;
pub(crate) use self::case::Case;
use self::case::Causes;
use self::pages::Pages;
pub(crate) use self::pages::root_page;
use crate::explore::marker;
use crate::explore::trial::{Context, State, Trial};

/// Hundredths of the budget beyond its end, for the looks that a last suspicion needs.
const OVERTIME: u32 = 10;
/// The most hundredths of the time that one trial takes.
const LONGEST_TRIAL: u32 = 40;

pub(crate) struct Surfaces<'a> {
    context: Context<'a>,
    assistant: Assistant,
    pages: Pages<'a>,
    causes: Causes,
    /// How much of the budget was gone at the first turn, and what the assistant and the pages
    /// have had since.
    began: Option<u64>,
    spent: [u64; 2],
}

/// What a surface has for one trial.
#[derive(Clone, Copy)]
struct Turn<'a> {
    context: Context<'a>,
    causes: &'a Causes,
    /// How long a change may take to show.
    lag: Duration,
    /// When a slow surface must leave the rest of the time to other work.
    ends: Option<Instant>,
}

impl Turn<'_> {
    fn is_over(&self) -> bool {
        self.context.budget.is_spent(self.context.staff)
            || self.ends.is_some_and(|ends| ends <= Instant::now())
    }

    fn looks_for(&self, kind: &str) -> bool {
        self.context.settings.off.iter().all(|off| off != kind)
    }

    async fn sleep_until(&self, time: Instant) {
        let latest = Instant::now() + self.context.budget.extended(OVERTIME).time_left();
        tokio::time::sleep_until(time.min(latest)).await;
    }
}

impl<'a> Surfaces<'a> {
    pub(crate) fn new(context: Context<'a>) -> Self {
        let (assistant, pages) = (Assistant::new(context), Pages::new(context));
        Self { context, assistant, pages, causes: Causes::default(), began: None, spent: [0; 2] }
    }

    /// Runs a trial on each surface that is behind its share of the budget, and gives what is new.
    pub(crate) async fn take_turn(&mut self, state: &mut State, lag: Duration) -> Vec<Case> {
        let (context, mut cases) = (self.context, Vec::new());
        let began = *self.began.get_or_insert(gone(context));
        let budget = context.budget.extended(OVERTIME);
        let turn = Turn { context, causes: &self.causes, lag, ends: None };
        let shares = [self.assistant.share(turn), self.pages.share(turn)];
        for (surface, (share, spent)) in shares.into_iter().zip(&mut self.spent).enumerate() {
            let before = gone(context);
            if share == 0 || *spent * 100 > (before - began) * share || turn.is_over() {
                continue;
            }
            let whole = context.budget.elapsed() + context.budget.time_left();
            let ends = Instant::now() + whole / 100 * LONGEST_TRIAL;
            let turn = Turn { ends: (!budget.counts_requests()).then_some(ends), ..turn };
            let nonce = marker::nonce(&mut state.random);
            let mut trial = Trial::new(Context { budget: &budget, ..context }, state, nonce);
            let raised = match surface {
                0 => Box::pin(self.assistant.run(&mut trial, turn)).await,
                _ => Box::pin(self.pages.run(&mut trial, turn)).await,
            };
            let trail = trial.tidy().await;
            cases.extend(raised.into_iter().filter_map(|one| self.causes.open(one, &trail)));
            *spent += gone(context) - before + 1;
        }
        cases
    }

    /// Closes the browsers.
    pub(crate) async fn close(&mut self) {
        self.pages.close().await;
    }

    /// The clauses that say what came of each surface.
    pub(crate) fn remarks(self) -> String {
        let remarks = [self.assistant.remark(), self.pages.remark()];
        remarks.into_iter().flatten().fold(String::new(), |all, remark| all + "; " + &remark)
    }
}

/// How much of the budget is gone, in requests or else in milliseconds.
fn gone(Context { budget, staff, .. }: Context<'_>) -> u64 {
    if budget.counts_requests() { staff.requests() } else { budget.elapsed().as_millis() as u64 }
}

/// The actors who are granted a name, unless the project skips it.
fn granted(Context { staff, settings, .. }: Context<'_>, name: &str) -> Vec<usize> {
    let is_skipped = settings.skip.iter().any(|tool| tool == name);
    (0..staff.actors().len()).filter(|actor| !is_skipped && staff.grants(*actor, name)).collect()
}
