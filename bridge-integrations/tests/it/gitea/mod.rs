//! The `gitea` integration: what needs no server, and against a stand-in what a real one never does.

mod live_gitea;

use axum::http::{StatusCode, Uri};
use axum::{Json, Router};
use bridge_core::capability::{Actors, Args, Credentials, Identity, Oracle, Site, Target};
use bridge_core::file::Section;
use bridge_core::lease::Lease;
use bridge_core::{Blame, Project, Secret, Value, json};
use bridge_integrations::gitea::Gitea;
use bridge_integrations::registry;

use crate::forge::each;

const SAMPLE: &str = include_str!("../../../../examples/projects/gitea.toml");

/// Why the sample is refused after one edit.
fn refusal(from: &str, to: &str) -> String {
    let file = Section::parse("gitea.toml", SAMPLE.replacen(from, to, 1)).unwrap();
    let plan = Project::read(&file, &registry()).and_then(|project| project.plan("file-invoice"));
    plan.map(drop).unwrap_err().to_string()
}

async fn stand_in(answer: fn(&Uri) -> (StatusCode, Value)) -> (Gitea, Site) {
    let router = Router::new().fallback(async move |uri: Uri| {
        let (status, body) = answer(&uri);
        (status, Json(body))
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let site = Site::new(&format!("http://{}", listener.local_addr().unwrap()))
        .with_secret("admin_user", Secret::new("root"))
        .with_secret("admin_password", Secret::new("hunter22"));
    tokio::spawn(async { axum::serve(listener, router).await });
    (Gitea::new("acme/handbook").unwrap(), site)
}

fn clerk() -> Identity {
    Identity::new("acme", "clerk", Some("write"))
}

#[test]
fn what_gitea_cannot_do_is_refused_when_the_job_is_defined() {
    for (from, to, expected) in [
        (r#"grant = ["create_issue"]"#, r#"grant = ["conversation.say"]"#, "does not have"),
        (r#"role = "write""#, r#"role = "owner""#, "owner"),
        ("acme/handbook", "handbook", "OWNER/NAME"),
        ("acme/handbook", "acme/..", "OWNER/NAME"),
        ("repo =", "repos =", "`repo`"),
        (":3300", ":3300/api/v1", "without `/api/v1`"),
    ] {
        let refusal = refusal(from, to);
        assert!(refusal.contains(expected), "{to}: {refusal}");
    }
}

#[test]
fn a_path_cannot_lead_out_of_the_repository() {
    let gitea = Gitea::new("acme/handbook").unwrap().into_integration();
    let (tools, catalog) = (gitea.tools().unwrap(), gitea.tools().unwrap().catalog());
    let read_file = catalog.fixed().unwrap().iter().find(|tool| tool.name == "read_file").unwrap();
    let check =
        |path: &str| tools.validate(read_file, json!({ "path": path }).as_object().unwrap());
    assert!(check("docs/a..b.md").is_ok());
    assert!(check("docs/../../other/raw/README.md").is_err());
}

#[tokio::test]
async fn a_server_that_fails_its_own_checks_is_down() {
    let (gitea, site) = stand_in(|_| (StatusCode::OK, json!({ "status": "fail" }))).await;
    assert!(!gitea.health(&site).await.unwrap().up);
}

#[tokio::test]
async fn the_oracle_does_not_take_a_missing_repository_for_an_empty_one() {
    let (gitea, site) = stand_in(|_| (StatusCode::NOT_FOUND, json!({}))).await;
    assert!(gitea.ask(&site, &clerk(), "issues", &Args::new()).await.is_err());
}

#[tokio::test]
async fn the_oracle_reads_short_and_overlapping_pages_to_their_end() {
    let (gitea, site) = stand_in(|uri| {
        let numbers = match uri.query().unwrap().rsplit_once("page=").unwrap().1 {
            "1" => vec![3, 2],
            "2" => vec![2, 1],
            _ => vec![],
        };
        let issue = |number| {
            json!({ "id": number, "number": number, "title": "", "body": "", "state": "open",
                    "user": { "login": "ann" }, "html_url": "" })
        };
        (StatusCode::OK, numbers.into_iter().map(issue).collect())
    })
    .await;
    let issues = gitea.ask(&site, &clerk(), "issues", &Args::new()).await.unwrap();
    assert_eq!(each(&issues, "/number"), [1, 2, 3]);
}

#[tokio::test]
async fn a_token_in_an_unexpected_answer_is_not_quoted() {
    let (gitea, site) = stand_in(|_| (StatusCode::CREATED, json!({ "token": "s3cret" }))).await;
    let fault = gitea.issue(&site, &Lease::new("key", clerk())).await.unwrap_err();
    assert!(fault.may_have_acted() && !fault.to_string().contains("s3cret"), "{fault}");
}

#[tokio::test]
async fn a_marked_account_that_was_made_an_administrator_is_not_used() {
    let (gitea, site) = stand_in(|_| {
        let email = format!("{}@synthetic.invalid", clerk().login);
        (StatusCode::OK, json!({ "id": 7, "email": email, "is_admin": true }))
    })
    .await;
    assert_eq!(gitea.find(&site, &clerk()).await.unwrap_err().blame(), Blame::Ours);
}
