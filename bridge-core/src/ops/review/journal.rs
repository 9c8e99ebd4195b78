//! The project's findings: runs that show the same fault, taken together.

use std::collections::HashMap;
use std::fmt;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::{Handle, Outcome, PUBLISH, Refusal, Refusals, StoreError, printable};
use crate::data::{Deed, Diagnosis, Occurrence, OutputKind, Query, Script, Summary};
use crate::define::{Job, Project};
use crate::ops::Bridge;
use crate::ports::amend;

/// What people have decided about each finding, by its id.
const SHELF: &str = "findings";

/// One fault, with the runs that show it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its id, which is the same wherever and whenever the fault is seen.
    pub id: String,
    /// The project's name.
    pub project: String,
    /// The job's name.
    pub job: String,
    /// Every job that shows it. Only an outage has several.
    pub jobs: Vec<String>,
    /// What the trail makes of it.
    pub diagnosis: Diagnosis,
    /// What has been decided about it.
    pub status: Status,
    /// The fault in a line, as last seen.
    pub title: String,
    /// The rule that the product broke, such as `leak`, where a rule found it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The tool that showed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// What should have happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// What happened, as last seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub got: Option<String>,
    /// The requests that last led to it, as `curl` commands.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub curl: Vec<String>,
    /// Why the diagnosis holds, as last seen.
    pub evidence: Vec<String>,
    /// The runs that show it, newest first.
    pub runs: Vec<Handle>,
    /// When it was first seen.
    pub first_seen: Timestamp,
    /// When it was last seen.
    pub last_seen: Timestamp,
    /// The job's runs that could have shown it: those that passed, completed or failed.
    pub out_of: u64,
    /// The share of those that do.
    pub rate: f64,
    /// What was said with the last decision.
    pub note: Option<String>,
    /// Where it has been filed.
    pub filed: Option<String>,
    #[serde(skip)]
    former_id: Option<String>,
}

/// What has been decided about a finding.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// Nothing yet.
    #[default]
    Open,
    /// It is a fault, and is not fixed yet.
    Accepted,
    /// It is no fault. It stays dismissed when it is seen again.
    Dismissed,
    /// It is fixed.
    Fixed,
    /// It was marked fixed, and a run that started later shows it.
    Reopened,
}

impl Status {
    /// Whether it still needs someone's work.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Open | Self::Accepted | Self::Reopened)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Open => "open",
            Self::Accepted => "accepted",
            Self::Dismissed => "dismissed",
            Self::Fixed => "fixed",
            Self::Reopened => "reopened",
        })
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Decision {
    status: Status,
    at: Option<Timestamp>,
    note: Option<String>,
    filed: Option<String>,
}

/// A project's name and a job's.
type JobKey = (String, String);

/// The findings in the runs that have been read so far, newest first.
#[derive(Default)]
struct Gathered {
    findings: IndexMap<String, Reports>,
    /// For each job, the runs that could have shown a fault.
    tested: HashMap<JobKey, u64>,
}

struct Reports {
    finding: Finding,
    jobs: IndexSet<JobKey>,
    reporters: IndexSet<Handle>,
    witnesses: IndexSet<Handle>,
}

impl Gathered {
    fn add(&mut self, run: Summary) {
        let was_tested = run.passed() || run.outcome == Some(Outcome::Failed);
        if !run.is_counted() || !(was_tested || run.finding.is_some()) {
            return;
        }
        for seen in run.findings() {
            let reports = self.findings.entry(seen.key.clone()).or_insert_with(|| Reports {
                finding: Finding::new(seen.clone(), &run),
                jobs: IndexSet::new(),
                reporters: IndexSet::new(),
                witnesses: IndexSet::new(),
            });
            reports.jobs.insert((run.project.clone(), run.job.clone()));
            reports.reporters.insert(run.handle);
            reports.witnesses.insert(seen.witness.unwrap_or(run.handle));
            reports.finding.first_seen = reports.finding.first_seen.min(run.opened_at);
            reports.finding.last_seen = reports.finding.last_seen.max(run.opened_at);
        }
        *self.tested.entry((run.project, run.job)).or_default() += 1;
    }

    fn into_findings(self) -> Vec<Finding> {
        let finish = |Reports { finding, jobs, reporters, witnesses }| {
            let out_of = jobs.iter().map(|job| self.tested[job]).sum();
            let rate = reporters.len() as f64 / out_of as f64;
            let jobs = jobs.into_iter().map(|(_, job)| job).collect();
            Finding { jobs, out_of, rate, runs: Vec::from_iter(witnesses), ..finding }
        };
        self.findings.into_values().map(finish).collect()
    }
}

/// The order of the journal.
fn urgency(diagnosis: Diagnosis) -> u8 {
    match diagnosis {
        Diagnosis::Defect => 0,
        Diagnosis::Outage => 1,
        Diagnosis::Friction => 2,
        Diagnosis::Unverified => 3,
        Diagnosis::Refuted => 4,
    }
}

impl Bridge {
    /// The findings among the runs that match: open ones first, then defects, then the latest.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn journal(&self, query: &Query) -> Result<Vec<Finding>, StoreError> {
        let mut gathered = Gathered::default();
        self.each_run(query, |run| gathered.add(run)).await?;
        let mut findings = gathered.into_findings();
        let decisions: HashMap<_, _> = self.store().list(SHELF).await?.into_iter().collect();
        for finding in &mut findings {
            let mut keys = [&finding.id].into_iter().chain(&finding.former_id);
            let Some(decision) = keys.find_map(|key| decisions.get(key)) else { continue };
            let Decision { status, at, note, filed } = Decision::deserialize(decision)?;
            let is_back = status == Status::Fixed && at.is_some_and(|at| finding.last_seen > at);
            finding.status = if is_back { Status::Reopened } else { status };
            (finding.note, finding.filed) = (note, filed);
        }
        findings.sort_by_key(|finding| (!finding.status.is_open(), urgency(finding.diagnosis)));
        Ok(findings)
    }

    /// Records a decision about a finding.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn mark(
        &self,
        finding: &Finding,
        status: Status,
        note: Option<&str>,
    ) -> Result<(), StoreError> {
        let decide = |decision: &mut Decision| {
            (decision.status, decision.at) = (status, Some(self.now()));
            decision.note = note.map(str::to_owned);
            decision.filed = decision.filed.take().or_else(|| finding.filed.clone());
        };
        amend(&**self.store(), SHELF, &finding.id, decide).await.map(drop)
    }

    /// Has one of a project's actors publish a finding, in a run like any other. The project need
    /// not be the one that found it.
    ///
    /// # Errors
    /// If the actor may not publish, or the store fails.
    pub async fn file(
        &self,
        finding: &Finding,
        project: &Project,
        actor: &str,
    ) -> Result<Summary, Refusals> {
        // A forge would take a name after `@` in the product's text for a mention.
        let title = printable(&finding.title).replace('@', "@\u{2060}");
        let job = Job::new(actor, format!("File the finding {}.", finding.id))
            .named("file-finding")
            .output_kind(OutputKind::Artifact)
            .grant([PUBLISH])
            .agent(Script::new().artifact(title, finding.to_markdown()));
        let plan = project.define(Job { verbatim: true, ..job })?;
        let filing = async {
            let run = self.run(&plan).await?;
            for step in self.record(run.handle).await?.how.steps {
                if let Deed::Published { reference } = step.deed {
                    let note = |decision: &mut Decision| decision.filed = Some(reference.clone());
                    amend(&**self.store(), SHELF, &finding.id, note).await?;
                }
            }
            Ok(run)
        };
        filing.await.map_err(|error: StoreError| Refusal::new(error.to_string()).into())
    }
}

impl Finding {
    fn new(seen: Occurrence, run: &Summary) -> Self {
        Self {
            id: seen.key,
            former_id: seen.former_key,
            jobs: Vec::new(),
            project: run.project.clone(),
            job: run.job.clone(),
            diagnosis: seen.diagnosis,
            status: Status::Open,
            title: seen.title,
            kind: seen.kind,
            tool: seen.tool,
            expected: seen.expected,
            got: seen.got,
            curl: seen.curl,
            evidence: seen.evidence,
            runs: Vec::new(),
            first_seen: run.opened_at,
            last_seen: run.opened_at,
            out_of: 0,
            rate: 0.0,
            note: None,
            filed: None,
        }
    }
}
