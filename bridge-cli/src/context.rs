//! What every command has: the project, the store and the registry.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use bridge_core::file::Section;
use bridge_core::store::Query;
use bridge_core::{Bridge, Project, Registry};
use bridge_integrations::process::Signals;
use bridge_integrations::sqlite::SqliteStore;
use tokio::net::TcpListener;

use crate::failure::{Failure, INTERRUPTED};
use crate::output::{cell, tell, warn};

/// The options that every command takes.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Common {
    /// The project file [default: bridge.toml]
    #[arg(long, global = true, value_name = "FILE")]
    project: Option<PathBuf>,
    /// The store's folder [default: .bridge beside the project file]
    #[arg(long, global = true, value_name = "DIR")]
    store: Option<PathBuf>,
    /// Print only JSON on standard output
    #[arg(long, global = true)]
    json: bool,
    /// Show the screen and play the sound of runs on this machine
    #[arg(long, global = true)]
    pub(crate) display: bool,
}

pub(crate) struct Context {
    common: Common,
    pub(crate) json: bool,
    pub(crate) registry: Registry,
}

impl Context {
    pub(crate) fn new(common: Common, registry: Registry) -> Self {
        Self { json: common.json, common, registry }
    }

    pub(crate) fn project_file(&self) -> &Path {
        self.common.project.as_deref().unwrap_or(Path::new("bridge.toml"))
    }

    pub(crate) fn store_folder(&self) -> PathBuf {
        self.common.store.clone().unwrap_or_else(|| self.project_file().with_file_name(".bridge"))
    }

    pub(crate) fn project(&self) -> Result<Project, Failure> {
        Ok(Project::load(self.existing_project_file()?, &self.registry)?)
    }

    /// The project without its jobs, for chores that must work whatever state those are in.
    pub(crate) fn project_access(&self) -> Result<Project, Failure> {
        Ok(Project::load_access(self.existing_project_file()?, &self.registry)?)
    }

    /// Whether a project was named or is there by default.
    pub(crate) fn has_project(&self) -> bool {
        self.common.project.is_some() || self.project_file().exists()
    }

    fn existing_project_file(&self) -> Result<&Path, Failure> {
        let none = "there is no bridge.toml here; write one with `bridge init`, or name one with --project";
        self.has_project().then(|| self.project_file()).ok_or_else(|| Failure::refused(none))
    }

    /// The runs of the project that `--project` names, and else all runs.
    pub(crate) fn own_runs(&self) -> Query {
        let file = self.common.project.as_ref().and_then(|file| Section::load(file).ok());
        let name = file.and_then(|file| file.at("name").read::<String>().ok());
        name.into_iter().fold(Query::default(), Query::project)
    }

    /// A bridge for runs. The store is made if need be, and signals interrupt the runs.
    pub(crate) fn working_bridge(&self) -> Result<Bridge, Failure> {
        let bridge = Bridge::new(SqliteStore::open(self.store_folder())?);
        stop_on_signals(&bridge)?;
        Ok(bridge)
    }

    /// A bridge for runs that are worth doing even if they cannot be kept.
    pub(crate) async fn bridge_or_memory(&self) -> Result<Bridge, Failure> {
        self.working_bridge().or_else(|_| {
            warn(format_args!(
                "{} cannot be written to, so nothing is kept",
                self.store_folder().display()
            ));
            let bridge = Bridge::in_memory();
            stop_on_signals(&bridge).map(|()| bridge)
        })
    }

    /// A bridge on the store as it is. A store that is not there reads as empty, and is not made.
    pub(crate) fn stored_bridge(&self) -> Result<Bridge, Failure> {
        let folder = self.store_folder();
        if SqliteStore::exists(&folder) {
            return Ok(Bridge::new(SqliteStore::open_existing(folder)?));
        }
        warn(format_args!("there is no store in {} yet", folder.display()));
        Ok(Bridge::in_memory())
    }
}

/// The first signal stops the runs in good order. The second leaves at once.
pub(crate) fn stop_on_signals(bridge: &Bridge) -> Result<(), Failure> {
    let deaf = |error| Failure::refused(format!("signals cannot be handled: {error}"));
    let (mut signals, bridge) = (Signals::listen().map_err(deaf)?, bridge.clone());
    tokio::spawn(async move {
        let first = signals.next().await;
        bridge.interrupt(format!("it was stopped by {first}"));
        tell(format_args!(
            "{first}: stopping, and giving back what is held. Press Ctrl-C again to leave at once."
        ));
        // A terminal that closes may send SIGHUP twice, and that is nobody's impatience.
        while signals.next().await == "SIGHUP" {}
        let held = tokio::time::timeout(std::time::Duration::from_secs(1), bridge.leases()).await;
        for lease in held.into_iter().flatten().flatten() {
            tell(cell(&format!(
                "still held: {} {} of the run {}",
                lease.kind, lease.key, lease.run
            )));
        }
        tell("Leaving at once. `bridge sweep` gives back what is still held.");
        std::process::exit(INTERRUPTED.into());
    });
    Ok(())
}

/// A listener, and the address that it has got.
pub(crate) async fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr), Failure> {
    let bound = TcpListener::bind(address)
        .await
        .and_then(|listener| listener.local_addr().map(|at| (listener, at)));
    bound.map_err(|error| Failure::refused(format!("cannot listen on {address}: {error}")))
}
