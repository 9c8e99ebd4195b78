//! A server over streamable HTTP.

use std::sync::{Arc, Mutex};

use bridge_core::{Outcome, Value, json};
use bridge_testkit::conformance;

use super::{ADMIN, TOKEN, calling, trial};
use crate::support::{Seen, Stub, answer, json_answer};
use crate::trial::assert_ends;

/// A server of the stateless revision that wants a token. `on_call` answers `tools/call`.
fn server(on_call: impl Fn(&Value) -> Vec<u8> + Send + 'static) -> Stub {
    Stub::start(move |seen| mcp(seen, &on_call))
}

fn mcp(seen: &Seen, on_call: impl Fn(&Value) -> Vec<u8>) -> Vec<u8> {
    let request: Value = serde_json::from_str(&seen.body).unwrap_or_default();
    let tool = |name| json!({ "name": name, "inputSchema": { "type": "object" } });
    let mut body = match request["method"].as_str() {
        _ if seen.header("authorization").is_none() => return answer(401, &[], ""),
        Some("server/discover") => {
            json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } })
        }
        Some("tools/list") if request["params"]["cursor"].is_null() => {
            json!({ "tools": [tool("find")], "nextCursor": "2" })
        }
        Some("tools/list") if token(seen) == ADMIN => {
            json!({ "tools": [tool("post"), tool("wipe")] })
        }
        Some("tools/list") => json!({ "tools": [tool("post")] }),
        Some("tools/call") => return on_call(&request),
        _ => return answer(400, &[], ""),
    };
    (body["ttlMs"], body["cacheScope"]) = (json!(0), json!("private"));
    result(&request, body)
}

fn result(request: &Value, mut result: Value) -> Vec<u8> {
    result["resultType"] = json!("complete");
    json_answer(200, json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }))
}

fn echo(request: &Value) -> Vec<u8> {
    result(request, json!({ "content": [], "structuredContent": request["params"]["arguments"] }))
}

fn token(seen: &Seen) -> &str {
    seen.header("authorization").unwrap_or_default().trim_start_matches("Bearer ")
}

/// Each tool that was called, and with which token.
fn calls(stub: &Stub) -> Vec<String> {
    let call = |seen: &Seen| Some(format!("{} {}", seen.header("mcp-name")?, token(seen)));
    stub.seen().iter().filter_map(call).collect()
}

fn project(stub: &Stub, rest: &str) -> String {
    format!("integration = 'mcp'\naddress = '{}/mcp'\n{rest}", stub.address)
}

#[tokio::test]
async fn a_server_that_wants_a_token_is_listed_and_called_with_the_actors() {
    let stub = server(echo);
    let job = calling("post", "n = 7") + "expect = [{ result = 'post', equals = { n = 7 } }]";
    assert_ends(&trial().run(&project(&stub, &job)).await, Outcome::Passed, "");
    assert_eq!(calls(&stub), [format!("post {TOKEN}")]);
    conformance::integration(&trial().project(&project(&stub, &job))).await.assert_conforms();
}

#[tokio::test]
async fn the_oracle_asks_under_the_secret_and_publishing_under_the_credential() {
    let stub = server(echo);
    let rest = r#"
        secrets.admin = { file = "admin" }
        headers.admin.Authorization = "Bearer {{secrets.admin}}"
        publish = { call = "post", args = { url = "/{{artifact.title}}" }, reference = "$.url" }
        oracle.mine = { call = "find", args = { by = ["{{actor.name}}", "{{args.n}}"] }, value = "$.by" }
        actors.ann = { permit = ["publish"], credential = { file = "token" } }
        [jobs.j]
        actor = "ann"
        errand = "Write"
        grant = ["publish"]
        output_kind = "artifact"
        script = [{ artifact = { title = "memo", body = "Hello" } }]
        given = [{ oracle = "mine", args = { n = 2 }, equals = ["ann", 2] }]"#;
    let record = trial().run(&project(&stub, rest)).await;
    assert_ends(&record, Outcome::Completed, "");
    assert!(json!(record).to_string().contains("\"/memo\""), "{record}");
    assert_eq!(calls(&stub), [format!("find {ADMIN}"), format!("post {TOKEN}")]);
}

#[tokio::test]
async fn an_issued_credential_narrows_what_the_administrator_was_shown() {
    let lines = Arc::<Mutex<Vec<String>>>::default();
    let log = Arc::clone(&lines);
    let stub = Stub::start(move |seen| match seen.line.as_str() {
        "POST /mcp" => mcp(seen, echo),
        line => {
            log.lock()
                .expect("the log")
                .push(line.split('/').take(2).collect::<Vec<_>>().join("/"));
            json_answer(200, json!({ "token": TOKEN }))
        }
    });
    let manifest = r#"
        name = "wiki"
        version = "1"
        secrets.admin = "An API token."
        headers.admin.Authorization = "Bearer {{secrets.admin}}"
        headers.actor.Authorization = "Bearer {{credential}}"
        credentials.issue = { post = "/tokens/{{lease.key}}", secret = "$.token" }
        credentials.revoke = { delete = "/tokens/{{lease.key}}" }
        mcp.path = "/mcp"
        tools.ping = { about = "Ping.", get = "/ping" }"#;
    let project = format!(
        "integration = 'wiki.toml'\naddress = '{}'\nsecrets.admin.file = 'admin'\n\
         actors.ann.permit = ['*']\n[jobs.j]\nactor = 'ann'\nerrand = 'Try'\ngrant = ['*']\n\
         script = [{{ call = 'wipe' }}, {{ call = 'ping' }}, {{ call = 'find' }}]",
        stub.address
    );
    let record = trial().with("wiki.toml", manifest).run(&project).await;
    assert_eq!(json!(record.who.grant), json!(["find", "ping", "post"]), "{record}");
    assert_eq!(calls(&stub), [format!("find {TOKEN}")]);
    assert_eq!(*lines.lock().expect("the log"), ["POST /tokens", "GET /ping", "DELETE /tokens"]);
}

#[tokio::test]
async fn a_no_is_a_result_and_a_breakdown_fails_the_run_after_one_request() {
    fn error(request: &Value, code: i32) -> Vec<u8> {
        let error = json!({ "code": code, "message": "no cheese" });
        json_answer(200, json!({ "jsonrpc": "2.0", "id": request["id"], "error": error }))
    }
    type Case = (fn(&Value) -> Vec<u8>, Outcome, &'static str);
    let cases: [Case; 8] = [
        (|it| result(it, json!({ "content": [], "isError": true })), Outcome::Completed, ""),
        (|it| error(it, -32602), Outcome::Completed, ""),
        (|_| answer(403, &[], "not yours"), Outcome::Completed, ""),
        (|it| error(it, -32603), Outcome::Failed, "error -32603: no cheese"),
        (|_| answer(502, &[], "<html>"), Outcome::Failed, "it answered 502"),
        (|_| answer(200, &["content-type: text/html"], "<html>"), Outcome::Failed, "not MCP"),
        (
            |_| answer(200, &["content-type: text/event-stream"], ": hi\n\n"),
            Outcome::Failed,
            "`find`",
        ),
        (|_| Vec::new(), Outcome::Failed, "the connection was dropped"),
    ];
    for (on_call, outcome, reason) in cases {
        let stub = server(on_call);
        assert_ends(&trial().run(&project(&stub, &calling("find", ""))).await, outcome, reason);
        assert_eq!(calls(&stub).len(), 1);
    }
}

#[tokio::test]
async fn an_oracle_that_is_told_no_has_no_answer() {
    let stub = server(|it| result(it, json!({ "content": [], "isError": true })));
    let keys = "secrets.admin.file = 'admin'\noracle.all.call = 'find'\n\
                headers.admin.Authorization = 'Bearer {{secrets.admin}}'\n";
    let rest = format!("{keys}{}given = [{{ oracle = 'all', count = 0 }}]", calling("find", ""));
    assert_ends(&trial().run(&project(&stub, &rest)).await, Outcome::Errored, "`find` refused");
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_its_origin() {
    let job = calling("find", "");
    let near = Stub::start(|seen| match seen.line.as_str() {
        "POST /mcp" => answer(307, &["location: /mcp/"], ""),
        _ => mcp(seen, echo),
    });
    assert_ends(&trial().run(&project(&near, &job)).await, Outcome::Completed, "");

    let elsewhere = server(echo);
    let far = Stub::always(answer(307, &[&format!("location: {}/mcp", elsewhere.address)], ""));
    assert_ends(&trial().run(&project(&far, &job)).await, Outcome::Errored, "a redirect");
    assert!(elsewhere.seen().is_empty());
}

#[tokio::test]
async fn a_server_that_is_down_makes_the_run_unfair() {
    let stub = Stub::always(answer(503, &[], "later"));
    assert_ends(&trial().run(&project(&stub, &calling("find", ""))).await, Outcome::Unfair, "503");
}
