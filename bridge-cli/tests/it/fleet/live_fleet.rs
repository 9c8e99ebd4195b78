//! `FLEET_RUNS` sets how many runs the long test has.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::json;
use rustix::process::Signal;

use super::{Fleet, MANIFEST, job};
use crate::devices::{says, steps};
use crate::support::{Process, eventually};

#[test]
#[ignore = "needs .ci/live fleet"]
fn runs_survive_killed_workers_and_a_restart_of_temporal_and_none_acts_twice() {
    let total = std::env::var("FLEET_RUNS").map_or(1000, |runs| runs.parse().unwrap());
    let mut fleet = Fleet::new(&[job("book", "200ms", "")]);
    let mut workers = [0, 1, 2].map(|number| fleet.worker(&format!("first-{number}"), ""));
    let mut sender = fleet.command(&format!("run --repeat {total} --parallelism 60 --json"));
    sender.stdout(std::fs::File::create(fleet.office.path("told")).unwrap());
    let sender = Process::from(sender);
    for (turn, share) in [10, 25, 40, 55, 70].into_iter().enumerate() {
        eventually("the runs go on", || fleet.booked() > total * 2 * share / 100);
        match turn {
            2 => fleet.restart_temporal(),
            _ => {
                workers[turn % 3].signal(Signal::KILL);
                workers[turn % 3] = fleet.worker(&format!("later-{turn}"), "");
            }
        }
    }
    sender.wait().exits(130);
    fleet.settles();
    let records = fleet.bridge("export --format jsonl").exits(0).lines();
    let mut outcomes = BTreeMap::new();
    records
        .iter()
        .for_each(|run| *outcomes.entry(run["outcome"].as_str().unwrap()).or_insert(0) += 1);
    println!("{outcomes:?}");
    assert_eq!((records.len(), fleet.office.read("told").lines().count()), (total, total));
    assert_eq!(Vec::from_iter(outcomes.into_keys()), ["completed", "interrupted"]);
    assert_eq!(fleet.tokens(), 0);
    let entries = fleet.ledger.lock().unwrap().entries.clone();
    // A token names its run, and a second episode would number its own alike.
    assert_eq!(HashSet::<_>::from_iter(&entries).len(), entries.len());
    assert!(entries.len() <= records.iter().map(|run| steps(run, "called").len()).sum());
}

#[test]
#[ignore = "needs .ci/live fleet"]
fn a_frozen_worker_that_wakes_cannot_act_and_its_run_is_tried_again_as_a_new_one() {
    let fleet = Fleet::new(&[job("book", "3s", "retries = 1")]);
    let frozen = fleet.worker("frozen", "");
    let sender = Process::from(fleet.command("run --json"));
    eventually("it has acted once", || fleet.booked() == 1);
    frozen.signal(Signal::STOP);
    let _other = fleet.worker("other", "");
    let retry = fleet.record(&sender.wait().exits(0).line());
    let first = fleet.record(&json!({ "handle": retry["errand"]["retry_of"] }));
    assert_eq!(
        (&first["outcome"], &steps(&first, "placed")[0]["worker"]),
        (&json!("interrupted"), &json!("frozen"))
    );
    assert_eq!((fleet.booked(), fleet.tokens()), (3, 0));

    frozen.signal(Signal::CONT);
    std::thread::sleep(Duration::from_secs(4));
    frozen.signal(Signal::TERM);
    frozen.wait().exits(0);
    assert_eq!((fleet.booked(), fleet.record(&first)), (3, first));

    fleet.settles();
    let mut histories = String::new();
    for workflow in fleet.ask("workflow list --output jsonl").exits(0).lines() {
        let [id, run] = ["workflowId", "runId"]
            .map(|key| workflow["execution"][key].as_str().unwrap().to_owned());
        let history = fleet
            .ask(&format!("workflow show --output json --workflow-id {id} --run-id {run}"))
            .exits(0)
            .out;
        let decoded = history.split('"').filter_map(|text| BASE64_STANDARD.decode(text).ok());
        histories.extend(
            decoded
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                .chain([history.clone()]),
        );
    }
    assert!(
        histories.contains(&format!(r#""run":{}"#, retry["handle"]))
            && !histories.contains("planted")
    );
}

#[test]
#[ignore = "needs .ci/live fleet"]
fn runs_go_to_a_worker_that_fits_or_say_why_not() {
    let fleet = Fleet::new(&[
        job("lab", "0s", "needs = ['lab']"),
        job("slow", "5s", ""),
        job("next", "0s", "after = 'slow'"),
        job("moon", "0s", "needs = ['moon']"),
    ]);
    fleet.bridge("run lab").exits(2).tells("no worker has joined the fleet");
    let _workers = [
        fleet.worker("plain", "--parallelism 1"),
        fleet.worker("fitted", "--has lab --parallelism 1"),
    ];
    for run in fleet.bridge("run lab --repeat 4 --json").exits(0).lines() {
        assert_eq!(steps(&fleet.record(&run), "placed")[0]["worker"], "fitted");
    }
    says(
        &fleet.bridge("run moon --json").exits(4).line()["reason"],
        "no worker has the project `p` and `moon`",
    );
    // The third waits for longer than the patience, and that is no reason to give it up.
    assert_eq!(
        fleet.bridge("run next --repeat 3 --parallelism 3 --json").exits(0).column("job"),
        ["slow", "slow", "slow", "next", "next", "next"]
    );

    let server = fleet.office.serve(&[("BRIDGE_CONFIG", "fleet.toml")]);
    assert_eq!(steps(&fleet.record(&server.ended(&server.start_job("lab"))), "placed").len(), 1);
    fleet.office.write("ledger.toml", &MANIFEST.replace("/entries/", "/other/"));
    says(
        &fleet.bridge("run lab --json").exits(4).line()["reason"],
        "its copy of the project is not the sender's",
    );
}

#[test]
#[ignore = "needs .ci/live fleet"]
fn a_cancel_reaches_a_running_episode_from_bridge_and_from_temporal() {
    let fleet = Fleet::new(&[job("linger", "10m", "")]);
    let _worker = fleet.worker("only", "");
    let runs = fleet.bridge("run --repeat 4 --detach --json").exits(0).column("handle");
    eventually("the first has acted", || fleet.booked() == 1);
    for run in [&runs[1], &runs[0]] {
        fleet.bridge(&format!("cancel {run}")).exits(0).prints("it was cancelled");
    }
    eventually("the third has acted", || fleet.booked() == 2);
    let batch =
        fleet.ask("workflow list --output jsonl --query WorkflowType='bridge.batch'").line();
    fleet
        .ask(&format!(
            "workflow cancel --workflow-id {}",
            batch["execution"]["workflowId"].as_str().unwrap()
        ))
        .exits(0);
    fleet.settles();
    assert_eq!(fleet.bridge("runs --json").column("reason"), ["it was cancelled"; 4]);
    assert_eq!((fleet.booked(), fleet.tokens()), (2, 0));
}

#[test]
#[ignore = "needs .ci/live fleet"]
fn the_roster_becomes_schedules_and_clean_up_goes_on_until_the_leases_are_back() {
    let fleet = Fleet::new(&[
        job("often", "0s", "every = '1s'"),
        job("timed", "0s", "schedule = '*/2 * * * * *'\ntime_zone = 'Europe/Prague'"),
        job("linger", "10m", ""),
    ]);
    let doomed = fleet.worker("doomed", "");
    for _ in 0..2 {
        fleet.bridge("shift --label v=1").exits(0);
    }
    let has_run = |job| {
        fleet
            .bridge(&format!("runs --job {job} --label v=1 --outcome completed --json"))
            .lines()
            .len()
            > 1
    };
    eventually("both have run twice", || has_run("often") && has_run("timed"));
    fleet.bridge("shift --end").exits(0);
    eventually("no schedule is left", || {
        !fleet.ask("schedule list").exits(0).out.contains("bridge")
    });
    fleet.settles();

    let booked = fleet.booked();
    let run = fleet.bridge("run linger --detach --json").line();
    eventually("it has acted", || fleet.booked() > booked);
    fleet.ledger.lock().unwrap().keeps_tokens = true;
    drop(doomed);
    let _other = fleet.worker("other", "");
    eventually("the clean-up insists", || {
        fleet.ask("workflow list").out.contains("bridge-give-back")
    });
    fleet.ledger.lock().unwrap().keeps_tokens = false;
    fleet.settles();
    assert_eq!(
        (fleet.tokens(), &fleet.record(&run)["leases"][0]["ending"]),
        (0, &json!("given_back"))
    );
}
