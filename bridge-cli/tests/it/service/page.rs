//! The routes behind the page.

use bridge_core::{Value, json};
use bridge_testkit::demo::{Defect, NOTES_MANIFEST, NOTES_PROJECT, PROJECT};

use crate::support::Office;

#[test]
fn a_finding_is_decided_and_its_regression_job_fails_until_the_product_is_fixed() {
    let office = Office::demo(&[Defect::StrictSearch], "");
    office.bridge("run search-with-typo").exits(1);
    let server = office.serve(&[]);
    let path = format!("/api/journal/{}", server.get("/api/journal")[0]["id"].as_str().unwrap());
    let decide = format!("POST {path}/decision");
    for status in ["accepted", "dismissed", "fixed", "open"] {
        let decided = server.send(&decide, json!({ "status": status, "note": "Typo" }), 200);
        assert_eq!((&decided["status"], &decided["note"]), (&json!(status), &json!("Typo")));
        assert_eq!(office.bridge("journal --json").line(), decided);
    }
    server.send(&decide, json!({ "status": "reopened" }), 422);
    server.send(&decide, json!({ "status": "open", "note": "x".repeat(2001) }), 422);
    server.send("POST /api/journal/unknown/decision", json!({ "status": "open" }), 404);

    let exported = server.get(&format!("{path}/regression"));
    office.write("bridge.toml", &format!("{PROJECT}\n{}", exported["toml"].as_str().unwrap()));
    let run = format!("run {}", exported["job"].as_str().unwrap());
    office.bridge(&run).exits(1);
    office.helpdesk.set_defect(Defect::StrictSearch, false);
    office.bridge(&run).exits(0);
}

#[test]
fn a_search_reaches_the_oldest_run_and_comes_in_pages() {
    let office = Office::demo(&[Defect::StrictSearch], "");
    let oldest = office.bridge("run search-with-typo --json").column("handle");
    office.bridge("run search-vendor --repeat 210 --parallelism 32").exits(0);
    let server = office.serve(&[]);
    let search = |body: Value| server.send("POST /api/search", body, 200);
    let handles = |page: &Value| -> Vec<String> {
        let runs = page["runs"].as_array().unwrap().iter();
        runs.map(|run| run["handle"].as_str().unwrap().to_owned()).collect()
    };
    for body in [
        json!({ "text": "TYPO clerk" }),
        json!({ "handles": oldest }),
        json!({ "outcome": "failed" }),
    ] {
        assert_eq!(handles(&search(body)), oldest);
    }
    assert_eq!(search(json!({ "outcome": "open" })), json!({ "runs": [], "more": false }));
    server.send("POST /api/search", json!({ "outcome": "green" }), 422);

    let (mut page, mut all) = (json!({ "more": true }), Vec::new());
    while page["more"] == true {
        page = search(json!({ "before": all.last() }));
        all.extend(handles(&page));
    }
    assert_eq!(all, office.bridge("runs --json --limit 300").column("handle"));
}

#[test]
fn two_projects_jobs_of_one_name_have_their_own_pass_rates() {
    let office = Office::demo(&[], "");
    office.write("other.toml", &PROJECT.replace("demo-helpdesk", "other"));
    office.bridge("run search-payday").exits(0);
    office.helpdesk.set_defect(Defect::RightsLeak, true);
    office.bridge("run search-payday --project other.toml").exits(1);
    let overview = office.serve(&[]).get("/api/overview");
    let jobs = overview["jobs"].as_array().unwrap().iter();
    let rates = Value::from_iter(jobs.map(|job| json!([job["project"], job["pass_rate"]])));
    assert_eq!(rates, json!([["demo-helpdesk", 1.0], ["other", 0.0]]));
    assert_eq!(overview["stats"]["runs"], 2);
}

#[test]
fn the_overview_has_the_latest_exploration_if_its_run_is_chosen() {
    let office = Office::new(&[]);
    office.write("notes.toml", NOTES_MANIFEST);
    office.write("bridge.toml", NOTES_PROJECT);
    let run = office.bridge("explore --requests 60 --seed 1 --json").exits(0).line();
    let server = office.serve(&[]);
    let exploration = &server.get("/api/overview")["explorations"][0];
    assert_eq!(exploration["run"], run["handle"]);
    assert_eq!(exploration["operations"].as_array().unwrap().len(), 28);
    assert_eq!(server.get("/api/overview?job=another")["explorations"], json!([]));
}
