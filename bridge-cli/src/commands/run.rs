//! `run` and `shift`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use bridge_core::file::duration;
use bridge_core::{Batch, Bridge, Budget, Plan, Project};
use bridge_integrations::process::{Detach, room_for_runs};

use super::options::{label, share};
use crate::context::Context;
use crate::failure::{ERRORED, Exit, Failure};
use crate::output::{print_run, tell, warn, write_file};
use crate::progress::Progress;
use crate::render::junit;

#[derive(clap::Args)]
pub(crate) struct Run {
    /// The jobs. They start in the file's order
    #[arg(value_name = "JOB")]
    jobs: Vec<String>,
    /// Run each job so many times
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroUsize,
    /// Have at most so many runs going at once
    #[arg(long, value_name = "N", default_value = "1")]
    parallelism: NonZeroUsize,
    /// The seed of each job's first run [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// File the runs under a label; may be repeated
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    /// Print the handles at once, and leave the runs to a process of their own
    #[arg(long, conflicts_with_all = ["junit", "min_pass_rate"])]
    detach: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Exit with 0 if at least this share of the runs passed, and else with 1
    #[arg(long, value_name = "SHARE", value_parser = share)]
    min_pass_rate: Option<f64>,
}

impl Run {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let project = context.project()?;
        let plans = project.plans(&self.jobs)?;
        if plans.is_empty() {
            return Err(Failure::refused("the project has no jobs; add a `[jobs.NAME]` table"));
        }
        let mut batch =
            Batch::new(plans).repeat(self.repeat.get()).parallelism(fitting(self.parallelism));
        batch = self.seed.into_iter().fold(batch, Batch::seed);
        batch =
            self.labels.into_iter().fold(batch, |batch, (name, value)| batch.label(name, value));
        // A file that cannot be written is better known now than after an hour of runs.
        self.junit.iter().try_for_each(|file| write_file(file, |out| junit(out, &[])))?;
        let bridge = context.working_bridge()?;
        sweep_first(&bridge, &project).await;

        if self.detach {
            let runs = Detach::new(batch, context.store_folder()).start()?;
            runs.iter().for_each(|run| print_run(run, context.json));
            return Ok(0);
        }
        let mut queue = bridge.queue(batch).await;
        let (mut progress, mut kept) =
            (Progress::new(Some(queue.total()), context.json), Vec::new());
        while let Some(run) = queue.next().await {
            progress.show(run.as_ref());
            kept.extend(run.ok().filter(|_| self.junit.is_some()));
        }
        let code = progress.finish(&bridge, self.min_pass_rate);
        match self.junit.map_or(Ok(()), |file| write_file(&file, |out| junit(out, &kept))) {
            Ok(()) => Ok(code),
            Err(failure) => {
                failure.report();
                Ok(if matches!(code, 0 | 3) { ERRORED } else { code })
            }
        }
    }
}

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
}

impl Shift {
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
        let budget = Budget::default()
            .tokens(self.tokens)
            .cost(self.cost)
            .requests_per_second(self.requests_per_second);
        let mut shift =
            bridge_core::Shift::new(plans).parallelism(fitting(self.parallelism)).budget(budget);
        shift = self.seed.into_iter().fold(shift, bridge_core::Shift::seed);
        shift = self.lasting.into_iter().fold(shift, bridge_core::Shift::lasting);
        shift =
            self.labels.into_iter().fold(shift, |shift, (name, value)| shift.label(name, value));
        let bridge = context.working_bridge()?;
        sweep_first(&bridge, &project).await;

        let mut roster = bridge.shift(shift).await?;
        let mut progress = Progress::new(None, context.json);
        while let Some(run) = roster.next().await {
            progress.show(run.as_ref());
        }
        let code = progress.finish(&bridge, self.min_pass_rate);
        roster.ending().into_iter().for_each(|why| tell(format_args!("The shift is over: {why}.")));
        Ok(code)
    }
}

/// As many runs at once as were asked for, if there are open files enough.
fn fitting(wanted: NonZeroUsize) -> usize {
    let room = room_for_runs();
    if wanted.get() > room {
        warn(format_args!(
            "the limit on open files (`ulimit -n`) allows {room} runs at once, not {wanted}"
        ));
    }
    room.min(wanted.get())
}

/// What earlier runs left behind is no reason not to work now, so trouble here is only told.
pub(super) async fn sweep_first(bridge: &Bridge, project: &Project) {
    tokio::select! {
        () = bridge.interrupted() => {}
        swept = bridge.sweep(std::slice::from_ref(project)) => match swept {
            Ok(swept) => super::leases::tell_swept(&swept),
            Err(error) => warn(format_args!("the sweep failed: {error}")),
        },
    }
}
