//! The operating system's side of a host's process.

use std::io;

/// The signals that ask a process to stop: SIGINT, SIGTERM and SIGHUP, or Ctrl-C on Windows.
///
/// Once it exists they no longer end the process, so pass them to
/// [`Bridge::interrupt`](bridge_core::Bridge::interrupt).
#[derive(Debug)]
pub struct Signals {
    #[cfg(unix)]
    streams: [tokio::signal::unix::Signal; 3],
}

#[cfg(unix)]
impl Signals {
    /// Starts to listen. It needs a tokio runtime.
    ///
    /// # Errors
    /// If the system refuses.
    pub fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let [a, b, c] = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        Ok(Self { streams: [signal(a)?, signal(b)?, signal(c)?] })
    }

    /// Waits for the next one, and gives its name.
    pub async fn next(&mut self) -> &'static str {
        let [interrupt, terminate, hangup] = &mut self.streams;
        tokio::select! {
            _ = interrupt.recv() => "SIGINT",
            _ = terminate.recv() => "SIGTERM",
            _ = hangup.recv() => "SIGHUP",
        }
    }
}

#[cfg(not(unix))]
impl Signals {
    /// Starts to listen. It needs a tokio runtime.
    ///
    /// # Errors
    /// If the system refuses.
    pub fn listen() -> io::Result<Self> {
        Ok(Self {})
    }

    /// Waits for the next one, and gives its name.
    pub async fn next(&mut self) -> &'static str {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending::<()>().await;
        }
        "Ctrl-C"
    }
}

/// Raises the limit on open files as far as the system allows, and says how many runs fit in it.
pub fn room_for_runs() -> usize {
    // One connection to the product and one to the model, beside the process's own files.
    const PER_RUN: u64 = 2;
    const OWN: u64 = 40;
    let limit = rlimit::increase_nofile_limit(1 << 20).unwrap_or(1024);
    usize::try_from(limit.saturating_sub(OWN) / PER_RUN).unwrap_or(usize::MAX).max(1)
}
