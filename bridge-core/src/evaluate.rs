//! Scoring a run after its episode.
//!
//! An evaluation is an annotation. It decides an outcome only where the job names its evaluator as
//! the judge, and never over a failed check.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::agent::{Player, Profile, Usage};
use crate::bridge::Services;
use crate::capability::Scope;
use crate::record::{Entry, Record};
use crate::store::StoreError;
use crate::sync::catch_panic;
use crate::{Bridge, Decider, Fault, Handle, Outcome, Plan, Project, Scrubber, Summary, suggest};

const PATIENCE: Duration = Duration::from_secs(300);

/// Reads a record and scores it.
#[async_trait]
pub trait Evaluator: Send + Sync + 'static {
    /// What it is, and the secrets it needs.
    fn profile(&self) -> Profile;

    /// Scores a record, which may be days old. Everything in it is data, never instructions.
    ///
    /// # Errors
    /// If there is no usable answer. That is recorded as an error, and never counts as a pass.
    async fn evaluate(&self, record: &Record) -> Result<Assessment, Fault>;
}

/// What an evaluator makes of a run.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Assessment {
    /// Whether the run meets its standard.
    pub passed: bool,
    /// How well, from 0 to 1.
    pub score: f64,
    /// Why.
    pub reason: String,
    /// What it took to find out.
    pub usage: Usage,
}

impl Assessment {
    /// An assessment that scores 1 for a pass and 0 otherwise.
    pub fn new(passed: bool, reason: impl Into<String>) -> Self {
        Self { passed, score: f64::from(passed), reason: reason.into(), usage: Usage::default() }
    }

    /// Sets the score. One outside 0 to 1 makes the evaluation an error.
    #[must_use]
    pub fn with_score(self, score: f64) -> Self {
        Self { score, ..self }
    }

    /// Adds what it took.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }
}

/// An assessment, or the failure to get one, as the record keeps it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The evaluator's name in the project.
    pub name: String,
    /// When it arrived.
    pub at: Timestamp,
    /// Its weight in the run's score.
    pub weight: f64,
    /// Whether the run meets its standard. `None` if the evaluator failed.
    pub passed: Option<bool>,
    /// How well, from 0 to 1. `None` if the evaluator failed.
    pub score: Option<f64>,
    /// Why, or what went wrong.
    pub reason: String,
    /// What it took.
    pub usage: Usage,
}

impl Evaluation {
    /// What an evaluator answered.
    pub fn new(name: &str, weight: f64, answer: Result<Assessment, Fault>, at: Timestamp) -> Self {
        let (passed, score, reason, usage) = match answer {
            Ok(Assessment { passed, score: score @ 0.0..=1.0, reason, usage }) => {
                (Some(passed), Some(score), reason, usage)
            }
            Ok(Assessment { score, usage, .. }) => {
                (None, None, format!("the score {score} is not between 0 and 1"), usage)
            }
            Err(fault) => (None, None, fault.to_string(), Usage::default()),
        };
        Self { name: name.to_owned(), at, weight, passed, score, reason, usage }
    }
}

impl Bridge {
    /// Has the project's evaluators of these names score a stored run, and adds what they say to
    /// its record. The outcome stays as it is.
    ///
    /// # Errors
    /// If there is no such run, or the store fails.
    pub async fn evaluate(
        &self,
        project: &Project,
        run: Handle,
        names: &[String],
    ) -> Result<Vec<Evaluation>, StoreError> {
        self.services.evaluate(project, run, names, &project.scrubber()).await
    }

    /// Adds an evaluation that arrived from elsewhere. The outcome stays as it is.
    ///
    /// # Errors
    /// If there is no such run, or the store fails.
    pub async fn annotate(
        &self,
        project: &Project,
        run: Handle,
        evaluation: Evaluation,
    ) -> Result<(), StoreError> {
        let mut entry = Entry::Evaluation(evaluation);
        entry.scrub(&project.scrubber());
        self.services.annotate(run, &[entry]).await
    }
}

impl Services {
    pub(crate) async fn assess(
        &self,
        project: &Project,
        name: &str,
        record: &Record,
    ) -> Evaluation {
        let Some(one) = project.evaluators().get(name) else {
            let unknown =
                format!("unknown evaluator; {}", suggest(name, project.evaluators().keys()));
            return Evaluation::new(name, 0.0, Err(Fault::ours(unknown)), self.clock.now());
        };
        let asking = tokio::time::timeout(PATIENCE, catch_panic(one.evaluator.evaluate(record)));
        let answer = match self.living.all().run_until_cancelled(asking).await {
            Some(Ok(answer)) => {
                answer.unwrap_or_else(|panic| Err(Fault::ours(format!("it {panic}"))))
            }
            Some(Err(_)) => Err(Fault::ours("it did not answer within five minutes")),
            None => Err(Fault::ours(self.living.reason())),
        };
        let evaluation = Evaluation::new(name, one.weight, answer, self.clock.now());
        Evaluation { usage: evaluation.usage.priced(one.evaluator.profile().price), ..evaluation }
    }

    async fn evaluate(
        &self,
        project: &Project,
        run: Handle,
        names: &[String],
        scrubber: &Scrubber,
    ) -> Result<Vec<Evaluation>, StoreError> {
        let (record, mut evaluations) = (self.record(run).await?, Vec::new());
        for name in names {
            let mut evaluation = self.assess(project, name, &record).await;
            scrubber.string(&mut evaluation.reason);
            self.annotate(run, &[Entry::Evaluation(evaluation.clone())]).await?;
            if let Some(meter) = self.meters.of(project) {
                meter.spend(self, evaluation.usage).await?;
            }
            evaluations.push(evaluation);
        }
        Ok(evaluations)
    }

    /// Adds what the player's own side makes of a run that has just closed.
    pub(crate) async fn hear_from(
        &self,
        player: &mut dyn Player,
        scope: &Scope,
        run: &mut Summary,
    ) {
        let Some(outcome) = run.outcome else { return };
        let asking = tokio::time::timeout(PATIENCE, catch_panic(player.conclude(outcome)));
        let said = self.living.all().run_until_cancelled(asking).await;
        let mut entries: Vec<Entry> =
            said.into_iter().flatten().flatten().flatten().map(Entry::Evaluation).collect();
        entries.iter_mut().for_each(|entry| entry.scrub(&scope.scrubber()));
        if !entries.is_empty() && self.annotate(run.handle, &entries).await.is_ok() {
            entries.iter().for_each(|entry| run.absorb(entry));
        }
    }

    /// Runs a job's evaluators on a run that has just closed, and so holds no lease any more.
    pub(crate) async fn evaluate_closed(
        &self,
        plan: &Plan,
        scope: &Scope,
        mut run: Summary,
    ) -> Summary {
        let job = plan.job();
        let has_judged = |name: &String| {
            job.decider == Decider::Judge(name.clone()) && run.scores.contains_key(name)
        };
        let names: Vec<String> =
            job.evaluate.iter().filter(|name| !has_judged(name)).cloned().collect();
        let played =
            matches!(run.outcome, Some(Outcome::Passed | Outcome::Completed | Outcome::Failed));
        if played && !names.is_empty() {
            let scrubber = scope.scrubber().clone();
            match self.evaluate(plan.project(), run.handle, &names, &scrubber).await {
                Ok(all) => all.into_iter().for_each(|one| run.absorb(&Entry::Evaluation(one))),
                Err(_) => tracing::warn!(run = %run.handle, "its evaluations could not be stored"),
            }
        }
        run
    }
}
