//! Running jobs in a test.

use std::ops::Deref;
use std::sync::Arc;

use bridge_core::lease::Return;
use bridge_core::{
    Actor, Batch, Bridge, Fault, Integration, Job, Order, Outcome, Plan, Project, Record, Session,
    Verdict,
};

use crate::Result;
use crate::teardown::Teardown;

/// A project and a bridge, for running jobs in a test. See the [crate's example](crate).
///
/// Leases go back even if the test panics or its runtime ends first. If that runtime also serves
/// the product, use [`scope`](Self::scope).
#[derive(Debug, Clone)]
pub struct Bench {
    bridge: Bridge,
    project: Project,
    _teardown: Arc<Teardown>,
}

/// What a [`Bench`] can be made of.
pub trait IntoProject {
    /// The project to run jobs in.
    fn into_project(self) -> Project;
}

impl IntoProject for Project {
    fn into_project(self) -> Project {
        self
    }
}

/// For an integration that needs neither an address nor a secret.
impl IntoProject for Integration {
    fn into_project(self) -> Project {
        Project::new("bench", self, "bench://product")
    }
}

impl Bench {
    /// A bench that keeps its records in memory.
    ///
    /// # Errors
    /// If the project's address or secrets are refused.
    pub async fn new(subject: impl IntoProject) -> Result<Self> {
        Self::start(Bridge::in_memory(), subject.into_project(), true).await
    }

    /// A bench on your own bridge. It first sweeps up after tests that were killed.
    ///
    /// # Errors
    /// If the project's address or secrets are refused, or the store fails.
    pub async fn on(bridge: Bridge, subject: impl IntoProject) -> Result<Self> {
        Self::start(bridge, subject.into_project(), false).await
    }

    async fn start(bridge: Bridge, project: Project, owns_bridge: bool) -> Result<Self> {
        project.check_access()?;
        bridge.sweep(std::slice::from_ref(&project)).await?;
        let teardown = Teardown { bridge: bridge.clone(), project: project.clone(), owns_bridge };
        Ok(Self { bridge, project, _teardown: Arc::new(teardown) })
    }

    /// Defines a job and runs it. If it stands for several runs, gives the first that did not pass,
    /// or else the last.
    ///
    /// # Errors
    /// If the job is refused, or the store fails. A run that does not pass is not an error.
    pub async fn run(&self, job: Job) -> Result<Ran> {
        self.run_plan(&self.define(job)?).await
    }

    /// Runs one of the project's own jobs, as [`run`](Self::run) does.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub async fn run_named(&self, job: &str) -> Result<Ran> {
        self.run_plan(&self.project.plan(job)?).await
    }

    /// Runs a plan, or an [`Order`] with its seed and labels.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn run_order(&self, order: impl Into<Order>) -> Result<Ran> {
        // Inline, so that a panic hands the run to the clean-up thread while the product is there.
        let summary = Box::pin(self.bridge.accept(order).await?.run()).await;
        Ok(Ran(self.bridge.record(summary.handle).await?))
    }

    /// Runs a job for every row, actor and device, after the jobs that it follows, and gives its runs
    /// in order.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub async fn run_all(&self, job: Job) -> Result<Vec<Ran>> {
        self.run_batch(&self.define(job)?).await
    }

    async fn run_plan(&self, plan: &Plan) -> Result<Ran> {
        if plan.is_single() {
            return self.run_order(plan).await;
        }
        let runs = self.run_batch(plan).await?.into_iter();
        let telling = runs
            .reduce(|kept, next| if kept.verdict == Some(Verdict::Passed) { next } else { kept });
        Ok(telling.ok_or_else(|| Fault::ours("the bridge was interrupted before the job ran"))?)
    }

    async fn run_batch(&self, plan: &Plan) -> Result<Vec<Ran>> {
        let runs = self.bridge.queue(Batch::new([plan.clone()])).await.finish().await?;
        let mut all = Vec::new();
        for run in runs.iter().filter(|run| run.job == plan.job().name()) {
            all.push(Ran(self.bridge.record(run.handle).await?));
        }
        Ok(all)
    }

    /// Opens a [`Session`] for each of these actors. An actor that the project lacks is permitted
    /// everything.
    ///
    /// # Errors
    /// If an actor is refused, the product is down, or no credential can be had.
    pub async fn sessions<const N: usize>(&self, actors: [&str; N]) -> Result<[Session; N]> {
        let mut sessions = Vec::new();
        for actor in actors {
            let plan = self.define(Job::for_session(actor).grant(["*"]))?;
            sessions.push(self.bridge.session_of(&plan).await?);
        }
        Ok(sessions.try_into().unwrap_or_else(|_| unreachable!("each actor has a session")))
    }

    /// Defines a job. An actor that the project lacks is made with the job's grant as its permit,
    /// and with the integration's first role if it has roles.
    ///
    /// # Errors
    /// Every [refusal](bridge_core::Refusals) of the job.
    pub fn define(&self, job: Job) -> Result<Plan> {
        let roles = self.project.integration().actors().map(|actors| actors.roles());
        let mut newcomer = Actor::new();
        if let Some(role) = roles.unwrap_or_default().first() {
            newcomer = newcomer.role(role);
        }
        let own = job.actors().iter().map(|name| (name.as_str(), job.granted()));
        let mut project = self.project.clone();
        for (name, grant) in own.chain(job.further_actors()) {
            if project.actor(name).is_none() {
                project = project.with_actor(name, newcomer.clone().permit(grant));
            }
        }
        Ok(project.define(job)?)
    }

    /// Its bridge.
    pub fn bridge(&self) -> &Bridge {
        &self.bridge
    }

    /// Its project.
    pub fn project(&self) -> &Project {
        &self.project
    }
}

/// A run that has ended. It dereferences to its [`Record`].
///
/// An assertion that fails prints the handle, the reason, the checks and the trail.
#[derive(Debug, Clone)]
#[must_use = "a run that did not pass is not an error; assert something about it"]
pub struct Ran(Record);

impl Ran {
    /// Asserts that it is `passed` or `completed`, and that every lease went back.
    #[track_caller]
    pub fn assert_passed(&self) -> &Self {
        self.require(self.verdict == Some(Verdict::Passed), "to pass");
        self.require(!self.leases.iter().any(Return::is_held), "to give back every lease")
    }

    /// Asserts that the product fell short in a fair test. An error of our own does not count.
    #[track_caller]
    pub fn assert_failed(&self) -> &Self {
        self.assert_outcome(Outcome::Failed)
    }

    /// Asserts that it has exactly this outcome.
    #[track_caller]
    pub fn assert_outcome(&self, outcome: Outcome) -> &Self {
        self.require(self.outcome == Some(outcome), &format!("to end as {outcome}"))
    }

    /// Asserts that the reason for its outcome has these words in it.
    #[track_caller]
    pub fn assert_reason(&self, words: &str) -> &Self {
        let has_them = self.reason.as_ref().is_some_and(|reason| reason.contains(words));
        self.require(has_them, &format!("to have {words:?} in its reason"))
    }

    #[track_caller]
    fn require(&self, holds: bool, expected: &str) -> &Self {
        assert!(holds, "the run {} was expected {expected}\n\n{:#}", self.handle, self.0);
        self
    }
}

impl Deref for Ran {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.0
    }
}
