//! One physical device, one run: a lock on a file, which holds across this host's processes.

use std::fs::{File, TryLockError};

use std::sync::OnceLock;
use std::time::Duration;

use bridge_core::Fault;
use bridge_core::capability::Scope;

const POLL: Duration = Duration::from_millis(100);

/// The device that a run has to itself. It is let go with the run's state, after its leases.
#[derive(Default)]
struct Reserved(OnceLock<(String, File)>);

/// Waits until one of these devices is free, and keeps it for the run.
pub(crate) async fn reserve(scope: &Scope, devices: &[String]) -> Result<(), Fault> {
    loop {
        for device in devices {
            if let Some(lock) = try_lock(device)? {
                _ = scope.state::<Reserved>().0.set((device.clone(), lock));
                return Ok(());
            }
        }
        tokio::time::sleep(POLL).await;
    }
}

pub(crate) fn reserved(scope: &Scope) -> Option<String> {
    scope.state::<Reserved>().0.get().map(|(device, _)| device.clone())
}

pub(crate) fn try_lock(device: &str) -> Result<Option<File>, Fault> {
    let name = device.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let path = std::env::temp_dir().join(format!("bridge.{name:.200}.lock"));
    let failed = |error| Fault::ours(format!("{} cannot be locked: {error}", path.display()));
    // Another user's file can be locked though it cannot be written to.
    let file = File::create_new(&path).or_else(|_| File::open(&path)).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(failed(error)),
    }
}
