//! The detached process's side of process placement.

use std::error::Error;
use std::io::{self, Write as _};
use std::sync::atomic::{AtomicBool, Ordering};

use bridge_core::os::Signals;
use bridge_core::{Batch, Bridge, Project, Queue, Registry, Secret, Summary};

use super::detach::{Commission, Receipt};
use super::room_for_runs;
use crate::sqlite::SqliteStore;

pub(super) const ARGUMENT: &str = "--bridge-detached";

/// Without this, a program that never calls `enter` would start itself again and again.
static ENTERED: AtomicBool = AtomicBool::new(false);

pub(super) fn has_entered() -> bool {
    ENTERED.load(Ordering::Relaxed)
}

/// Call this at the top of `main`. In a process that [`Detach`](super::Detach) started, it works
/// through the batch and exits; in any other it returns at once.
pub fn enter(registry: impl FnOnce() -> Registry) {
    ENTERED.store(true, Ordering::Relaxed);
    if std::env::args_os().nth(1).is_none_or(|first| first != ARGUMENT) {
        return;
    }
    bridge_core::os::leave_terminal();
    room_for_runs();
    let registry = registry();
    // On a thread of its own, because `main` may be inside a runtime already.
    let worked = std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build();
        runtime.map(|runtime| runtime.block_on(work(&registry))).is_ok()
    });
    std::process::exit(i32::from(!worked.join().unwrap_or(false)));
}

async fn work(registry: &Registry) {
    let (receipt, queue): (Receipt, _) = match accept(registry).await {
        Ok((queue, runs)) => (Ok(runs), Some(queue)),
        Err(error) => (Err(error.to_string()), None),
    };
    // If the caller is gone by now, the runs are still on record and go ahead.
    _ = serde_json::to_string(&receipt).map(|line| writeln!(io::stdout(), "\n{line}"));
    if let Some(mut queue) = queue {
        while queue.next().await.is_some() {}
    }
}

async fn accept(registry: &Registry) -> Result<(Queue, Vec<Summary>), Box<dyn Error>> {
    let commission: Commission = serde_json::from_reader(io::stdin().lock())
        .map_err(|_| "its commission could not be read; is it another release of Bridge?")?;
    let mut project = Project::load(&commission.project, registry)?
        .with_address(&commission.address)
        .with_video(commission.video);
    for (name, value) in commission.secrets {
        project = project.with_secret(name, Secret::new(value));
    }
    let plans: Result<Vec<_>, _> = commission.jobs.iter().map(|job| project.plan(job)).collect();
    let batch = Batch::new(plans?).with_settings(commission.settings)?;

    let bridge = Bridge::new(SqliteStore::open(&commission.store)?);
    let (mut signals, stopped) = (Signals::listen()?, bridge.clone());
    tokio::spawn(async move {
        stopped.interrupt(format!("it was stopped by {}", signals.next().await))
    });
    let mut queue = bridge.queue(batch).await;
    let runs = queue.accept_all().await?;
    Ok((queue, runs))
}
