use bridge_testkit::demo::Defect;

use crate::support::Office;

#[test]
fn the_demo_needs_nothing_and_prints_findings_with_their_trails() {
    let demo = Office::new(&[]).bridge("demo").exits(0);
    let demo = demo.tells("Defects: 12.").tells("Credentials left in the product: 0");
    demo.prints("Rights: clerk as staff").prints(r#"called search(q="globx")"#);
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
