//! What a fleet is told about a run. It holds no secret and nothing that anyone said.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::{Handle, digest};
use crate::define::{Job, Plan, Project};
use crate::ports::Wanted;

/// A reference to a run that waits for a worker.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ticket {
    /// The run.
    pub run: Handle,
    /// The [fingerprint](Plan::fingerprint) of its plan.
    pub plan: String,
    /// What its worker must have.
    pub needs: Needs,
    /// How many more times it is tried, as a new run, if it loses its worker.
    pub retries: u32,
}

/// What a worker must have to take a run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Needs {
    /// A copy of this project.
    pub project: String,
    /// What the job says it [needs](crate::Job::needs) to reach the product, in order.
    pub reach: Vec<String>,
    /// Its device: a scheme such as `browser`, or one device of it, such as `adb:emulator-5554`.
    pub device: Option<String>,
}

impl Needs {
    /// Whether a worker that has these things fits. One that has a scheme has all its devices.
    pub fn are_met_by(&self, has: &[String]) -> bool {
        let is_had = |need: &str| has.iter().any(|had| had.eq_ignore_ascii_case(need));
        let has_device = |device: &str| {
            is_had(device) || device.split_once(':').is_some_and(|(scheme, _)| is_had(scheme))
        };
        self.reach.iter().all(|need| is_had(need)) && self.device.as_deref().is_none_or(has_device)
    }

    /// What it takes to give the run's credential back.
    #[must_use]
    pub fn without_device(&self) -> Self {
        Self { device: None, ..self.clone() }
    }
}

impl std::fmt::Display for Needs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the project `{}`", self.project)?;
        self.reach.iter().chain(&self.device).try_for_each(|need| write!(f, " and `{need}`"))
    }
}

impl Project {
    /// What the runs of one of its jobs need of a worker: one for each of the job's device queries.
    pub fn needs_of(&self, job: &Job) -> Vec<Needs> {
        match &job.device_queries[..] {
            [] => vec![self.needs_for(job, None)],
            queries => queries.iter().map(|query| self.needs_for(job, Some(query))).collect(),
        }
    }

    pub(super) fn needs_for(&self, job: &Job, query: Option<&str>) -> Needs {
        let is_name = |rest: &&str| {
            !rest.is_empty() && rest.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        };
        let wanted = job.device_uri().and_then(|uri| Wanted::parse(uri, self.address()));
        let device = wanted.map(|Wanted { scheme, rest, .. }| {
            let one = query.or(Some(rest.as_str()).filter(is_name));
            one.map(|one| format!("{scheme}:{one}")).unwrap_or(scheme)
        });
        Needs {
            project: self.name().to_owned(),
            reach: job.needs.iter().cloned().collect(),
            device,
        }
    }
}

impl Plan {
    /// A hash that two copies of a project agree on if this job means the same in both. It covers
    /// the job, the rest of the project file but for other jobs, the manifest and the skills.
    pub fn fingerprint(&self) -> String {
        let (project, job) = (self.project(), self.job());
        let actors = (0..job.actors.len()).map(|index| self.actor(index));
        let actors = actors.map(|(name, actor)| {
            json!([name, actor.role, actor.permit, actor.persona, actor.habits])
        });
        let meaning = json!([
            [
                project.name(),
                project.address(),
                project.integration().name(),
                project.integration().version()
            ],
            [project.edition(), job.origin.written()],
            [
                job.name(),
                job.grant,
                job.given,
                job.expectations().collect::<Vec<_>>(),
                job.device_uri
            ],
            [
                self.agent().profile().description,
                format!("{:?} {:?}", self.agent().script(), job.limits)
            ],
            [actors.collect::<Vec<_>>(), self.briefing(&[])],
        ]);
        digest(&[&meaning.to_string()])[..32].to_owned()
    }
}
