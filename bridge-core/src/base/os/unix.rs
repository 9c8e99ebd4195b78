//! Unix: process groups, sessions and signals.

use std::io;
use std::os::unix::fs::PermissionsExt as _;
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::Command;

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};
use tokio::signal::unix::{self, SignalKind};

#[derive(Debug)]
pub(super) struct Signals([unix::Signal; 3]);

impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        let [a, b, c] = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        Ok(Self([unix::signal(a)?, unix::signal(b)?, unix::signal(c)?]))
    }

    pub(super) async fn next(&mut self) -> &'static str {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => "SIGINT",
            _ = terminate.recv() => "SIGTERM",
            _ = hangup.recv() => "SIGHUP",
        }
    }
}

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

pub(super) fn is_root() -> bool {
    process::geteuid().is_root()
}

pub(super) fn leave_terminal() {
    _ = process::setsid();
}

pub(super) fn terminate_group(group: u32) {
    _ = pid(group).map(|group| process::kill_process_group(group, Signal::TERM));
}

pub(super) fn kill_group(group: u32) {
    _ = pid(group).map(|group| process::kill_process_group(group, Signal::KILL));
}

#[cfg(target_os = "linux")]
pub(super) fn kill_labelled(
    variable: &str,
    argument: &str,
    known: Option<u32>,
) -> io::Result<bool> {
    let mut found = false;
    for entry in std::fs::read_dir("/proc")?.flatten() {
        let id = entry.file_name().to_str().and_then(|name| pid(name.parse().ok()?));
        let Some(id) = id.filter(|id| *id != process::getpid()) else { continue };
        // Another user's is unreadable, and a dead process has none.
        let has = |file: &str, word: &str| {
            let text = std::fs::read(entry.path().join(file)).unwrap_or_default();
            text.split(|byte| matches!(byte, 0 | b' ')).any(|one| one == word.as_bytes())
        };
        if has("environ", variable) || has("cmdline", argument) {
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
pub(super) fn kill_labelled(_: &str, _: &str, known: Option<u32>) -> io::Result<bool> {
    match known.filter(|id| pid(*id).is_some_and(|id| process::test_kill_process_group(id).is_ok()))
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
