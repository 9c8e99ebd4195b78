//! Local processes and their scratch folder, as one lease.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use bridge_core::capability::Site;
use bridge_core::lease::{Lease, Lessor};
use bridge_core::{Fault, Value, async_trait, os};

/// What a program needs of our environment. The rest may hold secrets.
const PASSED_ON: [&str; 17] = [
    "PATH",
    "HOME",
    "LANG",
    "LC_ALL",
    "TZ",
    "LD_LIBRARY_PATH",
    "FONTCONFIG_PATH",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
    "PULSE_SERVER",
    "SDL_VIDEODRIVER",
    "SDL_AUDIODRIVER",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// A folder that is named after a lease's key, and the processes that bear that key as their label.
#[derive(Debug, Clone)]
pub(crate) struct TempFolder(PathBuf);

impl TempFolder {
    pub(crate) fn create(lease: &Lease) -> Result<Self, Fault> {
        let folder = std::env::temp_dir().join(&lease.key);
        let unmade = |error| Fault::ours(format!("{} cannot be made: {error}", folder.display()));
        os::create_private_folder(&folder).map_err(unmade)?;
        Ok(Self(folder))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn label(&self) -> &str {
        self.0.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// What a marker needs to find it again.
    pub(crate) fn id(&self) -> Value {
        self.0.to_string_lossy().into()
    }

    /// A command that works here, and leaves nothing elsewhere.
    pub(crate) fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let kept = PASSED_ON.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.current_dir(&self.0).env_clear().envs(kept);
        command.envs(["TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"].map(|name| (name, &self.0)));
        command
    }

    /// Kills its processes, and removes its folder once they are gone.
    pub(crate) async fn clear(self) -> Result<(), Fault> {
        let clear = move || {
            for _ in 0..200 {
                if !os::kill_labelled(self.label(), None)? {
                    return if self.0.exists() { std::fs::remove_dir_all(&self.0) } else { Ok(()) };
                }
                std::thread::sleep(Duration::from_millis(20));
            }
            Err(std::io::Error::other("its processes do not end"))
        };
        let cleared = tokio::task::spawn_blocking(clear).await.map_err(std::io::Error::other);
        cleared
            .flatten()
            .map_err(|error| Fault::ours(format!("it cannot be cleared away: {error}")))
    }
}

/// Removes the folder of a lease of this kind.
pub(crate) struct TempFolderCleanup(pub(crate) &'static str);

#[async_trait]
impl Lessor for TempFolderCleanup {
    fn kind(&self) -> &str {
        self.0
    }

    async fn give_back(&self, _site: &Site, lease: &Lease) -> Result<(), Fault> {
        let own = || std::env::temp_dir().join(&lease.key);
        let folder = TempFolder(lease.id.as_str().map_or_else(own, PathBuf::from));
        if !folder.label().starts_with("bridge-") {
            return Err(Fault::ours("its marker names a folder that Bridge did not make"));
        }
        folder.clear().await
    }
}

/// The program that a setting names, or else the first of the usual ones on the `PATH`.
pub(crate) fn find_program(set: Option<&Path>, usual: &[&str]) -> Option<PathBuf> {
    let set = set.map(Path::to_string_lossy);
    let names = set.as_deref().map_or_else(|| usual.to_vec(), |name| vec![name]);
    let found = names.into_iter().find_map(|name| os::find_program(name, Path::new("")));
    std::path::absolute(found?).ok()
}

/// A program as a project names it: a bare name stays one, and a path starts at the project's file.
pub(crate) fn resolve(table: &bridge_core::file::Section, program: PathBuf) -> PathBuf {
    if program.components().count() > 1 { table.resolve(program) } else { program }
}
