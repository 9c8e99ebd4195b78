use std::time::Duration;

use bridge_core::capability::{Args, Site};
use bridge_core::file::Section;
use bridge_core::lease::{Lease, Revocation};
use bridge_core::{Actor, Job, Project, Script, Secret, Setup, json};
use bridge_integrations::manifest;
use bridge_testkit::{Bench, Result};

use super::{HEAD, ann, shop};
use crate::support::{Stub, answer, json_answer};

#[tokio::test]
async fn a_cookie_login_serves_the_actor_and_no_secret_is_recorded() -> Result {
    let stub = Stub::start(|seen| match seen.line.as_str() {
        "POST /login" => answer(
            302,
            &["location: /", "set-cookie: a=b", "set-cookie: sid=c00kie-jar; Path=/"],
            "",
        ),
        "POST /logout" => answer(302, &["location: /"], ""),
        _ => json_answer(200, json!(["c00kie-jar", "cm9vdDpodW50ZXIy"])),
    });
    let shop = shop(
        "secrets.pw = 'A password.'
        headers.admin.Authorization = { basic = 'root:{{secrets.pw}}' }
        headers.actor.Cookie = 'sid={{credential}}'
        credentials.issue = { post = '/login', cookie = 'sid' }
        credentials.revoke = { post = '/logout', headers.Cookie = 'sid={{credential}}' }
        tools.t.get = '/x'",
    );
    let project = Project::new("acme", shop, &stub.address)
        .with_secret("pw", Secret::new("hunter2"))
        .with_actor("ann", Actor::new().permit(["t"]));
    let job = Job::new("ann", "Try").grant(["t"]).agent(Script::new().call("t", json!({})));
    let ran = Bench::new(project).await?.run(job).await?;
    let record = serde_json::to_string(&**ran.assert_passed())?;
    assert!(!record.contains("c00kie-jar") && !record.contains("cm9vdDpodW50ZXIy"), "{record}");

    assert_eq!(stub.lines(), ["GET /health", "POST /login", "GET /x", "POST /logout"]);
    let seen = stub.seen();
    assert_eq!(seen[1].header("authorization"), Some("Basic cm9vdDpodW50ZXIy"));
    assert_eq!(
        (seen[2].header("authorization"), seen[2].header("cookie")),
        (None, Some("sid=c00kie-jar"))
    );
    Ok(())
}

#[tokio::test]
async fn an_admin_login_is_kept_until_it_expires() -> Result {
    let (mut logins, mut uses) = (0, 0);
    let stub = Stub::start(move |seen| {
        if seen.line == "POST /login" {
            (logins, uses) = (logins + 1, 0);
            return json_answer(200, json!({ "token": format!("t{logins}") }));
        }
        uses += 1;
        json_answer(if uses > 2 { 401 } else { 200 }, json!(seen.header("authorization")))
    });
    let shop = shop(
        "login = { post = '/login', secret = '$.token' }
        headers.admin.Authorization = '{{login}}'
        oracle.q.get = '/x'",
    );
    let (site, oracle) = (Site::new(&stub.address), shop.oracle().expect("an oracle"));
    for token in ["t1", "t1", "t2"] {
        assert_eq!(oracle.ask(&site, &ann(), "q", &Args::new()).await?, token);
    }
    Ok(())
}

#[test]
fn revocation_follows_from_what_revoke_uses() {
    let lifetime = Some(Duration::from_secs(60));
    for (revoke, expected) in [
        ("revoke.delete = '/t/{{lease.key}}'", Revocation::ByKey),
        ("revoke.delete = '/t/{{lease.key}}/{{lease.id}}'", Revocation::ById),
        (
            "revoke = { post = '/out', form.t = '{{credential}}' }",
            Revocation::BySecret { lifetime },
        ),
        ("", Revocation::Expiry { lifetime }),
    ] {
        let issue = "issue = { post = '/t/{{lease.key}}', secret = '$.t', id = '$.id' }";
        let shop = shop(&format!("[credentials]\nlifetime = '1m'\n{issue}\n{revoke}"));
        assert_eq!(shop.credentials().expect("credentials").revocation(), expected);
    }
}

const TOKENS: &str = "credentials.issue = { post = '/t/{{lease.key}}', secret = '$.token' }
    credentials.revoke.delete = '/t/{{lease.key}}'";

#[tokio::test]
async fn a_revoke_succeeds_only_if_the_credential_is_gone() {
    let shop = shop(TOKENS);
    for (status, gone) in [(204, true), (404, true), (401, false), (302, false), (500, false)] {
        let stub = Stub::start(move |seen| {
            answer(if seen.line == "GET /in" { 200 } else { status }, &["location: /in"], "")
        });
        let (site, lease) = (Site::new(&stub.address), Lease::new("k", ann()));
        let revoked = shop.credentials().expect("credentials").revoke(&site, &lease).await;
        assert_eq!(revoked.is_ok(), gone, "{status}");
    }
}

#[tokio::test]
async fn a_token_under_another_name_is_revoked_and_not_quoted() {
    let (stub, shop) = (Stub::always(json_answer(201, json!({ "sha1": "s3cret" }))), shop(TOKENS));
    let (site, lease) = (Site::new(&stub.address), Lease::new("k", ann()));
    let fault = shop.credentials().expect("credentials").issue(&site, &lease).await.unwrap_err();
    assert!(fault.may_have_acted());
    assert!(fault.to_string().ends_with("`$.token`; its keys are: sha1"), "{fault}");
}

#[tokio::test]
async fn an_account_is_found_in_a_list_and_a_persons_is_left_alone() -> Result {
    let shop = shop(
        r#"[actors]
        create.post = '/users'
        find = { get = '/users', id = "$[?@.name == '{{actor.login}}'].id", synthetic = "$[?@.name == '{{actor.login}}'].bot" }"#,
    );
    let find = async |users| {
        let stub = Stub::always(json_answer(200, users));
        shop.actors().expect("actors").find(&Site::new(&stub.address), &ann()).await
    };
    assert_eq!(find(json!([{ "name": "bob", "id": 1, "bot": true }])).await?, None);
    assert_eq!(find(json!([{ "name": ann().login, "id": 2, "bot": true }])).await?, Some(json!(2)));
    assert!(find(json!([{ "name": ann().login, "id": 2, "bot": false }])).await.is_err());
    Ok(())
}

#[tokio::test]
async fn settings_come_from_the_project_or_their_default() -> Result {
    let text = "[settings]\nrepo = 'A repository.'\nref.default = 'main'\n\
                [oracle.q]\nget = '/{{settings.repo | path}}/{{settings.ref}}'";
    let file = Section::parse("shop.toml", format!("{HEAD}{text}"))?;
    let read =
        |project| manifest::read(&file, &Setup::new(Section::parse("bridge.toml", project)?));

    let refusals = read("settings.rpo = 'a/b'").unwrap_err().to_string();
    assert!(
        refusals.contains("did you mean `repo`?") && refusals.contains("needs it: A repository.")
    );

    let (stub, shop) = (Stub::always(json_answer(200, json!(1))), read("settings.repo = 'a/b'")?);
    shop.oracle()
        .expect("an oracle")
        .ask(&Site::new(&stub.address), &ann(), "q", &Args::new())
        .await?;
    assert_eq!(stub.lines(), ["GET /a/b/main"]);
    Ok(())
}

/// Runs a job that only needs a credential, and says how its lease ended.
async fn ending_of_a_run(credentials: &str, stub: &Stub) -> Result<bridge_core::lease::Ending> {
    let shop = shop(&format!("{credentials}\ntools.t.get = '/x'"));
    let job = Job::new("ann", "Try").grant(["t"]).agent(Script::new().call("t", json!({})));
    let ran = Bench::new(Project::new("acme", shop, &stub.address)).await?.run(job).await?;
    Ok(ran.leases[0].ending)
}

#[tokio::test]
async fn a_404_counts_only_between_two_health_checks_that_pass() -> Result {
    let mut requests = 0;
    let stub = Stub::start(move |seen| {
        requests += 1;
        // The gateway has lost the product for the first revoke and the check after it.
        let is_missing = requests == 5 || seen.line.starts_with("DELETE");
        json_answer(if is_missing { 404 } else { 200 }, json!({ "token": "t0k3n-1234" }))
    });
    assert_eq!(ending_of_a_run(TOKENS, &stub).await?, bridge_core::lease::Ending::GivenBack);
    let methods = Vec::from_iter(stub.lines().iter().skip(3).map(|line| line[..3].to_owned()));
    assert_eq!(methods, ["DEL", "GET", "DEL", "GET", "DEL", "GET"]);
    Ok(())
}

#[tokio::test]
async fn a_404_as_a_page_leaves_an_issued_token_held_in_a_sweep_too() -> Result {
    let stub = Stub::start(|seen| match seen.line.starts_with("DELETE") {
        true => crate::support::answer(404, &["content-type: text/html"], "404"),
        false => json_answer(200, json!({ "token": "t0k3n-1234" })),
    });
    let project =
        Project::new("acme", shop(&format!("{TOKENS}\ntools.t.get = '/x'")), &stub.address)
            .with_actor("ann", bridge_core::Actor::new().permit(["t"]));
    let job = Job::new("ann", "Try").grant(["t"]).agent(Script::new().call("t", json!({})));
    let bridge = bridge_core::Bridge::in_memory();
    bridge.run(&project.define(job)?).await?;
    let sent = stub.lines().len();
    bridge.sweep(&[project]).await?;
    assert!(stub.lines()[sent..].iter().any(|line| line.starts_with("DELETE")));
    assert!(bridge.store().markers().await?.iter().any(|marker| marker.is_held()));
    Ok(())
}

#[tokio::test]
async fn an_odd_answer_to_issue_is_revoked_by_its_id_or_else_held() -> Result {
    use bridge_core::lease::Ending;
    let by_id = "credentials.issue = { post = '/t', secret = '$.token', id = '$.id' }
        credentials.revoke.delete = '/t/{{lease.id}}'";
    for (body, ending) in
        [(json!({ "id": 7 }), Ending::GivenBack), (json!({ "token": "t0k3n-1234" }), Ending::Held)]
    {
        let stub = Stub::always(json_answer(201, body));
        assert_eq!(ending_of_a_run(by_id, &stub).await?, ending);
        assert_eq!(stub.lines().iter().any(|line| line == "DELETE /t/7"), ending != Ending::Held);
    }
    Ok(())
}
