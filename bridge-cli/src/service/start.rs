//! Starting runs. A caller chooses among what the operator has set up, and can name no address,
//! variable, file or command of its own.

use std::num::NonZeroUsize;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use bridge_core::check::{Check, Question};
use bridge_core::record::Labels;
use bridge_core::{
    Batch, Decider, Declined, Habits, Job, Limits, OutputKind, Plan, Project, Script, Value,
    excerpt, json, suggest,
};
use serde::Deserialize;

use super::Service;
use super::problem::{Answer, Problem, parse};
use super::saved::{self, Saved};
use crate::ad_hoc::Errand;

const LONGEST_RUN: Duration = Duration::from_secs(3600);
const MOST_LABELS: usize = 32;

/// The body of `POST /api/runs`, and what a configuration holds.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Start {
    configuration: Option<String>,
    project: Option<String>,
    job: Option<String>,
    #[serde(alias = "test_case")]
    test_case: Option<String>,
    key: Option<String>,
    #[serde(alias = "device_uri")]
    device_uri: Option<String>,
    #[serde(alias = "device_count")]
    device_count: Option<NonZeroUsize>,
    #[serde(alias = "device_queries")]
    device_queries: Option<Vec<String>>,
    voice: bool,
    parallelism: Option<NonZeroUsize>,
    repeat: Option<NonZeroUsize>,
    seed: Option<u64>,
    labels: Labels,
}

/// A saved errand with its checks, for one of a project's actors.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct TestCase {
    project: Option<String>,
    actor: String,
    errand: String,
    grant: Vec<String>,
    agent: Option<String>,
    script: Option<Script>,
    given: Vec<Check>,
    expect: Vec<Check>,
    #[serde(alias = "must_not_see")]
    must_not_see: Vec<Question>,
    limits: Limits,
    verdict: Decider,
    #[serde(alias = "output_kind")]
    output_kind: OutputKind,
    habits: Option<Habits>,
    #[serde(alias = "device_uri")]
    device_uri: Option<String>,
    voice: bool,
}

pub(super) async fn start(
    State(service): State<Service>,
    headers: HeaderMap,
    body: Bytes,
) -> Answer<(StatusCode, Json<Value>)> {
    let mut asked: Value = parse(&body)?;
    let request = asked.to_string();
    if let Some(name) = parse::<Start>(&body)?.configuration {
        // What the request gives takes the place of what is saved.
        let mut merged = saved::read::<Start>(&service, &name).await?;
        asked
            .as_object_mut()
            .into_iter()
            .flatten()
            .filter(|(key, _)| *key != "configuration")
            .for_each(|(key, value)| merged[key] = value.take());
        asked = merged;
    }
    let batch = parse::<Start>(asked.to_string().as_bytes())?.batch(&service).await?;
    let key = headers
        .get("idempotency-key")
        .map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
    // It goes on if the caller hangs up, so that a retry finds it done and not half done.
    let accepting = tokio::spawn(async move {
        let Some(key) = key else { return service.0.intake.submit(batch).await };
        for _ in 0..100 {
            match service.0.intake.submit_once(batch.clone(), &key, &request).await {
                Err(Declined::InDoubt) => tokio::time::sleep(Duration::from_millis(100)).await,
                settled => return settled,
            }
        }
        Err(Declined::InDoubt)
    });
    let handles = accepting.await.unwrap_or(Err(Declined::Draining))?;
    Ok((StatusCode::ACCEPTED, Json(json!({ "handles": handles }))))
}

impl Start {
    async fn batch(self, service: &Service) -> Answer<Batch> {
        if self.labels.len() > MOST_LABELS
            || self.labels.iter().any(|(name, value)| name.len() + value.len() > 400)
        {
            return Err(Problem::invalid(format!(
                "a run has at most {MOST_LABELS} labels, of 400 bytes each"
            )));
        }
        let plan = self.plan(service).await?;
        let batch = Batch::new([plan]).repeat(self.repeat.map_or(1, NonZeroUsize::get));
        let batch = self
            .seed
            .into_iter()
            .fold(batch.parallelism(self.parallelism.map_or(1, NonZeroUsize::get)), Batch::seed);
        Ok(self.labels.into_iter().fold(batch, |batch, (name, value)| batch.label(name, value)))
    }

    async fn plan(&self, service: &Service) -> Answer<Plan> {
        self.device_uri.iter().try_for_each(|uri| service.permit_device(uri))?;
        let (project, job) = match (&self.job, &self.test_case, &self.key) {
            (Some(name), None, None) => {
                let project = service
                    .project(self.project.as_deref(), |project| project.job(name).is_some())?;
                let unknown = || {
                    Problem::missing(format!(
                        "unknown job `{}`; {}",
                        excerpt(name),
                        suggest(name, project.jobs().map(Job::name))
                    ))
                };
                let job = project.job(name).ok_or_else(unknown)?;
                if self.device_uri.is_none()
                    && self.device_count.is_none()
                    && self.device_queries.is_none()
                    && !self.voice
                {
                    return Ok(project.plan(name)?);
                }
                (project, job.clone())
            }
            (None, Some(name), None) => parse::<TestCase>(
                saved::read::<TestCase>(service, name).await?.to_string().as_bytes(),
            )?
            .job(service, name)?,
            (None, None, Some(key)) => return self.ad_hoc(service, key),
            _ => {
                return Err(Problem::invalid(
                    "name one of `job`, `testCase`, `configuration`, or `key` with `deviceUri`",
                ));
            }
        };
        let job =
            self.device_uri.iter().fold(if self.voice { job.voice() } else { job }, Job::device);
        let job = self.device_count.map(NonZeroUsize::get).into_iter().fold(job, Job::device_count);
        Ok(project.define(self.device_queries.iter().fold(job, Job::device_queries))?)
    }

    fn ad_hoc(&self, service: &Service, key: &str) -> Answer<Plan> {
        let closed = || Problem::forbidden("this service has no engine for ad-hoc runs");
        let (engine, project) = service.0.terms.ad_hoc.as_ref().ok_or_else(closed)?;
        let errand = Errand {
            key: excerpt(key),
            device_uri: self
                .device_uri
                .clone()
                .ok_or_else(|| Problem::invalid("`key` needs a `deviceUri`"))?,
            engine: Some(engine.clone()),
            permit: Vec::new(),
            voice: self.voice,
            relay: false,
            device_count: self.device_count.map_or(1, NonZeroUsize::get),
            device_queries: self.device_queries.clone().unwrap_or_default(),
            limits: Limits::default(),
        };
        Ok(errand.plan(project)?)
    }
}

impl Saved for Start {
    const SHELF: &str = "configurations";

    async fn check(self, service: &Service, _name: &str) -> Answer<()> {
        match self.configuration {
            Some(_) => Err(Problem::invalid("a configuration cannot name another")),
            None => self.batch(service).await.map(drop),
        }
    }
}

impl TestCase {
    fn job<'a>(self, service: &'a Service, name: &str) -> Answer<(&'a Project, Job)> {
        let project = service
            .project(self.project.as_deref(), |project| project.actor(&self.actor).is_some())?;
        self.device_uri.iter().try_for_each(|uri| service.permit_device(uri))?;
        let job =
            Job::new(self.actor, self.errand).named(name).grant(self.grant).verdict(self.verdict);
        let job = job.output_kind(self.output_kind).limits(self.limits.within(LONGEST_RUN));
        let job = match (self.agent, self.script) {
            (Some(agent), None) => job.agent_named(agent),
            (None, Some(script)) => job.agent(script),
            _ => return Err(Problem::invalid("a test case has an `agent` or a `script`")),
        };
        let job =
            self.expect.into_iter().fold(self.given.into_iter().fold(job, Job::given), Job::expect);
        let job = self
            .habits
            .into_iter()
            .fold(self.must_not_see.into_iter().fold(job, Job::must_not_see), Job::habits);
        Ok((
            project,
            self.device_uri
                .into_iter()
                .fold(if self.voice { job.voice() } else { job }, Job::device),
        ))
    }
}

impl Saved for TestCase {
    const SHELF: &str = "test-cases";

    async fn check(self, service: &Service, name: &str) -> Answer<()> {
        let (project, job) = self.job(service, name)?;
        Ok(project.define(job).map(drop)?)
    }
}

impl Service {
    /// The project of that name, or else the one that fits, or else the only one.
    fn project(&self, name: Option<&str>, fits: impl Fn(&Project) -> bool) -> Answer<&Project> {
        let all = &self.0.terms.projects;
        let fitting = Vec::from_iter(all.iter().filter(|project| {
            name.map_or_else(|| all.len() == 1 || fits(project), |name| project.name() == name)
        }));
        let hint = || suggest(name.unwrap_or_default(), all.iter().map(Project::name));
        match fitting[..] {
            [project] => Ok(project),
            [] => Err(Problem::missing(format!("no project has that; {}", hint()))),
            _ => Err(Problem::invalid(format!(
                "several projects have that, so name the `project`; {}",
                hint()
            ))),
        }
    }

    fn permit_device(&self, uri: &str) -> Answer<()> {
        let terms = &self.0.terms;
        let of_jobs = terms.projects.iter().flat_map(Project::jobs).filter_map(Job::device_uri);
        let agent = terms.ad_hoc.as_ref().and_then(|(engine, _)| {
            uri.strip_prefix(engine)?.trim_start_matches('/').strip_prefix("?key=")
        });
        let is_agent = agent.is_some_and(|key| {
            key.chars().all(|c| c.is_ascii_alphanumeric() || ":._-".contains(c))
        });
        if is_agent
            || of_jobs.chain(terms.device_uris.iter().map(String::as_str)).any(|known| known == uri)
        {
            return Ok(());
        }
        Err(Problem::forbidden("the operator has not permitted this device URI"))
    }
}
