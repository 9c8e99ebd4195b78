//! A host application: it loads a project, works through its jobs and follows the events.
//!
//! `host PROJECT STORE`

use bridge_core::{Batch, Bridge, EventKind, Project};
use bridge_integrations::{registry, sqlite::SqliteStore};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let (file, store) =
        arguments.next().zip(arguments.next()).ok_or("usage: host PROJECT STORE")?;

    let project = Project::load(file, &registry())?;
    let bridge = Bridge::new(SqliteStore::open(store)?);
    bridge.sweep(std::slice::from_ref(&project)).await?;

    // An event is a reference. What it refers to is in the history.
    let mut events = bridge.subscribe();
    tokio::spawn(async move {
        while let Some(Ok(event)) = events.next().await {
            if event.kind == EventKind::Opened {
                eprintln!("{} has started", event.run);
            }
        }
    });

    let batch = Batch::new(project.plans(None::<&str>)?).parallelism(4);
    for run in bridge.queue(batch).await.finish().await? {
        println!("{:#}", bridge.record(run.handle).await?);
    }
    Ok(())
}
