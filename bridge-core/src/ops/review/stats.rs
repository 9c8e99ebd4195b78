//! Rates, reliability, latency and cost. Unfair and errored runs are counted, never dropped.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::StoreError;
use crate::data::{Query, Summary, Usage};
use crate::ops::{Bridge, Tally};

/// pass^k is given up to this k, however many runs there are.
const MOST_K: u64 = 100;

/// The figures of some closed runs, overall and by job.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// All the runs together. Its `pass_k` is the mean of the jobs', as far as every job has runs.
    #[serde(flatten)]
    pub overall: Rates,
    /// Each job's runs.
    pub jobs: BTreeMap<String, Rates>,
    /// How many runs are still open, and so not in these figures.
    pub open: u64,
}

/// The figures of a group of runs.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rates {
    /// How many runs.
    pub runs: u64,
    /// How they ended.
    pub outcomes: Tally,
    /// The share that passed or completed.
    pub pass_rate: Option<f64>,
    /// The 95% Wilson interval of that share.
    pub interval: Option<(f64, f64)>,
    /// The chance that k runs all pass, C(passes, k) / C(runs, k). Index 0 is pass^1.
    pub pass_k: Vec<f64>,
    /// The time to the product's first answer, over all messages and calls.
    pub latency_ms: Option<Latency>,
    /// What the agents consumed.
    pub usage: Usage,
    /// The mean score of the runs that have one.
    pub score: Option<f64>,
}

/// Nearest-rank percentiles, in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Latency {
    /// The median.
    pub p50: u64,
    /// The 90th percentile.
    pub p90: u64,
    /// The 99th percentile.
    pub p99: u64,
    /// The longest.
    pub max: u64,
}

#[derive(Default)]
struct Sums {
    outcomes: Tally,
    /// How often each latency was seen, which takes bounded memory.
    latencies: BTreeMap<u64, u64>,
    usage: Usage,
    scores: (f64, u64),
}

impl Bridge {
    /// The figures of the runs that match.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn stats(&self, query: &Query) -> Result<Stats, StoreError> {
        let (mut overall, mut jobs, mut open) = (Sums::default(), BTreeMap::<_, Sums>::new(), 0);
        let read = |run: Summary| match run.outcome {
            _ if !run.is_counted() => {}
            None => open += 1,
            Some(_) => {
                overall.add(&run);
                jobs.entry(run.job.clone()).or_default().add(&run);
            }
        };
        self.each_run(query, read).await?;
        let jobs: BTreeMap<_, _> =
            jobs.into_iter().map(|(job, sums)| (job, sums.rates())).collect();
        let most = jobs.values().map(|job| job.pass_k.len()).min().unwrap_or_default();
        let mean =
            |k| jobs.values().map(|job: &Rates| job.pass_k[k]).sum::<f64>() / jobs.len() as f64;
        let overall = Rates { pass_k: (0..most).map(mean).collect(), ..overall.rates() };
        Ok(Stats { overall, jobs, open })
    }
}

impl Sums {
    fn add(&mut self, run: &Summary) {
        self.outcomes.add(run);
        run.latencies_ms.iter().for_each(|ms| *self.latencies.entry(*ms).or_default() += 1);
        self.usage += run.usage;
        if let Some(score) = run.score() {
            self.scores = (self.scores.0 + score, self.scores.1 + 1);
        }
    }

    fn rates(self) -> Rates {
        let (runs, passes) = (self.outcomes.runs(), self.outcomes.passes());
        let pass_k = (0..runs.min(MOST_K)).scan(1.0, |chance, drawn| {
            *chance *= passes.saturating_sub(drawn) as f64 / (runs - drawn) as f64;
            Some(*chance)
        });
        let pass_rate = self.outcomes.pass_rate();
        Rates {
            runs,
            pass_rate,
            interval: pass_rate.map(|rate| wilson(rate, runs as f64)),
            pass_k: pass_k.collect(),
            latency_ms: self.latency(),
            usage: self.usage,
            score: (self.scores.1 > 0).then(|| self.scores.0 / self.scores.1 as f64),
            outcomes: self.outcomes,
        }
    }

    fn latency(&self) -> Option<Latency> {
        let total: u64 = self.latencies.values().sum();
        let at = |percent: u64| {
            let (rank, mut seen) = ((total * percent).div_ceil(100), 0);
            self.latencies.iter().find_map(|(ms, count)| {
                seen += count;
                (seen >= rank).then_some(*ms)
            })
        };
        Some(Latency { p50: at(50)?, p90: at(90)?, p99: at(99)?, max: at(100)? })
    }
}

fn wilson(rate: f64, runs: f64) -> (f64, f64) {
    const Z: f64 = 1.959_964;
    let spread = Z * (rate * (1.0 - rate) / runs + (Z / (2.0 * runs)).powi(2)).sqrt();
    let (centre, scale) = (rate + Z * Z / (2.0 * runs), 1.0 + Z * Z / runs);
    (((centre - spread) / scale).clamp(0.0, rate), ((centre + spread) / scale).clamp(rate, 1.0))
}
