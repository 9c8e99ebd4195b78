//! `worker`: joining a fleet.

use std::num::NonZeroUsize;

use crate::context::Context;
use crate::failure::{Exit, Failure};

#[derive(clap::Args)]
pub(crate) struct Worker {
    /// What it has that runs may need: `browser`, `adb:SERIAL`, a network; may be repeated
    #[arg(long, value_name = "THING", env = "BRIDGE_WORKER_HAS", value_delimiter = ',')]
    has: Vec<String>,
    /// Its name on the records [default: random]
    #[arg(long, env = "BRIDGE_WORKER_NAME")]
    name: Option<String>,
    /// Have at most so many runs of each kind going at once [default: 128]
    #[arg(long, value_name = "N")]
    parallelism: Option<NonZeroUsize>,
}

impl Worker {
    #[cfg(not(feature = "temporal"))]
    pub(crate) async fn run(self, _context: &Context) -> Exit {
        Err(Failure::built_without("Temporal", "temporal"))
    }

    #[cfg(feature = "temporal")]
    pub(crate) async fn run(self, context: &Context) -> Exit {
        use bridge_core::os::Signals;
        use bridge_integrations::process::room_for_runs;
        use bridge_integrations::temporal::Worker;

        use crate::log::{tell, warn};
        use crate::output::{cell, print};

        let projects = context.projects()?;
        if projects.is_empty() {
            return Err(Failure::refused("a worker needs a project; name one with --project"));
        }
        for refusals in projects.iter().filter_map(|project| project.plans(None::<&str>).err()) {
            refusals
                .iter()
                .for_each(|one| warn(format_args!("it will refuse some runs: {}", one.message)));
        }
        let mut signals = Signals::listen().map_err(Failure::refused)?;
        let parallelism =
            self.parallelism.map(NonZeroUsize::get).or(context.settings.parallelism).unwrap_or(128);
        let mut worker =
            Worker::new(context.temporal().await?, context.open_bridge().await?, projects);
        worker = self
            .name
            .into_iter()
            .fold(self.has.into_iter().fold(worker, Worker::has), Worker::name);
        worker = context.settings.drain.into_iter().fold(worker, Worker::drain);
        worker =
            worker.parallelism(parallelism.min(room_for_runs())).warnings(|message| warn(message));
        worker
            .meets()
            .iter()
            .for_each(|needs| print(cell(&format!("Taking runs that need {needs}"))));
        let stop = async {
            tell(format_args!("{}: draining, and giving back what is held.", signals.next().await))
        };
        worker.work(stop).await.map(|()| 0).map_err(Failure::refused)
    }
}
