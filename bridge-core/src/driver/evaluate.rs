//! Scoring a run after its episode.
//!
//! An evaluation is an annotation. It decides an outcome only where the job names its evaluator as
//! the judge, and never over a failed check.

use std::time::Duration;

use super::Services;
use crate::base::{Fault, Handle, Outcome, Scrubber, StoreError, catch_panic, suggest};
use crate::data::{Entry, Evaluation, Record, Summary};
use crate::define::{Decider, Plan, Project};
use crate::ports::{Player, Scope};

const EVALUATION_TIMEOUT: Duration = Duration::from_secs(300);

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
        let asking =
            tokio::time::timeout(EVALUATION_TIMEOUT, catch_panic(one.evaluator.evaluate(record)));
        let answer = match self.active.all().run_until_cancelled(asking).await {
            Some(Ok(answer)) => {
                answer.unwrap_or_else(|panic| Err(Fault::ours(format!("it {panic}"))))
            }
            Some(Err(_)) => Err(Fault::ours("it did not answer within five minutes")),
            None => Err(Fault::ours(self.active.reason())),
        };
        let evaluation = Evaluation::new(name, one.weight, answer, self.clock.now());
        Evaluation { usage: evaluation.usage.priced(one.evaluator.profile().price), ..evaluation }
    }

    pub(crate) async fn evaluate(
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
    pub(crate) async fn collect_evaluations(
        &self,
        player: &mut dyn Player,
        scope: &Scope,
        run: &mut Summary,
    ) {
        let Some(outcome) = run.outcome else { return };
        let asking =
            tokio::time::timeout(EVALUATION_TIMEOUT, catch_panic(player.conclude(outcome)));
        let said = self.active.all().run_until_cancelled(asking).await;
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
