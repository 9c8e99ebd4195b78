//! What every command has: the project, the store and the registry.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use bridge_core::file::Section;
use bridge_core::os::Signals;
use bridge_core::store::Query;
use bridge_core::{Bridge, Ceiling, Project, Registry};

use tokio::net::TcpListener;

use crate::failure::{Failure, INTERRUPTED};
use crate::output::{cell, tell};
use crate::settings::Settings;

/// The options that every command takes.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Common {
    /// The project file [default: bridge.toml]
    #[arg(long, global = true, value_name = "FILE")]
    project: Option<PathBuf>,
    /// The product's address, in place of the project's own
    #[arg(long, global = true, value_name = "URL")]
    address: Option<String>,
    /// The store's folder [default: .bridge beside the project file]
    #[arg(long, global = true, value_name = "DIR")]
    store: Option<PathBuf>,
    /// The settings of a deployment: the service, its stores and its fleet
    #[arg(long, global = true, value_name = "FILE", env = "BRIDGE_CONFIG")]
    config: Option<PathBuf>,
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
    pub(crate) settings: Settings,
}

impl Context {
    pub(crate) fn new(common: Common, registry: Registry) -> Result<Self, Failure> {
        Ceiling::check()?;
        let settings = Settings::read(common.config.as_deref())?;
        #[cfg(feature = "adapters")]
        let registry =
            settings.device_account.iter().cloned().fold(registry, |registry, (user, secret)| {
                let read = move |table: &Section| {
                    Ok(bridge_devices::BrowserStack::read(table)?
                        .or_account(user.clone(), secret.clone()))
                };
                registry.with_device("browserstack", read)
            });
        Ok(Self { json: common.json, common, registry, settings })
    }

    pub(crate) fn names_a_store(&self) -> bool {
        self.common.store.is_some()
    }

    /// A project under the deployment's settings.
    pub(crate) fn equip(&self, project: Project) -> Project {
        if self.settings.video == Some(false) { project.with_video(false) } else { project }
    }

    /// Those of the settings, or else the command's own if there is one.
    pub(crate) fn projects(&self) -> Result<Vec<Project>, Failure> {
        if self.common.address.is_some() && self.settings.projects.len() > 1 {
            return Err(Failure::refused(
                "--address is for one project, and the settings list several",
            ));
        }
        let listed = self.settings.projects.iter().map(|file| self.load(file));
        listed
            .chain(
                (self.has_project() && self.settings.projects.is_empty()).then(|| self.project()),
            )
            .collect()
    }

    pub(crate) fn project_file(&self) -> &Path {
        self.common.project.as_deref().unwrap_or(Path::new("bridge.toml"))
    }

    pub(crate) fn store_folder(&self) -> PathBuf {
        self.common.store.clone().unwrap_or_else(|| self.project_file().with_file_name(".bridge"))
    }

    pub(crate) fn project(&self) -> Result<Project, Failure> {
        self.load(self.existing_project_file()?)
    }

    fn load(&self, file: &Path) -> Result<Project, Failure> {
        let project = self.equip(Project::load(file, &self.registry)?);
        Ok(match &self.common.address {
            Some(address) => project.with_address(address),
            None => project,
        })
    }

    /// The project without its jobs, for chores that must work whatever state those are in.
    pub(crate) fn project_access(&self) -> Result<Project, Failure> {
        let (file, address) = (self.existing_project_file()?, self.common.address.as_deref());
        Ok(Project::load_access_at(file, &self.registry, address)?)
    }

    /// The same for each project of the settings that can be read.
    pub(crate) fn listed_access(&self) -> impl Iterator<Item = Project> {
        let address = self.common.address.as_deref();
        let load = move |file| Project::load_access_at(file, &self.registry, address).ok();
        self.settings.projects.iter().filter_map(load)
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
        match file.and_then(|file| file.at("name").read::<String>().ok()) {
            Some(name) => Query::default().project(name),
            None => Query::default(),
        }
    }
}

/// The first signal stops the runs in good order. The second leaves at once.
pub(crate) fn stop_on_signals(bridge: &Bridge) -> Result<(), Failure> {
    let deaf = |error| Failure::refused(format!("signals cannot be handled: {error}"));
    let (mut signals, bridge) = (Signals::listen().map_err(deaf)?, bridge.clone());
    tokio::spawn(async move {
        let first = signals.next().await;
        // Not on this thread: runs need it to give back, and the stream may be blocked.
        let telling = tokio::task::spawn_blocking(move || {
            tell(format_args!(
                "{first}: stopping, and giving back what is held. Press Ctrl-C again to leave at once."
            ));
        });
        _ = tokio::time::timeout(std::time::Duration::from_millis(200), telling).await;
        bridge.interrupt(format!("it was stopped by {first}"));
        tokio::select! {
            // A terminal that closes may send SIGHUP twice, and that is nobody's impatience.
            () = async { while signals.next().await == "SIGHUP" {} } => {}
            () = async { bridge.close().await; crate::output::blocked().await } => {
                std::process::exit(INTERRUPTED.into());
            }
        }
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
