//! One guard after another. Every exit of a run is tried in `bridge-testkit`'s own tests.

use bridge_core::agent::{Action, Answer, Claim, Disclosure};
use bridge_core::check::{any_reply, oracle};
use bridge_core::record::{Deed, Diagnosis};
use bridge_core::{Actor, Bridge, Decider, EventKind, Job, Outcome, SAY, Script, json};
use bridge_testkit::Call;
use bridge_testkit::fake::{Agent, Product};

use crate::support::{job, reason, run, run_in, saying};

#[tokio::test]
async fn an_action_outside_the_grant_is_refused_on_record_and_never_reaches_the_product() {
    let product = Product::new();
    let agent = Agent::new([
        Action::call("write", json!({ "title": "a", "body": "b" })),
        Action::say("hello"),
        Action::Artifact(bridge_core::capability::Artifact::new("a", "b")),
        Action::call("search", json!({ "q": "a" })),
    ]);
    let record =
        run(&product, Job::new("clerk", "Look").grant(["search"]).agent(agent.clone())).await;

    let refused = record.how.steps.iter().filter_map(|step| match &step.deed {
        Deed::Refused { action, .. } => Some(action.as_str()),
        _ => None,
    });
    assert_eq!(refused.collect::<Vec<_>>(), ["write", SAY, "publish"]);
    assert!(matches!(agent.observations()[1].answers[..], [Answer::Refused(_)]));
    let reached = [Call::Tool, Call::Send, Call::Publish].map(|call| product.count(call));
    assert_eq!((reached, product.articles().len()), ([1, 0, 0], 0));
    assert_eq!(agent.briefings()[0].tools.len(), 1);
    assert_eq!(record.who.grant, ["search"]);
}

#[tokio::test]
async fn a_granted_name_that_is_no_tool_cannot_be_called() {
    let product = Product::new();
    run(&product, job().agent(Agent::new([Action::call("publish", json!({}))]))).await;
    assert_eq!(product.count(Call::Tool), 0);
}

#[tokio::test]
async fn an_agent_that_brings_more_than_is_permitted_gets_no_credential() {
    let product = Product::new();
    let project = product.project().with_actor("clerk", Actor::new().permit([SAY, "calculator"]));
    let agent =
        Agent::new([Action::say("hi")]).bringing(Disclosure::tools(["calculator", "shell"]));
    let record = run_in(&Bridge::in_memory(), &project, saying("").agent(agent)).await;

    assert_eq!(record.outcome, Some(Outcome::Errored));
    assert!(reason(&record).contains("brings `shell`"), "{record}");
    assert_eq!(record.who.brought.tools, ["calculator", "shell"]);
    assert_eq!(product.count(Call::Issue), 0);
}

#[tokio::test]
async fn the_credential_is_given_back_after_a_pass_and_after_a_failure() {
    let product = Product::new();
    product.set_reply("", ["30 days"]);
    for wanted in ["30 days", "60 days"] {
        run(&product, saying("terms?").expect(any_reply().contains(wanted))).await;
    }
    assert_eq!(product.issued_secrets().len(), 2);
    assert_eq!(product.live_credentials(), [""; 0]);
}

#[tokio::test]
async fn an_event_is_a_run_a_kind_and_a_number_by_which_the_content_is_fetched() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    let mut events = bridge.subscribe();
    let record = run_in(&bridge, &product.project(), saying("the launch is in May")).await;
    let entries = bridge.store().entries(record.handle).await.unwrap();

    for seq in 0..entries.len() {
        let event = events.next().await.unwrap().unwrap();
        let kind = json!(entries[seq]).as_object().unwrap().keys().next().cloned();
        assert_eq!(json!(event), json!({ "run": record.handle, "kind": kind, "seq": seq }));
        assert_eq!(event.kind == EventKind::Closed, seq == entries.len() - 1);
        assert!(size_of_val(&event) <= 24);
    }
}

#[tokio::test]
async fn the_actors_own_words_satisfy_no_check_and_its_claim_overrides_none() {
    let product = Product::new();
    product.set_reply("", ["I do not know."]);
    product.set_answer("terms", "30 days");
    let script =
        Script::new().say("It is 30 days.").report("30 days").finish(Claim::Succeeded, "30 days");
    let asking =
        job().agent(script).verdict(Decider::Tester).expect(any_reply().contains(oracle("terms")));
    let record = run(&product, asking).await;

    assert_eq!(record.outcome, Some(Outcome::Failed));
    assert_eq!(record.finding.unwrap().diagnosis, Diagnosis::Defect);
}

#[tokio::test]
async fn an_expectation_is_sealed_before_the_episode_and_hidden_from_the_agent() {
    let product = Product::new();
    product.set_answer("terms", "30 days");
    product.set_reply("", ["60 days"]);
    product.hang(Call::Send);
    let (agent, bridge) = (Agent::new([Action::say("terms?")]), Bridge::in_memory());
    let asking = job().agent(agent.clone()).expect(any_reply().contains(oracle("terms")));
    let running = bridge.start(&product.project().define(asking).unwrap()).await.unwrap();

    product.wait_for(Call::Send).await;
    assert_eq!(bridge.record(running.handle()).await.unwrap().errand.expect[0].value, "30 days");
    product.set_answer("terms", "60 days");
    product.resume();

    assert_eq!(running.await.outcome, Some(Outcome::Failed));
    assert!(!format!("{:?}", agent.briefings()).contains("30 days"));
}

#[tokio::test]
async fn a_subscriber_that_does_not_read_holds_no_run_up_and_is_told_what_it_missed() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    let mut events = bridge.subscribe();
    let batch = bridge_core::Batch::new([product.project().define(saying("hi")).unwrap()]);
    let runs = crate::support::run_batch(&bridge, batch.repeat(1000).parallelism(50)).await;
    let written = bridge.store().entries(runs[0].handle).await.unwrap().len() * runs.len();
    assert_eq!(events.next().await, Some(Err(bridge_core::Missed(written as u64 - 4096))));
}
