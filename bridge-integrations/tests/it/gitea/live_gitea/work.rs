//! Jobs, tools, the oracle and the wiki.

use bridge_core::capability::Identity;
use bridge_core::file::Section;
use bridge_core::record::Deed;
use bridge_core::{Bridge, Order, Outcome, Project, Record, Value, json};
use bridge_integrations::client::Method;
use bridge_integrations::registry;

use super::{run, tokens};
use crate::forge::{Forge, each, send, setting};
use crate::gitea::SAMPLE;

#[tokio::test]
#[ignore = "needs Gitea"]
async fn the_sample_passes_fails_fairly_and_is_unfair_and_leaves_no_token() {
    let (forge, bridge) = (Forge::named("acme").await, Bridge::in_memory());
    let project = Project::read(&Section::parse("gitea.toml", SAMPLE).unwrap(), &registry());
    let project = project.unwrap().with_address(&setting("GITEA_URL"));
    let login = |actor| Identity::new("acme-forge", actor, None).login;

    run(&bridge, &project, "file-invoice", Outcome::Passed).await;
    assert_eq!(each(&forge.get("issues").await, "/user/login"), [login("clerk")]);
    forge.indexed("globex").await;
    let search = run(&bridge, &project, "find-invoice", Outcome::Failed).await;
    assert_eq!(search.errand.fair, Some(true));
    run(&bridge, &project, "visitor-looks", Outcome::Unfair).await;

    assert!(tokens(&login("clerk")).await.is_empty());
    assert!(tokens(&login("visitor")).await.is_empty());
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn an_artifact_lands_in_the_wiki_under_the_actors_name_and_replaces_no_page() {
    let (forge, bridge) = (Forge::new().await, Bridge::in_memory());
    let job = |actor| {
        format!(
            r#"[jobs.{actor}]
            actor = "{actor}"
            errand = "Write it up."
            grant = ["publish"]
            output_kind = "artifact"
            script = [{{ artifact = {{ title = "Terms", body = "Net 30, žádné výjimky." }} }}]
            expect = [{{ oracle = "wiki_pages", args = {{ title = "terms" }}, at_least = 1 }}]
            "#
        )
    };
    let project = forge.project(&format!(
        "actors.editor = {{ role = 'write', permit = ['publish'] }}
        actors.reader = {{ role = 'read', permit = ['publish'] }}\n{}{}",
        job("editor"),
        job("reader"),
    ));

    let first = run(&bridge, &project, "editor", Outcome::Passed).await;
    let second = run(&bridge, &project, "editor", Outcome::Passed).await;
    let refused = run(&bridge, &project, "reader", Outcome::Failed).await;

    let page = forge.get("wiki/page/Terms").await;
    assert_eq!(page["content_base64"], "TmV0IDMwLCDFvsOhZG7DqSB2w71qaW1reS4=");
    assert_eq!(page["last_commit"]["author"]["name"], "editor (synthetic)");
    assert_eq!(page["commit_count"], 1);
    assert!(first.to_string().contains(page["html_url"].as_str().unwrap()), "{first}");
    let titles = each(&forge.get("wiki/pages").await, "/title");
    assert!(titles.len() == 2 && titles.contains(&json!(format!("Terms ({})", second.handle))));
    assert!(refused.reason.unwrap().contains("the role `write`"));
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn every_tool_works_and_text_stays_data() {
    let forge = Forge::new().await;
    forge.post("contents/notes/a%20%231%3F.md", json!({ "content": "TmV0IDMw" })).await;
    let project = forge.project(
        r#"actors.clerk = { role = "read", permit = ["*"] }
        [jobs.all]
        actor = "clerk"
        errand = "Try everything."
        grant = ["*_*"]
        script = [
          { call = "create_issue", args = { title = 'A "b" & {{c}} 日本語' } },
          { call = "comment_on_issue", args = { number = 1.0, body = "Chased." } },
          { call = "read_issue", args = { number = 99 } },
          { call = "read_issue", args = { number = 1 } },
          { call = "read_comments", args = { number = 1 } },
          { call = "search_issues", args = { q = "", state = "closed" } },
          { call = "list_files" },
          { call = "read_file", args = { path = "/notes/a #1?.md" } },
        ]
        expect = [
          { result = "read_issue", path = "$.title", equals = 'A "b" & {{c}} 日本語' },
          { result = "read_comments", path = "$[*].body", equals = ["Chased."] },
          { result = "search_issues", count = 0 },
          { result = "list_files", path = "$[*].name", equals = ["notes"] },
          { result = "read_file", equals = { oracle = "file", args = { path = "notes/a #1?.md" } } },
          { result = "read_file", equals = "Net 30" },
          { oracle = "comments", args = { number = 1 }, path = "$[*].body", equals = ["Chased."] },
          { oracle = "issues", args = { mine = true }, count = 1 },
        ]"#,
    );
    run(&Bridge::in_memory(), &project, "all", Outcome::Passed).await;
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn the_oracle_reads_every_page_and_answers_for_the_actors_rights() {
    let forge = Forge::new().await;
    for number in 1..=53 {
        let vendor = if number % 26 == 1 { "Globex" } else { "Initech" };
        forge.post("issues", json!({ "title": vendor, "closed": number == 1 })).await;
    }
    let project = forge.project("actors.reader.role = 'read'\nactors.visitor.role = 'none'");
    let probe = Bridge::in_memory().probe(&project);
    let oracle = project.integration().oracle().unwrap();
    let numbers = async |actor, args: Value| {
        let who = probe.identify(actor).await.unwrap();
        let issues = oracle.ask(probe.site(), &who, "issues", args.as_object().unwrap()).await;
        each(&issues.unwrap(), "/number")
    };

    assert_eq!(numbers("reader", json!({})).await.len(), 53);
    assert_eq!(numbers("reader", json!({ "title": "glob" })).await, [1, 27, 53]);
    assert_eq!(numbers("reader", json!({ "state": "closed" })).await, [1]);
    assert!(numbers("reader", json!({ "mine": true })).await.is_empty());
    assert!(numbers("visitor", json!({})).await.is_empty());
    send(Method::PATCH, &forge.repo, json!({ "private": false })).await;
    assert_eq!(numbers("visitor", json!({ "title": "Globex" })).await, [1, 27, 53]);
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn an_actor_with_typos_fails_a_search_that_a_clean_typist_passes() {
    let (forge, bridge) = (Forge::new().await, Bridge::in_memory());
    forge.post("issues", json!({ "title": "Late invoice from Globex" })).await;
    forge.indexed("globex").await;
    let search = async |typos: f64, expected| {
        let project = forge.project(&format!(
            r#"actors.clerk = {{ role = "read", permit = ["*"], habits.typos = {typos:?} }}
            [jobs.find]
            actor = "clerk"
            errand = "Find the issue about Globex."
            grant = ["search_issues"]
            script = [{{ call = "search_issues", args = {{ q = "globex" }} }}]
            given = [{{ oracle = "issues", args = {{ title = "Globex" }}, at_least = 1 }}]
            expect = [{{ result = "search_issues", path = "$[*].title", contains = "Globex" }}]"#
        ));
        let order = Order::from(&project.plan("find").unwrap()).seed(7);
        let record = bridge.record(bridge.run(order).await.unwrap().handle).await.unwrap();
        assert_eq!((record.outcome, record.errand.fair), (Some(expected), Some(true)), "{record}");
        record
    };

    let (clean, sloppy) = (search(0.0, Outcome::Passed).await, search(1.0, Outcome::Failed).await);

    assert_eq!(typed_and_meant(&clean), ("globex", None));
    let (typed, meant) = typed_and_meant(&sloppy);
    assert_eq!(meant, Some("globex"));
    assert_ne!(typed, "globex");
    assert!(sloppy.to_string().contains(typed), "{sloppy}");
}

fn typed_and_meant(record: &Record) -> (&str, Option<&str>) {
    let search = record.how.steps.iter().find_map(|step| match &step.deed {
        Deed::Called { args, meant, .. } => {
            Some((args["q"].as_str()?, meant.as_ref().and_then(|meant| meant["q"].as_str())))
        }
        _ => None,
    });
    search.unwrap()
}
