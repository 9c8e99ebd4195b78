//! What a run appends to its record.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Basis, FORMAT, Flag, Occurrence, Step};
use crate::base::{FaultKind, Handle, Outcome, Scrubber};
use crate::data::{
    Disclosure, Evaluation, Health, Identity, Judged, OutputKind, Return, Script, Sealed, Usage,
};

/// Names and values that a run is filed under, such as the product's version.
pub type Labels = BTreeMap<String, String>;

/// One entry of a record. By the time a recorder sees it, it holds no secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Entry {
    /// The first entry, and only the first.
    Opened(Box<Opening>),
    /// What was settled before the first step. A later one replaces an earlier one.
    Prepared(Box<Preparation>),
    /// One step of the episode.
    Step(Step),
    /// How a lease ended. A later one for the same key replaces an earlier one.
    Lease(Return),
    /// The outcome. There is at most one.
    Closed(Box<Closing>),
    /// An evaluation. A later one of the same name replaces an earlier one.
    Evaluation(Evaluation),
}

impl Entry {
    /// Whether it may follow [`Closed`](Self::Closed). An annotation never changes the outcome.
    pub fn is_annotation(&self) -> bool {
        matches!(self, Self::Lease(_) | Self::Evaluation(_))
    }

    /// Whether a [`Summary`](super::Summary) takes anything from it.
    pub fn changes_summary(&self) -> bool {
        !matches!(self, Self::Prepared(_) | Self::Step(_))
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        match self {
            Self::Opened(opening) => opening.scrub(scrubber),
            Self::Prepared(preparation) => preparation.scrub(scrubber),
            Self::Step(step) => step.scrub(scrubber),
            Self::Lease(lease) => lease.problem.iter_mut().for_each(|text| scrubber.string(text)),
            Self::Closed(closing) => closing.scrub(scrubber),
            Self::Evaluation(one) => {
                [&mut one.name, &mut one.reason].into_iter().for_each(|text| scrubber.string(text))
            }
        }
    }
}

/// What is known of a run when it is accepted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Opening {
    /// The [`FORMAT`] of this record's entries.
    pub format: u32,
    /// The run's handle.
    pub handle: Handle,
    /// When it was accepted.
    pub at: Timestamp,
    /// The project's name.
    pub project: String,
    /// The integration, as `name@version`.
    pub integration: String,
    /// The product's address.
    pub address: String,
    /// The job's name.
    pub job: String,
    /// The actor's name.
    pub actor: String,
    /// The errand as the job has it, before anything is filled in.
    pub errand: String,
    /// The kind of result that the job asks for.
    pub output_kind: OutputKind,
    /// The seed.
    pub seed: u64,
    /// Its labels.
    pub labels: Labels,
    /// The row of the job's data.
    pub row: Option<Map<String, Value>>,
    /// The run whose output it takes.
    pub after: Option<Handle>,
    /// The run whose actions it repeats.
    pub replay_of: Option<Handle>,
    /// The device that the job names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device_uri: Option<String>,
    /// Which of the job's device queries this run is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device_query: Option<String>,
    /// The run that it tries again, after that one lost its worker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_of: Option<Handle>,
    /// Whether it was opened for a worker of a [fleet](crate::fleet) to take.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_for_fleet: bool,
    /// The run of the scenario in which this one is a further actor's part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part_of: Option<Handle>,
}

impl Opening {
    /// An opening under a new handle, with everything else left empty.
    pub fn new(project: &str, job: &str, actor: &str, at: Timestamp) -> Self {
        Self {
            format: FORMAT,
            handle: Handle::random(),
            at,
            project: project.to_owned(),
            integration: String::new(),
            address: String::new(),
            job: job.to_owned(),
            actor: actor.to_owned(),
            errand: String::new(),
            output_kind: OutputKind::default(),
            seed: 0,
            labels: Labels::new(),
            row: None,
            after: None,
            replay_of: None,
            device_uri: None,
            device_query: None,
            retry_of: None,
            is_for_fleet: false,
            part_of: None,
        }
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        let texts = [&mut self.address, &mut self.errand];
        texts
            .into_iter()
            .chain(self.labels.values_mut())
            .chain(&mut self.device_uri)
            .for_each(|text| scrubber.string(text));
        self.row.iter_mut().for_each(|row| scrubber.fields(row));
    }
}

/// What is settled before the first step. A run that stops early leaves the rest empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Preparation {
    /// Who worked, with which rights.
    pub who: Who,
    /// The product's health at the start.
    pub health: Option<Health>,
    /// The errand, filled in.
    pub errand: String,
    /// What the agent was told, verbatim.
    pub briefing: String,
    /// Whether the test is fair, once that is known.
    pub fair: Option<bool>,
    /// The `given` checks, and what the oracle answered.
    pub given: Vec<Judged>,
    /// The `expect` checks, with the values they compare with.
    pub expect: Vec<Sealed>,
    /// Each further actor of its scenario, with the run that records that actor's part.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub with: IndexMap<String, Handle>,
    /// The script as it was written, where the steps alone could not repeat it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<Script>,
}

impl Preparation {
    fn scrub(&mut self, scrubber: &Scrubber) {
        let health = self.health.iter_mut().map(|health| &mut health.detail);
        let texts = health.chain([&mut self.errand, &mut self.briefing]);
        texts.chain(&mut self.who.brought.tools).for_each(|text| scrubber.string(text));
        scrubber.value(&mut self.who.brought.configuration);
        self.who.identity.iter_mut().for_each(|identity| scrubber.value(&mut identity.id));
        self.given.iter_mut().for_each(|judged| judged.scrub(scrubber));
        self.expect.iter_mut().for_each(|sealed| sealed.scrub(scrubber));
        // A script that no longer reads as one without its secrets is not kept.
        self.script = self.script.take().and_then(|script| {
            let mut written = serde_json::to_value(script).ok()?;
            scrubber.value(&mut written);
            serde_json::from_value(written).ok()
        });
    }
}

/// Who worked, with which rights.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Who {
    /// The actor's name.
    pub actor: String,
    /// The actor in the product.
    pub identity: Option<Identity>,
    /// The credential, by reference: its lease's key, or the word that it is static.
    pub credential: Option<String>,
    /// The exact names that were granted.
    pub grant: Vec<String>,
    /// What played the actor.
    pub agent: String,
    /// What the agent brought of its own.
    pub brought: Disclosure,
    /// The skills in the briefing.
    pub skills: Vec<SkillStamp>,
    /// The actor's habits, as a project file writes them.
    pub habits: Value,
}

/// A skill as it stood when a run was briefed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SkillStamp {
    /// Its name.
    pub name: String,
    /// The version it states.
    pub version: Option<String>,
    /// The SHA-256 of its text.
    pub sha256: String,
}

/// How a run ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Closing {
    /// When.
    pub at: Timestamp,
    /// The outcome.
    pub outcome: Outcome,
    /// Why, in a sentence.
    pub reason: String,
    /// The kind of fault that ended it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<FaultKind>,
    /// What a pass or a failure rests on.
    pub basis: Option<Basis>,
    /// What ended the episode, if there was one.
    pub ending: Option<String>,
    /// The `expect` checks, and what each found.
    pub checks: Vec<Judged>,
    /// The first of its [`findings`](Self::findings).
    pub finding: Option<Occurrence>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) more_findings: Vec<Occurrence>,
    /// Reasons to doubt the test.
    pub flags: Vec<Flag>,
    /// How many turns were played.
    pub turns: u32,
    /// For each message and call, the milliseconds to the product's first answer.
    pub latencies_ms: Vec<u64>,
    /// What the agent consumed.
    pub usage: Usage,
    /// The product's own id for the conversation.
    pub session: Option<String>,
    /// The id of the agent's session, if it lives elsewhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_session: Option<String>,
}

impl Closing {
    /// A closing with nothing but an outcome.
    pub fn new(outcome: Outcome, reason: impl Into<String>, at: Timestamp) -> Self {
        Self {
            at,
            outcome,
            reason: reason.into(),
            fault: None,
            basis: None,
            ending: None,
            checks: Vec::new(),
            finding: None,
            more_findings: Vec::new(),
            flags: Vec::new(),
            turns: 0,
            latencies_ms: Vec::new(),
            usage: Usage::default(),
            session: None,
            agent_session: None,
        }
    }

    /// Its part in each finding.
    pub fn findings(&self) -> impl Iterator<Item = &Occurrence> {
        self.finding.iter().chain(&self.more_findings)
    }

    /// Replaces its findings.
    pub fn set_findings(&mut self, findings: impl IntoIterator<Item = Occurrence>) {
        let mut findings = findings.into_iter();
        self.finding = findings.next();
        self.more_findings = findings.collect();
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        let sessions = self.session.iter_mut().chain(&mut self.agent_session);
        for text in sessions.chain([&mut self.reason]).chain(&mut self.ending) {
            scrubber.string(text);
        }
        for finding in self.finding.iter_mut().chain(&mut self.more_findings) {
            finding.scrub(scrubber);
        }
        for judged in &mut self.checks {
            judged.scrub(scrubber);
        }
    }
}
