//! What users wrote and stored with a release. Later releases must pass these tests with the files
//! in `0.1` and `program.rs` unchanged; a new release adds a folder.

mod program;

use bridge_core::Value;

use crate::support::{Office, repository};

fn office() -> Office {
    let office = Office::new(&[]);
    let release = repository("bridge-cli/tests/it/released/0.1/.");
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
    let office = office();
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

#[test]
fn its_history_imports_whole() {
    let office = office();
    office.bridge("import history.jsonl").exits(0);
    let records =
        |store| office.bridge(&format!("export --format jsonl --store {store}")).exits(0).lines();
    let closed =
        Vec::from_iter(records("store").into_iter().filter(|run| !run["outcome"].is_null()));
    assert!(closed.len() > 5);
    assert_eq!(records(".bridge"), closed);
}

#[test]
fn its_project_runs_and_adds_to_its_store() {
    let office = office();
    office.write("bridge.toml", &office.read("bridge.toml"));
    office.bridge("check").exits(0);
    office.bridge("run ask-terms write-guide --store store --config settings.toml").exits(0);
}

#[test]
fn what_a_later_release_wrote_is_refused_and_left_alone() {
    let office = office();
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
