//! One use of an integration: an address, references to secrets, actors and jobs.

mod actor;
mod data;
mod equipment;
mod job;
mod limits;
mod load;
mod plain_cron;
mod schedule;
mod skill;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

pub use actor::*;
pub use data::*;
pub(crate) use equipment::*;
pub use job::*;
pub use limits::*;
pub use schedule::*;
pub use skill::*;

use crate::base::{Refusal, Scrubber, Secret, SecretRef};
use crate::data::Place;
use crate::define::Section;
use crate::ports::{Agent, Evaluator, Integration};

/// One use of an integration. It refers to secrets and so can go into git. Cheap to clone.
///
/// Build one here, or [`load`](Self::load) it from a file.
///
/// ```
/// # use bridge_core::{Actor, Integration, Job, Project, Script, SecretRef};
/// # fn define(helpdesk: Integration) -> Result<(), bridge_core::Refusals> {
/// let project = Project::new("acme", helpdesk, "https://helpdesk.example")
///     .with_secret("admin_token", SecretRef::env("HELPDESK_ADMIN_TOKEN"))
///     .with_actor("clerk", Actor::new().role("staff").permit(["conversation.say"]));
/// let job = Job::new("clerk", "Say hello").grant(["conversation.say"]);
/// let plan = project.define(job.agent(Script::new().say("hello")))?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Project(Arc<Parts>);

#[derive(Clone)]
struct Parts {
    name: String,
    integration: Integration,
    address: Arc<str>,
    secrets: IndexMap<String, SecretRef>,
    actors: IndexMap<String, Actor>,
    agents: IndexMap<String, Arc<dyn Agent>>,
    evaluators: IndexMap<String, WeightedEvaluator>,
    jobs: IndexMap<String, Job>,
    equipment: Equipment,
    budget: Budget,
    origin: Origin,
    /// The manifest that its integration was read from.
    manifest: Origin,
    /// The file, for as long as the project is what that file says, but for its address and secrets.
    file: Option<PathBuf>,
    /// Tables that were refused while loading, so that what names them is not refused as well.
    unreadable: Vec<String>,
}

/// An evaluator, and its weight in a run's score.
#[derive(Clone)]
pub(crate) struct WeightedEvaluator {
    pub(crate) evaluator: Arc<dyn Evaluator>,
    pub(crate) weight: f64,
}

/// Where a definition was written, if it came from a file.
#[derive(Debug, Clone, Default)]
pub(crate) struct Origin(pub(super) Option<Section>);

impl Origin {
    /// What is written there, whatever the layout and the comments.
    pub(crate) fn written(&self) -> Option<Value> {
        self.0.as_ref()?.read().ok()
    }

    /// A refusal at a key of the definition. `owner` names a definition that has no file.
    pub(crate) fn refuse(&self, owner: &str, at: &[&str], message: impl fmt::Display) -> Refusal {
        let Some(table) = &self.0 else { return Refusal::new(format!("{owner}: {message}")) };
        let descend = |section: Section, key: &&str| match key.parse() {
            Ok(index) => section.item(index),
            Err(_) => section.at(key),
        };
        at.iter().fold(table.clone(), descend).refuse(message)
    }
}

impl Project {
    /// A project with no actors and no jobs.
    pub fn new(name: impl Into<String>, integration: Integration, address: &str) -> Self {
        Self(Arc::new(Parts {
            name: name.into(),
            integration,
            address: tidy(address),
            secrets: IndexMap::new(),
            actors: IndexMap::new(),
            agents: IndexMap::new(),
            evaluators: IndexMap::new(),
            jobs: IndexMap::new(),
            equipment: Equipment::default(),
            budget: Budget::default(),
            origin: Origin::default(),
            manifest: Origin::default(),
            file: None,
            unreadable: Vec::new(),
        }))
    }

    /// Points it at another address.
    pub fn with_address(self, address: &str) -> Self {
        self.adjust(|parts| parts.address = tidy(address))
    }

    /// Replaces its integration, as a wrapper does.
    pub fn with_integration(self, integration: Integration) -> Self {
        self.change(|parts| parts.integration = integration)
    }

    /// Supplies one of the integration's secrets.
    pub fn with_secret(self, name: impl Into<String>, secret: impl Into<SecretRef>) -> Self {
        self.adjust(|parts| drop(parts.secrets.insert(name.into(), secret.into())))
    }

    /// Adds an actor, or replaces the one of that name.
    pub fn with_actor(self, name: impl Into<String>, actor: Actor) -> Self {
        self.change(|parts| drop(parts.actors.insert(name.into(), actor)))
    }

    /// Adds an agent that jobs can [name](Job::agent_named).
    pub fn with_agent(self, name: impl Into<String>, agent: impl Agent) -> Self {
        self.change(|parts| drop(parts.agents.insert(name.into(), Arc::new(agent))))
    }

    /// Adds an evaluator that jobs can [name](Job::evaluate), with its weight in a run's score.
    pub fn with_evaluator(
        self,
        name: impl Into<String>,
        weight: f64,
        evaluator: impl Evaluator,
    ) -> Self {
        let weighted = WeightedEvaluator { evaluator: Arc::new(evaluator), weight };
        self.change(|parts| drop(parts.evaluators.insert(name.into(), weighted)))
    }

    /// Adds a job, or replaces the one of the same name.
    pub fn with_job(self, job: Job) -> Self {
        self.change(|parts| drop(parts.jobs.insert(job.name().to_owned(), job)))
    }

    /// Limits what all its runs may spend together.
    pub fn with_budget(self, budget: Budget) -> Self {
        self.change(|parts| parts.budget = budget)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its integration.
    pub fn integration(&self) -> &Integration {
        &self.0.integration
    }

    /// The product's address, without a trailing slash.
    pub fn address(&self) -> &str {
        &self.0.address
    }

    /// One of the integration's secrets, if it is set.
    pub fn secret(&self, name: &str) -> Option<&Secret> {
        self.0.secrets.get(name)?.get().ok()
    }

    /// Its actors by name, in order.
    pub fn actors(&self) -> impl Iterator<Item = (&str, &Actor)> {
        self.0.actors.iter().map(|(name, actor)| (name.as_str(), actor))
    }

    /// One actor.
    pub fn actor(&self, name: &str) -> Option<&Actor> {
        self.0.actors.get(name)
    }

    /// Its jobs, in order.
    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.0.jobs.values()
    }

    /// One job.
    pub fn job(&self, name: &str) -> Option<&Job> {
        self.0.jobs.get(name)
    }

    /// The file from which another process can load the same project. `None` if it was built or
    /// changed in code, in more than its address and secrets.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    pub(crate) fn agents(&self) -> &IndexMap<String, Arc<dyn Agent>> {
        &self.0.agents
    }

    pub(crate) fn evaluators(&self) -> &IndexMap<String, WeightedEvaluator> {
        &self.0.evaluators
    }

    pub(crate) fn secrets(&self) -> &IndexMap<String, SecretRef> {
        &self.0.secrets
    }

    /// What its files say, but for the jobs.
    pub(crate) fn edition(&self) -> [Option<Value>; 2] {
        [
            Origin(self.0.origin.0.as_ref().map(|file| file.without(["jobs"]))).written(),
            self.0.manifest.written(),
        ]
    }

    /// Where its file is. For a project that was built in code, the working directory.
    pub(crate) fn folder(&self) -> std::path::PathBuf {
        self.0.origin.0.as_ref().map(|file| file.resolve("")).unwrap_or_default()
    }

    pub(crate) fn budget(&self) -> Budget {
        self.0.budget
    }

    pub(crate) fn is_unreadable(&self, table: &str, name: &str) -> bool {
        self.0.unreadable.contains(&format!("{table}.{name}"))
    }

    pub(crate) fn refuse(&self, at: &[&str], message: impl fmt::Display) -> Refusal {
        self.0.origin.refuse(&format!("project `{}`", self.name()), at, message)
    }

    pub(crate) fn place(&self) -> Place {
        Place {
            project: self.name().to_owned(),
            integration: self.integration().name().to_owned(),
            address: self.address().to_owned(),
        }
    }

    pub(crate) fn shared_address(&self) -> Arc<str> {
        Arc::clone(&self.0.address)
    }

    /// The integration's secrets that are set.
    pub(crate) fn found_secrets(&self) -> BTreeMap<String, Secret> {
        let found =
            |(name, one): (&String, &SecretRef)| Some((name.clone(), one.get().ok()?.clone()));
        self.0.secrets.iter().filter_map(found).collect()
    }

    /// A scrubber that knows every secret of the project, whichever job needs it.
    pub(crate) fn scrubber(&self) -> Scrubber {
        let agents = self.0.agents.values().map(|agent| agent.profile());
        let evaluators = self.0.evaluators.values().map(|one| one.evaluator.profile());
        let of_models = agents.chain(evaluators).flat_map(|profile| profile.secrets);
        let of_actors =
            self.0.actors.values().flat_map(|actor| [&actor.credential, &actor.password]);
        let of_actors = of_actors.flatten().cloned().chain(self.0.equipment.secrets());
        let mut scrubber = Scrubber::default();
        for reference in self.0.secrets.values().cloned().chain(of_actors).chain(of_models) {
            reference.get().into_iter().for_each(|secret| scrubber.add(secret));
        }
        scrubber
    }

    fn change(self, change: impl FnOnce(&mut Parts)) -> Self {
        self.adjust(|parts| parts.file = None).adjust(change)
    }

    /// A change that can be passed to another process beside the file.
    fn adjust(mut self, adjust: impl FnOnce(&mut Parts)) -> Self {
        adjust(Arc::make_mut(&mut self.0));
        self
    }
}

fn tidy(address: &str) -> Arc<str> {
    address.trim().trim_end_matches('/').into()
}

impl fmt::Debug for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Project")
            .field("name", &self.name())
            .field("integration", self.integration())
            .finish_non_exhaustive()
    }
}
