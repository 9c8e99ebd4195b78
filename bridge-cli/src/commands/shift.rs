//! `shift`: working the roster, or handing it to a fleet.

use std::num::NonZeroUsize;
use std::time::Duration;

use bridge_core::file::duration;
use bridge_core::fleet::{Fleet, Terms};
use bridge_core::{Budget, Plan, Project, Timestamp};

use super::options::{label, share};
use super::run::{fitting, sweep_first};
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::output::tell;
use crate::progress::Progress;

#[derive(clap::Args)]
pub(crate) struct Shift {
    /// Only these jobs of the roster
    #[arg(value_name = "JOB")]
    jobs: Vec<String>,
    /// Start no run after this long, and let those in flight finish
    #[arg(long = "for", value_name = "DURATION", value_parser = duration::parse)]
    lasting: Option<Duration>,
    /// Have at most so many runs going at once
    #[arg(long, value_name = "N", default_value = "8")]
    parallelism: NonZeroUsize,
    /// The seed that every run's seed follows from [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// File the runs under a label; may be repeated
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    /// Stop when the agents have used so many tokens
    #[arg(long, value_name = "N")]
    tokens: Option<u64>,
    /// Stop when the agents have cost so much
    #[arg(long, value_name = "AMOUNT")]
    cost: Option<f64>,
    /// Send the product at most so many requests in a second
    #[arg(long, value_name = "N")]
    requests_per_second: Option<f64>,
    /// Exit with 0 if at least this share of the runs passed, and else with 1
    #[arg(long, value_name = "SHARE", value_parser = share)]
    min_pass_rate: Option<f64>,
    /// Take the project's roster off the fleet
    #[arg(long, conflicts_with_all = ["jobs", "lasting"])]
    end: bool,
}

impl Shift {
    async fn hand_over(self, fleet: &dyn Fleet, project: &Project, plans: &[Plan]) -> Exit {
        if self.tokens.is_some()
            || self.seed.is_some()
            || self.cost.or(self.requests_per_second).or(self.min_pass_rate).is_some()
        {
            return Err(Failure::refused(
                "a roster on a fleet takes only --for and --label; put a `budget` in the project",
            ));
        }
        if plans.is_empty() && !self.end {
            return Err(Failure::refused(
                "no job is on the roster; give one `every` or `schedule`",
            ));
        }
        let mut terms = Terms::default();
        terms.labels.extend(self.labels);
        terms.until = self.lasting.and_then(|time| Timestamp::now().checked_add(time).ok());
        fleet
            .schedule(project.name(), if self.end { &[] } else { plans }, &terms)
            .await
            .map_err(Failure::refused)?;
        tell(if self.end {
            "The roster is off the fleet."
        } else {
            "The fleet works the roster, until `bridge shift --end`."
        });
        Ok(0)
    }

    pub(crate) async fn run(self, context: &Context) -> Exit {
        let project = context.project()?;
        let plans: Vec<Plan> =
            if self.jobs.is_empty() { project.roster()? } else { project.plans(&self.jobs)? };
        if let Some(plan) = plans.iter().find(|plan| !plan.is_on_roster()) {
            let job = plan.job().name();
            return Err(Failure::refused(format!(
                "the job `{job}` is not on the roster; give it `every` or `schedule`"
            )));
        }
        match context.fleet().await? {
            Some(fleet) => return self.hand_over(&*fleet, &project, &plans).await,
            None if self.end => {
                return Err(Failure::refused("--end is for a fleet; set BRIDGE_TEMPORAL_URL"));
            }
            None => {}
        }
        let budget = Budget::default()
            .tokens(self.tokens)
            .cost(self.cost)
            .requests_per_second(self.requests_per_second);
        let at_once = fitting(self.parallelism, &plans);
        let mut shift = bridge_core::Shift::new(plans).parallelism(at_once).budget(budget);
        shift = self.seed.into_iter().fold(shift, bridge_core::Shift::seed);
        shift = self.lasting.into_iter().fold(shift, bridge_core::Shift::lasting);
        shift =
            self.labels.into_iter().fold(shift, |shift, (name, value)| shift.label(name, value));
        let bridge = context.working_bridge().await?;
        sweep_first(&bridge, &project).await;

        let mut roster = bridge.shift(shift).await?;
        let mut progress = Progress::new(None, context.json);
        while let Some(run) = roster.next().await {
            progress.show(run.as_ref());
        }
        let code = progress.finish(bridge.is_interrupted(), self.min_pass_rate);
        roster.ending().into_iter().for_each(|why| tell(format_args!("The shift is over: {why}.")));
        Ok(code)
    }
}
