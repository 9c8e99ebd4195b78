//! A run in brief.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Entry, Flag, Labels, Occurrence, Opening};
use crate::base::{FaultKind, Handle, Outcome, Verdict};
use crate::data::{Return, Usage};

/// A run without its transcript. A store keeps one for each run, by [`absorb`](Self::absorb)ing
/// its entries.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The run's handle.
    pub handle: Handle,
    /// The job's name.
    pub job: String,
    /// The actor's name.
    pub actor: String,
    /// The outcome, or `None` while the run is open.
    pub outcome: Option<Outcome>,
    /// The outcome in two words.
    pub verdict: Option<Verdict>,
    /// Why.
    pub reason: Option<String>,
    /// The kind of fault that ended it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<FaultKind>,
    /// The project's name.
    pub project: String,
    /// The seed.
    pub seed: u64,
    /// Its labels.
    pub labels: Labels,
    /// When it was accepted.
    pub opened_at: Timestamp,
    /// When it ended.
    pub closed_at: Option<Timestamp>,
    /// How many turns were played.
    pub turns: u32,
    /// What the agent consumed.
    pub usage: Usage,
    /// For each message and call, the milliseconds to the product's first answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub latencies_ms: Vec<u64>,
    /// The first of its [`findings`](Self::findings).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Occurrence>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) more_findings: Vec<Occurrence>,
    /// Reasons to doubt the test.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
    /// The leases that could not be given back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leases_held: Vec<Return>,
    /// The score and the weight of each evaluation that gave a score.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub scores: BTreeMap<String, (f64, f64)>,
    /// The run whose actions it repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay_of: Option<Handle>,
    /// The run of the scenario in which this one is a further actor's part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part_of: Option<Handle>,
}

impl Summary {
    /// The summary of a run that has just been opened.
    pub fn new(opening: &Opening) -> Self {
        Self {
            handle: opening.handle,
            job: opening.job.clone(),
            actor: opening.actor.clone(),
            outcome: None,
            verdict: None,
            reason: None,
            fault: None,
            project: opening.project.clone(),
            seed: opening.seed,
            labels: opening.labels.clone(),
            opened_at: opening.at,
            closed_at: None,
            turns: 0,
            usage: Usage::default(),
            latencies_ms: Vec::new(),
            finding: None,
            more_findings: Vec::new(),
            flags: Vec::new(),
            leases_held: Vec::new(),
            scores: BTreeMap::new(),
            replay_of: opening.replay_of,
            part_of: opening.part_of,
        }
    }

    /// Takes in the run's next entry.
    pub fn absorb(&mut self, entry: &Entry) {
        match entry {
            Entry::Closed(closing) => {
                self.outcome = Some(closing.outcome);
                self.verdict = Some(closing.outcome.verdict());
                self.reason = Some(closing.reason.clone());
                self.fault = closing.fault;
                self.closed_at = Some(closing.at);
                self.turns = closing.turns;
                self.usage = closing.usage;
                self.latencies_ms.clone_from(&closing.latencies_ms);
                self.finding.clone_from(&closing.finding);
                self.more_findings.clone_from(&closing.more_findings);
                self.flags.clone_from(&closing.flags);
            }
            Entry::Lease(lease) => {
                self.leases_held.retain(|held| held.key != lease.key);
                self.leases_held.extend(lease.is_held().then(|| lease.clone()));
            }
            Entry::Evaluation(evaluation) => {
                self.scores.remove(&evaluation.name);
                let scored = |score| (evaluation.name.clone(), (score, evaluation.weight));
                self.scores.extend(evaluation.score.map(scored));
            }
            Entry::Opened(_) | Entry::Prepared(_) | Entry::Step(_) => {}
        }
    }

    /// Its part in each finding.
    pub fn findings(&self) -> impl Iterator<Item = &Occurrence> {
        self.finding.iter().chain(&self.more_findings)
    }

    /// Whether it counts as a run of its job. A replay and a further actor's part in a scenario
    /// do not, since they belong to a run that is already counted.
    pub fn is_counted(&self) -> bool {
        self.replay_of.is_none() && self.part_of.is_none()
    }

    /// Whether the verdict is [`Verdict::Passed`].
    pub fn passed(&self) -> bool {
        self.verdict == Some(Verdict::Passed)
    }

    /// The weighted mean of its evaluations' scores, from 0 to 1.
    pub fn score(&self) -> Option<f64> {
        let weights: f64 = self.scores.values().map(|(_, weight)| weight).sum();
        let sum: f64 = self.scores.values().map(|(score, weight)| score * weight).sum();
        (weights > 0.0).then(|| sum / weights)
    }
}
