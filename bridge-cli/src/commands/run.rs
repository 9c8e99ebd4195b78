//! `run`: here, in a process of its own, on a fleet or on a server.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use bridge_core::record::Labels;
use bridge_core::store::StoreError;
use bridge_core::{Batch, Bridge, Plan, Project, Summary, Value, json};
use bridge_integrations::process::{Detach, room_for_runs_of};

use super::options::{label, share};
use crate::context::{Context, stop_on_signals};
use crate::failure::{ERRORED, Exit, Failure};
use crate::output::{print_run, warn, write_file};
use crate::progress::Progress;
use crate::remote::Remote;
use crate::render::junit;

#[derive(clap::Args)]
pub(crate) struct Run {
    /// The jobs. They start in the file's order
    #[arg(value_name = "JOB")]
    jobs: Vec<String>,
    /// Run each job so many times [default: 1]
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroUsize>,
    /// Have at most so many runs going at once [default: 1]
    #[arg(long, value_name = "N")]
    parallelism: Option<NonZeroUsize>,
    /// The seed of each job's first run [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// File the runs under a label; may be repeated
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    /// Print the handles at once, and leave the runs to a process of their own
    #[arg(long, conflicts_with_all = ["junit", "min_pass_rate"])]
    detach: bool,
    /// Have this service run them, with the token in BRIDGE_SECRET_TOKEN
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// Run one of the service's saved configurations
    #[arg(long, value_name = "NAME", requires = "server")]
    configuration: Option<String>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Exit with 0 if at least this share of the runs passed, and else with 1
    #[arg(long, value_name = "SHARE", value_parser = share)]
    min_pass_rate: Option<f64>,
}

impl Run {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        // A file that cannot be written is better known now than after an hour of runs.
        self.junit.iter().try_for_each(|file| write_file(file, |out| junit(out, &[])))?;
        match &self.server {
            Some(url) => self.on_server(context, url).await,
            None => self.here(context).await,
        }
    }

    async fn here(&self, context: &Context) -> Exit {
        let project = context.project()?;
        let plans = project.plans(&self.jobs)?;
        print_warnings(&plans);
        if plans.is_empty() {
            return Err(Failure::refused("the project has no jobs; add a `[jobs.NAME]` table"));
        }
        let mut batch = self
            .seed
            .into_iter()
            .fold(Batch::new(plans).repeat(self.repeat.map_or(1, NonZeroUsize::get)), Batch::seed);
        batch = self.labels.iter().fold(batch, |batch, (name, value)| batch.label(name, value));
        let (parallelism, bridge) =
            (self.parallelism.unwrap_or(NonZeroUsize::MIN), context.working_bridge().await?);
        if let Some(fleet) = context.fleet().await? {
            let mut runs = bridge
                .submit(batch.parallelism(parallelism.get()), &fleet)
                .await
                .map_err(Failure::refused)?;
            if self.detach {
                for run in runs.handles() {
                    print_run(&bridge.store().summary(run).await?, context.json);
                }
                return Ok(0);
            }
            return self
                .show(context, runs.handles().len(), &bridge, async || runs.next().await)
                .await;
        }
        let at_once = fitting(parallelism, batch.plans());
        let batch = batch.parallelism(at_once);
        sweep_first(&bridge, &project).await;
        if self.detach {
            return detach(context, batch);
        }
        let mut queue = bridge.queue(batch).await;
        self.show(context, queue.total(), &bridge, async || queue.next().await).await
    }

    async fn on_server(&self, context: &Context, url: &str) -> Exit {
        let remote =
            Remote::new(url, context.settings.secret_token.as_ref()).map_err(Failure::refused)?;
        let offered = remote.jobs().await.map_err(Failure::refused)?;
        let mut requests: Vec<Value> = self.jobs.iter().map(|job| json!({ "job": job })).collect();
        requests.extend(self.configuration.iter().map(|name| json!({ "configuration": name })));
        if requests.is_empty() {
            requests.extend(
                offered.iter().map(|one| json!({ "project": one["project"], "job": one["job"] })),
            );
        }
        let labels =
            Some(Labels::from_iter(self.labels.clone())).filter(|labels| !labels.is_empty());
        let options = [
            ("repeat", json!(self.repeat)),
            ("parallelism", json!(self.parallelism)),
            ("seed", json!(self.seed)),
            ("labels", json!(labels)),
        ];
        for request in &mut requests {
            options
                .iter()
                .filter(|(_, value)| !value.is_null())
                .for_each(|(key, value)| request[key] = value.clone());
        }
        let mut runs = VecDeque::from(remote.start_all(&requests).await.map_err(Failure::refused)?);
        if self.detach {
            for run in runs {
                print_run(&remote.summary(run).await.map_err(Failure::refused)?, context.json);
            }
            return Ok(0);
        }
        // It keeps nothing, and only hears the signals.
        let bridge = Bridge::in_memory();
        stop_on_signals(&bridge)?;
        self.show(context, runs.len(), &bridge, async || {
            remote.next(&mut runs, bridge.interrupted()).await
        })
        .await
    }

    async fn show(
        &self,
        context: &Context,
        total: usize,
        bridge: &Bridge,
        mut next: impl AsyncFnMut() -> Option<Result<Summary, StoreError>>,
    ) -> Exit {
        let (mut progress, mut kept) = (Progress::new(Some(total), context.json), Vec::new());
        while let Some(run) = next().await {
            progress.show(run.as_ref());
            kept.extend(run.ok().filter(|_| self.junit.is_some()));
        }
        let code = progress.finish(bridge.is_interrupted(), self.min_pass_rate);
        match self.junit.iter().try_for_each(|file| write_file(file, |out| junit(out, &kept))) {
            Ok(()) => Ok(code),
            Err(failure) => {
                failure.report();
                Ok(if matches!(code, 0 | 3) { ERRORED } else { code })
            }
        }
    }
}

fn detach(context: &Context, batch: Batch) -> Exit {
    let settings = &context.settings;
    if context.has_shared_store()
        || settings.storage_url.is_some()
        || settings.storage_prefix.is_some()
    {
        return Err(Failure::refused(
            "a detached process has the embedded store only; with MongoDB or other storage, add --server",
        ));
    }
    Detach::new(batch, context.store_folder())
        .start()?
        .iter()
        .for_each(|run| print_run(run, context.json));
    Ok(0)
}

/// As many runs at once as were asked for, if there are open files enough.
pub(super) fn fitting(wanted: NonZeroUsize, plans: &[Plan]) -> usize {
    let room = room_for_runs_of(plans);
    if wanted.get() > room {
        warn(format_args!(
            "the limit on open files (`ulimit -n`) cuts the runs at once from {wanted} to {room}"
        ));
    }
    room.min(wanted.get())
}

/// What earlier runs left behind is no reason not to work now, so trouble here is only told.
pub(super) async fn sweep_first(bridge: &Bridge, project: &Project) {
    const LONGEST_SWEEP: std::time::Duration = std::time::Duration::from_secs(10);
    tokio::select! {
        () = bridge.interrupted() => {}
        () = tokio::time::sleep(LONGEST_SWEEP) => {
            warn("leases of earlier runs may still be held; `bridge sweep` takes the time for them");
        }
        swept = bridge.sweep(std::slice::from_ref(project)) => match swept {
            Ok(swept) => super::leases::tell_swept(&swept),
            Err(error) => warn(format_args!("the sweep failed: {error}")),
        },
    }
}

pub(super) fn print_warnings(plans: &[bridge_core::Plan]) {
    for warning in plans.iter().flat_map(bridge_core::Plan::warnings) {
        warn(warning);
    }
}
