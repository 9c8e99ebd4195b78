//! No secret reaches the store or a model.

use bridge_core::agent::{self, Action};
use bridge_core::capability::ToolResult;
use bridge_core::check::any_reply;
use bridge_core::{Fault, Job, Script, Secret, json};
use bridge_testkit::{Bench, Call, Result, fake};

const ADMIN: &str = "s3cr3t/\"adm in\"+key";

async fn bench(product: &fake::Product) -> Result<Bench> {
    let integration = product.integration().with_secret("admin", "The administrator's token.");
    let project = product.project().with_integration(integration);
    Bench::new(project.with_secret("admin", Secret::new(ADMIN))).await
}

/// Runs a job, and returns all that the store then holds.
async fn stored(bench: &Bench, job: Job) -> Result<String> {
    let run = bench.run(job.grant(["*"])).await?.handle;
    let store = bench.bridge().store();
    let all = (store.entries(run).await?, store.summary(run).await?, store.markers().await?);
    Ok(serde_json::to_string(&all)?)
}

/// Runs these moves, and returns all that the store holds and all that the agent was shown.
async fn stored_and_shown(product: &fake::Product, moves: Vec<Action>) -> Result<[String; 2]> {
    let agent = fake::Agent::new(moves);
    let job = Job::new("clerk", format!("The key is {ADMIN}")).named("job").agent(agent.clone());
    let stored = stored(&bench(product).await?, job).await?;
    Ok([stored, format!("{:?} {:?}", agent.briefings(), agent.observations())])
}

#[tokio::test]
async fn an_echoed_credential_is_removed_and_the_text_around_it_is_kept() -> Result {
    let product = fake::Product::new();
    product.set_reply("who", ["see /me?token={credential}&page=2"]);
    for text in stored_and_shown(&product, vec![Action::say("who am I?")]).await? {
        assert!(!text.contains(product.issued_secrets()[0].expose()), "{text}");
        assert!(text.contains("see /me?token=[redacted]&page=2"), "{text}");
    }
    Ok(())
}

#[tokio::test]
async fn a_project_secret_is_removed_in_every_spelling() -> Result {
    let product = fake::Product::new();
    let body = json!({
        "plain": ADMIN,
        "url": "s3cr3t%2F%22adm%20in%22%2Bkey",
        "form": "s3cr3t%2f%22adm+in%22%2bkey",
        "json": json!({ "key": ADMIN }).to_string(),
        "basic": "Basic cm9vdDpzM2NyM3QvImFkbSBpbiIra2V5",
        ADMIN: "as a key",
    });
    product.set_result("debug", ToolResult::ok(body));
    for text in stored_and_shown(&product, vec![Action::call("debug", json!({}))]).await? {
        assert!(text.contains("as a key") && text.contains("Basic [redacted]"), "{text}");
        assert!(!text.contains("s3cr3t") && !text.contains("M2NyM3Q"), "{text}");
    }
    Ok(())
}

#[tokio::test]
async fn a_secret_split_over_messages_is_removed_wherever_it_is_cut() -> Result {
    for cut in 1..ADMIN.len() {
        let (product, (head, tail)) = (fake::Product::new(), ADMIN.split_at(cut));
        product.set_reply("key", [format!("before {head}"), format!("{tail} after")]);
        for text in stored_and_shown(&product, vec![Action::say("the key?")]).await? {
            assert!(text.contains("before [redacted]\"") && text.contains("\" after"), "{text}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_typed_password_reaches_the_product_and_nothing_else() -> Result {
    let product = fake::Product::new();
    let script =
        Script::new().say("is it hunter22?").call("sign_in", json!({ "password": "hunter22" }));
    let job = Job::new("clerk", "Sign in with hunter22").named("sign-in").agent(script);
    let text = stored(&bench(&product).await?, job).await?;
    assert!(!text.contains("hunter22") && text.contains("[redacted] is wrong"), "{text}");
    let received = product.received().into_iter().find(|one| one.call == Call::Tool);
    assert_eq!(received.map(|one| one.args), Some(json!({ "password": "hunter22" })));
    Ok(())
}

#[tokio::test]
async fn a_password_in_a_refused_call_is_not_stored() -> Result {
    let moves = vec![Action::call("sign_in", json!({ "password": "hunter22", "extra": 1 }))];
    let [stored, _] = stored_and_shown(&fake::Product::new(), moves).await?;
    assert!(stored.contains("refused") && !stored.contains("hunter22"), "{stored}");
    Ok(())
}

#[tokio::test]
async fn a_failed_check_and_an_error_quote_no_secret() -> Result {
    let product = fake::Product::new();
    product.set_reply("", ["it is {credential}"]);
    let bench = bench(&product).await?;
    let job = Job::new("clerk", "Ask");
    let failing = job.clone().agent(Script::new().say("hi")).expect(any_reply().contains("no"));
    let text = stored(&bench, failing).await?;
    assert!(!text.contains(product.issued_secrets()[0].expose()), "{text}");

    let broken =
        agent::from_fn(|_, _| async { Err::<Action, _>(Fault::ours(format!("bad {ADMIN}"))) });
    let text = stored(&bench, job.agent(broken)).await?;
    assert!(text.contains("bad [redacted]") && !text.contains("s3cr3t"), "{text}");
    Ok(())
}

#[tokio::test]
async fn the_credential_of_a_run_beside_this_one_is_removed() -> Result {
    let product = fake::Product::new();
    let bench = bench(&product).await?;
    let neighbour = bench.bridge().probe(bench.project());
    let who = bridge_core::capability::Identity::new("bench", "other", None);
    let theirs = neighbour.issue(&who).await?.and_then(|lease| lease.secret).expect("one");
    product.set_result("sessions", ToolResult::ok(json!({ "sessions": [theirs.expose()] })));
    let job = Job::new("clerk", "List").agent(Script::new().call("sessions", json!({})));
    let while_it_lives = stored(&bench, job.clone()).await?;
    neighbour.finish().await;
    for text in [while_it_lives, stored(&bench, job).await?] {
        assert!(text.contains("[\"[redacted]\"]") && !text.contains(theirs.expose()), "{text}");
    }
    Ok(())
}
