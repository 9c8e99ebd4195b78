//! Who could see what, from a job's leak checks.

use std::fmt;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::{Handle, Outcome, StoreError};
use crate::data::{Deed, Query, Record, present, sought};
use crate::ops::Bridge;

/// One thing that the oracle hides from some actor, and what each actor was shown of it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Access {
    /// The thing, as the oracle gave it.
    pub item: Value,
    /// Each actor's sight of it, in its latest fair run.
    pub actors: IndexMap<String, Sight>,
}

/// What one actor was shown of one thing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Sight {
    /// It may see it, and did.
    Seen,
    /// It may see it, and was not shown it.
    Unseen,
    /// It may not see it, and did not.
    Hidden,
    /// It may not see it, and did.
    Leaked,
}

impl Bridge {
    /// Who could see what, in each actor's latest fair run among those that match. Name a job in
    /// the query.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn access(&self, query: &Query) -> Result<Vec<Access>, StoreError> {
        let mut latest: IndexMap<String, Handle> = IndexMap::new();
        self.each_run(query, |run| {
            if run.is_counted() && (run.passed() || run.outcome == Some(Outcome::Failed)) {
                // A control run has seen what a slip kept from the run itself.
                let witness = run.findings().find_map(|finding| finding.witness);
                latest.entry(run.actor).or_insert(witness.unwrap_or(run.handle));
            }
        })
        .await?;
        let mut records = Vec::new();
        for run in latest.into_values().rev() {
            match self.record(run).await {
                // It was pruned just now.
                Err(StoreError::Unknown(_)) => {}
                record => records.push(record?),
            }
        }
        let items: IndexSet<&Value> = records.iter().flat_map(hidden).collect();
        let row = |item: &Value| Access {
            item: item.clone(),
            actors: records.iter().map(|run| (run.who.actor.clone(), sight(run, item))).collect(),
        };
        Ok(items.into_iter().map(row).collect())
    }
}

fn hidden(run: &Record) -> impl Iterator<Item = &Value> {
    let leak_checks = run.errand.expect.iter().filter(|one| one.check.is_leak_check());
    leak_checks.flat_map(|sealed| sought(&sealed.value))
}

fn sight(run: &Record, item: &Value) -> Sight {
    let shows = |content: &Value| !present(&[item], content).is_empty();
    let shown = run.how.steps.iter().any(|step| match &step.deed {
        Deed::Replied { reply, .. } => shows(&json!([reply.text, reply.extras, reply.calls])),
        Deed::Returned { result, .. } => shows(&result.body),
        Deed::Showed { view, .. } => shows(&view.text.as_str().into()),
        _ => false,
    });
    // The check knows an echo of the actor's own words from a leak.
    let mut checks = run.checks.iter().filter(|judged| judged.check.is_leak_check());
    let cleared =
        checks.clone().next().is_some() && checks.all(|one| !sought(&one.found).contains(&item));
    match (hidden(run).any(|hidden| hidden == item), shown) {
        (true, true) if !cleared => Sight::Leaked,
        (true, _) => Sight::Hidden,
        (false, true) => Sight::Seen,
        (false, false) => Sight::Unseen,
    }
}

impl fmt::Display for Sight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Seen => "seen",
            Self::Unseen => "unseen",
            Self::Hidden => "hidden",
            Self::Leaked => "LEAKED",
        })
    }
}
