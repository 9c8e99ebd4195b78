//! Against a real Gitea: `.ci/live gitea`.

mod accounts;
mod work;

use bridge_core::{Bridge, Outcome, Project, Record, Value};

use crate::forge::{each, get};

/// Runs a job, and prints its trail unless it ends as expected.
async fn run(bridge: &Bridge, project: &Project, job: &str, expected: Outcome) -> Record {
    let run = bridge.run(&project.plan(job).unwrap()).await.unwrap();
    let record = bridge.record(run.handle).await.unwrap();
    assert_eq!(record.outcome, Some(expected), "{record}");
    record
}

/// The names of an account's tokens.
async fn tokens(login: &str) -> Vec<Value> {
    each(&get(&format!("users/{login}/tokens")).await, "/name")
}
