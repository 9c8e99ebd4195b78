//! A server as a child process.

use std::os::unix::process::{CommandExt as _, ExitStatusExt as _};
use std::process::{Child, Command};
use std::time::Duration;

use bridge_core::lease::{Marker, Place};
use bridge_core::{Bridge, Handle, Outcome, json};

use super::{TOKEN, calling};
use crate::trial::{Trial, assert_ends, assert_has};

const SERVER: &str = "integration = 'mcp'\nmcp.command = ['sh', 'server.sh', 'pids']\n";

fn trial() -> Trial {
    super::trial().with("server.sh", include_str!("server.sh"))
}

/// The processes that the server has owned up to.
fn started(trial: &Trial) -> Vec<String> {
    let pids = std::fs::read_to_string(trial.folder().join("pids")).unwrap_or_default();
    pids.lines().map(str::to_owned).collect()
}

fn is_running(pid: &String) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

#[tokio::test]
async fn the_server_gets_the_credential_and_nothing_that_it_was_not_given() {
    assert!(std::env::var_os("HOME").is_some());
    let keys = "mcp.actor_env.TOKEN = '{{credential}}'\nmcp.inherit = ['CARGO_PKG_NAME']";
    let seen = format!("length {}, package bridge-integrations, home none", TOKEN.len());
    let expect = format!("expect = [{{ result = 'env', contains = '{seen}' }}]");
    let record = trial().run(&format!("{SERVER}{keys}\n{}{expect}", calling("env", ""))).await;
    assert_ends(&record, Outcome::Passed, "");
    assert!(!json!(record).to_string().contains(TOKEN));
}

#[tokio::test]
async fn one_process_serves_a_whole_run_and_ends_with_its_children() {
    let trial = trial();
    let record = trial.run(&format!("{SERVER}{}", calling("fork", ""))).await;
    assert_ends(&record, Outcome::Completed, "");
    assert_has(&record.conditions.health.expect("health").detail, &["shell 1", "2025-06-18"]);
    assert_eq!(record.leases.iter().map(|lease| &lease.kind).collect::<Vec<_>>(), ["mcp-process"]);
    assert_eq!(started(&trial).iter().map(is_running).collect::<Vec<_>>(), [false, false]);
}

#[tokio::test]
async fn a_server_that_hangs_and_ignores_signals_is_killed_on_cancel() {
    let (trial, bridge) = (trial(), Bridge::in_memory());
    let plan =
        trial.project(&format!("{SERVER}{}", calling("hang", ""))).plan("j").expect("a plan");
    let running = bridge.start(&plan).await.expect("a run");
    let hanging = async {
        while started(&trial).len() < 2 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), hanging).await.expect("the call arrives");
    running.cancel();
    assert_eq!(running.await.outcome, Some(Outcome::Interrupted));
    assert!(!started(&trial).iter().any(is_running));
}

#[tokio::test]
async fn a_crash_fails_the_run_and_is_quoted() {
    let record = trial().run(&format!("{SERVER}{}", calling("crash", ""))).await;
    assert_ends(&record, Outcome::Failed, "`crash` on the MCP server `sh`");
    assert_ends(&record, Outcome::Failed, "status 3; its standard error ends: out of cheese");
}

#[tokio::test]
async fn a_server_that_cannot_come_up_is_unfair_and_a_missing_one_is_our_error() {
    let (trial, job) = (trial(), calling("env", ""));
    let with = |command: &str| format!("integration = 'mcp'\nmcp.command = [{command}]\n{job}");
    let broken = trial.run(&with("'sh', '-c', 'echo no config >&2; exit 1'")).await;
    assert_ends(&broken, Outcome::Unfair, "no config");
    assert_ends(&trial.run(&with("'./absent'")).await, Outcome::Errored, "is not found");
}

#[tokio::test]
async fn a_grant_that_the_server_cannot_fill_is_an_error() {
    let record = trial().run(&format!("{SERVER}{}", calling("frok", ""))).await;
    assert_ends(&record, Outcome::Errored, "`fork`");
}

#[tokio::test]
async fn a_sweep_ends_what_bears_the_label_and_spares_a_reused_id() {
    let sleeper = |label: &str| -> Child {
        let mut command = Command::new("sleep");
        command.arg("60").env("BRIDGE_LEASE", label).process_group(0).spawn().expect("sleep")
    };
    let (trial, bridge, run) = (trial(), Bridge::in_memory(), Handle::random());
    let key = format!("bridge-{run}-1");
    let (mut orphan, mut stranger) = (sleeper(&key), sleeper(&format!("{key}0")));
    let mut place = Place::default();
    place.integration = "mcp".to_owned();
    let mut marker = Marker::new(&key, run, "mcp-process", place, bridge.now());
    (marker.id, marker.confirmed) = (stranger.id().into(), true);
    marker.problem = Some("its run is dead".to_owned());
    bridge.store().mark(&marker).await.expect("a marker");

    bridge.sweep(&[trial.project(SERVER)]).await.expect("a sweep");

    let spared = stranger.try_wait().expect("its state").is_none();
    _ = (stranger.kill(), stranger.wait());
    assert!(spared);
    assert_eq!(orphan.wait().expect("its end").signal(), Some(9));
    assert_eq!(bridge.leases().await.expect("the ledger"), []);
}
