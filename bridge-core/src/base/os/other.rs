//! Other systems. Without process groups a child could not be given back whole, so none is started.

use std::io;
use std::path::Path;
use std::process::Command;

#[derive(Debug)]
pub(super) struct Signals;

impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) async fn next(&mut self) -> &'static str {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending::<()>().await;
        }
        "Ctrl-C"
    }
}

pub(super) fn lead_a_group(_: &mut Command) -> io::Result<()> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "child processes need a Unix system"))
}

pub(super) fn ending(_: u32) -> Option<String> {
    None
}

pub(super) fn terminate_group(_: u32) {}

pub(super) fn kill_group(_: u32) {}

pub(super) fn is_root() -> bool {
    false
}

pub(super) fn leave_terminal() {}

pub(super) fn kill_labelled(_: &str, _: &str, _: Option<u32>) -> io::Result<bool> {
    Ok(false)
}

pub(super) fn is_executable(file: &Path) -> bool {
    file.is_file()
}
