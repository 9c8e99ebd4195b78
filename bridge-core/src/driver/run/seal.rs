//! Fixing the checks before the first step, and asking the oracle.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::{Run, Stop};
use crate::base::Fault;
use crate::data::{Check, Flag, Identity, Judged, Operand, Question, Sealed, Subject, narrow};

impl Run {
    /// Fixes every check with its value, and decides whether the test is fair.
    pub(super) async fn seal(
        &mut self,
        who: &Identity,
        given: Vec<Check>,
        expect: Vec<Check>,
    ) -> Result<Vec<Flag>, Stop> {
        for check in given {
            let value = self.value_of(who, &check).await?;
            let sealed = self.sealed(check, value)?;
            let judged = self.ask_until_it_holds(who, &sealed, sealed.check.within).await?;
            let unmet =
                (!judged.held).then(|| format!("a `given` did not hold: {}", judged.detail));
            self.prepared.given.push(judged);
            unmet.map_or(Ok(()), |reason| Err(self.unfair(reason)))?;
        }
        let mut held_already = Vec::new();
        self.prepared.expect.reserve_exact(expect.len());
        let has_company = expect.len() > 1 || self.order.plan.job().actors.len() > 1;
        for (index, check) in expect.into_iter().enumerate() {
            let value = self.value_of(who, &check).await?;
            // From one actor among several, such as an editor, nothing may be hidden.
            if check.subject == Subject::Shown && has_company && check.matcher.is_vacuous(&value) {
                continue;
            }
            let sealed = self.sealed(check, value)?;
            self.progress.sealed_from.push(index);
            if matches!(sealed.check.subject, Subject::Oracle(_)) {
                // What the episode is to make may not be there to ask about yet.
                let before = self.ask_until_it_holds(who, &sealed, None).await;
                held_already.push(before.is_ok_and(|judged| judged.held));
            }
            self.prepared.expect.push(sealed);
        }
        self.watch
            .wait(Duration::MAX, async { Ok(()) })
            .await
            .map_err(|cut| self.watch.stop(cut))?;
        self.prepared.fair = Some(true);
        let idle_passes = !held_already.is_empty() && held_already.into_iter().all(|held| held);
        Ok(idle_passes.then_some(Flag::DoingNothingWouldPass).into_iter().collect())
    }

    async fn value_of(&mut self, who: &Identity, check: &Check) -> Result<Value, Stop> {
        match &check.operand {
            Operand::Value(value) => Ok(value.clone()),
            Operand::Oracle(question) => {
                let answer = self.ask_oracle(who, question).await?;
                narrow(&answer, question.path.as_deref())
                    .map_err(|why| self.unfair(format!("there is nothing to compare with: {why}")))
            }
        }
    }

    fn sealed(&mut self, check: Check, value: Value) -> Result<Sealed, Stop> {
        if check.matcher.is_vacuous(&value) {
            return Err(self.unfair(format!("the value is empty in the check that {check}")));
        }
        let paths = check.path.iter().filter_map(|path| path.parse::<crate::data::Path>().err());
        if let Some(problem) = check.test(&value).err().into_iter().chain(paths).next() {
            return Err(Stop::errored(format!("it cannot be checked that {check}: {problem}")));
        }
        Ok(Sealed { check, value })
    }

    /// The oracle gets the actor and the question, and nothing of the episode.
    async fn ask_oracle(&mut self, who: &Identity, question: &Question) -> Result<Value, Stop> {
        let oracle = self.order.plan.project().integration().oracle();
        let asking = async {
            let oracle = oracle.ok_or_else(|| Fault::ours("the integration has none"))?;
            let answer = oracle.ask(&self.site, who, &question.oracle, &question.args).await;
            answer.map_err(|fault| fault.context(format_args!("`{}`", question.oracle)))
        };
        self.watch.ask("asking the oracle", asking).await
    }

    /// Judges a check whose subject is the oracle, again and again for at most `within`.
    pub(super) async fn ask_until_it_holds(
        &mut self,
        who: &Identity,
        sealed: &Sealed,
        within: Option<Duration>,
    ) -> Result<Judged, Stop> {
        let Subject::Oracle(question) = &sealed.check.subject else {
            return Err(Stop::errored(format!("the oracle cannot tell whether {}", sealed.check)));
        };
        let (start, mut pause) = (Instant::now(), Duration::from_millis(50));
        loop {
            let judged =
                self.ask_oracle(who, question).await.map(|found| sealed.judge_value(&found));
            let left = within.unwrap_or_default().saturating_sub(start.elapsed());
            if left.is_zero() || judged.as_ref().is_ok_and(|judged| judged.held) {
                return judged;
            }
            self.watch.rest(pause.min(left)).await.map_err(|cut| self.watch.stop(cut))?;
            pause = Duration::from_secs(1).min(pause * 2);
        }
    }
}
