//! What users wrote and stored with a release. Later releases must pass these tests with the files
//! in `0.1`, `0.2` and `program.rs` unchanged; a new release adds a folder.

mod program;

use bridge_core::Value;

use crate::support::{Ended, Office, repository};

const RELEASES: [&str; 2] = ["0.1", "0.2"];

fn office(release: &str) -> Office {
    let office = Office::new(&[]);
    let release = repository(&format!("bridge-cli/tests/it/released/{release}/."));
    assert!(office.program("cp").arg("-R").arg(release).arg(".").status().unwrap().success());
    office
}

/// A later release may add keys, and nothing else.
#[track_caller]
fn assert_kept(then: &Value, now: &Value) {
    match (then, now) {
        (Value::Object(then), _) => {
            then.iter().for_each(|(key, then)| assert_kept(then, &now[key]))
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).for_each(|(then, now)| assert_kept(then, now));
        }
        _ => assert_eq!(then, now),
    }
}

#[test]
fn its_store_reads_as_it_did() {
    for office in RELEASES.map(office) {
        let answers: serde_json::Map<_, _> =
            serde_json::from_str(&office.read("answers.json")).unwrap();
        assert!(answers.len() >= 4);
        for (command, then) in &answers {
            assert_kept(
                then,
                &office.bridge(&format!("{command} --store store")).exits(0).lines().into(),
            );
        }
        office.bridge("report --store store --out report.html").exits(0);
    }
}

#[test]
fn its_history_imports_whole() {
    for office in RELEASES.map(office) {
        office.bridge("import history.jsonl").exits(0);
        let records = |store| {
            office.bridge(&format!("export --format jsonl --store {store}")).exits(0).lines()
        };
        let closed =
            Vec::from_iter(records("store").into_iter().filter(|run| !run["outcome"].is_null()));
        assert!(closed.len() > 5);
        assert_eq!(records(".bridge"), closed);
    }
}

#[test]
fn its_history_brings_the_decisions_and_the_undo_that_is_held() {
    let office = office("0.2");
    office.bridge("import history.jsonl").exits(0);
    let journal = office.bridge("journal --json").exits(0);
    assert_eq!(journal.column("status"), ["accepted", "dismissed", "fixed"]);
    assert_eq!(journal.lines(), office.bridge("journal --json --store store").lines());
    assert_eq!(office.bridge("leases --json").exits(0).column("kind"), ["undo"]);
}

/// A command of 0.2's project, which takes its address from the environment.
fn on_notes(office: &Office, line: &str) -> Ended {
    office.command(line).env("NOTES_ADDRESS", office.helpdesk.address()).output().unwrap().into()
}

#[test]
fn its_scenarios_run_and_replay() {
    let office = office("0.2");
    on_notes(&office, "check").exits(0);
    let jobs = "share-and-take-back two-edits demoted describe-folder name-folder";
    let runs = on_notes(&office, &format!("run {jobs} --json")).exits(0);
    assert_eq!(runs.lines().len(), 5);

    // The witness of a leak that this helpdesk does not have.
    on_notes(&office, "replay T49N0ANE --store store").exits(0);
}

#[test]
fn an_exploration_goes_on_from_what_it_had_learned() {
    let office = office("0.2");
    office.bridge("import history.jsonl").exits(0);
    for store in ["store", ".bridge"] {
        on_notes(&office, &format!("run look-around --seed 1 --store {store}")).exits(0);
        let history = office.bridge(&format!("export --store {store}")).exits(0).lines();
        let learned = history.iter().find(|line| line["document"]["shelf"] == "learned").unwrap();
        // What cannot be read is learned again without a word, and the count would start over.
        assert_eq!(learned["document"]["value"]["knowledge"]["explorations"], 2);
    }
}

#[test]
fn its_project_runs_and_adds_to_its_store() {
    let office = office("0.1");
    office.write("bridge.toml", &office.read("bridge.toml"));
    office.bridge("check").exits(0);
    office.bridge("run ask-terms write-guide --store store --config settings.toml").exits(0);
}

#[test]
fn what_a_later_release_wrote_is_refused_and_left_alone() {
    let office = office("0.1");
    let mut database = std::fs::read(office.path("store/bridge.db")).unwrap();
    // The last byte of SQLite's `user_version`.
    database[63] = 200;
    std::fs::write(office.path("store/bridge.db"), &database).unwrap();
    office.bridge("runs --store store").tells("200").tells("upgrade Bridge");
    assert_eq!(std::fs::read(office.path("store/bridge.db")).unwrap(), database);

    office.write("later.jsonl", "{\"bridge_history\":200}\n");
    office.bridge("import later.jsonl").tells("200").tells("upgrade Bridge");
    for file in ["helpdesk.toml", "bridge.toml", "settings.toml"] {
        office.write(file, &format!("format = 200\n{}", office.read(file)));
        office.bridge("check --config settings.toml").exits(2).tells(file).tells("200");
    }
}
