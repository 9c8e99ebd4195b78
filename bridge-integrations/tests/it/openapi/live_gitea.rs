//! Gitea's own Swagger file, against the real Gitea: `.ci/live gitea`.

use bridge_core::check::result;
use bridge_core::{Actor, Bridge, Job, Outcome, Project, Script, json};
use bridge_integrations::openapi::{Filter, import};

use super::load;
use crate::forge::{Forge, each, setting};

#[tokio::test]
#[ignore = "needs Gitea"]
async fn the_manifest_from_giteas_swagger_file_loads_and_its_tools_work() {
    let (forge, bridge) = (Forge::new().await, Bridge::in_memory());
    let source = format!("{}/swagger.v1.json", setting("GITEA_URL"));
    let gitea = import(&source, &Filter::new()).await.unwrap();
    assert_eq!((gitea.tools.len(), &*gitea.left_out), (467, &[][..]));

    let probe = bridge.probe(&forge.project("actors.clerk.role = 'write'"));
    let lease = probe.issue(&probe.identify("clerk").await.unwrap()).await.unwrap().unwrap();
    let clerk = Actor::new().credential(lease.secret.unwrap());
    let project = Project::new("generated", load(&gitea), gitea.address.as_ref().unwrap());
    let calls = [
        ("issueCreateIssue", json!({ "title": "Late & \"lost\"" })),
        ("issueCreateComment", json!({ "index": 1, "body": "Chased." })),
        ("issueEditIssue", json!({ "index": 1, "state": "closed" })),
        ("issueCreateIssueAttachment", json!({ "index": 1, "attachment": "Net 30" })),
        ("issueListIssues", json!({ "state": "closed", "limit": 5 })),
        ("repoCreateFile", json!({ "filepath": "notes/a b.md", "content": "TmV0IDMw" })),
        ("repoGetRawFile", json!({ "filepath": "notes/a b.md" })),
    ];
    let tools = calls.each_ref().map(|(tool, _)| *tool);
    let script = calls.into_iter().fold(Script::new(), |script, (tool, mut args)| {
        (args["owner"], args["repo"]) = (json!(forge.org), json!("handbook"));
        script.call(tool, args)
    });
    let job = Job::new("clerk", "File and close an issue.")
        .grant(tools)
        .agent(script)
        .expect(result("issueListIssues").path("$[*].title").equals(json!(["Late & \"lost\""])))
        .expect(result("repoGetRawFile").equals("Net 30"));

    let unpermitted = project.clone().with_actor("clerk", clerk.clone());
    assert!(unpermitted.define(job.clone()).is_err());
    let plan = project.with_actor("clerk", clerk.permit(tools)).define(job).unwrap();
    let record = bridge.record(bridge.run(&plan).await.unwrap().handle).await.unwrap();

    assert_eq!(record.outcome, Some(Outcome::Passed), "{record}");
    assert_eq!(each(&forge.get("issues/1/comments").await, "/body"), ["Chased."]);
    assert_eq!(each(&forge.get("issues/1/assets").await, "/name"), ["file.txt"]);
}
