//! Actors that a host's own code directs: sessions and procedures.

use std::time::Duration;

use bridge_core::agent::ScriptStep;
use bridge_core::check::this_step;
use bridge_core::record::{Deed, Diagnosis, Occurrence};
use bridge_core::session::{Procedure, Team};
use bridge_core::store::{MemoryStore, Query};
use bridge_core::{
    Actor, Bridge, Fault, FaultKind, Job, Outcome, Project, Script, async_trait, json,
};
use bridge_testkit::Call;
use bridge_testkit::fake::Product;

fn staff(product: &Product) -> Project {
    let project = product.project().with_actor("ann", Actor::new().permit(["*"]));
    project.with_actor("bob", Actor::new().permit(["search"]))
}

fn titles(product: &Product) -> Vec<String> {
    product.articles().into_iter().map(|article| article.title).collect()
}

#[tokio::test]
async fn a_session_passes_the_gate_and_leaves_a_record() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    product.add_article("Globex", "Net 30");
    let bob = bridge.session(&staff(&product), "bob").await.unwrap();
    let found: Vec<String> =
        bob.call("search", json!({ "q": "globex" })).await.unwrap().json().unwrap();
    assert_eq!(found, ["Globex"]);

    let article = json!({ "title": "Mine", "body": "" });
    assert_eq!(
        bob.call_unchecked("write", &article).await.unwrap_err().kind(),
        FaultKind::Rejected
    );
    assert_eq!(bob.undo("write", &article).await.unwrap_err().kind(), FaultKind::Rejected);
    assert!(bob.say("hello").await.unwrap_err().to_string().contains("not granted"));
    assert_eq!((product.count(Call::Tool), product.live_credentials().len()), (1, 1));

    let run = bob.close().await;
    assert_eq!((run.outcome, product.live_credentials().len()), (Some(Outcome::Completed), 0));
    let record = bridge.record(run.handle).await.unwrap();
    assert_eq!(record.who.grant, ["search"]);
    assert!(matches!(record.how.steps[2].deed, Deed::Refused { .. }), "{record}");
}

#[tokio::test(start_paused = true)]
async fn a_session_goes_on_after_the_product_broke_and_ends_as_failed() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    let bob =
        bridge.session(&staff(&product), "bob").await.unwrap().with_timeout(Duration::from_secs(1));
    product.hang(Call::Tool);
    assert_eq!(
        bob.call("search", json!({ "q": "a" })).await.unwrap_err().kind(),
        FaultKind::Timeout
    );
    product.resume();
    assert!(bob.call("search", json!({ "q": "a" })).await.unwrap().ok);
    assert_eq!(bob.close().await.outcome, Some(Outcome::Failed));
}

#[test]
fn a_session_that_ends_with_its_runtime_makes_its_undo_calls_newest_first() {
    let (product, store) = (Product::new(), MemoryStore::new());
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let handle = runtime().block_on(async {
        let ann = Bridge::new(store.clone()).session(&staff(&product), "ann").await.unwrap();
        let mut undos = Vec::new();
        for title in ["first", "cancelled", "third"] {
            undos.push(ann.undo("write", json!({ "title": title, "body": "" })).await.unwrap());
        }
        ann.cancel_undo(undos.remove(1)).await.unwrap();
        ann.handle()
    });
    assert_eq!(titles(&product), ["third", "first"]);
    assert_eq!(product.live_credentials().len(), 0);
    let bridge = Bridge::new(store);
    assert_eq!(
        runtime().block_on(bridge.record(handle)).unwrap().outcome,
        Some(Outcome::Completed)
    );
    assert_eq!(runtime().block_on(bridge.leases()).unwrap(), []);
}

/// Reports a finding with a witness, and then waits if it is to be cancelled.
struct Audit {
    waits: bool,
}

#[async_trait]
impl Procedure for Audit {
    fn description(&self) -> String {
        "audit".to_owned()
    }

    async fn run(&self, team: &Team) -> Result<String, Fault> {
        let (ann, bob) = (team.session("ann").await?, team.session("bob").await?);
        assert_eq!((ann.tools().len(), bob.tools().len()), (2, 1));
        ann.undo("write", json!({ "title": "undone", "body": "" })).await?;
        let write = ScriptStep::call("write", json!({ "title": "x", "body": "" })).by("bob");
        assert!(team.play("Go beyond the grant", Script::new().step(write)).await.is_err());

        let search = ScriptStep::call("search", json!({ "q": "x" })).by("bob");
        let witness =
            team.play("Search", Script::new().step(search.expect(this_step().at_least(1)))).await?;
        assert_eq!(witness.outcome, Some(Outcome::Failed));
        let mut finding =
            Occurrence::new(&["empty"], Diagnosis::Defect, "The search finds nothing");
        finding.witness = Some(witness.handle);
        team.report(finding);
        let earlier = team.load().await?.and_then(|runs| runs.as_u64()).unwrap_or_default();
        team.save(json!(earlier + 1)).await?;
        if self.waits {
            std::future::pending::<()>().await;
        }
        Ok(format!("audit {}", earlier + 1))
    }
}

fn audit(waits: bool) -> Job {
    Job::new("ann", "Audit").also_for("bob").grant(["search", "w*"]).procedure(Audit { waits })
}

#[tokio::test]
async fn a_procedure_is_one_run_with_its_findings_and_what_it_learned() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    let plan = staff(&product).define(audit(false)).unwrap();
    for reason in ["audit 1", "audit 2"] {
        let run = bridge.run(&plan).await.unwrap();
        assert_eq!((run.outcome, run.reason.as_deref()), (Some(Outcome::Failed), Some(reason)));
        assert_eq!(product.live_credentials().len(), 0);
    }
    assert_eq!(bridge.stats(&Query::default()).await.unwrap().overall.runs, 2);
    let journal = bridge.journal(&Query::default()).await.unwrap();
    assert_eq!(journal.len(), 1);
    let witness = bridge.record(journal[0].runs[0]).await.unwrap();
    let replay = bridge_core::review::Replay::new(plan.project(), witness).unwrap();
    assert_eq!(bridge.run(replay.order().unwrap()).await.unwrap().outcome, Some(Outcome::Failed));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_procedure_keeps_its_findings_and_gives_everything_back() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    let running = bridge.start(&staff(&product).define(audit(true)).unwrap()).await.unwrap();
    tokio::time::sleep(Duration::from_secs(5)).await;
    assert_eq!(product.live_credentials().len(), 2);
    running.cancel();
    let run = running.await;
    assert_eq!((run.outcome, run.findings().count()), (Some(Outcome::Interrupted), 1));
    assert_eq!(
        (titles(&product), product.live_credentials().len()),
        (vec!["undone".to_owned()], 0)
    );
}
