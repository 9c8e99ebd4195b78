//! Finds the faults that nobody wrote a test for: no job, no check and no model.
//!
//! Several actors work in the product through its tools. All that they write carries a unique
//! marker, so the truth is known by construction, and a finding is a place where the product
//! contradicts itself. Each is repeated with new things, shrunk, and played as a scenario before
//! it is called a defect. Where there is an assistant or a browser, what that shows an actor is
//! held against what the tools refuse the actor.
//!
//! ```no_run
//! use bridge_core::{Bridge, Project};
//! use bridge_integrations::explore::Explorer;
//!
//! # async fn explore(project: Project) -> Result<(), Box<dyn std::error::Error>> {
//! let job = Explorer::new().requests(2000).job(&project);
//! let run = Bridge::in_memory().run(&project.define(job)?).await?;
//! assert_eq!(run.findings().count(), 0, "{:?}", run.reason);
//! # Ok(()) }
//! ```

mod api;
mod budget;
mod calls;
mod coverage;
mod exploration;
mod finding;
mod json;
mod knowledge;
mod marker;
mod refusal;
mod report;
mod routines;
mod rules;
mod settings;
mod shrink;
mod staff;
mod trail;
mod trial;
mod witness;
mod words;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bridge_core::file::Section;
use bridge_core::project::Limits;
use bridge_core::session::{Procedure, Team};
use bridge_core::store::StoreError;
use bridge_core::{Bridge, Fault, Job, Project, Refusals, Registry, async_trait};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::api::Api;
use self::budget::Budget;
use self::coverage::Coverage;
use self::exploration::Exploration;
use self::knowledge::Knowledge;
pub use self::report::{Access, Progress, Reach, Report, Sight};
use self::routines::Surfaces;
use self::rules::Rules;
pub use self::rules::{Expectation, Rule, Suspicion};
use self::settings::{Bounds, Pages, Settings};
use self::staff::Staff;
pub use self::trail::{Exchange, Trail};
use self::trial::{Context, State};

const NAME: &str = "explore";
const DEFAULT_DURATION: Duration = Duration::from_secs(60);
/// The time for an exploration that only a number of requests bounds.
const LONGEST_DURATION: Duration = Duration::from_secs(3600);
/// A browser takes its time to start, and a page to settle.
const PAGE_TIMEOUT: Duration = Duration::from_secs(20);
/// Where core keeps what procedures save.
const SHELF: &str = "learned";

/// An exploration, as a [`Procedure`]. It works for a minute unless it is given a bound.
#[derive(Clone, Default)]
#[must_use]
pub struct Explorer {
    bounds: Bounds,
    settings: Settings,
    rules: Rules,
    on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// What is kept of a project's explorations.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Learned {
    knowledge: Knowledge,
    exploration: Option<Report>,
}

impl Learned {
    async fn save(context: Context<'_>, state: &State) -> Result<(), Fault> {
        let exploration = Some(state.coverage.report(context.api, context.staff));
        let learned = Self { knowledge: state.knowledge.clone(), exploration };
        context.staff.team.save(serde_json::json!(learned)).await
    }
}

impl Explorer {
    /// An explorer with the built-in rules.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops after so long. Confirming and tidying take at most half as long again.
    pub fn lasting(mut self, duration: Duration) -> Self {
        self.bounds.duration = Some(duration);
        self
    }

    /// Stops after so many calls.
    pub fn requests(mut self, requests: u64) -> Self {
        self.bounds.requests = Some(requests);
        self
    }

    /// Adds a rule.
    pub fn rule(mut self, rule: impl Rule) -> Self {
        self.rules.0.push(Arc::new(rule));
        self
    }

    /// Does not look for one kind of finding.
    pub fn off(mut self, kind: impl Into<String>) -> Self {
        self.settings.off.push(kind.into());
        self
    }

    /// Declares that anybody may see a field: `title`, or `note.title`.
    pub fn public(mut self, field: impl Into<String>) -> Self {
        self.settings.public.push(field.into());
        self
    }

    /// Gives the value of an argument: `currency`, or `create_invoice.currency`.
    pub fn value(mut self, argument: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.values.insert(argument.into(), value.into());
        self
    }

    /// Has its [job](Self::job) also walk the product's pages in the project's `browser`, from the
    /// product's root or from where the settings say.
    pub fn with_browser(mut self) -> Self {
        self.settings.pages.get_or_insert(Pages::Walked(true));
        self
    }

    /// Calls `on_progress` after each short stretch of work.
    pub fn on_progress(mut self, on_progress: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.on_progress = Some(Arc::new(on_progress));
        self
    }

    /// Takes the settings of a project's `[explore]` table, if it has one.
    ///
    /// # Errors
    /// Every unknown key, bad value and unknown kind of finding.
    pub fn with_settings(mut self, table: &Section) -> Result<Self, Refusals> {
        let Some(settings) = table.optional::<Settings>()? else { return Ok(self) };
        let (kinds, mut refusals) = (self.rules.kinds(), Refusals::default());
        for (index, kind) in
            settings.off.iter().enumerate().filter(|(_, kind)| !kinds.contains(&kind.as_str()))
        {
            let unknown = format!(
                "no rule finds `{}`; the kinds are {}",
                bridge_core::excerpt(kind),
                kinds.join(", ")
            );
            refusals.push(table.at("off").item(index).refuse(unknown));
        }
        self.settings.off.extend(settings.off);
        self.settings.public.extend(settings.public);
        self.settings.values.extend(settings.values);
        self.settings.skip.extend(settings.skip);
        self.settings.lag = settings.lag.or(self.settings.lag);
        self.settings.pages = settings.pages.or(self.settings.pages);
        refusals.into_result(self)
    }

    /// The job in which all of a project's actors explore, each with its whole permit.
    pub fn job(self, project: &Project) -> Job {
        let mut actors = project.actors().map(|(name, _)| name);
        let job = Job::new(actors.next().unwrap_or_default(), "Explore the product.").named(NAME);
        let (job, silence) = match self.start_page(project) {
            Some(start) => (job.device(format!("browser:{start}")), PAGE_TIMEOUT),
            None => (job, self.timeout()),
        };
        let limits = Limits::default().silence(silence);
        actors.fold(job, Job::also_for).grant(["*"]).limits(limits).procedure(self)
    }

    /// Makes this explorer, with its rules, the one that a job's `explore` key stands for.
    pub fn register(self, registry: Registry) -> Registry {
        registry.with_procedure(NAME, move |job: &Section, project: &Section| {
            let mut refusals = Refusals::default();
            let bounds = refusals.keep(job.optional::<Bounds>()).flatten().unwrap_or_default();
            let explorer = refusals.keep(self.clone().with_settings(project)).unwrap_or_default();
            refusals.into_result(Self { bounds, ..explorer })
        })
    }

    fn start_page(&self, project: &Project) -> Option<String> {
        match self.settings.pages.as_ref()? {
            Pages::Walked(false) => None,
            Pages::Walked(true) => Some(routines::root_page(project.address())),
            Pages::Start(start) => Some(start.clone()),
        }
    }

    /// How long an answer may take before the product counts as hanging.
    fn timeout(&self) -> Duration {
        (self.duration() / 6).clamp(Duration::from_secs(5), Duration::from_secs(20))
    }

    fn api(&self, staff: &Staff<'_>) -> Result<Api, Fault> {
        let mut api = Api::new(staff.tools.clone());
        for tool in &self.settings.skip {
            check_skipped(tool, &api)?;
            for operation in api.operations.iter_mut().filter(|operation| operation.name() == tool)
            {
                operation.excluded = Some("the project skips it");
            }
        }
        if api.operations.iter().all(|operation| operation.excluded.is_some()) {
            return Err(Fault::ours(
                "no actor is permitted a tool that is safe to explore; widen a `permit`",
            ));
        }
        Ok(api)
    }
}

/// A misspelt name would leave its tool to be called. Any other may be a tool that nobody is granted.
fn check_skipped(name: &str, api: &Api) -> Result<(), Fault> {
    let granted = api.operations.iter().map(api::Operation::name);
    match granted.min_by_key(|tool| strsim::damerau_levenshtein(name, tool)) {
        Some(tool) if strsim::damerau_levenshtein(name, tool) == 1 => Err(Fault::ours(format!(
            "`skip` has `{}`, which no actor is granted; did you mean `{tool}`?",
            bridge_core::excerpt(name)
        ))),
        _ => Ok(()),
    }
}

#[async_trait]
impl Procedure for Explorer {
    fn description(&self) -> String {
        "the explorer".to_owned()
    }

    fn duration(&self) -> Duration {
        let unbounded =
            if self.bounds.requests.is_some() { LONGEST_DURATION } else { DEFAULT_DURATION };
        self.bounds.duration.unwrap_or(unbounded)
    }

    async fn run(&self, team: &Team) -> Result<String, Fault> {
        let budget = Budget::new(self.duration(), self.bounds.requests);
        let staff = Staff::open(team, self.timeout(), budget.extended(40).time_left()).await?;
        let api = self.api(&staff)?;
        // What another release saved may not be readable, and is then learned again.
        let learned = team.load().await?.and_then(|learned| Learned::deserialize(learned).ok());
        let mut knowledge = learned.unwrap_or_default().knowledge;
        knowledge.explorations += 1;
        let mut state = State {
            coverage: Coverage::new(&api, staff.actors().len(), &knowledge),
            random: fastrand::Rng::with_seed(team.seed() ^ (knowledge.explorations << 48)),
            knowledge,
            profile_read: None,
            index_lag: Duration::ZERO,
        };
        let context =
            Context { api: &api, settings: &self.settings, staff: &staff, budget: &budget };
        let on_progress = |progress| {
            if let Some(on_progress) = &self.on_progress {
                on_progress(progress);
            }
        };
        let exploration = Exploration {
            context,
            rules: &self.rules,
            on_progress: &on_progress,
            defects: 0.into(),
            passed: Vec::new().into(),
        };
        let mut surfaces = Surfaces::new(context);
        exploration.run(&mut state, &mut surfaces).await;
        let remarks = surfaces.remarks();
        Learned::save(context, &state).await?;
        let (defects, requests, reached) =
            (exploration.defects.into_inner(), staff.requests(), state.coverage.reached());
        // A defect stands, though the product went away afterwards.
        staff.close().await.or_else(|fault| if defects > 0 { Ok(()) } else { Err(fault) })?;
        if reached == 0 {
            return Err(Fault::ours(format!(
                "the product accepted none of {requests} calls, so nothing was explored; check the actors' credentials"
            )));
        }
        let (all, plural) = (api.operations.len(), if defects == 1 { "" } else { "s" });
        Ok(format!(
            "{requests} calls reached {reached} of {all} operations, and confirmed {defects} defect{plural}{remarks}"
        ))
    }
}

impl Report {
    /// The latest report of each project that has been explored.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn latest(bridge: &Bridge) -> Result<Vec<Self>, StoreError> {
        let saved = bridge.store().list(SHELF).await?;
        Ok(saved
            .iter()
            .filter_map(|(_, learned)| Self::deserialize(learned.get("exploration")?).ok())
            .collect())
    }
}

impl fmt::Debug for Explorer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut explorer = f.debug_struct("Explorer");
        explorer
            .field("bounds", &self.bounds)
            .field("rules", &self.rules.kinds())
            .finish_non_exhaustive()
    }
}
