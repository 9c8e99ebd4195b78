//! A run's entries, folded into one record.

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    Basis, Deed, Entry, FORMAT, Flag, Labels, Occurrence, Preparation, Step, Summary, Who,
};
use crate::base::{Handle, Outcome, StoreError, Verdict};
use crate::data::{
    Blob, Ending, Evaluation, Health, Judged, OutputKind, Return, Script, Sealed, Usage,
};

/// Everything about one run: who, under which conditions, told what, did what, found what.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Record {
    /// The version of its format.
    pub format: u32,
    /// The run's handle.
    pub handle: Handle,
    /// The project's name.
    pub project: String,
    /// The job's name.
    pub job: String,
    /// The seed.
    pub seed: u64,
    /// Its labels.
    pub labels: Labels,
    /// When it was accepted.
    pub opened_at: Timestamp,
    /// When it ended.
    pub closed_at: Option<Timestamp>,
    /// Who worked, with which rights.
    pub who: Who,
    /// The run of the scenario in which this one is a further actor's part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part_of: Option<Handle>,
    /// Each further actor of its scenario, with the run that records that actor's part.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub with: IndexMap<String, Handle>,
    /// The records of those parts. [`Bridge::record`](crate::Bridge::record) fills it in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Self>,
    /// The script as it was written, where the steps alone could not repeat it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<Script>,
    /// The product at the start.
    pub conditions: Conditions,
    /// What the agent was told, verbatim.
    pub briefing: String,
    /// The errand, and whether it was a fair test.
    pub errand: Errand,
    /// What happened.
    pub how: How,
    /// The outcome, or `None` while the run is open.
    pub outcome: Option<Outcome>,
    /// The outcome in two words.
    pub verdict: Option<Verdict>,
    /// Why.
    pub reason: Option<String>,
    /// What a pass or a failure rests on.
    pub basis: Option<Basis>,
    /// The `expect` checks, and what each found.
    pub checks: Vec<Judged>,
    /// The first of its [`findings`](Self::findings).
    pub finding: Option<Occurrence>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) more_findings: Vec<Occurrence>,
    /// Reasons to doubt the test.
    pub flags: Vec<Flag>,
    /// How each lease ended.
    pub leases: Vec<Return>,
    /// What the agent consumed.
    pub usage: Usage,
    /// The latest evaluation of each name.
    pub evaluations: Vec<Evaluation>,
    /// The weighted mean of the evaluations' scores.
    pub score: Option<f64>,
}

/// The product at the start of a run.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Conditions {
    /// The integration, as `name@version`.
    pub integration: String,
    /// The product's address.
    pub address: String,
    /// Its health, if the run got as far as asking.
    pub health: Option<Health>,
    /// The device that the job names.
    pub device_uri: Option<String>,
    /// Which of the job's device queries the run was for.
    pub device_query: Option<String>,
}

/// What the actor was sent to do.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Errand {
    /// The words.
    pub text: String,
    /// The kind of result that was asked for.
    pub output_kind: OutputKind,
    /// The row of the job's data.
    pub row: Option<Map<String, Value>>,
    /// The run whose output it took.
    pub after: Option<Handle>,
    /// The run whose actions it repeated.
    pub replay_of: Option<Handle>,
    /// The run that it tried again, after that one lost its worker.
    pub retry_of: Option<Handle>,
    /// Whether it was a fair test, if the run got as far as knowing.
    pub fair: Option<bool>,
    /// The `given` checks, and what the oracle answered.
    pub given: Vec<Judged>,
    /// The `expect` checks, as they were sealed before the first step.
    pub expect: Vec<Sealed>,
}

/// What happened in a run.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct How {
    /// The steps, in order.
    pub steps: Vec<Step>,
    /// The reference to the transcript: the run's own entries in the history.
    pub transcript: String,
    /// How many turns were played.
    pub turns: u32,
    /// What ended the episode.
    pub ending: Option<String>,
    /// The product's own id for the conversation.
    pub session: Option<String>,
    /// The id of the agent's session, if it lives elsewhere.
    pub agent_session: Option<String>,
    /// The last picture of the screen.
    pub screenshot: Option<Blob>,
    /// The video.
    pub recording: Option<Blob>,
}

impl Record {
    /// Folds a run's entries.
    ///
    /// # Errors
    /// If they do not start with an opening, or are in a newer format.
    pub fn from_entries(entries: impl IntoIterator<Item = Entry>) -> Result<Self, StoreError> {
        let mut entries = entries.into_iter();
        let Some(Entry::Opened(opening)) = entries.next() else {
            return Err(StoreError::failed("a record does not start with its opening"));
        };
        if opening.format > FORMAT {
            return Err(StoreError::Newer { found: opening.format, known: FORMAT });
        }
        let mut summary = Summary::new(&opening);
        let who = Who { actor: opening.actor, ..Who::default() };
        let mut prepared = Preparation { who, errand: opening.errand, ..Preparation::default() };
        let (mut steps, mut leases, mut evaluations) = (Vec::new(), Vec::new(), Vec::new());
        let (mut basis, mut checks, mut ending, mut session, mut agent_session) =
            Default::default();
        for entry in entries {
            summary.absorb(&entry);
            match entry {
                Entry::Opened(_) => {}
                Entry::Prepared(preparation) => prepared = *preparation,
                Entry::Step(step) => steps.push(step),
                Entry::Lease(lease) if is_back(&leases, &lease.key) => {}
                Entry::Lease(lease) => replace(&mut leases, lease, |lease| &lease.key),
                Entry::Evaluation(one) => replace(&mut evaluations, one, |one| &one.name),
                Entry::Closed(end) => {
                    (basis, checks, ending) = (end.basis, end.checks, end.ending);
                    (session, agent_session) = (end.session, end.agent_session);
                }
            }
        }
        let last = |is_it: fn(&Deed) -> bool| {
            let deeds = steps.iter().map(|step: &Step| &step.deed);
            deeds.filter(|deed| is_it(deed)).filter_map(Deed::blob).next_back().cloned()
        };
        let screenshot = last(|deed| matches!(deed, Deed::Showed { .. }));
        let recording = last(|deed| matches!(deed, Deed::Filmed { .. }));
        Ok(Self {
            score: summary.score(),
            format: opening.format,
            handle: opening.handle,
            project: opening.project,
            job: opening.job,
            seed: opening.seed,
            labels: opening.labels,
            opened_at: opening.at,
            closed_at: summary.closed_at,
            who: prepared.who,
            part_of: opening.part_of,
            with: prepared.with,
            parts: Vec::new(),
            script: prepared.script,
            conditions: Conditions {
                integration: opening.integration,
                address: opening.address,
                health: prepared.health,
                device_uri: opening.device_uri,
                device_query: opening.device_query,
            },
            briefing: prepared.briefing,
            errand: Errand {
                text: prepared.errand,
                output_kind: opening.output_kind,
                row: opening.row,
                after: opening.after,
                replay_of: opening.replay_of,
                retry_of: opening.retry_of,
                fair: prepared.fair,
                given: prepared.given,
                expect: prepared.expect,
            },
            how: How {
                transcript: format!("runs/{}/entries", opening.handle),
                turns: steps.iter().map(|step| step.turn).fold(summary.turns, u32::max),
                steps,
                ending,
                session,
                agent_session,
                screenshot,
                recording,
            },
            outcome: summary.outcome,
            verdict: summary.verdict,
            reason: summary.reason,
            basis,
            checks,
            finding: summary.finding,
            more_findings: summary.more_findings,
            flags: summary.flags,
            leases,
            usage: summary.usage,
            evaluations,
        })
    }

    /// Its part in each finding.
    pub fn findings(&self) -> impl Iterator<Item = &Occurrence> {
        self.finding.iter().chain(&self.more_findings)
    }

    /// Its steps and those of its [parts](Self::parts) in the order of time, each with its actor.
    pub fn steps_of_all(&self) -> Vec<(&str, &Step)> {
        let records = std::iter::once(self).chain(&self.parts);
        let mut steps: Vec<_> = records
            .flat_map(|one| one.how.steps.iter().map(|step| (one.who.actor.as_str(), step)))
            .collect();
        if !self.parts.is_empty() {
            steps.sort_by_key(|(_, step)| (step.turn, step.at));
        }
        steps
    }

    /// What a job that follows this run can take as `{{after.NAME}}`: the last of each kind.
    pub fn output(&self) -> Map<String, Value> {
        let mut output = Map::new();
        let mut set = |name: &str, value: Value| output.insert(name.to_owned(), value);
        set("handle", self.handle.as_str().into());
        set("actor", self.who.actor.as_str().into());
        self.errand.row.clone().and_then(|row| set("row", row.into()));
        for step in &self.how.steps {
            match &step.deed {
                Deed::Submitted { artifact } => {
                    set("title", artifact.title.as_str().into());
                    set("body", artifact.body.as_str().into())
                }
                Deed::Published { reference } => set("reference", reference.as_str().into()),
                Deed::Report { text } => set("report", text.as_str().into()),
                Deed::Finding { text } => set("finding", text.as_str().into()),
                Deed::Replied { reply, .. } => set("reply", reply.text.as_str().into()),
                Deed::Returned { result, .. } => set("result", result.body.clone()),
                _ => None,
            };
        }
        output
    }

    /// The names that [`output`](Self::output) can have.
    pub(crate) const OUTPUTS: [&str; 10] = [
        "handle",
        "actor",
        "row",
        "title",
        "body",
        "reference",
        "report",
        "finding",
        "reply",
        "result",
    ];
}

/// A lease goes back once, though a run that was taken for dead and its sweep may both revoke it.
fn is_back(leases: &[Return], key: &str) -> bool {
    leases.iter().any(|lease| lease.key == key && lease.ending == Ending::GivenBack)
}

fn replace<T>(items: &mut Vec<T>, item: T, key: impl Fn(&T) -> &String) {
    match items.iter().position(|old| key(old) == key(&item)) {
        Some(index) => items[index] = item,
        None => items.push(item),
    }
}
