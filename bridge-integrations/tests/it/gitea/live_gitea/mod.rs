//! Against a real Gitea: `.ci/live gitea`.

mod accounts;
mod work;

use bridge_core::{Bridge, Outcome, Project, Record, Value, json};
use bridge_testkit::conformance::Suite;

use crate::forge::{Forge, each, get};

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

#[tokio::test]
#[ignore = "needs Gitea"]
async fn it_conforms() {
    let forge = Forge::new().await;
    let project = forge.project("actors.clerk = { role = 'write', permit = ['*'] }");
    let suite = Suite::new(&Bridge::in_memory(), &project)
        .call("search_issues", json!({ "q": "globex" }))
        .ask("comments", json!({ "number": 1 }))
        .ask("file", json!({ "path": "README.md" }))
        .publish("Terms", "Net 30.")
        .retire();
    suite.run().await.assert_conforms();
}
