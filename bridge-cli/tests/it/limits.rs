//! Inputs past their ceilings.

use std::io::Write as _;

use axum::body::{Body, Bytes};
use axum::routing::post;
use wait4::Wait4 as _;

use crate::support::{Ended, Office, serve};

fn chatting(address: &str) -> Office {
    let office = Office::new(&[]);
    let project = format!(
        "name = 'p'\nintegration = 'chat'\naddress = '{address}'
        conversation = {{ protocol = 'http', post = '/', json.text = '{{{{message}}}}', reply = '$.text' }}
        actors.a.permit = ['*']
        jobs.j = {{ actor = 'a', errand = 'Ask', grant = ['*'], script = [{{ say = 'hi' }}] }}"
    );
    office.write("bridge.toml", &project);
    office
}

#[test]
fn a_600_mb_reply_fails_the_run_in_bounded_memory_and_a_few_words() {
    let megabyte = Bytes::from(vec![b'x'; 1_000_000]);
    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    member.write_all(&megabyte).unwrap();
    let compressed = Bytes::from(member.finish().unwrap());
    for (kind, encoding, piece) in [
        ("application/json", "identity", &megabyte),
        ("text/event-stream", "identity", &megabyte),
        ("application/x-ndjson", "identity", &megabyte),
        ("application/json", "gzip", &compressed),
    ] {
        let pieces = vec![Ok::<_, std::convert::Infallible>(piece.clone()); 600];
        let headers = [("content-type", kind), ("content-encoding", encoding)];
        let flood =
            async move || (headers, Body::from_stream(futures::stream::iter(pieces.clone())));
        let office = chatting(&serve(axum::Router::new().route("/", post(flood))));
        let out = std::fs::File::create(office.path("out")).unwrap();
        let ended = office
            .command("run")
            .stderr(out.try_clone().unwrap())
            .stdout(out)
            .spawn()
            .unwrap()
            .wait4()
            .unwrap();
        let told = office.read("out");
        assert_eq!(ended.status.code(), Some(1), "{told:.2000}");
        assert!(ended.rusage.maxrss < 400_000_000, "{kind}: {}", ended.rusage.maxrss);
        assert!(told.contains("POST /") && told.len() < 2000, "{told:.2000}");
    }
}

#[test]
fn each_ceiling_refuses_by_name_and_can_be_changed() {
    let matrix = "[jobs.many]\nactor = 'clerk'\nerrand = 'Look'\nscript = []\ndevice_uri = 'browser:/'\ndevice_count = 20";
    let office = Office::demo(&[], matrix);
    office.bridge("run search-vendor").exits(0);
    office.write("history", &office.bridge("export").exits(0).out);
    for (variable, line, code, words) in [
        (
            "FILE_BYTES",
            "check",
            2,
            "it is larger than 10 bytes (BRIDGE_MAX_FILE_BYTES raises that)",
        ),
        (
            "ARGUMENT_BYTES",
            "check",
            2,
            "the arguments are larger than 10 bytes (BRIDGE_MAX_ARGUMENT_BYTES",
        ),
        ("MATRIX_RUNS", "check", 2, "a matrix has at most 10 runs (BRIDGE_MAX_MATRIX_RUNS"),
        (
            "RECORD_BYTES",
            "import history --store other",
            2,
            "longer than 10 bytes (BRIDGE_MAX_RECORD_BYTES",
        ),
        ("REPLY_BYTES", "run search-vendor", 3, "did not end within 10 bytes"),
    ] {
        let under = |value| {
            Ended::from(
                office.command(line).env(format!("BRIDGE_MAX_{variable}"), value).output().unwrap(),
            )
        };
        let refused = under("10").exits(code);
        assert!((refused.out.clone() + &refused.err).contains(words), "{refused:?}");
        under("1000000").exits(0);
        under("1 GB").exits(2).tells("write a whole number above zero");
    }
}

#[test]
fn files_that_nest_without_end_or_have_a_huge_line_are_refused_in_a_few_words() {
    let data =
        "[jobs.rows]\nactor = 'clerk'\nerrand = '{{row.a}}'\nscript = []\ndata = 'rows.jsonl'";
    let (deep, long) = ("[".repeat(200_000), "x".repeat(2_000_000));
    for (file, text, line) in [
        ("bridge.toml", format!("name = {deep}"), "check"),
        ("bridge.toml", format!("name = {long}"), "check"),
        ("bridge.toml", format!("integration = 'chat'\n{long} = 1"), "check"),
        ("bridge.toml", format!("integration = '{long}'"), "check"),
        ("bridge.toml", format!("integration = 'chat'\n[jobs.j]\nretries = '{long}'"), "check"),
        ("rows.jsonl", format!("{{\"a\": {deep}"), "check"),
        ("rows.jsonl", format!("\"{long}\""), "check"),
        (
            "api.yaml",
            format!("openapi: {deep}"),
            "init --project new/bridge.toml --openapi api.yaml",
        ),
    ] {
        let office = Office::demo(&[], data);
        office.write(file, &text);
        let told = office.bridge(line).exits(2).err;
        assert!(told.len() < 4000, "{text:.60}: {told:.400}");
    }
}

#[test]
fn too_few_open_files_are_raised_or_else_fewer_runs_go_at_once() {
    let slow = async || {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        axum::Json(bridge_core::json!({ "text": "Hello" }))
    };
    let office = chatting(&serve(axum::Router::new().route("/", post(slow))));
    let under = |limit: &str| {
        let line = format!("ulimit {limit} && exec \"$0\" run --repeat 100 --parallelism 100");
        let mut shell = office.program("sh");
        Ended::from(shell.args(["-c", &line, env!("CARGO_BIN_EXE_bridge")]).output().unwrap())
    };
    let raised = under("-Sn 80").exits(0);
    assert!(!raised.err.contains("ulimit"), "{}", raised.err);
    under("-n 80").exits(0).tells("from 100 to 20");
}
