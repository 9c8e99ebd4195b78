//! Everything in this crate that depends on the operating system.
//!
//! A process id is never trusted alone, because the system hands it out again. A group is
//! signalled only while its leader is our own unreaped child, or while a member bears our label.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};

/// The environment variable that labels a child process, and what it starts, with a lease's key.
pub(crate) const LABEL: &str = "BRIDGE_LEASE";

/// A child process that leads a process group of its own. Dropping it kills them all.
#[derive(Debug)]
pub(crate) struct Group(Option<Child>);

/// The standard streams of a group's leader.
pub(crate) type Pipes = (ChildStdin, ChildStdout, ChildStderr);

impl Group {
    /// Starts a command under a label.
    pub(crate) fn spawn(mut command: Command, label: &str) -> io::Result<(Self, Pipes)> {
        command.env(LABEL, label);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        system::lead_a_group(&mut command)?;
        let mut child = command.spawn()?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let group = Self(Some(child));
        match pipes {
            (Some(input), Some(output), Some(errors)) => Ok((group, (input, output, errors))),
            _ => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    /// The id of the group, and of its leader.
    pub(crate) fn id(&self) -> Option<u32> {
        self.0.as_ref().map(Child::id)
    }

    /// How the leader ended, if it has. It stays unreaped, so that the id remains ours.
    pub(crate) fn ending(&self) -> Option<String> {
        system::ending(self.id()?)
    }

    /// Asks every member to stop.
    pub(crate) fn terminate(&self) {
        self.id().into_iter().for_each(system::terminate_group);
    }

    /// Kills every member.
    pub(crate) fn kill(&self) {
        self.id().into_iter().for_each(system::kill_group);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        if let Some(mut leader) = self.0.take()
            && matches!(leader.try_wait(), Ok(None))
        {
            // A killed process takes a moment to end, and a drop must not block a runtime.
            _ = std::thread::Builder::new().spawn(move || leader.wait());
        }
    }
}

/// Kills the processes that bear a label, and says whether there were any. It blocks.
///
/// Their groups die with them, where one of them is the leader or the group is `known`.
pub(crate) fn kill_labelled(label: &str, known: Option<u32>) -> io::Result<bool> {
    system::kill_labelled(&format!("{LABEL}={label}"), known)
}

/// Where a program is: a path starts at `folder`, and a bare name is looked up on our own `PATH`.
pub(crate) fn find_program(program: &str, folder: &Path) -> Option<PathBuf> {
    if program.contains(std::path::is_separator) {
        return Some(folder.join(program)).filter(|file| file.is_file());
    }
    let path = std::env::var_os("PATH")?;
    let mut files = std::env::split_paths(&path).map(|folder| folder.join(program));
    std::path::absolute(files.find(|file| system::is_executable(file))?).ok()
}

#[cfg(unix)]
mod system {
    use std::io;
    use std::os::unix::fs::PermissionsExt as _;
    use std::os::unix::process::CommandExt as _;
    use std::path::Path;
    use std::process::Command;

    use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};

    pub(super) fn lead_a_group(command: &mut Command) -> io::Result<()> {
        command.process_group(0);
        Ok(())
    }

    pub(super) fn ending(child: u32) -> Option<String> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let status = process::waitid(WaitId::Pid(pid(child)?), options).ok()??;
        Some(match (status.exit_status(), status.terminating_signal()) {
            (Some(code), _) => format!("exited with status {code}"),
            (_, Some(signal)) => format!("was ended by signal {signal}"),
            _ => "ended".to_owned(),
        })
    }

    pub(super) fn terminate_group(group: u32) {
        _ = pid(group).map(|group| process::kill_process_group(group, Signal::TERM));
    }

    pub(super) fn kill_group(group: u32) {
        _ = pid(group).map(|group| process::kill_process_group(group, Signal::KILL));
    }

    #[cfg(target_os = "linux")]
    pub(super) fn kill_labelled(variable: &str, known: Option<u32>) -> io::Result<bool> {
        let mut found = false;
        for entry in std::fs::read_dir("/proc")?.flatten() {
            let id = entry.file_name().to_str().and_then(|name| pid(name.parse().ok()?));
            let Some(id) = id.filter(|id| *id != process::getpid()) else { continue };
            // Another user's is unreadable, and a dead process has none.
            let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
            if environment.split(|byte| *byte == 0).any(|one| one == variable.as_bytes()) {
                found = true;
                let ours = |group: &Pid| *group == id || Some(*group) == known.and_then(pid);
                _ = match process::getpgid(Some(id)).ok().filter(ours) {
                    Some(group) => process::kill_process_group(group, Signal::KILL),
                    None => process::kill_process(id, Signal::KILL),
                };
            }
        }
        Ok(found)
    }

    /// Without `/proc` no label can be read, so only a group that is gone can be vouched for.
    #[cfg(not(target_os = "linux"))]
    pub(super) fn kill_labelled(_variable: &str, known: Option<u32>) -> io::Result<bool> {
        match known
            .filter(|id| pid(*id).is_some_and(|id| process::test_kill_process_group(id).is_ok()))
        {
            Some(group) => Err(io::Error::other(format!(
                "this system cannot show whether process group {group} is still ours; \
                 if it is, end it by hand"
            ))),
            None => Ok(false),
        }
    }

    pub(super) fn is_executable(file: &Path) -> bool {
        file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    }

    /// Never 0 or 1: as a group, those stand for our own and for every process.
    fn pid(id: u32) -> Option<Pid> {
        Pid::from_raw(i32::try_from(id).ok().filter(|id| *id > 1)?)
    }
}

/// Without process groups a child could not be given back whole, so none is started.
#[cfg(not(unix))]
mod system {
    use std::io;
    use std::path::Path;
    use std::process::Command;

    pub(super) fn lead_a_group(_: &mut Command) -> io::Result<()> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "child processes need a Unix system"))
    }

    pub(super) fn ending(_: u32) -> Option<String> {
        None
    }

    pub(super) fn terminate_group(_: u32) {}

    pub(super) fn kill_group(_: u32) {}

    pub(super) fn kill_labelled(_: &str, _: Option<u32>) -> io::Result<bool> {
        Ok(false)
    }

    pub(super) fn is_executable(file: &Path) -> bool {
        file.is_file()
    }
}
