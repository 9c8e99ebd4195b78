//! Outcomes counted, and the exit code that follows from them.

use std::collections::BTreeMap;
use std::fmt;

use crate::base::Outcome;
use crate::data::Summary;

/// The outcomes of some runs. None is ever left out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tally {
    outcomes: BTreeMap<Outcome, u64>,
    leases_held: u64,
}

impl Tally {
    /// Counts a run. One that is still open is not counted.
    pub fn add(&mut self, run: &Summary) {
        if let Some(outcome) = run.outcome {
            *self.outcomes.entry(outcome).or_default() += 1;
        }
        self.leases_held += run.leases_held.len() as u64;
    }

    /// How many runs ended so.
    pub fn count(&self, outcome: Outcome) -> u64 {
        self.outcomes.get(&outcome).copied().unwrap_or_default()
    }

    /// How many runs there were.
    pub fn runs(&self) -> u64 {
        self.outcomes.values().sum()
    }

    /// How many passed or completed.
    pub fn passes(&self) -> u64 {
        self.count(Outcome::Passed) + self.count(Outcome::Completed)
    }

    /// The share of all runs that passed or completed. Unfair and errored runs count against it.
    pub fn pass_rate(&self) -> Option<f64> {
        (self.runs() > 0).then(|| self.passes() as f64 / self.runs() as f64)
    }

    /// The first that applies: 130 interrupted, 5 a lease is held, 1 failed, 4 errored, 3 unfair, 0.
    ///
    /// With `least_pass_rate`, the rate stands in for the last four: 0 if it is met, and else 1.
    pub fn exit_code(&self, least_pass_rate: Option<f64>) -> u8 {
        let any = |outcome| self.count(outcome) > 0;
        match least_pass_rate {
            _ if any(Outcome::Interrupted) => 130,
            _ if self.leases_held > 0 => 5,
            Some(least) => u8::from(!self.pass_rate().is_some_and(|rate| rate >= least)),
            None if any(Outcome::Failed) => 1,
            None if any(Outcome::Errored) => 4,
            None if any(Outcome::Unfair) => 3,
            None => 0,
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::base::counted(self.runs(), "run"))?;
        for (index, (outcome, count)) in self.outcomes.iter().enumerate() {
            write!(f, "{} {count} {outcome}", if index == 0 { ":" } else { "," })?;
        }
        match self.leases_held {
            0 => Ok(()),
            held => write!(f, "; {} still held", crate::base::counted(held, "lease")),
        }
    }
}

/// Every outcome by name, with its count.
impl serde::Serialize for Tally {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Outcome::ALL.iter().map(|outcome| (outcome, self.count(*outcome))))
    }
}
