//! `replay` and `shrink`.

use std::path::PathBuf;

use bridge_core::review::{self, Extent};
use bridge_core::{Bridge, Handle, Summary};

use crate::context::Context;
use crate::failure::{Exit, Failure, LEASE_HELD};
use crate::output::{print_run, tell, warn, write_file};
use crate::progress::Progress;

#[derive(clap::Args)]
pub(crate) struct Source {
    /// The run
    handle: Handle,
    /// Also write the actions as a scripted job, to add to the project file
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    /// The exported job's name [default: regression-HANDLE]
    #[arg(long, requires = "export")]
    name: Option<String>,
}

impl Source {
    async fn open(&self, context: &Context) -> Result<(Bridge, review::Replay), Failure> {
        if let Some(file) = self.export.as_ref().filter(|file| file.is_file()) {
            return Err(Failure::exists(file));
        }
        let (project, bridge) = (context.project()?, context.working_bridge().await?);
        let mut record = bridge.record(self.handle).await?;
        // One actor's part of a scenario means nothing without the steps of the others.
        if let Some(whole) = record.part_of.filter(|_| record.script.is_none()) {
            let whole = bridge.record(whole).await?;
            if whole.script.is_some() {
                tell(format_args!("This is a part of the scenario {}.", whole.handle));
                record = whole;
            }
        }
        let replay = review::Replay::new(&project, record)?;
        super::run::sweep_first(&bridge, &project).await;
        Ok((bridge, replay))
    }

    fn export(&self, replay: &review::Replay) -> Result<(), Failure> {
        let Some(file) = &self.export else { return Ok(()) };
        let name = self
            .name
            .clone()
            .unwrap_or_else(|| format!("regression-{}", self.handle).to_lowercase());
        let job = replay.to_toml(&name)?;
        write_file(file, |out| out.write_all(job.as_bytes()))?;
        tell(format_args!("Wrote the job `{name}` to {}.", file.display()));
        Ok(())
    }
}

#[derive(clap::Args)]
pub(crate) struct Replay {
    #[command(flatten)]
    source: Source,
}

impl Replay {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let (bridge, replay) = self.source.open(context).await?;
        let order = replay.order()?;
        self.source.export(&replay)?;
        let mut progress = Progress::new(Some(1), context.json);
        progress.show(bridge.run(order).await.as_ref());
        Ok(progress.finish(bridge.is_interrupted(), None))
    }
}

#[derive(clap::Args)]
pub(crate) struct Shrink {
    #[command(flatten)]
    source: Source,
}

impl Shrink {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let (bridge, replay) = self.source.open(context).await?;
        let (mut tries, mut held) = (0, false);
        let tried = |run: &Summary| {
            (tries, held) = (tries + 1, held || !run.leases_held.is_empty());
            run.leases_held.iter().for_each(warn);
        };
        let shrunk = bridge.shrink(&replay, tried).await?;
        if shrunk.extent != Extent::NotReproduced {
            let (from, to) = (replay.actions(), shrunk.replay.actions());
            tell(match shrunk.extent {
                Extent::Whole => {
                    "Every action is kept, since this check would also fail if the one \
                    that matters were left out:"
                        .to_owned()
                }
                _ => format!("{to} of {from} actions are enough (runs tried: {tries}):"),
            });
            let record = bridge.record(shrunk.run.handle).await?;
            for (actor, step) in record.steps_of_all() {
                let actor = if record.parts.is_empty() {
                    String::new()
                } else {
                    format!("{}  ", crate::output::cell(actor))
                };
                tell(format_args!(
                    "  {actor}{}",
                    crate::output::cell(&bridge_core::excerpt(&step.deed.to_string()))
                ));
            }
            match shrunk.needs_typos {
                Some(true) => tell(
                    "The fault needs the typos: it does not show when the actions are sent as meant.",
                ),
                Some(false) => tell(
                    "The fault does not need the typos: it shows when the actions are sent as meant.",
                ),
                None => {}
            }
            self.source.export(&shrunk.replay)?;
        } else {
            tell("The fault did not show again, so there is nothing to shrink.");
        }
        print_run(&shrunk.run, context.json);
        let mut tally = bridge_core::Tally::default();
        tally.add(&shrunk.run);
        Ok(match tally.exit_code(None) {
            _ if bridge.is_interrupted() => crate::failure::INTERRUPTED,
            _ if held => LEASE_HELD,
            code => code,
        })
    }
}
