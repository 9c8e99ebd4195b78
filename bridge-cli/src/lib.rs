//! The `bridge` command as a library: argument parsing and rendering, and no rule about runs.
//!
//! An integrator's binary is this with their own integrations added:
//!
//! ```no_run
//! # fn shop() -> bridge_core::Integration { unimplemented!() }
//! fn main() -> std::process::ExitCode {
//!     bridge_cli::main(bridge_integrations::registry().with_integration(shop()))
//! }
//! ```

mod ad_hoc;
mod commands;
mod context;
mod failure;
mod log;
mod output;
mod progress;
mod remote;
pub mod render;
pub mod service;
mod settings;
mod stores;

use std::process::ExitCode;

use bridge_core::Registry;
use bridge_devices::Ffmpeg;
use clap::Parser as _;

use commands::Cli;
use context::Context;
use failure::Failure;

/// Runs the command that the process's arguments name, and returns its exit code. The built-in
/// devices are added to the registry.
pub fn main(registry: Registry) -> ExitCode {
    let equipped = |display| {
        let camera = Ffmpeg::new().with_display(display).with_warning(|message| log::warn(message));
        registry.clone().or_devices_of(bridge_devices::registry().with_camera(camera))
    };
    bridge_integrations::process::enter(|| equipped(false));
    let cli = Cli::parse();
    let ran = runtime().and_then(|runtime| {
        let context = Context::new(cli.common.clone(), equipped(cli.common.display))?;
        let ran = runtime.block_on(cli.run(&context));
        // Every run has ended, and a name lookup that hangs must not hold the exit up.
        runtime.shutdown_background();
        ran
    });
    log::flush();
    ExitCode::from(ran.unwrap_or_else(|failure| failure.report()))
}

fn runtime() -> Result<tokio::runtime::Runtime, Failure> {
    // Runs mostly wait, and handing them between threads costs more than it gains.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(cores.div_ceil(2)).enable_all().build();
    runtime.map_err(|error| Failure::refused(format!("the runtime cannot start: {error}")))
}
