//! How a run ended, and what it showed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{Handle, Scrubber, digest};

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
    /// A check failed only because a habit had changed the input.
    Friction,
    /// The product was away, its health check included.
    Outage,
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Defect => "defect",
            Self::Unverified => "unverified",
            Self::Refuted => "refuted",
            Self::Friction => "friction",
            Self::Outage => "outage",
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
    /// The rule that the product broke, such as `leak`, where a rule found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The tool that showed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The run that shows it, if that is not the run that reports it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<Handle>,
    /// What should have happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// What happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub got: Option<String>,
    /// The requests that led to it, as [`curl`](crate::capability::HttpRequest::curl) commands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub curl: Vec<String>,
    /// The key under which records of format 1 filed it, if that is another. What was decided
    /// under that key still applies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) former_key: Option<String>,
}

impl Occurrence {
    /// An occurrence with nothing but a title. `cause` is whatever tells this fault from others
    /// and is the same in every run that shows it: the project's name, a rule, a tool.
    ///
    /// ```
    /// use bridge_core::record::{Diagnosis, Occurrence};
    ///
    /// let cause = ["notes", "leak", "search"];
    /// let mut leak = Occurrence::new(&cause, Diagnosis::Defect, "Bob can find Ann's note");
    /// leak.tool = Some("search".to_owned());
    /// assert_eq!(leak.key, Occurrence::new(&cause, Diagnosis::Defect, "Other words").key);
    /// ```
    pub fn new(cause: &[&str], diagnosis: Diagnosis, title: impl Into<String>) -> Self {
        Self {
            key: digest(cause)[..8].to_owned(),
            diagnosis,
            title: title.into(),
            evidence: Vec::new(),
            kind: None,
            tool: None,
            witness: None,
            expected: None,
            got: None,
            curl: Vec::new(),
            former_key: None,
        }
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        let lines = self.evidence.iter_mut().chain(&mut self.curl);
        for text in lines.chain([&mut self.title]).chain(&mut self.expected).chain(&mut self.got) {
            scrubber.string(text);
        }
    }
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
    /// The episode ended while the product was waiting for an approval.
    ApprovalUnanswered,
    /// The gate or the product turned down every call.
    EveryCallRefused,
    /// A check found no call of a tool, but the product reported none at all, and need not.
    NoCallSeen,
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DoingNothingWouldPass => {
                "the checks already held before the episode, so doing nothing would have passed"
            }
            Self::RoleSlip => "the tester slipped out of its role and spoke as the assistant",
            Self::EndedBeforeTrying => "the tester ended the episode before trying anything",
            Self::ApprovalUnanswered => "the product asked for an approval, and nobody answered",
            Self::ByEar => "the product only spoke, so its words are as we heard them",
            Self::NoCallSeen => {
                "the product reported no call of any tool, and may keep its calls to itself"
            }
            Self::EveryCallRefused => {
                "every call was refused, so nothing shows that the actor could work at all"
            }
        })
    }
}

#[doc(hidden)]
#[deprecated = "renamed to `Occurrence`"]
pub type Sighting = Occurrence;
