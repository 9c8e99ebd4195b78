//! The exits that only a real process has.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use axum::routing::{delete, get, post};
use rustix::process::Signal;

use crate::support::{Office, Process, eventually, serve};

/// It takes one step, and then rests with its credential in hand.
pub(crate) const LINGER: &str = r#"[jobs.linger]
    actor = "clerk"
    errand = "Take your time."
    grant = ["search"]
    habits = { pause = "10m" }
    script = [{ call = "search", args = { q = "globex" } }, { call = "search", args = { q = "x" } }]"#;

fn lingering(office: &Office) -> Process {
    let process = office.spawn("run linger --json");
    has_stepped(office);
    process
}

fn has_stepped(office: &Office) {
    eventually("the run has taken a step", || {
        let runs = office.bridge("runs --json").lines();
        runs.first().is_some_and(|run| office.show(&run["handle"])["how"]["steps"][1].is_object())
    });
}

#[test]
fn each_signal_gives_back_and_reports() {
    for (signal, name) in
        [(Signal::INT, "SIGINT"), (Signal::TERM, "SIGTERM"), (Signal::HUP, "SIGHUP")]
    {
        let office = Office::demo(&[], LINGER);
        let process = lingering(&office);
        assert_eq!(office.helpdesk.live_tokens().len(), 1);
        process.signal(signal);
        let run = process.wait().exits(130).line();
        assert_eq!(run["reason"], format!("it was stopped by {name}"));
        assert!(office.helpdesk.live_tokens().is_empty());
    }
}

#[test]
fn the_sweep_spares_the_living_and_reports_the_killed_with_their_steps() {
    let office = Office::demo(&[], LINGER);
    let process = lingering(&office);
    office.bridge("sweep").exits(0).tells("nothing to sweep");
    assert_eq!(office.bridge("leases --json").line()["abandoned"], false);

    process.signal(Signal::KILL);
    process.wait();
    assert_eq!(office.helpdesk.live_tokens().len(), 1);
    office.bridge("run search-vendor").exits(0).tells("in a sweep");
    assert!(office.helpdesk.live_tokens().is_empty());
    let killed = office.show(&office.bridge("runs --job linger --json").line()["handle"]);
    assert_eq!(
        (&killed["outcome"], &killed["how"]["steps"][0]["tool"]),
        (&"interrupted".into(), &"search".into())
    );
}

#[test]
fn a_detached_run_outlives_its_caller_and_is_cancelled_from_elsewhere() {
    let office = Office::demo(&[], LINGER);
    let run = office.bridge("run linger --detach --json").exits(0).line();
    assert!(run["outcome"].is_null());
    has_stepped(&office);
    assert_eq!(office.helpdesk.live_tokens().len(), 1);
    assert!(!office.stored().contains(office.helpdesk.admin_token()));

    let cancelled = office.bridge(&format!("cancel {} --json", run["handle"].as_str().unwrap()));
    assert_eq!(cancelled.exits(0).line()["outcome"], "interrupted");
    assert!(office.helpdesk.live_tokens().is_empty());
}

#[test]
fn a_second_ctrl_c_says_what_is_held_and_a_later_sweep_gives_it_back() {
    let (revokes, asked) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let flags = (revokes.clone(), asked.clone());
    let revoke = async move || {
        flags.1.store(true, Ordering::SeqCst);
        if flags.0.load(Ordering::SeqCst) { StatusCode::OK } else { StatusCode::BAD_GATEWAY }
    };
    let product = axum::Router::new()
        .route("/health", get(async || "up"))
        .route("/articles", get(async || "[]"))
        .route("/admin/users/{user}", get(async || r#"{"id": 1}"#))
        .route("/admin/users/1/tokens", post(async || r#"{"token": "a-long-token"}"#))
        .route("/admin/users/1/tokens/{key}", delete(revoke));
    let office = Office::demo(&[], LINGER);
    let project = office.read("bridge.toml").replace(office.helpdesk.address(), &serve(product));
    office.write("bridge.toml", &project);

    let process = lingering(&office);
    process.signal(Signal::INT);
    eventually("it has tried to revoke", || asked.load(Ordering::SeqCst));
    process.signal(Signal::INT);
    process.wait().exits(130).tells("still held: credential bridge-");

    office.bridge("sweep").exits(5).tells("502");
    revokes.store(true, Ordering::SeqCst);
    office.bridge("sweep").exits(0).tells("was given back");
    assert!(office.bridge("leases --json").lines().is_empty());
}

#[test]
fn retire_removes_the_accounts_of_this_project_alone() {
    let office = Office::demo(&[], "");
    office.write("other.toml", &office.read("bridge.toml").replace("demo-helpdesk", "other"));
    office.bridge("run search-vendor --project other.toml").exits(0);
    let others = office.helpdesk.accounts();
    office.bridge("run search-vendor write-guide").exits(0);
    assert_eq!(office.bridge("retire --json").exits(0).lines().len(), 2);
    assert_eq!(office.helpdesk.accounts(), others);
}

#[test]
fn the_sweep_takes_the_address_for_a_project_that_the_settings_name() {
    let office = Office::demo(&[], LINGER);
    let process = lingering(&office);
    process.signal(Signal::KILL);
    process.wait();
    let address = office.helpdesk.address();
    office.write("listed.toml", &office.read("bridge.toml").replace(address, "http://127.0.0.1:1"));
    std::fs::remove_file(office.path("bridge.toml")).unwrap();
    office.write("settings.toml", "projects = ['listed.toml']");
    office.bridge("sweep --config settings.toml").exits(5).tells("bridge leases --forget");
    office.bridge(&format!("sweep --config settings.toml --address {address}")).exits(0);
    assert!(office.helpdesk.live_tokens().is_empty());
}
