//! Child processes as leases, and all else that depends on the operating system.
//!
//! A process id is never trusted alone, because the system hands it out again. A group is
//! signalled only while its leader is our own unreaped child, or while a member bears our label.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "other.rs")]
mod system;

/// The environment variable that labels a child process, and what it starts, with a lease's key.
const LABEL: &str = "BRIDGE_LEASE";

/// A child process that leads a process group of its own. Dropping it kills them all.
#[derive(Debug)]
pub struct Group(Option<Child>);

/// The standard streams of a group's leader.
pub type Pipes = (ChildStdin, ChildStdout, ChildStderr);

impl Group {
    /// Starts a command under a label.
    ///
    /// # Errors
    /// If it cannot be started.
    pub fn spawn(mut command: Command, label: &str) -> io::Result<(Self, Pipes)> {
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
    pub fn id(&self) -> Option<u32> {
        self.0.as_ref().map(Child::id)
    }

    /// How the leader ended, if it has. It stays unreaped, so that the id remains ours.
    pub fn ending(&self) -> Option<String> {
        system::ending(self.id()?)
    }

    /// Asks every member to stop.
    pub fn terminate(&self) {
        self.id().into_iter().for_each(system::terminate_group);
    }

    /// Kills every member.
    pub fn kill(&self) {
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

/// The signals that ask a process to stop: SIGINT, SIGTERM and SIGHUP, or Ctrl-C on Windows.
///
/// Once it exists they no longer end the process, so pass them to
/// [`Bridge::interrupt`](crate::Bridge::interrupt).
#[derive(Debug)]
pub struct Signals(system::Signals);

impl Signals {
    /// Starts to listen. It needs a tokio runtime.
    ///
    /// # Errors
    /// If the system refuses.
    pub fn listen() -> io::Result<Self> {
        system::Signals::listen().map(Self)
    }

    /// Waits for the next one, and gives its name.
    pub async fn next(&mut self) -> &'static str {
        self.0.next().await
    }
}

/// Kills the processes that bear a label, and says whether there were any. It blocks.
///
/// Their groups die with them, where one of them is the leader or the group is `known`.
///
/// # Errors
/// If the system cannot show its processes.
pub fn kill_labelled(label: &str, known: Option<u32>) -> io::Result<bool> {
    system::kill_labelled(&format!("{LABEL}={label}"), &label_argument(label), known)
}

/// The label as an argument, for a program that overwrites its environment, as Chromium does.
pub fn label_argument(label: &str) -> String {
    format!("--bridge-lease={label}")
}

/// Whether this process has the rights of the system's administrator.
pub fn is_root() -> bool {
    system::is_root()
}

/// Leaves the caller's session, so that its terminal's hang-up and Ctrl-C do not arrive here.
pub fn leave_terminal() {
    system::leave_terminal();
}

/// Makes a folder that only this user can enter, and those above it. One that exists stays as it is.
///
/// # Errors
/// If it cannot be made.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => io::ErrorKind::NotADirectory.into(),
        _ => error,
    })
}

/// Makes or empties a file that only this user can read.
///
/// # Errors
/// If it cannot be made.
pub fn create_private_file(path: &Path) -> io::Result<std::fs::File> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

/// Where a program is: a path starts at `folder`, and a bare name is looked up on our own `PATH`.
pub fn find_program(program: &str, folder: &Path) -> Option<PathBuf> {
    if program.contains(std::path::is_separator) {
        return Some(folder.join(program)).filter(|file| file.is_file());
    }
    let path = std::env::var_os("PATH")?;
    let mut files = std::env::split_paths(&path).map(|folder| folder.join(program));
    std::path::absolute(files.find(|file| system::is_executable(file))?).ok()
}
