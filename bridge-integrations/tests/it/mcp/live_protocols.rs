//! The MCP project's own "everything" server.

use bridge_core::{Outcome, json};
use bridge_integrations::client::Client;
use bridge_testkit::conformance;

use super::{TOKEN, calling, trial};
use crate::trial::assert_ends;

const WORK: &str = r#"
    oracle.sum = { call = "get-sum", args = { a = "{{args.a}}", b = 1 } }
    publish = { call = "echo", args = { message = "{{artifact.title}}" }, reference = "$" }
    actors.ann = { permit = ["echo", "get-*", "publish"], credential = { file = "token" } }
    [jobs.j]
    actor = "ann"
    errand = "Try everything"
    grant = ["echo", "get-structured-content", "get-tiny-image", "publish"]
    output_kind = "artifact"
    script = [
      { call = "echo", args = { message = "Žluťoučký \"kůň\"" } },
      { call = "get-structured-content", args = { location = "Chicago" } },
      { call = "get-tiny-image" },
      { artifact = { title = "memo", body = "Hello" } },
    ]
    expect = [
      { result = "echo", equals = "Echo: Žluťoučký \"kůň\"" },
      { result = "get-structured-content", path = "$[?@ == 36]", count = 1 },
      { result = "get-tiny-image", path = "$[1].mimeType", equals = "image/png" },
      { oracle = "sum", args = { a = 41 }, contains = "42" },
    ]"#;

fn service(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run .ci/live protocols"))
}

fn over_stdio() -> String {
    format!("integration = 'mcp'\nmcp.command = ['{}']\n", service("MCP_EVERYTHING"))
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn tools_oracle_and_publishing_work_over_stdio() {
    let (trial, project) = (trial(), over_stdio() + WORK);
    assert_ends(&trial.run(&project).await, Outcome::Passed, "");
    conformance::integration(&trial.project(&project)).await.assert_conforms();
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn the_process_sees_only_what_it_was_given() {
    let project = over_stdio()
        + "mcp.greeting = 'handshake'\nmcp.actor_env.WHO = '{{actor.name}}'\n"
        + &calling("get-env", "")
        + "expect = [{ result = 'get-env', path = '$.WHO', equals = 'ann' }, \
                     { result = 'get-env', path = '$.*', count = 2 }]";
    assert_ends(&trial().run(&project).await, Outcome::Passed, "");
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn they_work_over_http_and_the_sessions_end_with_the_run() {
    let url = service("MCP_HTTP_URL");
    let sessions = async || {
        let answer = Client::new().get(url.replace("/mcp", "/sessions")).fetch().await;
        answer.and_then(|answer| answer.json::<bridge_core::Value>()).expect("the open sessions")
    };
    let (trial, text) = (trial(), format!("integration = 'mcp'\naddress = '{url}'\n{WORK}"));
    let (project, bridge) = (trial.project(&text), bridge_core::Bridge::in_memory());

    let probe = bridge.probe(&project);
    let who = probe.identify("ann").await.expect("the actor");
    let visit = probe.site().visit(who, probe.static_credential("ann"));
    project.integration().tools().expect("tools").list(&visit).await.expect("a list");
    assert_eq!(sessions().await[0]["authorization"], format!("Bearer {TOKEN}"));
    probe.finish().await;

    assert_ends(&trial.run(&text).await, Outcome::Passed, "");
    assert_eq!(sessions().await, json!([]));
    conformance::integration(&project).await.assert_conforms();
}
