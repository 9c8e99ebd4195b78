//! The commands, a file for each family.

mod ad_hoc;
mod check;
mod demo;
mod explore;
mod export;
mod init;
mod init_chat;
mod journal;
mod leases;
pub(crate) mod options;
mod replay;
mod run;
mod runs;
mod serve;
mod shift;
mod stats;
mod worker;

use clap::{CommandFactory as _, Parser, Subcommand};

use crate::context::{Common, Context};
use crate::failure::{Exit, Failure};

/// Send synthetic staff to work in a product, and read the trail that they leave.
#[derive(Parser)]
#[command(name = "bridge", version, after_help = EXIT_CODES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    ad_hoc: ad_hoc::AdHoc,
    #[command(flatten)]
    pub(crate) common: Common,
}

const EXIT_CODES: &str = "Exit codes: 2 refused before anything ran. Otherwise the first that \
    applies: 130 interrupted, 5 a lease is still held, 1 failed, 4 errored, 3 unfair, 0.";

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Send staff into a demo product, and show what they find
    Demo(demo::Demo),
    /// Write a starter project
    Init(init::Init),
    /// List the integrations that a project can name
    Integrations(check::Integrations),
    /// Define every job, and print every refusal
    Check(check::Check),
    /// Run the named jobs, or all
    Run(run::Run),
    /// Have the staff look for faults by themselves, with no job and no model
    Explore(explore::Explore),
    /// Work the roster until stopped
    Shift(shift::Shift),
    /// List runs, newest first
    Runs(runs::Runs),
    /// Tell the story of one run
    Show(runs::Show),
    /// List the findings, or decide about one
    Journal(journal::Journal),
    /// Show who could see what in a job with leak checks
    Access(journal::Access),
    /// Repeat a run's actions without a model
    Replay(replay::Replay),
    /// Find the fewest of a run's actions that still fail
    Shrink(replay::Shrink),
    /// Score stored runs again
    Evaluate(runs::Evaluate),
    /// Give pass rates, pass^k, latency and cost
    Stats(stats::Stats),
    /// Say which jobs got worse or better between two labels
    Compare(stats::Compare),
    /// Write one self-contained HTML file of findings, charts and runs
    Report(export::Report),
    /// Write the history for `import`, or runs as JUnit, JSON Lines, CSV, Markdown or traces
    Export(export::Export),
    /// Show what is held now
    Leases(leases::Leases),
    /// Give back what dead runs held, and close their records
    Sweep(leases::Sweep),
    /// Stop a run, whichever process it is in
    Cancel(leases::Cancel),
    /// Remove the synthetic accounts that the project made
    Retire(leases::Retire),
    /// Delete old runs
    Prune(runs::Prune),
    /// Add what `export` wrote to the store
    Import(serve::Import),
    /// Run the service: the REST API, the web page, the roster and the sweep. The default command
    Serve(serve::Serve),
    /// Build the index of runs anew
    Reindex(serve::Reindex),
    /// Work for a fleet on Temporal
    Worker(worker::Worker),
    /// Serve the project's jobs as testers on an engine
    Engine(ad_hoc::Engine),
    /// Print a shell's completion script. In bash: source <(bridge completions bash)
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Cli {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        match (self.command, self.ad_hoc.is_given()) {
            (Some(_), true) => {
                Err(Failure::refused("--key makes a run of its own, so it goes with no command"))
            }
            (Some(command), false) => command.run(context).await,
            (None, true) => self.ad_hoc.run(context).await,
            (None, false) => serve::Serve::default().run(context).await,
        }
    }
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        match self {
            Self::Demo(command) => command.run(context).await,
            Self::Init(command) => command.run(context).await,
            Self::Integrations(command) => command.run(context),
            Self::Check(command) => command.run(context).await,
            Self::Run(command) => command.run(context).await,
            Self::Explore(command) => command.run(context).await,
            Self::Shift(command) => command.run(context).await,
            Self::Runs(command) => command.run(context).await,
            Self::Show(command) => command.run(context).await,
            Self::Journal(command) => command.run(context).await,
            Self::Access(command) => command.run(context).await,
            Self::Replay(command) => command.run(context).await,
            Self::Shrink(command) => command.run(context).await,
            Self::Evaluate(command) => command.run(context).await,
            Self::Stats(command) => command.run(context).await,
            Self::Compare(command) => command.run(context).await,
            Self::Report(command) => command.run(context).await,
            Self::Export(command) => command.run(context).await,
            Self::Leases(command) => command.run(context).await,
            Self::Sweep(command) => command.run(context).await,
            Self::Cancel(command) => command.run(context).await,
            Self::Retire(command) => command.run(context).await,
            Self::Prune(command) => command.run(context).await,
            Self::Import(command) => command.run(context).await,
            Self::Serve(command) => command.run(context).await,
            Self::Reindex(command) => command.run(context).await,
            Self::Worker(command) => command.run(context).await,
            Self::Engine(command) => command.run(context).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "bridge", &mut script);
                crate::output::print(String::from_utf8_lossy(&script));
                Ok(0)
            }
        }
    }
}
