//! The service under clients that stall, bodies that are too large, a full disk and a blocked log.

use std::io::Write as _;
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use bridge_core::json;
use rustix::process::Signal;

use super::{Server, TOKEN, answers};
use crate::exits::LINGER;
use crate::support::{Office, eventually};

/// A service that a shell starts after these commands.
fn serve_after(office: &Office, commands: &str) -> Server {
    let mut command = office.program("sh");
    let script = format!("{commands}; exec \"$0\" serve --listen 127.0.0.1:0");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_bridge")]);
    command.env("BRIDGE_SECRET_TOKEN", TOKEN).env("BRIDGE_SWEEP_EVERY", "200ms");
    Server::started(command)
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
fn a_log_that_nobody_reads_keeps_no_run_from_its_revoke() {
    let (mut log, _reader) = UnixStream::pair().unwrap();
    log.set_nonblocking(true).unwrap();
    while log.write(b"x").is_ok() {}
    log.set_nonblocking(false).unwrap();

    let office = Office::demo(&[], LINGER);
    let mut command = office.service(&[("BRIDGE_DRAIN", "10ms")]);
    command.stderr(OwnedFd::from(log));
    let server = Server::started(command);
    server.start_job("linger");
    eventually("it is at work", || office.helpdesk.live_tokens().len() == 1);
    server.process.signal(Signal::TERM);
    eventually("the token is revoked", || office.helpdesk.live_tokens().is_empty());
    server.process.wait().exits(0);
}

#[test]
fn a_body_over_the_limit_is_refused_in_json_that_names_the_limit() {
    let office = Office::demo(&[], "");
    let server = office.serve(&[("BRIDGE_MAX_REQUEST_BYTES", "100")]);
    let refusal = server.send("POST /api/runs", json!({ "job": "x".repeat(100) }), 413);
    assert!(refusal["error"].as_str().unwrap().contains("BRIDGE_MAX_REQUEST_BYTES"));
    assert!(answers(server.call("DELETE /api/runs"), 405).value()["error"].is_string());
}
