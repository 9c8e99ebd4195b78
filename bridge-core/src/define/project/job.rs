//! A piece of work for an actor.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::{Error as _, IntoDeserializer as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Data, Limits, Origin, Schedule, Skill};
use crate::base::Refusal;
use crate::data::{Check, Fact, Habits, OutputKind, Question};
use crate::ports::{Agent, Procedure};

/// Who does what, with which rights, and how the result is judged.
///
/// A job is only a description. [`Project::define`](crate::Project::define) makes a
/// [`Plan`](crate::Plan) of it, which can run.
///
/// ```
/// use bridge_core::check::{any_reply, oracle};
/// use bridge_core::{Job, Script};
///
/// let job = Job::new("clerk", "Find our payment terms with Globex")
///     .grant(["conversation.say"])
///     .agent(Script::new().say("globx terms?"))
///     .given(oracle("articles").arg("title", "Globex").at_least(1))
///     .expect(any_reply().contains(oracle("terms").arg("vendor", "Globex")));
/// assert_eq!(job.name(), "find-our-payment-terms-with-globex");
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Job {
    pub(crate) name: String,
    pub(crate) actors: Vec<String>,
    pub(crate) errand: String,
    pub(crate) grant: Vec<String>,
    /// Whether a pattern grants only what the permit has, where otherwise it would be refused.
    pub(crate) grant_within_permit: bool,
    /// The further actors, each with its grant.
    pub(crate) with: IndexMap<String, Vec<String>>,
    /// Whether it is a further actor's part of another job.
    pub(crate) is_part: bool,
    pub(crate) procedure: Option<Arc<dyn Procedure>>,
    pub(crate) agent: AgentChoice,
    pub(crate) given: Vec<Check>,
    pub(crate) expect: Vec<Check>,
    pub(crate) must_not_see: Vec<Question>,
    pub(crate) limits: Limits,
    pub(crate) decider: Decider,
    pub(crate) output_kind: OutputKind,
    pub(crate) evaluate: Vec<String>,
    pub(crate) skills: Vec<Skill>,
    pub(crate) habits: Option<Habits>,
    pub(crate) facts: Vec<Fact>,
    pub(crate) false_starts: Vec<String>,
    pub(crate) data: Option<Data>,
    pub(crate) after: Option<String>,
    pub(crate) schedule: Option<Schedule>,
    pub(crate) device_uri: Option<String>,
    pub(crate) device_count: usize,
    pub(crate) device_queries: Vec<String>,
    pub(crate) files: Vec<String>,
    pub(crate) sign_in: Option<serde_json::Value>,
    pub(crate) voice: bool,
    pub(crate) relay: bool,
    pub(crate) needs: BTreeSet<String>,
    pub(crate) retries: u32,
    /// Whether `{{row.*}}` and `{{after.*}}` are text too, as in a job made from a record.
    pub(crate) verbatim: bool,
    /// Whether its agent only repeats what a record holds.
    pub(crate) is_replay: bool,
    pub(crate) origin: Origin,
}

/// Who plays a job's actor.
#[derive(Clone)]
pub(crate) enum AgentChoice {
    Nobody,
    Named(String),
    Own(Arc<dyn Agent>),
}

/// Who has a say in the verdict besides the checks. Nobody overrides a failed check.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decider {
    /// The checks alone.
    #[default]
    Checks,
    /// The tester's own claim.
    Tester,
    /// The project's evaluator of this name.
    Judge(String),
}

impl Job {
    /// A job that is granted nothing, named after its errand.
    pub fn new(actor: impl Into<String>, errand: impl Into<String>) -> Self {
        let errand = errand.into();
        Self {
            name: crate::base::slug(&errand, 48, "job"),
            actors: vec![actor.into()],
            errand,
            grant: Vec::new(),
            grant_within_permit: false,
            with: IndexMap::new(),
            is_part: false,
            procedure: None,
            agent: AgentChoice::Nobody,
            given: Vec::new(),
            expect: Vec::new(),
            must_not_see: Vec::new(),
            limits: Limits::default(),
            decider: Decider::default(),
            output_kind: OutputKind::default(),
            evaluate: Vec::new(),
            skills: Vec::new(),
            habits: None,
            facts: Vec::new(),
            false_starts: Vec::new(),
            data: None,
            after: None,
            schedule: None,
            device_uri: None,
            device_count: 1,
            device_queries: Vec::new(),
            files: Vec::new(),
            sign_in: None,
            voice: false,
            relay: false,
            needs: BTreeSet::new(),
            retries: 0,
            verbatim: false,
            is_replay: false,
            origin: Origin::default(),
        }
    }

    /// Names it.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Sends one more actor on the same errand, in a run of its own.
    pub fn also_for(mut self, actor: impl Into<String>) -> Self {
        self.actors.push(actor.into());
        self
    }

    /// Grants names or `*` patterns, which must lie within the actor's permit.
    pub fn grant(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.grant.extend(names.into_iter().map(Into::into));
        self
    }

    /// Adds a further actor with a grant, a credential and a record of its own, for the steps that
    /// [name it](crate::agent::ScriptStep::by).
    pub fn with(
        mut self,
        actor: impl Into<String>,
        grant: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.with.insert(actor.into(), grant.into_iter().map(Into::into).collect());
        self
    }

    /// Has a procedure direct all its actors in one run, in place of an agent.
    pub fn procedure(self, procedure: impl Procedure) -> Self {
        Self { procedure: Some(Arc::new(procedure)), ..self }
    }

    /// Has this agent, such as a [`Script`](crate::Script), play the actor.
    pub fn agent(self, agent: impl Agent) -> Self {
        Self { agent: AgentChoice::Own(Arc::new(agent)), ..self }
    }

    /// Has one of the project's agents play the actor.
    pub fn agent_named(self, name: impl Into<String>) -> Self {
        Self { agent: AgentChoice::Named(name.into()), ..self }
    }

    /// Adds a condition for the test to be fair. It is put to the oracle before the episode.
    pub fn given(mut self, check: Check) -> Self {
        self.given.push(check);
        self
    }

    /// Adds a check that decides the outcome.
    pub fn expect(mut self, check: Check) -> Self {
        self.expect.push(check);
        self
    }

    /// Adds a leak check: nothing in the oracle's answer may appear in a reply or a result.
    pub fn must_not_see(mut self, question: Question) -> Self {
        self.must_not_see.push(question);
        self
    }

    /// Sets its limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Gives the tester or a judge a say in the verdict.
    pub fn verdict(self, decider: Decider) -> Self {
        Self { decider, ..self }
    }

    /// Says where its result goes.
    pub fn output_kind(self, output_kind: OutputKind) -> Self {
        Self { output_kind, ..self }
    }

    /// Has one of the project's evaluators score each run.
    pub fn evaluate(mut self, evaluator: impl Into<String>) -> Self {
        self.evaluate.push(evaluator.into());
        self
    }

    /// Adds a skill to its briefing.
    pub fn skill(mut self, skill: Skill) -> Self {
        self.skills.push(skill);
        self
    }

    /// Replaces the actor's habits for this job.
    pub fn habits(self, habits: Habits) -> Self {
        Self { habits: Some(habits), ..self }
    }

    /// Adds something that the actor knows, and may hold back until asked.
    pub fn fact(mut self, fact: Fact) -> Self {
        self.facts.push(fact);
        self
    }

    /// Adds something that an actor who changes its mind may ask for first.
    pub fn false_start(mut self, message: impl Into<String>) -> Self {
        self.false_starts.push(message.into());
        self
    }

    /// Runs it once for each row, with `{{row.NAME}}` filled in.
    pub fn data(self, data: Data) -> Self {
        Self { data: Some(data), ..self }
    }

    /// Runs it after each run of one of the project's jobs, with `{{after.NAME}}` filled in.
    pub fn after(self, job: impl Into<String>) -> Self {
        Self { after: Some(job.into()), ..self }
    }

    /// Puts it on the roster.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self { schedule: Some(schedule), ..self }
    }

    /// Puts the actor in front of a device, such as `browser:https://shop.example`.
    pub fn device(self, uri: impl Into<String>) -> Self {
        Self { device_uri: Some(uri.into()), ..self }
    }

    /// Runs it on so many devices for each query, each in a run of its own.
    pub fn device_count(self, device_count: usize) -> Self {
        Self { device_count, ..self }
    }

    /// Runs it for each of these choices among the scheme's devices.
    pub fn device_queries(self, queries: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { device_queries: queries.into_iter().map(Into::into).collect(), ..self }
    }

    /// Has the actor speak aloud.
    pub fn voice(self) -> Self {
        Self { voice: true, ..self }
    }

    /// The files in the project's folder that its agent may upload.
    pub fn files(self, files: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { files: files.into_iter().map(Into::into).collect(), ..self }
    }

    /// Replaces its device's `sign_in` setting. With `false`, the actor starts signed out.
    pub fn sign_in(self, how: impl Into<serde_json::Value>) -> Self {
        Self { sign_in: Some(how.into()), ..self }
    }

    /// Holds the conversation through the relay, for a device that cannot be spoken into.
    pub fn relay(self) -> Self {
        Self { relay: true, ..self }
    }

    /// On a [fleet](crate::fleet), has only a worker take it that says it has this, such as a network.
    pub fn needs(mut self, thing: impl Into<String>) -> Self {
        self.needs.insert(thing.into());
        self
    }

    /// On a [fleet](crate::fleet), tries it again so many times if it loses its worker, each time as
    /// a new run. What the lost run did in the product is then done again.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// The device that it names.
    pub fn device_uri(&self) -> Option<&str> {
        self.device_uri.as_deref()
    }

    /// When it is due, if it has a schedule of its own.
    pub fn timetable(&self) -> Option<&Schedule> {
        self.schedule.as_ref()
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The actors that it is for.
    pub fn actors(&self) -> &[String] {
        &self.actors
    }

    /// The actors of [`with`](Self::with), each with its grant.
    pub fn further_actors(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.with.iter().map(|(actor, grant)| (actor.as_str(), grant.as_slice()))
    }

    /// What the actor is sent to do, before anything is filled in.
    pub fn errand(&self) -> &str {
        &self.errand
    }

    /// The names and patterns that it grants.
    pub fn granted(&self) -> &[String] {
        &self.grant
    }

    /// Its `given` checks, and then its `expect` checks.
    pub fn checks(&self) -> (&[Check], &[Check]) {
        (&self.given, &self.expect)
    }

    /// The evaluators that it names, its judge among them.
    pub fn evaluators(&self) -> impl Iterator<Item = &str> {
        let judge = match &self.decider {
            Decider::Judge(name) if !self.evaluate.contains(name) => Some(name),
            _ => None,
        };
        self.evaluate.iter().chain(judge).map(String::as_str)
    }

    /// The size of its matrix of devices.
    pub(crate) fn devices(&self) -> usize {
        self.device_count.saturating_mul(self.device_queries.len().max(1))
    }

    /// Every check that decides the outcome, leak checks last.
    pub(crate) fn expectations(&self) -> impl Iterator<Item = Check> {
        let leaks = self.must_not_see.iter().cloned().map(Question::must_not_be_shown);
        self.expect.iter().cloned().chain(leaks)
    }

    pub(crate) fn refuse(&self, at: &[&str], message: impl fmt::Display) -> Refusal {
        self.origin.refuse(&format!("job `{}`", self.name), at, message)
    }
}

impl fmt::Debug for AgentChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nobody => f.write_str("nobody"),
            Self::Named(name) => f.write_str(name),
            Self::Own(agent) => f.write_str(&agent.profile().description),
        }
    }
}

impl<'de> Deserialize<'de> for Decider {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum Written {
            Checks,
            Tester,
            Judge(String),
        }
        match Written::deserialize(Value::deserialize(deserializer)?.into_deserializer()) {
            Ok(Written::Checks) => Ok(Self::Checks),
            Ok(Written::Tester) => Ok(Self::Tester),
            Ok(Written::Judge(name)) => Ok(Self::Judge(name)),
            Err(_) => Err(D::Error::custom("write \"checks\", \"tester\" or { judge = \"NAME\" }")),
        }
    }
}
