use std::io::{BufRead as _, BufReader, Write as _};

use bridge_cli::service::Service;
use bridge_core::{Bridge, Secret, Value, json};
use rustix::process::Signal;

use super::{Server, TOKEN, answers};
use crate::devices::says;
use crate::exits::LINGER;
use crate::support::{Office, Process, eventually, repository, serve};

fn document() -> Value {
    serde_json::from_str(include_str!("../../../src/service/openapi.json")).unwrap()
}

/// Each operation of the document as a request line, and whether it is open to all.
fn operations() -> Vec<(String, bool)> {
    let paths = document()["paths"].as_object().unwrap().clone();
    let of = |(path, methods): (String, Value)| {
        let path = path.replace("{handle}", "00000000").replace("{name}", "x");
        let line = |(method, one): (&String, &Value)| {
            (format!("{} {path}", method.to_uppercase()), one["security"] == json!([]))
        };
        methods.as_object().unwrap().iter().map(line).collect::<Vec<_>>()
    };
    paths.into_iter().flat_map(of).collect()
}

#[test]
fn every_route_but_the_probes_needs_the_token_and_a_blank_token_opens_none() {
    let office = Office::demo(&[], "");
    let (guarded, blank) = (office.serve(&[]), office.serve(&[("BRIDGE_SECRET_TOKEN", " ")]));
    for (line, is_open) in operations().into_iter().chain([("GET /api/unknown".into(), false)]) {
        let status = if is_open { 200 } else { 401 };
        for server in [&guarded, &blank] {
            answers(server.bare(&line), status);
            for wrong in ["Bearer", "Bearer  ", "Bearer the-token", TOKEN] {
                answers(server.bare(&line).header("authorization", wrong), status);
            }
        }
        answers(blank.call(&line), status);
    }
    assert_eq!(operations().iter().filter(|(_, is_open)| *is_open).count(), 2);
    assert_eq!(guarded.get("/api/openapi.json")["info"]["version"], env!("CARGO_PKG_VERSION"));
    blank.process.signal(Signal::TERM);
    blank.process.wait().exits(0).tells("rejects every API request");
}

#[test]
fn runs_are_started_listed_paged_read_and_cancelled() {
    let office = Office::demo(&[], LINGER);
    let server = office.serve(&[]);
    let runs = server.start(json!({ "job": "ask-terms", "repeat": 3, "labels": { "v": "1" } }));
    assert!(runs.iter().all(|run| server.ended(run)["outcome"] == "passed"));
    let record = server.get(&format!("/api/runs/{}", runs[0].to_lowercase()));
    assert_eq!(record, office.show(&json!(runs[0])));
    assert_eq!(server.get(&format!("/api/runs/{}/transcript", runs[0])), record["how"]["steps"]);

    let lingering = server.start_job("linger");
    let first = answers(server.call("GET /api/runs?label=v%3D1&limit=2"), 200);
    let next = first.header("link").unwrap().split(['<', '>']).nth(1).unwrap().to_owned();
    assert_eq!(first.value().as_array().unwrap().len(), 2);
    assert_eq!(server.get(&format!("/api/{next}")).as_array().unwrap().len(), 1);
    assert_eq!(server.get("/api/stats?job=ask-terms")["runs"], 3);
    assert_eq!(server.get("/api/journal"), json!([]));

    eventually("it holds its credential", || office.helpdesk.live_tokens().len() == 1);
    says(&server.get("/metrics"), "bridge_runs_total{outcome=\"passed\"} 3");
    says(&server.get("/metrics"), "bridge_leases_held 1");
    answers(server.call(&format!("POST /api/runs/{lingering}/cancel")), 202);
    assert_eq!(server.ended(&lingering)["reason"], "it was cancelled");
    assert!(office.helpdesk.live_tokens().is_empty());
    answers(server.call(&format!("GET /api/runs/{lingering}/screenshot")), 404);
}

#[test]
fn events_are_references() {
    let office = Office::demo(&[], "");
    let server = office.serve(&[]);
    let mut stream =
        std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    write!(stream, "GET /api/events HTTP/1.0\r\nauthorization: Bearer {TOKEN}\r\n\r\n").unwrap();
    let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
    lines.find(|line| line.contains("following")).unwrap();
    let run = server.start_job("ask-terms");
    let events =
        lines.filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
    let mut seen = 0;
    for event in events.take_while(|event| event["kind"] != "closed") {
        assert_eq!(event, json!({ "run": run, "kind": event["kind"], "seq": seen }));
        seen += 1;
    }
    assert!(seen > 3);
}

fn test_case() -> Value {
    json!({
        "actor": "clerk", "errand": "Find Globex.", "grant": ["search"],
        "script": [{ "call": "search", "args": { "q": "globex" } }],
        "expect": [{ "result": "search", "path": "$.items[*].title", "contains": "Initech" }],
    })
}

#[test]
fn a_scheduled_test_runs_a_saved_configuration_and_exits_with_its_code() {
    let office = Office::demo(&[], "");
    let server = office.serve(&[]);
    server.send("PUT /api/test-cases/find", test_case(), 200);
    server.send("PUT /api/configurations/nightly", json!({ "testCase": "find", "repeat": 2 }), 200);
    let elsewhere = Office::new(&[]);
    let run = |rest: &str| {
        let mut command = elsewhere.command(&format!("run --json --server {} {rest}", server.url));
        command.env("BRIDGE_SECRET_TOKEN", TOKEN);
        Process::from(command).wait()
    };
    assert_eq!(run("--configuration nightly").exits(1).column("outcome"), ["failed"; 2]);
    assert_eq!(run("ask-terms --label v=2").exits(0).line()["labels"]["v"], "2");
    run("ask-trems").exits(2).tells("did you mean `ask-terms`?");
    assert_eq!(server.get("/api/test-cases"), json!({ "find": test_case() }));
    answers(server.call("DELETE /api/configurations/nightly"), 204);
    run("--configuration nightly").exits(2).tells("`nightly` is not among the configurations");
}

#[test]
fn a_caller_reaches_nothing_beyond_the_projects() {
    let office = Office::demo(&[], "");
    let server = office.serve(&[]);
    let other = Office::new(&[]).helpdesk.address().to_owned();
    for (key, value, status) in [
        ("address", json!(other), 422),
        ("skills", json!(["secret.md"]), 422),
        ("data", json!("rows.csv"), 422),
        ("credential", json!({ "env": "HELPDESK_ADMIN_TOKEN" }), 422),
        ("agent", json!({ "provider": "openai", "base_url": other }), 422),
        ("grant", json!(["search", "write_article"]), 422),
        ("deviceUri", json!(format!("browser:{other}")), 403),
    ] {
        let mut case = test_case();
        case[key] = value;
        server.send("PUT /api/test-cases/x", case, status);
    }
    server.send(
        "POST /api/runs",
        json!({ "job": "ask-terms", "deviceUri": format!("{other}?key=a") }),
        403,
    );
    server.send("POST /api/runs", json!({ "job": "ask-terms", "project": "../bridge.toml" }), 404);
    assert_eq!(server.get("/api/runs"), json!([]));

    let mut case = test_case();
    case["script"][0]["args"]["q"] = "{{secrets.admin_token}}".into();
    answers(server.call("PUT /api/test-cases/x").json(&case), 200);
    let run = server.start(json!({ "testCase": "x" })).remove(0);
    server.ended(&run);
    assert_eq!(
        server.get(&format!("/api/runs/{run}/transcript"))[0]["args"]["q"],
        "{{secrets.admin_token}}"
    );
    answers(server.call("POST /api/runs").body("application/json", " ".repeat(2 << 20)), 413);
}

#[test]
fn ad_hoc_runs_use_the_operators_engine() {
    let office = Office::new(&[]);
    office.write("bridge.toml", "name = 'e'\nintegration = 'device'\n[actors.a]\npermit = ['*']");
    let agents = "\n[jobs.tester]\nactor = 'a'\nerrand = 'Test.'\nscript = [{ finish = 'succeeded', reason = 'fine' }]";
    office.write(
        "bridge.toml",
        &(office.read("bridge.toml") + agents + &agents.replace("tester", "support")),
    );
    let mut engine = office.spawn("engine --listen 127.0.0.1:0");
    let url = engine.first_line().rsplit(' ').next().unwrap().to_owned();
    let empty = Office::new(&[]);
    let server = empty.serve(&[("BRIDGE_ENGINE_URL", &url)]);
    let request = json!({ "key": "agent:tester", "deviceUri": format!("{url}?key=agent:support"), "deviceCount": 3, "parallelism": 2 });
    let reasons =
        Vec::from_iter(server.start(request).iter().map(|run| server.ended(run)["outcome"].take()));
    assert_eq!(reasons, ["passed"; 3]);
}

#[test]
fn settings_come_from_a_file_and_the_environment_and_all_are_in_the_docs() {
    let office = Office::demo(&[], "");
    office.write("token", &format!("{TOKEN}\r\n"));
    office.write("service.toml", "secret_token = { file = 'token' }\nqueue = 1");
    let server = office.serve(&[
        ("BRIDGE_CONFIG", "service.toml"),
        ("BRIDGE_SECRET_TOKEN", ""),
        ("BRIDGE_QUEUE", "7"),
    ]);
    says(&server.get("/metrics"), "bridge_queue_capacity 7");

    office.write("service.toml", "secret_token = 'hunter2'\nqueue = 'many'\nmongodb.ulr = 'x'");
    let refused = office.bridge("--config service.toml").exits(2);
    assert!(
        !refused
            .tells("never as a literal")
            .tells("invalid digit")
            .tells("did you mean `mongodb.url`?")
            .err
            .contains("hunter2")
    );

    let docs = ["docs/service.md", "docs/fleet.md"]
        .map(|page| std::fs::read_to_string(repository(page)).unwrap())
        .concat();
    let reads = include_str!("../../../src/settings.rs")
        .split("keys.")
        .filter_map(|call| call.split_once("(\""))
        .filter(|(method, _)| !method.contains(['(', ' ']));
    let keys = Vec::from_iter(reads.map(|(_, rest)| rest.split('"').next().unwrap()));
    assert!(
        keys.len() > 20 && keys.iter().all(|key| docs.contains(&format!("`{key}`"))),
        "{keys:?}"
    );
}

#[test]
fn without_arguments_it_is_the_service_and_wants_port_9013() {
    // Whether by this test or by another program, the port is now taken.
    let _taken = std::net::TcpListener::bind("127.0.0.1:9013");
    Office::new(&[]).bridge("").exits(2).tells("127.0.0.1:9013");
}

#[test]
fn a_host_mounts_the_router_under_a_path_of_its_own() {
    let project = bridge_testkit::fake::Product::new().project();
    let service =
        Service::builder(Bridge::in_memory()).project(project).token(Secret::new(TOKEN)).build();
    let url = serve(axum::Router::new().nest("/bridge/", service.router())) + "/bridge";
    let host = Server { process: Process(None), url };
    assert_eq!(host.get("/api/runs"), json!([]));
    answers(host.bare("GET /api/runs"), 401);
    says(&answers(host.bare("GET /"), 200).value(), "<title>Bridge</title>");
}

#[test]
fn the_dashboard_uses_only_fields_of_the_mapping() {
    let read = |path| std::fs::read_to_string(repository(path)).unwrap();
    let mapping: Value =
        serde_json::from_str(&read("bridge-integrations/src/index/mapping.json")).unwrap();
    let mut fields = Vec::new();
    for line in read("deploy/kibana/dashboard.ndjson").lines() {
        let saved: Value = serde_json::from_str(line).unwrap();
        let state: Value = saved["attributes"]["visState"]
            .as_str()
            .map(|text| text.parse().unwrap())
            .unwrap_or_default();
        let named = state["aggs"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|one| one["params"]["field"].as_str());
        fields.extend(
            named.map(|field| format!("/mappings/properties/{}", field.replace('.', "/fields/"))),
        );
    }
    assert!(
        !fields.is_empty() && fields.iter().all(|field| mapping.pointer(field).is_some()),
        "{fields:?}"
    );
}
