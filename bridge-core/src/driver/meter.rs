//! Budgets as they are spent: a run's, a shift's and a project's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::Services;
use crate::base::{StoreError, later, lock};
use crate::data::Usage;
use crate::define::{Budget, Project};
use crate::ports::amend;

const SHELF: &str = "budgets";

/// One budget, and what has gone out of it.
#[derive(Debug)]
pub(crate) struct Meter {
    whose: &'static str,
    budget: Budget,
    /// The document that holds what is spent, where other processes spend too.
    document: Option<String>,
    spent: Mutex<Spent>,
    next_request: Mutex<Option<Instant>>,
}

#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize)]
struct Spent {
    usage: Usage,
    since: Option<Timestamp>,
}

/// The meters of projects, by name.
#[derive(Default)]
pub(crate) struct Meters(Mutex<HashMap<String, Arc<Meter>>>);

impl Meters {
    pub(crate) fn of(&self, project: &Project) -> Option<Arc<Meter>> {
        let (name, budget) = (project.name(), project.budget());
        let new = Meter::new("project", budget)?;
        let mut meters = lock(&self.0);
        if meters.get(name).is_none_or(|meter| meter.budget != budget) {
            meters.insert(
                name.to_owned(),
                Arc::new(Meter { document: Some(name.to_owned()), ..new }),
            );
        }
        meters.get(name).cloned()
    }
}

impl Meter {
    /// `None` for a budget that limits nothing.
    pub(crate) fn new(whose: &'static str, budget: Budget) -> Option<Self> {
        let (spent, next_request) = Default::default();
        (budget != Budget::default()).then_some(Self {
            whose,
            budget,
            document: None,
            spent,
            next_request,
        })
    }

    /// Books a request, and says when it may be sent.
    pub(super) fn book(&self) -> Option<Instant> {
        let gap = Duration::try_from_secs_f64(1.0 / self.budget.requests_per_second?).ok()?;
        let mut next = lock(&self.next_request);
        let slot = next.map_or_else(Instant::now, |next| next.max(Instant::now()));
        *next = slot.checked_add(gap);
        Some(slot)
    }

    pub(crate) async fn spend(&self, services: &Services, usage: Usage) -> Result<(), StoreError> {
        let now = services.clock.now();
        let add = |spent: &mut Spent| {
            *spent = self.current(*spent, now);
            spent.since.get_or_insert(now);
            spent.usage += usage;
        };
        match &self.document {
            _ if !self.budget.limits_spending() || usage == Usage::default() => {}
            Some(key) => drop(amend(&*services.store, SHELF, key, add).await?),
            None => add(&mut lock(&self.spent)),
        }
        Ok(())
    }

    /// Says so if nothing is left.
    pub(crate) async fn exhausted(
        &self,
        services: &Services,
    ) -> Result<Option<String>, StoreError> {
        let spent = match &self.document {
            Some(key) if self.budget.limits_spending() => {
                let kept = services.store.get(SHELF, key).await?;
                kept.map(serde_json::from_value).transpose()?.unwrap_or_default()
            }
            _ => *lock(&self.spent),
        };
        let (usage, whose) = (self.current(spent, services.clock.now()).usage, self.whose);
        let (tokens, cost) = (usage.total_tokens(), usage.cost.unwrap_or_default());
        let by_tokens = self.budget.tokens.filter(|most| tokens >= *most);
        let by_cost = self.budget.cost.filter(|most| cost >= *most);
        Ok(by_tokens
            .map(|most| format!("the {whose}'s budget of {most} tokens is spent ({tokens} used)"))
            .or(by_cost.map(|most| {
                format!("the {whose}'s cost budget of {most} is spent ({cost:.4} used)")
            })))
    }

    fn current(&self, spent: Spent, now: Timestamp) -> Spent {
        let over =
            spent.since.zip(self.budget.per).is_some_and(|(since, per)| later(since, per) <= now);
        if over { Spent::default() } else { spent }
    }
}
