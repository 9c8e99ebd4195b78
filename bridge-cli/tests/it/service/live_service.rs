use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::{Method as Verb, StatusCode, Uri};
use bridge_core::record::{Deed, Entry, Opening, Step};
use bridge_core::store::{History as _, RunRecorder as _};
use bridge_core::{Bytes, Secret, Timestamp, Value, json};
use bridge_integrations::client::{Client, Method};
use bridge_integrations::cloud::CloudBlobs;
use bridge_integrations::mongo::MongoStore;
use bridge_testkit::conformance;
use bridge_testkit::demo::{Defect, PROJECT};
use rustix::process::Signal;

use super::{TOKEN, answers};
use crate::devices::{CLERK, job, office_at, says};
use crate::exits::LINGER;
use crate::support::{
    Ended, Office, Process, block_on, eventually, free_port, new_database, repository, serve,
    setting,
};

#[test]
#[ignore = "needs .ci/live service"]
fn mongodb_conforms_and_keeps_a_transcript_past_its_document_limit() {
    let url = Secret::new(new_database());
    block_on(async {
        let open = async || MongoStore::connect(&url, MongoStore::LIVENESS).await;
        conformance::store(open).await.assert_conforms();
        let (store, opening) =
            (open().await.unwrap(), Opening::new("p", "j", "a", Timestamp::now()));
        let long = [Entry::Step(Step::new(
            1,
            Timestamp::now(),
            Deed::Report { text: "ž\n".repeat(6 << 20) },
        ))];
        store.open(&opening).await.unwrap();
        store.append(opening.handle, &long).await.unwrap();
        assert!(store.entries(opening.handle).await.unwrap()[1..] == long);
    });
}

#[test]
#[ignore = "needs .ci/live service"]
fn recordings_go_to_azure_and_s3_and_are_served_with_ranges() {
    for storage in ["az://bridge", "s3://bridge/deep"] {
        block_on(async {
            conformance::blobs(&CloudBlobs::from_env(storage).unwrap()).await.assert_conforms()
        });
        let office = Office::demo(
            &[],
            &format!("{CLERK}{}", job("look", "browser:/", &["scroll direction = 'down'"], "")),
        );
        let server = office
            .serve(&[("BRIDGE_STORAGE_URL", storage), ("BRIDGE_MONGODB_URL", &new_database())]);
        let run = server.start_job("look");
        assert_eq!(server.ended(&run)["outcome"], "completed");
        let media = |name| server.call(&format!("GET /api/runs/{run}/{name}"));
        assert!(answers(media("screenshot"), 200).bytes().starts_with(b"\xff\xd8"));
        let (whole, part) = (
            answers(media("recording"), 200),
            answers(media("recording").header("range", "bytes=2-99"), 206),
        );
        assert!(
            whole.bytes().starts_with(b"\x1a\x45\xdf\xa3")
                && whole.bytes()[2..100] == part.bytes()[..]
        );
        answers(media("recording").header("range", "bytes=999999999-"), 416);
        assert!(!office.path(".bridge").exists());
    }
}

#[test]
#[ignore = "needs .ci/live service"]
fn a_replica_cleans_up_after_one_that_is_killed_with_100_runs_in_flight() {
    let (office, database) = (Office::demo(&[], LINGER), new_database());
    let settings = [
        ("BRIDGE_MONGODB_URL", &*database),
        ("BRIDGE_MONGODB_LIVENESS", "10s"),
        ("BRIDGE_SWEEP_EVERY", "1s"),
    ];
    let (doomed, survivor) = (office.serve(&settings), office.serve(&settings));
    let runs = doomed.start(json!({ "job": "linger", "repeat": 100, "parallelism": 100 }));
    let own = survivor.start_job("linger");
    eventually("all are in flight", || office.helpdesk.live_tokens().len() == 101);
    drop(doomed);
    assert!(runs.iter().all(|run| survivor.ended(run)["reason"] == "its process died"));
    assert_eq!(office.helpdesk.live_tokens().len(), 1);
    assert!(survivor.get(&format!("/api/runs/{own}/summary"))["outcome"].is_null());
}

#[test]
#[ignore = "needs .ci/live service"]
fn killing_mongodb_in_the_middle_of_runs_loses_none() {
    let (office, port) = (Office::demo(&[], &LINGER.replace("10m", "2s")), free_port().to_string());
    let mongod = || {
        let mut command = office.program(setting("MONGOD"));
        command
            .args(["--dbpath", ".", "--bind_ip", "127.0.0.1", "--nounixsocket", "--port", &port])
            .stdout(Stdio::null());
        let process = Process::from(command);
        eventually("MongoDB listens", || {
            std::net::TcpStream::connect(format!("127.0.0.1:{port}")).is_ok()
        });
        process
    };
    let (first, url) = (mongod(), format!("mongodb://127.0.0.1:{port}"));
    let server = office.serve(&[("BRIDGE_MONGODB_URL", &url)]);
    let runs = server.start(json!({ "job": "linger", "repeat": 40, "parallelism": 20 }));
    eventually("runs are in flight", || !office.helpdesk.live_tokens().is_empty());
    drop(first);
    answers(server.bare("GET /readyz"), 503);
    let _second = mongod();
    for run in runs {
        assert_eq!(server.ended(&run)["outcome"], "completed");
        assert_eq!(
            server
                .get(&format!("/api/runs/{run}/transcript"))
                .as_array()
                .unwrap()
                .iter()
                .filter(|step| step["kind"] == "called")
                .count(),
            2
        );
    }
    assert!(office.helpdesk.live_tokens().is_empty());
}

#[test]
#[ignore = "needs .ci/live service"]
fn the_index_catches_up_after_an_outage_and_can_be_rebuilt() {
    let (is_up, search) = (Arc::new(AtomicBool::new(true)), setting("OPENSEARCH_URL"));
    let (switch, behind) = (Arc::clone(&is_up), search.clone());
    let gateway =
        serve(axum::Router::new().fallback(async move |verb: Verb, uri: Uri, body: Bytes| {
            if !switch.load(Ordering::Relaxed) {
                return (StatusCode::BAD_GATEWAY, String::new());
            }
            let answer = Client::new()
                .request(verb, format!("{behind}{uri}"))
                .body("application/json", body)
                .fetch()
                .await
                .unwrap();
            (answer.status(), answer.text().into())
        }));
    let indexed = || {
        let call = |method, path| {
            block_on(Client::new().request(method, format!("{search}/bridge-runs/{path}")).fetch())
                .unwrap()
                .value()
        };
        call(Method::POST, "_refresh");
        Vec::from_iter(
            call(Method::GET, "_search?size=100")["hits"]["hits"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|hit| hit["_source"].clone()),
        )
    };
    let office = Office::demo(&[], &LINGER.replace("10m", "1s"));
    let server = office.serve(&[("BRIDGE_ELASTICSEARCH_URL", &gateway)]);
    let mut runs = server.start(json!({ "job": "ask-terms", "labels": { "v": "1" } }));
    eventually("the run is in the index", || indexed().len() == 1);
    assert_eq!(
        (&indexed()[0]["outcome"], &indexed()[0]["labels"]),
        (&json!("passed"), &json!(["v=1"]))
    );
    assert!(!indexed()[0].to_string().contains("days"));

    runs.extend(server.start(json!({ "job": "linger", "repeat": 5, "parallelism": 2 })));
    is_up.store(false, Ordering::Relaxed);
    assert!(runs.iter().all(|run| server.ended(run)["verdict"] == "Passed"));
    assert_eq!(indexed().len(), 1);
    is_up.store(true, Ordering::Relaxed);
    eventually("the index has caught up", || indexed().len() == 6);
    server.process.signal(Signal::TERM);
    server.process.wait().exits(0).tells("the index is behind");

    let mut reindex = office.command("reindex");
    reindex.env("BRIDGE_ELASTICSEARCH_URL", &search);
    Process::from(reindex).wait().exits(0).tells("Runs in the index: 6");
    assert_eq!(
        BTreeSet::from_iter(indexed().iter().map(|run| run["handle"].as_str().unwrap().to_owned())),
        BTreeSet::from_iter(runs)
    );
}

#[test]
#[ignore = "needs .ci/live service"]
fn a_history_with_pictures_moves_to_mongodb_and_s3() {
    let office = Office::demo(&[], &format!("{CLERK}{}", job("look", "browser:/", &[], "")));
    let record = office.record("look", 0);
    office.write(
        "team.toml",
        &format!("mongodb.url = '{}'\nstorage.url = 's3://bridge/moved'", new_database()),
    );
    office.bridge("export --out history").exits(0);
    office.bridge("import history --config team.toml").exits(0).tells("Runs added: 1");
    let server = office.serve(&[("BRIDGE_CONFIG", "team.toml")]);
    let path = format!("/api/runs/{}", record["handle"].as_str().unwrap());
    assert_eq!(server.get(&path), record);
    assert!(
        answers(server.call(&format!("GET {path}/recording")), 200).bytes()[..]
            == std::fs::read(office.blob(&record["how"]["recording"])).unwrap()
    );
}

#[test]
#[ignore = "needs .ci/live service"]
fn the_page_signs_in_starts_follows_and_cancels_a_run_in_bridges_own_browser() {
    let office = Office::demo(Defect::ALL.as_ref(), LINGER);
    let server = office.serve(&[]);
    let failed = server.start_job("search-with-typo");
    server.ended(&failed);
    let script = [
        "type into = 'Token', text = 'wrong', enter = true",
        "clear text = 'Token'",
        &format!("type into = 'Token', text = '{TOKEN}', enter = true"),
        "type into = 'What to run', text = 'linger'",
        "tap text = 'Start run'",
        "tap text = 'Cancel run'",
        "tap text = 'it was cancelled'",
        "tap text = '← Back'",
        &format!("type into = 'Handle', text = '{}', enter = true", failed.to_lowercase()),
    ];
    let checks = "expect = [{ screen = 'text', contains = 'globx' }, { screen = 'text', contains = 'given back' }]";
    let record = office_at(&server.url, &job("j", "browser:/", &script, checks)).record("j", 0);
    says(&record["how"]["steps"], "That is not the service's token.");
    assert_eq!(server.get("/api/runs?job=linger")[0]["reason"], "it was cancelled");
}

#[test]
#[ignore = "needs .ci/live service"]
fn the_page_stays_still_in_eight_tabs_among_50_runs_and_across_restarts() {
    let searches = "{ call = 'search', args = { q = 'globex' } },".repeat(200);
    let slow = format!(
        "[jobs.slow]\nactor = 'clerk'\nerrand = 'Keep busy.'\ngrant = ['search']\n\
         habits = {{ pause = '10s' }}\nlimits = {{ turns = 200, timeout = '1h' }}\nscript = [{searches}]\n"
    );
    let long_id = job("long-id", "", &[], "").replace(
        "script = []",
        "script = [{ call = 'open_ticket', args = { title = 'x', priority = 9007199254740993 } }]",
    );
    let look = job("look", "browser:/", &["scroll direction = 'down'"], "");
    let office = Office::demo(&[Defect::StrictSearch], &format!("{slow}{CLERK}{long_id}{look}"));
    let each_vendor = LINGER.replace("linger]", "each-vendor]\ndata = 'vendors.csv'");
    let other = PROJECT.replace("demo-helpdesk", "other");
    office.write("other.toml", &format!("{other}\n{LINGER}\n{each_vendor}"));
    office.write("vendors.csv", "name\nGlobex\nInitech\nUmbrella\n");
    office.write("service.toml", "projects = ['bridge.toml', 'other.toml']\ndrain = '0s'");
    office.write("page.mjs", include_str!("page.mjs"));
    std::os::unix::fs::symlink(setting("NODE_MODULES"), office.path("node_modules")).unwrap();
    let mut node = office.program(setting("NODE"));
    node.args(["page.mjs", env!("CARGO_BIN_EXE_bridge"), &setting("CHROMIUM")]);
    node.arg(free_port().to_string());
    Process::from(node).wait().exits(0);
}

#[test]
#[ignore = "needs .ci/live service"]
fn schemathesis_finds_no_server_error_and_no_open_route() {
    let office = Office::demo(&[], "");
    let server = office.serve(&[("BRIDGE_QUEUE", "200")]);
    let checks =
        "not_a_server_error,ignored_auth,status_code_conformance,response_schema_conformance";
    let mut command = office.program(setting("SCHEMATHESIS"));
    command.arg("run").arg(repository("bridge-cli/src/service/openapi.json")).args([
        "--url",
        &server.url,
        "--checks",
        checks,
    ]);
    command.args([
        "--header",
        &format!("Authorization: Bearer {TOKEN}"),
        "--seed",
        "1",
        "--max-examples",
        "25",
    ]);
    // That stream never ends.
    command.args(["--exclude-path", "/api/events", "--phases", "examples,coverage,fuzzing"]);
    println!("{}", Process::from(command).wait().exits(0).prints("passed").out);
}

#[test]
#[ignore = "needs .ci/live service"]
fn a_real_api_server_accepts_the_chart() {
    let office = Office::new(&[]);
    let run = |command: &mut Command| Ended::from(command.output().unwrap());
    let render = |values: Value| {
        office.write("values.json", &values.to_string());
        run(office
            .program(setting("HELM"))
            .args(["template", "staff", "--values", "values.json"])
            .arg(repository("deploy/helm/bridge")))
    };
    let everything = json!({
        "replicas": 2, "volume": { "enabled": false }, "projectConfigMap": "project", "env": { "BRIDGE_QUEUE": 500 },
        "tests": { "a": { "schedule": "0 * * * *", "job": "x: \"y\"" }, "b": { "schedule": "@daily", "configuration": "n", "timeZone": "Europe/Prague" } },
        "workers": { "web": { "has": ["browser"], "parallelism": 8 }, "text": { "replicas": 3 } },
    });
    let kubectl = |line: &str| {
        run(office.program(setting("KUBECTL")).args(["--cache-dir", "cache"]).args(line.split(' ')))
            .exits(0)
    };
    kubectl("label namespace default pod-security.kubernetes.io/warn=restricted");
    for (values, objects) in [(json!({}), 3), (everything, 6)] {
        office.write("rendered.yaml", &render(values).exits(0).out);
        let applied = kubectl(
            "apply --dry-run=server --validate=strict --warnings-as-errors --filename rendered.yaml",
        );
        assert_eq!(applied.out.lines().count(), objects, "{}", applied.out);
    }
    render(json!({ "replicas": 2 })).exits(1).tells("several replicas need MongoDB");
}
