//! A job that has been checked against its project, and so can run.

mod briefing;
mod devices;
mod fill;
mod grant;
mod live;
mod parts;
mod uploads;
mod validate;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub(crate) use briefing::*;
pub(crate) use devices::*;
pub(crate) use fill::*;
pub(crate) use grant::*;
pub(crate) use uploads::*;

use crate::base::{Refusal, Refusals, Scrubber, Secret, suggest};
use crate::define::{Actor, Job, Project};
use crate::ports::Agent;
use validate::Chain;

/// A job that its project has accepted. Only a plan can run. Cheap to clone.
#[derive(Clone)]
pub struct Plan(Arc<Parts>);

struct Parts {
    project: Project,
    job: Job,
    agent: Arc<dyn Agent>,
    actors: Vec<Actor>,
    /// The grant, unless only the product knows its tools.
    grant: Option<Arc<Grant>>,
    leader: Option<Plan>,
    /// The plans of its further actors.
    parts: Vec<Plan>,
    warnings: Refusals,
    is_scenario: bool,
    driver_plays_script: bool,
    device_plan: DevicePlan,
    secrets: Arc<BTreeMap<String, Secret>>,
    scrubber: Scrubber,
    /// Whether the job is the project's own of that name.
    listed: bool,
}

impl Project {
    /// Checks a job against this project, without any I/O.
    ///
    /// # Errors
    /// Every reason why it cannot run.
    pub fn define(&self, job: Job) -> Result<Plan, Refusals> {
        validate::define(self, job, false, &mut Chain::default())
    }

    /// Defines one of the project's own jobs.
    ///
    /// # Errors
    /// If there is no such job, or as [`define`](Self::define).
    pub fn plan(&self, job: &str) -> Result<Plan, Refusals> {
        self.plan_in(&mut Chain::default(), job)
    }

    fn plan_in(&self, chain: &mut Chain, job: &str) -> Result<Plan, Refusals> {
        let unknown = || {
            let hint = suggest(job, self.jobs().map(Job::name));
            Refusal::new(format!("unknown job `{}`; {hint}", crate::base::excerpt(job)))
        };
        validate::define(self, self.job(job).ok_or_else(unknown)?.clone(), true, chain)
    }

    /// Defines the named jobs in the project's order, or all of them if none is named. A name that
    /// no job has may be a pattern with `*`.
    ///
    /// # Errors
    /// The refusals of all of them together.
    pub fn plans(
        &self,
        jobs: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<Plan>, Refusals> {
        let named: Vec<String> = jobs.into_iter().map(|name| name.as_ref().to_owned()).collect();
        let mut refusals = Refusals::default();
        let means = |wanted: &str, name: &str| {
            let is_pattern = wanted.contains('*') && self.job(wanted).is_none();
            wanted == name || (is_pattern && wildmatch::WildMatch::new(wanted).matches(name))
        };
        let chosen = |name: &&str| named.is_empty() || named.iter().any(|one| means(one, name));
        let unknown = named.iter().map(String::as_str);
        let unknown = unknown.filter(|one| !self.jobs().any(|job| means(one, job.name())));
        let names = unknown.chain(self.jobs().map(Job::name).filter(chosen));
        let mut chain = Chain::default();
        let plans =
            names.filter_map(|name| refusals.keep(self.plan_in(&mut chain, name))).collect();
        refusals.extend(validate::project_problems(self));
        if named.is_empty() {
            self.actors()
                .for_each(|(name, one)| refusals.extend(validate::actor_problems(self, name, one)));
        }
        refusals.into_result(plans)
    }

    /// Defines the jobs that a [shift](crate::Shift) would run, and no others.
    ///
    /// # Errors
    /// The refusals of all of them together.
    pub fn roster(&self) -> Result<Vec<Plan>, Refusals> {
        let is_on_roster = |job: &&Job| {
            let leaders = std::iter::successors(Some(*job), |job| self.job(job.after.as_ref()?));
            leaders.take(self.jobs().count()).any(|job| job.schedule.is_some())
        };
        let names: Vec<&str> = self.jobs().filter(is_on_roster).map(Job::name).collect();
        if names.is_empty() { Ok(Vec::new()) } else { self.plans(names) }
    }

    /// Checks that these evaluators exist and have their secrets.
    ///
    /// # Errors
    /// For each that does not.
    pub fn check_evaluators(&self, names: &[String]) -> Result<(), Refusals> {
        let mut refusals = Refusals::default();
        for name in names {
            let problems = self.evaluator_problems(name).into_iter();
            refusals.extend(problems.map(Refusal::new));
        }
        refusals.into_result(())
    }

    fn evaluator_problems(&self, name: &str) -> Vec<String> {
        let Some(one) = self.evaluators().get(name) else {
            let hint = suggest(name, self.evaluators().keys());
            let unknown = format!("unknown evaluator `{}`; {hint}", crate::base::excerpt(name));
            return (!self.is_unreadable("evaluators", name))
                .then_some(unknown)
                .into_iter()
                .collect();
        };
        let mut problems = one.evaluator.profile().problems(&format!("the evaluator `{name}`"));
        if !(one.weight.is_finite() && one.weight >= 0.0) {
            problems.push(format!("the weight of `{name}` must be zero or more"));
        }
        problems
    }

    /// Checks that the project can reach its product as an administrator, whatever its jobs are.
    ///
    /// # Errors
    /// If the address is unfit, or a secret of the integration is not set.
    pub fn check_access(&self) -> Result<(), Refusals> {
        let mut refusals = validate::project_problems(self);
        refusals.extend(validate::missing_secrets(self));
        refusals.into_result(())
    }
}

impl Plan {
    /// Its job.
    pub fn job(&self) -> &Job {
        &self.0.job
    }

    /// Its project.
    pub fn project(&self) -> &Project {
        &self.0.project
    }

    /// Whether another process can make the same plan from the project's file and the job's name.
    pub fn is_portable(&self) -> bool {
        self.0.listed && self.project().file().is_some()
    }

    /// Whether one of its runs may keep a connection open between requests.
    pub fn stays_connected(&self) -> bool {
        let (integration, device_plan) = (self.project().integration(), self.device_plan());
        let names = integration.specialists().map(|(name, _)| Some(name)).chain([None]);
        let mut conversations = names.filter_map(|name| integration.conversation(name));
        conversations.any(|one| one.stays_connected())
            || integration.tools().is_some()
            || device_plan.device.is_some()
            || device_plan.relay.is_some()
            || self.leader().is_some_and(Self::stays_connected)
    }

    /// Whether a [shift](crate::Shift) would run it: it has a schedule, or follows one that has.
    pub fn is_on_roster(&self) -> bool {
        self.job().schedule.is_some() || self.leader().is_some_and(Self::is_on_roster)
    }

    /// A roster in groups that run together: a job that has a schedule, then those that follow it.
    pub fn rounds(roster: &[Self]) -> Vec<Vec<Self>> {
        let mut rounds: Vec<Vec<Self>> = Vec::new();
        for plan in roster {
            let root =
                std::iter::successors(Some(plan), |plan| plan.leader()).last().unwrap_or(plan);
            match rounds.iter_mut().find(|round| round[0].is_same_job(root)) {
                Some(round) => round.push(plan.clone()),
                None => rounds.push(vec![root.clone(), plan.clone()]),
            }
        }
        rounds
    }

    /// Whether its job is the project's own of that name, which a worker's copy has too.
    pub(crate) fn is_listed(&self) -> bool {
        self.0.listed
    }

    /// Whether both are one definition, or the same job of one project.
    pub(crate) fn is_same_job(&self, other: &Self) -> bool {
        let names =
            |plan: &'_ Self| (plan.project().name().to_owned(), plan.job().name().to_owned());
        Arc::ptr_eq(&self.0, &other.0)
            || (self.0.listed && other.0.listed && names(self) == names(other))
    }

    /// What is odd about its job but no reason to refuse it, such as a misspelt placeholder.
    pub fn warnings(&self) -> &[Refusal] {
        &self.0.warnings
    }

    pub(crate) fn parts(&self) -> &[Self] {
        &self.0.parts
    }

    /// Whether its script is more than its actions, so that the steps on record could not repeat it.
    pub(crate) fn is_scenario(&self) -> bool {
        self.0.is_scenario
    }

    /// Whether the driver fills in and plays its script, and the agent is not started.
    pub(crate) fn driver_plays_script(&self) -> bool {
        self.0.driver_plays_script
    }

    /// Whether its actions are fixed beforehand, so that no model is asked.
    pub(crate) fn is_scripted(&self) -> bool {
        is_scripted(self.job(), &**self.agent())
    }

    /// The default limit is for models, and never cuts a script.
    pub(crate) fn turn_limit(&self) -> u32 {
        self.job().limits.turns.unwrap_or(if self.is_scripted() { u32::MAX } else { 50 })
    }

    /// Whether it stands for exactly one run. Any other needs a [`Batch`](crate::Batch).
    pub fn is_single(&self) -> bool {
        self.job().actors.len() == 1
            && self.job().data.is_none()
            && self.leader().is_none()
            && self.job().devices() == 1
    }

    pub(crate) fn first_row(&self) -> Option<crate::define::Row> {
        self.job().data.as_ref()?.known_rows().ok()??.iter().next()
    }

    pub(crate) fn device_plan(&self) -> &DevicePlan {
        &self.0.device_plan
    }

    /// Who plays its actor.
    pub fn agent(&self) -> &Arc<dyn Agent> {
        &self.0.agent
    }

    /// The job's actor of this index, with its name.
    pub(crate) fn actor(&self, index: usize) -> (&str, &Actor) {
        (&self.job().actors[index], &self.0.actors[index])
    }

    pub(crate) fn grant(&self) -> Option<&Arc<Grant>> {
        self.0.grant.as_ref()
    }

    pub(crate) fn leader(&self) -> Option<&Self> {
        self.0.leader.as_ref()
    }

    pub(crate) fn secrets(&self) -> Arc<BTreeMap<String, Secret>> {
        Arc::clone(&self.0.secrets)
    }

    pub(crate) fn scrubber(&self) -> &Scrubber {
        &self.0.scrubber
    }
}

fn is_scripted(job: &Job, agent: &dyn Agent) -> bool {
    job.is_replay || agent.script().is_some()
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("project", &self.project().name())
            .field("job", &self.job().name())
            .finish_non_exhaustive()
    }
}
