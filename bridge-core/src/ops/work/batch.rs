//! Plans multiplied out into runs: by repeat, actor, device, row and the runs that they follow.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::Semaphore;

use crate::base::{Fault, nth_seed, random_seed};
use crate::data::{Labels, Question, narrow};
use crate::define::{Plan, Row, Rows, Source};
use crate::driver::{Meter, Order, Stop};
use crate::ops::{Bridge, Probe};

/// Plans to run, job by job in the order given. A job that another follows is run first, whether
/// it was given or not.
#[derive(Debug, Clone)]
#[must_use]
pub struct Batch {
    plans: Vec<Plan>,
    repeat: usize,
    pub(crate) parallelism: usize,
    seed: u64,
    pub(crate) labels: Labels,
    pub(crate) meter: Option<Arc<Meter>>,
    pub(super) slots: Vec<Arc<Semaphore>>,
}

/// The runs of one plan. They are numbered, and made only when their turn comes.
#[derive(Debug)]
pub(crate) struct Stage {
    pub(crate) plan: Plan,
    rows: Result<Option<Rows>, Stop>,
    /// The stage that it follows.
    pub(crate) leader: Option<usize>,
    /// How many runs each repeat, or each run of the leader, leads to.
    pub(crate) width: usize,
    pub(crate) len: usize,
}

impl Batch {
    /// Each plan once, one run at a time, with a random seed.
    pub fn new(plans: impl IntoIterator<Item = Plan>) -> Self {
        let (plans, labels) = (plans.into_iter().collect(), Labels::new());
        Self {
            plans,
            repeat: 1,
            parallelism: 1,
            seed: random_seed(),
            labels,
            meter: None,
            slots: Vec::new(),
        }
    }

    /// Runs everything so many times, each with a seed of its own.
    pub fn repeat(self, times: usize) -> Self {
        Self { repeat: times, ..self }
    }

    /// Has at most so many runs going at once.
    pub fn parallelism(self, most: usize) -> Self {
        Self { parallelism: most.max(1), ..self }
    }

    /// Sets the seed of each job's first run. The others' seeds follow from it.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Files every run under a label.
    pub fn label(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.insert(name.into(), value.into());
        self
    }

    /// Its plans, in the order given.
    pub fn plans(&self) -> &[Plan] {
        &self.plans
    }

    /// All but its plans, for another process to [make the same batch](Self::with_settings) from.
    pub fn settings(&self) -> Value {
        serde_json::json!([self.repeat, self.parallelism, self.seed, self.labels])
    }

    /// Takes over another batch's [settings](Self::settings).
    ///
    /// # Errors
    /// If they are not what this release makes.
    pub fn with_settings(self, settings: Value) -> Result<Self, serde_json::Error> {
        let (repeat, parallelism, seed, labels) = serde_json::from_value(settings)?;
        Ok(Self { repeat, seed, labels, ..self }.parallelism(parallelism))
    }

    pub(crate) async fn stages(&self, bridge: &Bridge) -> Vec<Stage> {
        let mut stages: Vec<Stage> = Vec::new();
        for plan in &self.plans {
            let chain: Vec<&Plan> =
                std::iter::successors(Some(plan), |plan| plan.leader()).collect();
            let mut leader = None;
            for plan in chain.into_iter().rev() {
                let known = stages.iter().position(|stage| stage.plan.is_same_job(plan));
                if known.is_none() {
                    let rows = rows(bridge, plan, self.seed).await;
                    let per_actor =
                        rows.as_ref().ok().and_then(Option::as_ref).map_or(1, Rows::len);
                    let width = plan.job().actors.len() * plan.job().devices() * per_actor;
                    let len = width
                        .saturating_mul(leader.map_or(self.repeat, |at: usize| stages[at].len));
                    stages.push(Stage { plan: plan.clone(), rows, leader, width, len });
                }
                leader = known.or(Some(stages.len() - 1));
            }
        }
        stages
    }

    pub(crate) fn order(&self, stage: &Stage, number: usize) -> Order {
        let job = stage.plan.job();
        let (actors, queries) = (job.actors.len(), &job.device_queries);
        let rows = stage.rows.as_ref().ok().and_then(Option::as_ref);
        Order {
            without_device: false,
            plan: stage.plan.clone(),
            actor: number % actors,
            row: rows.map(|rows| rows.row(number % stage.width / actors / job.devices())),
            after: None,
            replay_of: None,
            device_query: queries.get(number / actors % queries.len().max(1)).cloned(),
            seed: nth_seed(self.seed, number as u64),
            labels: self.labels.clone(),
            meter: self.meter.clone(),
            slots: self.slots.clone(),
            parent: None,
            preset_error: stage.rows.as_ref().err().cloned(),
        }
    }
}

async fn rows(bridge: &Bridge, plan: &Plan, seed: u64) -> Result<Option<Rows>, Stop> {
    let Some(data) = &plan.job().data else { return Ok(None) };
    let rows = if let Source::Oracle(question) = &data.source {
        let probe = bridge.probe(plan.project());
        let rows = ask_for_rows(&probe, plan, question).await;
        probe.finish().await;
        Rows::Listed(rows?)
    } else {
        // A job whose file cannot be read has no plan.
        data.known_rows().ok().flatten().unwrap_or_else(|| Rows::Listed(Arc::default()))
    };
    Ok(Some(data.choose(rows, seed)))
}

async fn ask_for_rows(probe: &Probe, plan: &Plan, question: &Question) -> Result<Arc<[Row]>, Stop> {
    let integration = plan.project().integration();
    let health = probe.ask(integration.target().health(probe.site())).await;
    match health.map(|health| (health.up, health.detail)) {
        Ok((true, _)) => {}
        Ok((false, detail)) => return Err(Stop::down(&detail)),
        Err(fault) if fault.blame() == crate::base::Blame::Product => {
            return Err(Stop::down(&fault));
        }
        Err(fault) => {
            return Err(Stop::errored(format!("asking whether the product is up: {fault}")));
        }
    }
    let asking = async {
        let who = probe.identify(plan.actor(0).0).await?;
        let oracle = integration.oracle().ok_or_else(|| Fault::ours("the integration has none"))?;
        let answer =
            probe.ask(oracle.ask(probe.site(), &who, &question.oracle, &question.args)).await?;
        match narrow(&answer, question.path.as_deref()).map_err(Fault::ours)? {
            Value::Array(items) => Ok(items),
            _ => Err(Fault::ours(format!("{question} is not a list"))),
        }
    };
    let unasked =
        |fault: Fault| Stop::errored(format!("asking the oracle for the job's data: {fault}"));
    let items = asking.await.map_err(unasked)?;
    if items.is_empty() {
        return Err(Stop::unfair(format!("the job has no data: {question} is empty")));
    }
    let row = |item| match item {
        Value::Object(row) => row,
        value => Row::from_iter([("value".to_owned(), value)]),
    };
    Ok(items.into_iter().map(row).collect())
}
