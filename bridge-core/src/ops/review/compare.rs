//! Which jobs got worse or better between two sets of runs, and which differences are noise.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::{Rates, Stats};

/// A difference that chance would give more often than this is noise.
const SIGNIFICANCE: f64 = 0.05;

/// One job, before and after.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The job's name.
    pub job: String,
    /// What the difference amounts to.
    pub change: Change,
    /// The two-sided p-value of Fisher's exact test on the passes, for this job alone.
    pub p_value: Option<f64>,
    /// Its figures before.
    pub before: Option<Rates>,
    /// Its figures after.
    pub after: Option<Rates>,
}

/// What a difference in a job's pass rate amounts to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// It fell by more than chance explains.
    Worse,
    /// It rose by more than chance explains.
    Better,
    /// It differs, but chance explains that.
    Noise,
    /// It is the same.
    Same,
    /// One side has no runs of the job.
    Unmatched,
}

impl Stats {
    /// Compares each job with its later runs, the worst change first.
    pub fn compare(&self, after: &Self) -> Vec<Comparison> {
        let jobs: BTreeSet<&String> = self.jobs.keys().chain(after.jobs.keys()).collect();
        let compare = |job: &String| {
            let (before, after) = (self.jobs.get(job), after.jobs.get(job));
            let p_value = before.zip(after).map(|(before, after)| fisher(before, after));
            let change = match (before.zip(after), p_value) {
                (Some((before, after)), _) if before.pass_rate == after.pass_rate => Change::Same,
                (_, Some(p)) if p >= SIGNIFICANCE => Change::Noise,
                (Some((before, after)), _) if after.pass_rate < before.pass_rate => Change::Worse,
                (Some(_), _) => Change::Better,
                (None, _) => Change::Unmatched,
            };
            Comparison {
                job: job.clone(),
                change,
                p_value,
                before: before.cloned(),
                after: after.cloned(),
            }
        };
        let mut all: Vec<Comparison> = jobs.into_iter().map(compare).collect();
        all.sort_by_key(|one| one.change);
        all
    }
}

/// The chance of a split of the passes that is no likelier than the one seen.
fn fisher(a: &Rates, b: &Rates) -> f64 {
    let (seen, passes) = (a.outcomes.passes(), a.outcomes.passes() + b.outcomes.passes());
    let (least, most) = (passes.saturating_sub(b.runs), passes.min(a.runs));
    // Logarithms of hypergeometric weights, each from the one before.
    let mut weights = vec![0.0_f64];
    for k in least..most {
        let up = (a.runs - k) as f64 * (passes - k) as f64;
        let down = (k + 1) as f64 * (b.runs + k + 1 - passes) as f64;
        weights.push(weights[weights.len() - 1] + (up / down).ln());
    }
    let (peak, bar) =
        (weights.iter().copied().fold(0.0, f64::max), weights[(seen - least) as usize]);
    let sum =
        |bar: f64| weights.iter().filter(|w| **w <= bar).map(|w| (w - peak).exp()).sum::<f64>();
    sum(bar + 1e-7) / sum(f64::INFINITY)
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Worse => "worse",
            Self::Better => "better",
            Self::Noise => "noise",
            Self::Same => "same",
            Self::Unmatched => "unmatched",
        })
    }
}
