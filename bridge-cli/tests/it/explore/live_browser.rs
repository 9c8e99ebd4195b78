//! Exploring the demo's pages: `.ci/live browser`.

use bridge_testkit::demo::Defect;

use super::{defects, notes};

const BROWSER: &str = r#"
    [devices.browser]
    sign_in = { cookie = "token" }
    settle = "100ms""#;

#[test]
#[ignore = "needs .ci/live browser"]
fn a_leak_and_a_script_error_on_the_pages_are_found_and_their_witnesses_pass_once_fixed() {
    let planted = [Defect::RecentNotesLeak, Defect::NoteScriptError];
    let office = notes(&planted, BROWSER);
    office.bridge("explore --requests 1200 --seed 1").exits(1);
    let found = ["crash", "leak"].map(|kind| (kind.to_owned(), "device.open".to_owned()));
    assert_eq!(defects(&office), found);
    assert!(office.helpdesk.live_tokens().is_empty());

    for defect in planted {
        office.helpdesk.set_defect(defect, false);
    }
    for finding in office.bridge("journal --json").lines() {
        office.bridge(&format!("replay {}", finding["runs"][0].as_str().unwrap())).exits(0);
    }
}

#[test]
#[ignore = "needs .ci/live browser"]
fn the_sound_pages_give_no_finding() {
    let office = notes(&[], BROWSER);
    office.bridge("explore --requests 1200 --seed 2").exits(0).prints("kinds were opened");
    assert!(office.bridge("journal --json").lines().is_empty());
}
