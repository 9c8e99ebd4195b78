//! Rules that score a run without a model.

use std::collections::HashSet;
use std::time::Duration;

use bridge_core::agent::Profile;
use bridge_core::check::Check;
use bridge_core::evaluate::{Assessment, Evaluator};
use bridge_core::file::{Section, duration};
use bridge_core::record::Deed;
use bridge_core::{Fault, Record, Refusals, async_trait};
use serde::Deserialize;

/// Rules that score a run without a model: `provider = "rules"`.
///
/// The score is the share of the rules that hold, and the run passes if all do.
///
/// ```
/// use std::time::Duration;
/// use bridge_core::check::all_replies;
/// use bridge_integrations::evaluator::Rules;
///
/// let brisk = Rules::new()
///     .check(all_replies().lacks("as an AI"))
///     .max_turns(6)
///     .max_latency(Duration::from_secs(2));
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Rules(Keys);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    checks: Vec<Check>,
    max_turns: Option<u32>,
    #[serde(with = "duration::optional")]
    max_latency: Option<Duration>,
    max_reply_words: Option<usize>,
    max_repeats: Option<usize>,
    max_tool_errors: Option<usize>,
}

/// Whether a rule held, and what was found.
type Ruling = (bool, String);

impl Rules {
    /// No rules yet. Add at least one.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a check of the replies or of a tool's result, against a fixed value.
    pub fn check(mut self, check: Check) -> Self {
        self.0.checks.push(check);
        self
    }

    /// The episode takes at most so many turns.
    pub fn max_turns(self, most: u32) -> Self {
        Self(Keys { max_turns: Some(most), ..self.0 })
    }

    /// Every reply and tool result comes within this time.
    pub fn max_latency(self, most: Duration) -> Self {
        Self(Keys { max_latency: Some(most), ..self.0 })
    }

    /// No reply has more words than this.
    pub fn max_reply_words(self, most: usize) -> Self {
        Self(Keys { max_reply_words: Some(most), ..self.0 })
    }

    /// At most so many replies repeat an earlier one word for word.
    pub fn max_repeats(self, most: usize) -> Self {
        Self(Keys { max_repeats: Some(most), ..self.0 })
    }

    /// The product turns down at most so many tool calls.
    pub fn max_tool_errors(self, most: usize) -> Self {
        Self(Keys { max_tool_errors: Some(most), ..self.0 })
    }

    pub(crate) fn read(table: &Section) -> Result<Self, Refusals> {
        let (keys, mut refusals) = (table.read::<Keys>()?, Refusals::default());
        for (index, check) in keys.checks.iter().enumerate() {
            if let Err(problem) = check.try_on(&[]) {
                refusals.push(table.at("checks").item(index).refuse(problem));
            }
        }
        if keys.checks.is_empty() && table.without(["checks"]).keys().is_empty() {
            refusals
                .push(table.refuse("it has no rule; add `checks`, or a limit such as `max_turns`"));
        }
        refusals.into_result(Self(keys))
    }

    fn limits(&self, record: &Record) -> impl Iterator<Item = Ruling> {
        let (mut replies, mut calls, mut slowest) = (Vec::new(), Vec::new(), None);
        for step in &record.how.steps {
            match &step.deed {
                Deed::Replied { reply, after_ms } => {
                    replies.push(reply.text.trim());
                    slowest = slowest.max(Some(Duration::from_millis(*after_ms)));
                }
                Deed::Returned { result, after_ms, .. } => {
                    calls.push(result.ok);
                    slowest = slowest.max(Some(Duration::from_millis(*after_ms)));
                }
                _ => {}
            }
        }
        let turns = Some(record.how.turns).filter(|turns| *turns > 0);
        let words = replies.iter().map(|text| text.split_whitespace().count()).max();
        let repeats = words.map(|_| replies.len() - HashSet::<_>::from_iter(&replies).len());
        let errors = (!calls.is_empty()).then(|| calls.iter().filter(|ok| !**ok).count());
        let (keys, number) = (&self.0, |number: usize| number.to_string());
        let rulings = [
            limit("max_turns", keys.max_turns, turns, |turns| turns.to_string()),
            limit("max_latency", keys.max_latency, slowest, duration::show),
            limit("max_reply_words", keys.max_reply_words, words, number),
            limit("max_repeats", keys.max_repeats, repeats, number),
            limit("max_tool_errors", keys.max_tool_errors, errors, number),
        ];
        rulings.into_iter().flatten()
    }
}

/// A limit with nothing to measure does not hold: nothing passes on emptiness.
fn limit<T: Copy + Ord>(
    key: &str,
    most: Option<T>,
    found: Option<T>,
    show: impl Fn(T) -> String,
) -> Option<Ruling> {
    let most = most?;
    let seen = found.map_or_else(|| "nothing to measure".to_owned(), &show);
    Some((
        found.is_some_and(|found| found <= most),
        format!("`{key}` is {}; found {seen}", show(most)),
    ))
}

#[async_trait]
impl Evaluator for Rules {
    fn profile(&self) -> Profile {
        Profile::new("rules")
    }

    async fn evaluate(&self, record: &Record) -> Result<Assessment, Fault> {
        let mut rulings = Vec::new();
        for check in &self.0.checks {
            let judged = check.try_on(&record.how.steps).map_err(Fault::ours)?;
            rulings.push((judged.held, judged.detail));
        }
        rulings.extend(self.limits(record));
        let all = rulings.len();
        if all == 0 {
            return Err(Fault::ours("it has no rule; add a check or a limit"));
        }
        let broken = Vec::from_iter(rulings.into_iter().filter(|one| !one.0).map(|one| one.1));
        let held = all - broken.len();
        let reason = [format!("{held} of {all} rules held")].into_iter().chain(broken);
        let assessment = Assessment::new(held == all, Vec::from_iter(reason).join(". "));
        Ok(assessment.with_score(held as f64 / all as f64))
    }
}
