//! The thread on which `rmcp` runs, where nothing is logged.
//!
//! `rmcp` traces whole messages from tasks that it spawns, and no log may carry content. Only a
//! thread of its own can have a subscriber that the host's does not replace.

use std::io;
use std::sync::OnceLock;

use bridge_core::Fault;
use futures::FutureExt as _;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tracing::subscriber::{NoSubscriber, with_default};

/// A runtime that starts on first use, and stops when this is dropped.
#[derive(Default)]
pub(super) struct Quiet(OnceLock<io::Result<(Handle, oneshot::Sender<()>)>>);

impl Quiet {
    /// Runs a future there. Dropping this one drops it.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Fault> {
        let (runtime, _) = (self.0.get_or_init(start).as_ref())
            .map_err(|error| Fault::ours(format!("the MCP thread cannot start: {error}")))?;
        let (task, result) = work.remote_handle();
        runtime.spawn(task);
        Ok(result.await)
    }
}

fn start() -> io::Result<(Handle, oneshot::Sender<()>)> {
    let (alive, dropped) = oneshot::channel();
    let (report, started) = std::sync::mpsc::channel();
    // The runtime is made on its own thread, since it could not be dropped on this one.
    std::thread::Builder::new().name("bridge-mcp".to_owned()).spawn(move || {
        with_default(NoSubscriber::new(), || {
            match Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => {
                    _ = report.send(Ok(runtime.handle().clone()));
                    _ = runtime.block_on(dropped);
                }
                Err(error) => _ = report.send(Err(error)),
            }
        });
    })?;
    Ok((started.recv().map_err(io::Error::other)??, alive))
}
