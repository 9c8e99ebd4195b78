//! Two actors on the real Gitea's pages.

use bridge_core::json;
use bridge_integrations::client::Method;

use super::super::says;
use crate::support::{gitea, setting};

#[test]
#[ignore = "needs .ci/live browser"]
fn one_actor_files_an_issue_with_a_label_and_a_file_and_another_is_refused_it() {
    let office = gitea::office("scenario");
    let label = json!({ "name": "urgent", "color": "#cc0000" });
    gitea::api(Method::POST, "repos/scenario/handbook/labels", label);
    let project = include_str!("gitea_scenario.toml");
    office.write("bridge.toml", &project.replace("http://127.0.0.1:3300", &setting("GITEA_URL")));
    office.write("password", "Staff-password-1!");
    office.write("invoice.txt", "Globex, 1200");
    let record = office.record("file-an-issue", 0);
    says(&record["leases"], "page sign-in");

    let issues = gitea::api(Method::GET, "repos/scenario/handbook/issues", json!({}));
    assert_eq!(issues[0]["labels"][0]["name"], "urgent");
    assert_eq!(issues[0]["assets"][0]["name"], "invoice.txt");
    assert!(!office.stored().contains("Staff-password-1!"));
}
