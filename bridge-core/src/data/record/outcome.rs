//! How a run ended, and what it showed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a pass or a failure rests on, from the firmest to the softest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Basis {
    /// A check that asked the oracle.
    Oracle,
    /// A check against a value written in the job.
    FixedCheck,
    /// An evaluator that the job named as its judge.
    Judge,
    /// The tester's own word.
    TesterClaim,
}

/// What the trail makes of a complaint or a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Diagnosis {
    /// In a fair test a sealed check failed, or the product broke or fell silent.
    Defect,
    /// The actor complained, and nothing could check it.
    Unverified,
    /// The actor complained, and the checks held.
    Refuted,
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Defect => "defect",
            Self::Unverified => "unverified",
            Self::Refuted => "refuted",
        })
    }
}

/// One run's part in a finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Occurrence {
    /// The same for all runs that show the same fault.
    pub key: String,
    /// What the trail makes of it.
    pub diagnosis: Diagnosis,
    /// The fault, in a line.
    pub title: String,
    /// Why the diagnosis holds: the product's health, whose rights applied, what it held, and what
    /// the actor said of it.
    pub evidence: Vec<String>,
}

/// A reason to doubt the test rather than the product.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Flag {
    /// The checks held before the episode.
    DoingNothingWouldPass,
    /// The tester spoke as if it were the assistant.
    RoleSlip,
    /// The tester ended the episode before anything had reached the product.
    EndedBeforeTrying,
    /// The product spoke and wrote nothing, so checks read what we heard.
    ByEar,
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DoingNothingWouldPass => {
                "the checks already held before the episode, so doing nothing would have passed"
            }
            Self::RoleSlip => "the tester slipped out of its role and spoke as the assistant",
            Self::EndedBeforeTrying => "the tester ended the episode before trying anything",
            Self::ByEar => "the product only spoke, so its words are as we heard them",
        })
    }
}

#[doc(hidden)]
#[deprecated = "renamed to `Occurrence`"]
pub type Sighting = Occurrence;
