//! Accounts, roles and tokens.

use bridge_core::capability::Identity;
use bridge_core::lease::Lease;
use bridge_core::{Actor, Bridge, Outcome, Project, Secret, SecretRef, Value, json};
use bridge_integrations::client::Method;
use bridge_integrations::gitea::Gitea;

use super::{run, tokens};
use crate::forge::{Forge, ask, each, get, send};

const FILING: &str = r#"
    actors.clerk = { role = "write", permit = ["create_issue"] }
    [jobs.file]
    actor = "clerk"
    errand = "Open an issue."
    grant = ["create_issue"]
    script = [{ call = "create_issue", args = { title = "Late invoice" } }]
    expect = [{ result = "create_issue", path = "$.title", equals = "Late invoice" }]"#;

async fn exists(login: &str) -> bool {
    ask(Method::GET, &format!("users/{login}"), Value::Null).await.status() != 404
}

async fn access(forge: &Forge, actor: &str) -> Value {
    forge.get(&format!("collaborators/{}/permission", forge.login(actor))).await["permission"]
        .take()
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn revoking_one_runs_token_leaves_the_others_alive() {
    let (forge, bridge) = (Forge::new().await, Bridge::in_memory());
    let project = forge.project(FILING);
    let (first, second) = (bridge.probe(&project), bridge.probe(&project));
    let who = first.identify("clerk").await.unwrap();
    let ended = first.issue(&who).await.unwrap().unwrap();
    let alive = second.issue(&who).await.unwrap().unwrap();
    let status = async |lease: &Lease| {
        let visit = second.site().visit(who.clone(), lease.secret.clone());
        let tools = project.integration().tools().unwrap();
        tools.call(&visit, "search_issues", &Default::default()).await.unwrap().status
    };

    first.finish().await;

    assert_eq!((status(&ended).await, status(&alive).await), (Some(401), Some(200)));
    assert_eq!(tokens(&who.login).await, [alive.key]);
    let credentials = project.integration().credentials().unwrap();
    credentials.revoke(second.site(), &ended).await.expect("revoking again is no fault");
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn first_runs_of_one_actor_at_once_share_one_account() {
    let forge = Forge::new().await;
    let project = forge.project(FILING);
    // A bridge each, as separate processes would have.
    let bridges = [(); 4].map(|()| Bridge::in_memory());
    let runs = bridges.iter().map(|bridge| run(bridge, &project, "file", Outcome::Passed));

    futures::future::join_all(runs).await;

    assert_eq!(each(&forge.get("issues").await, "/user/login"), vec![forge.login("clerk"); 4]);
    assert!(tokens(&forge.login("clerk")).await.is_empty());
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn access_follows_the_role_and_a_team_cannot_add_to_it() {
    let (forge, bridge) = (Forge::new().await, Bridge::in_memory());
    let identify = async |role: &str| {
        let project = forge.project("").with_actor("clerk", Actor::new().role(role));
        bridge.probe(&project).identify("clerk").await
    };
    for role in ["write", "read", "write", "none"] {
        identify(role).await.unwrap();
        assert_eq!(access(&forge, "clerk").await, role);
    }

    let owners = &get(&format!("orgs/{}/teams", forge.org)).await[0]["id"];
    send(Method::PUT, &format!("teams/{owners}/members/{}", forge.login("clerk")), json!({})).await;

    assert!(identify("read").await.unwrap_err().to_string().contains("team"));
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_persons_account_of_the_same_name_is_neither_used_nor_retired() {
    let (forge, bridge) = (Forge::new().await, Bridge::in_memory());
    let (project, login) = (forge.project(FILING), forge.login("clerk"));
    let email = format!("{login}@acme.example");
    let person = json!({ "username": login, "email": email, "password": "Their-0wn-password" });
    send(Method::POST, "admin/users", person).await;

    let record = run(&bridge, &project, "file", Outcome::Errored).await;
    let (retire, who) = (project.integration().retire(), Identity::new(&forge.org, "clerk", None));
    let retired = retire.unwrap().retire(bridge.probe(&project).site(), &who).await;

    assert!(record.reason.unwrap().contains("not marked as synthetic"));
    assert!(retired.is_err() && exists(&login).await);
    assert_eq!(access(&forge, "clerk").await, "none");
    assert!(record.leases.is_empty() && tokens(&login).await.is_empty());
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn retiring_removes_the_account_and_keeps_its_work() {
    let (forge, bridge) = (Forge::new().await, Bridge::in_memory());
    let project = forge.project(FILING);
    run(&bridge, &project, "file", Outcome::Passed).await;

    let retired = bridge.retire(&project).await.unwrap();

    assert_eq!(retired.iter().map(|one| &one.problem).collect::<Vec<_>>(), [&None]);
    assert!(!exists(&forge.login("clerk")).await);
    assert_eq!(each(&forge.get("issues").await, "/title"), ["Late invoice"]);
    run(&bridge, &project, "file", Outcome::Passed).await;
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_wrong_password_or_repository_is_our_error_and_makes_no_account() {
    let (forge, bridge) = (Forge::new().await, Bridge::in_memory());
    let right = forge.project(FILING);
    let wrong_password = right.clone().with_secret("admin_password", Secret::new("not-this-one"));
    let nowhere = Gitea::new("acme/nowhere").unwrap().into_integration();
    let wrong_repo = Project::new(&forge.org, nowhere, right.address())
        .with_secret("admin_user", SecretRef::env("GITEA_ADMIN_USER"))
        .with_secret("admin_password", SecretRef::env("GITEA_ADMIN_PASSWORD"))
        .with_actor("clerk", right.actor("clerk").unwrap().clone())
        .with_job(right.job("file").unwrap().clone());

    for (project, expected) in [(wrong_password, "401"), (wrong_repo, "no repository")] {
        let reason = run(&bridge, &project, "file", Outcome::Errored).await.reason.unwrap();
        assert!(reason.contains(expected), "{reason}");
    }
    assert!(!exists(&forge.login("clerk")).await);
}
