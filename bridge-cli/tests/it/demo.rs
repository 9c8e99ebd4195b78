use bridge_testkit::demo::{Defect, NOTES_MANIFEST, NOTES_PROJECT};

use crate::support::Office;

#[test]
fn the_demo_needs_nothing_and_prints_findings_with_their_trails() {
    let demo = Office::new(&[]).bridge("demo").exits(0);
    let demo = demo.tells("Defects: 12.").tells("Credentials left in the product: 0");
    let demo = demo.prints("Rights: clerk as staff").prints(r#"called search(q="globx")"#);

    let (_, summary) = demo.err.split_once("\nSummary").unwrap();
    assert!(summary.lines().count() < 24, "{summary}");
    assert!(summary.lines().all(|line| line.chars().count() <= 80), "{summary}");
    let (_, explored) = summary.split_once("By exploring").unwrap();
    assert!(explored.contains("leak: "), "{summary}");
}

#[test]
fn each_defect_is_found_as_one_finding_however_often_it_shows() {
    let mut jobs = Vec::new();
    for defect in Defect::ALL {
        let office = Office::demo(&[defect], "");
        office.bridge("run --repeat 2 --parallelism 8").exits(1);
        let mut findings = office.bridge("journal --json").exits(0).lines();
        findings.retain(|finding| finding["diagnosis"] == "defect");
        assert_eq!(findings.len(), 1, "{defect:?}: {findings:#?}");
        assert_eq!(findings[0]["runs"].as_array().unwrap().len(), 2);
        jobs.push(findings[0]["job"].to_string());
    }
    jobs.sort();
    jobs.dedup();
    assert_eq!(jobs.len(), Defect::ALL.len());
}

#[test]
fn a_thousand_runs_on_the_sound_product_give_no_defect() {
    let office = Office::demo(&[], "");
    let runs = office.bridge("run --repeat 53 --parallelism 32 --seed 1 --json").exits(3).lines();
    assert!(runs.len() >= 1000);
    let mut diagnoses = office.bridge("journal --json").column("diagnosis");
    diagnoses.sort();
    assert_eq!(diagnoses, ["refuted", "unverified"]);
    assert!(office.helpdesk.live_tokens().is_empty());
}

const TWO_EDITS: &str = r#"
    [jobs.two-edits]
    actor = "ann"
    errand = "Edit one version of a note at the same moment as Bob."
    grant = ["create_note", "edit_note", "share"]
    with = { bob = ["edit_note"] }

    [[jobs.two-edits.script]]
    call = "create_note"
    args = { title = "Plan" }
    save = { note = "$.id" }

    [[jobs.two-edits.script]]
    call = "share"
    args = { id = "{{saved.note}}", user = "{{actors.bob.login}}" }

    [[jobs.two-edits.script]]
    together = [
      { call = "edit_note", args = { id = "{{saved.note}}", version = 1, title = "Ann's" } },
      { as = "bob", call = "edit_note", args = { id = "{{saved.note}}", version = 1, title = "Bob's" } },
    ]
    statuses = [200, 412]
"#;

#[test]
fn two_edits_together_show_the_lost_update_at_least_19_times_in_20() {
    let office = Office::new(&[]);
    office.write("notes.toml", NOTES_MANIFEST);
    office.write("bridge.toml", &format!("{NOTES_PROJECT}{TWO_EDITS}"));
    office.bridge("run --repeat 20").exits(0);
    office.helpdesk.set_defect(Defect::LostUpdate, true);
    let outcomes = office.bridge("run --repeat 20 --json").exits(1).column("outcome");
    assert!(outcomes.iter().filter(|outcome| *outcome == "failed").count() >= 19, "{outcomes:?}");
}
