//! The service under clients that stall, bodies that are too large, and a disk that is full.

use std::io::Write as _;
use std::net::TcpStream;

use bridge_core::json;

use super::{Server, TOKEN, answers};
use crate::support::{Office, Process};

/// A service that a shell starts after these commands.
fn serve_after(office: &Office, commands: &str) -> Server {
    let mut command = office.program("sh");
    let script = format!("{commands}; exec \"$0\" serve --listen 127.0.0.1:0");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_bridge")]);
    command.env("BRIDGE_SECRET_TOKEN", TOKEN).env("BRIDGE_SWEEP_EVERY", "200ms");
    let mut process = Process::from(command);
    let url = process.first_line().rsplit(' ').next().unwrap().to_owned();
    Server { process, url }
}

#[test]
fn more_stalled_clients_than_there_are_files_keep_no_run_from_its_revoke() {
    let office = Office::demo(&[], "");
    let server = serve_after(&office, "ulimit -n 128");
    let stall = |_| {
        let mut client = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        client.write_all(b"GET /healthz HTTP/1.1\r\n").unwrap();
        client
    };
    let _stalled = Vec::from_iter((0..130).map(stall));
    assert_eq!(server.ended(&server.start_job("search-vendor"))["outcome"], "passed");
    assert!(office.helpdesk.live_tokens().is_empty());
}

#[test]
fn a_body_over_the_limit_is_refused_in_json_that_names_the_limit() {
    let office = Office::demo(&[], "");
    let server = office.serve(&[("BRIDGE_MAX_REQUEST_BYTES", "100")]);
    let refusal = server.send("POST /api/runs", json!({ "job": "x".repeat(100) }), 413);
    assert!(refusal["error"].as_str().unwrap().contains("BRIDGE_MAX_REQUEST_BYTES"));
    assert!(answers(server.call("DELETE /api/runs"), 405).value()["error"].is_string());
}
