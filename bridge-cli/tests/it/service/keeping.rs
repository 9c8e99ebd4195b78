//! Accepted means kept.

use bridge_core::json;
use bridge_testkit::demo::Defect;
use rustix::process::Signal;

use super::answers;
use crate::exits::LINGER;
use crate::support::{Office, eventually};

#[test]
fn a_full_queue_says_so_and_a_restart_closes_what_was_accepted() {
    let office = Office::demo(&[], LINGER);
    let server = office.serve(&[("BRIDGE_QUEUE", "5"), ("BRIDGE_PARALLELISM", "2")]);
    server.send("POST /api/runs", json!({ "job": "linger", "repeat": 6 }), 422);
    let runs = server.start(json!({ "job": "linger", "repeat": 5, "parallelism": 5 }));
    assert!(
        answers(server.call("POST /api/runs").json(&json!({ "job": "linger" })), 429)
            .header("retry-after")
            .is_some()
    );
    eventually("two are at work", || office.helpdesk.live_tokens().len() == 2);

    answers(server.call(&format!("POST /api/runs/{}/cancel", runs[4])), 202);
    assert_eq!(server.ended(&runs[4])["turns"], 0);
    assert_eq!(office.helpdesk.live_tokens().len(), 2);

    drop(server);
    let server = office.serve(&[]);
    assert!(runs[..4].iter().all(|run| server.ended(run)["reason"] == "its process died"));
    assert!(office.helpdesk.live_tokens().is_empty());
}

#[test]
fn a_key_makes_a_request_safe_to_repeat_even_after_a_restart() {
    let office = Office::demo(&[], "");
    let server = office.serve(&[]);
    let send = |server: &super::Server, job, status| {
        answers(
            server
                .call("POST /api/runs")
                .header("idempotency-key", "k")
                .json(&json!({ "job": job })),
            status,
        )
        .value()
    };
    let first = std::thread::scope(|scope| {
        [(); 6]
            .map(|()| scope.spawn(|| send(&server, "ask-terms", 202)))
            .map(|one| one.join().unwrap())
    });
    drop(server);
    let server = office.serve(&[]);
    assert_eq!(first.to_vec(), vec![send(&server, "ask-terms", 202); 6]);
    send(&server, "search-vendor", 409);
    assert_eq!(server.get("/api/runs").as_array().unwrap().len(), 1);
}

#[test]
fn sigterm_drains_gives_back_and_reports() {
    let brief = LINGER.replace("linger", "brief").replace("10m", "500ms");
    let office = Office::demo(&[], &format!("{LINGER}\n{brief}"));
    let server = office.serve(&[("BRIDGE_DRAIN", "5s")]);
    let runs = ["brief", "linger"].map(|job| json!(server.start_job(job)));
    server.process.signal(Signal::TERM);
    eventually("it is not ready", || {
        crate::support::block_on(server.bare("GET /readyz").fetch()).unwrap().status() == 503
    });
    server.send("POST /api/runs", json!({ "job": "brief" }), 503);
    server.process.wait().exits(0).tells("Every run that was accepted has its outcome");
    assert_eq!(runs.map(|run| office.show(&run)["outcome"].take()), ["completed", "interrupted"]);
    assert!(office.helpdesk.live_tokens().is_empty());
}

#[test]
fn the_roster_is_worked() {
    let office = Office::demo(&[], &(LINGER.replace("10m", "1ms") + "\nevery = '100ms'"));
    let server = office.serve(&[]);
    eventually("it has run thrice", || {
        server.get("/api/stats?job=linger")["runs"].as_u64() > Some(2)
    });
}

#[test]
fn a_history_moves_between_stores_and_a_damaged_one_is_refused() {
    let office = Office::demo(Defect::ALL.as_ref(), "");
    office.bridge("run search-with-typo ask-terms --repeat 2").exits(1);
    let finding = office.bridge("journal --json").column("id").remove(0);
    office.bridge(&format!("journal dismiss {finding}")).exits(0);
    office.bridge("export --out history").exits(0);
    office.bridge("import history --store other").exits(0).tells("Runs added: 4");
    office.bridge("import history --store other").exits(0).tells("Already here: 4");
    for command in ["export --format jsonl", "journal --json"] {
        assert_eq!(
            office.bridge(command).exits(0).out,
            office.bridge(&format!("{command} --store other")).out
        );
    }
    let whole = office.read("history");
    for (text, words) in [
        (&whole[..whole.len() - 6], "cut short"),
        (&whole.replacen(":2}", ":3}", 1), "upgrade Bridge"),
        ("{}", "line 1 is no part"),
    ] {
        office.write("damaged", text);
        office.bridge("import damaged --store third").exits(2).tells(words);
    }
}
