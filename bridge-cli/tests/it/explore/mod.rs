//! `bridge explore` on the demo's notes.

mod live_browser;
mod live_explore;

use bridge_testkit::demo::{Defect, NOTES_MANIFEST, NOTES_PROJECT};

use crate::support::Office;

fn notes(defects: &[Defect], more: &str) -> Office {
    let office = Office::new(defects);
    office.write("notes.toml", NOTES_MANIFEST);
    office.write("bridge.toml", &format!("{NOTES_PROJECT}\n{more}"));
    office
}

/// The kind and the tool of each defect in the journal.
fn defects(office: &Office) -> Vec<(String, String)> {
    let mut findings = office.bridge("journal --json").exits(0).lines();
    findings.retain(|finding| finding["diagnosis"] == "defect");
    let text = |value: &bridge_core::Value| value.as_str().unwrap().to_owned();
    let mut found: Vec<_> =
        findings.iter().map(|one| (text(&one["kind"]), text(&one["tool"]))).collect();
    found.sort();
    found
}

#[test]
fn each_planted_fault_is_one_defect_of_its_kind() {
    let office = notes(Defect::IN_NOTES, "");
    office.bridge("explore --requests 4000 --seed 1").exits(1).prints("LEAKED");
    let planted = [
        ("crash", "create_folder"),
        ("foreign-write", "edit_comment"),
        ("garbled", "_comment"),
        ("leak", "conversation.say"),
        ("leak", "list_shared"),
        ("leak", "search_notes"),
        ("lost-write", "edit_folder"),
        ("lost-write", "edit_note"),
        ("paging", "list_notes"),
        ("refused-write", "edit_note"),
        ("undead", "list_folder_notes"),
    ];
    let found = defects(&office);
    for (kind, tool) in planted {
        let count = found.iter().filter(|one| one.0 == kind && one.1.ends_with(tool)).count();
        assert_eq!(count, 1, "{kind} in {tool}: {found:?}");
    }
    assert!(office.helpdesk.live_tokens().is_empty());
}

#[test]
fn the_sound_product_gives_no_defect() {
    let office = notes(&[], "");
    let explored = office.bridge("explore --requests 1500 --seed 2").exits(0);
    explored.prints("Operations reached").prints("hidden").prints("the assistant gave");
    assert_eq!(defects(&office), []);
    assert!(office.bridge("leases --json").lines().is_empty());
}

#[test]
fn a_witness_fails_until_the_product_is_fixed() {
    let office = notes(&[Defect::OpenCommentEdit], "");
    office.bridge("explore --requests 800 --seed 1").exits(1);
    let findings = office.bridge("journal --json").lines();
    let finding = findings.iter().find(|one| one["kind"] == "foreign-write").unwrap();
    let replay = format!("replay {}", finding["runs"][0].as_str().unwrap());
    office.bridge(&replay).exits(1);
    office.helpdesk.set_defect(Defect::OpenCommentEdit, false);
    office.bridge(&replay).exits(0);
}

#[test]
fn a_job_explores_within_its_grant_and_the_projects_settings() {
    let job = r#"
        [explore]
        off = ["crash"]

        [jobs.look]
        actors = ["ann", "bob"]
        errand = "Explore the folders."
        grant = ["*_folder"]
        explore = { requests = 400 }"#;
    let office =
        notes(&[Defect::ApostropheCrash, Defect::UnsavedDescription, Defect::MangledEmoji], job);
    office.bridge("run look --seed 1").exits(1);
    assert_eq!(defects(&office), [("lost-write".into(), "edit_folder".into())]);
}

#[test]
fn an_unknown_kind_is_refused_with_those_that_there_are() {
    let office = notes(&[], "[explore]\noff = [\"leek\"]");
    office.bridge("explore").exits(2).tells("no rule finds `leek`").tells("leak");
}

#[test]
fn an_existing_account_is_refused_where_the_integration_makes_its_own() {
    let office = notes(&[], "[actors.real]\nrole = 'staff'\nlogin = 'root'\npermit = ['*']");
    office.bridge("explore").exits(2).tells("so an actor takes no `login`");
}

#[test]
fn a_misspelt_tool_to_skip_is_refused() {
    let office = notes(&[], "[explore]\nskip = [\"create_nite\"]");
    office.bridge("explore").exits(2).tells("did you mean `create_note`?");
}

#[test]
fn a_browser_that_does_not_start_is_named_and_the_tools_are_still_explored() {
    let office = notes(&[], "[devices.browser]\nprogram = \"./no-browser\"");
    let explored = office.bridge("explore --requests 400 --seed 1 --json").exits(0).line();
    assert!(explored["reason"].as_str().unwrap().contains("no page was opened: "), "{explored}");
}

#[test]
fn a_dismissed_defect_no_longer_fails_an_exploration() {
    let office = notes(
        &[Defect::UnsavedDescription],
        "[explore]\nskip = [\"conversation.say\"]\nlag = \"1s\"",
    );
    office.bridge("explore --requests 900 --seed 1").exits(1);
    for finding in office.bridge("journal --json").lines() {
        office.bridge(&format!("journal dismiss {}", finding["id"].as_str().unwrap())).exits(0);
    }
    office.bridge("explore --requests 900 --seed 1").exits(0).tells("has been dismissed");
}
