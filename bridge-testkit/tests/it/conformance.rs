//! The suites pass what is sound, and name what is broken.

mod flawed;

use bridge_core::check::oracle;
use bridge_core::store::MemoryStore;
use bridge_core::{Actor, Bridge, Integration, Job, Project, Script, Secret, json};
use bridge_testkit::conformance::{self, Report, Suite};
use bridge_testkit::fault::{Effect, Faults};
use bridge_testkit::{Call, fake};

use flawed::{Flaw, Flawed};

async fn everything(project: &Project) -> Report {
    let suite = Suite::new(&Bridge::in_memory(), project).call("search", json!({ "q": "a" }));
    suite.say("hello").publish("Title", "Body").retire().run().await
}

#[track_caller]
fn assert_broken(report: &Report, words: &str) {
    let named = report.broken().any(|rule| rule.to_string().contains(words));
    assert!(named && !report.conforms(), "{words:?} is not among the broken:\n{report}");
}

#[tokio::test]
async fn by_itself_the_suite_changes_only_accounts_and_says_what_it_skipped() {
    let product = fake::Product::new();
    let report = conformance::integration(&product.project()).await;
    report.assert_conforms();
    let skipped: Vec<_> = report.skipped().map(|rule| rule.part).collect();
    assert_eq!(skipped, ["actors", "tools", "conversation", "publish"], "{report}");
    assert_eq!(product.live_credentials(), [""; 0]);
    for one in product.received() {
        assert!(!matches!(one.call, Call::Connect | Call::Publish | Call::RetireAccount));
        assert!(one.call != Call::Tool || one.subject == "search");
    }
}

#[tokio::test]
async fn asked_to_it_tries_every_capability() {
    let product = fake::Product::new();
    let report = everything(&product.project()).await;
    report.assert_conforms();
    assert_eq!(report.skipped().map(|rule| rule.part).collect::<Vec<_>>(), ["tools"], "{report}");
    assert_eq!((product.articles().len(), product.accounts().len()), (1, 1));
}

#[tokio::test]
async fn it_does_nothing_that_no_actor_is_permitted() {
    let product = fake::Product::new();
    let report = everything(&product.project().with_actor("clerk", Actor::new())).await;
    assert!(report.skipped().any(|one| one.rule == "a revoked token stops working"), "{report}");
    assert_eq!([Call::Tool, Call::Connect, Call::Publish].map(|call| product.count(call)), [0; 3]);
}

#[tokio::test]
async fn only_what_is_declared_is_checked() {
    let bare = Integration::new("bare", "1.0.0", fake::Product::new());
    let report = conformance::integration(&Project::new("bare", bare, "fake://bare")).await;
    assert_eq!(report.rules.iter().map(|rule| rule.part).collect::<Vec<_>>(), ["target"]);
}

#[tokio::test]
async fn the_oracle_is_asked_what_the_jobs_ask_beforehand() {
    let product = fake::Product::new();
    let job = Job::new("clerk", "Look").agent(Script::new().report("Done."));
    let job = job.given(oracle("articles").arg("title", "Globex").at_least(1));
    conformance::integration(&product.project().with_job(job)).await.assert_conforms();
    assert!(product.received().iter().any(|one| one.args == json!({ "title": "Globex" })));
}

#[tokio::test(start_paused = true)]
async fn each_flaw_is_named_in_the_users_terms() {
    for (flaw, words) in [
        (Flaw::Down, "the product is down: closed for lunch"),
        (Flaw::FindsAnyone, "which nobody made"),
        (Flaw::FindsNobody, "is not found after it was made"),
        (Flaw::ChangesIds, "is now found as"),
        (Flaw::RetiresOnce, "retiring an account a second time fails"),
        (Flaw::SharesToken, "two runs are given the same token"),
        (Flaw::EmptyToken, "is empty"),
        (Flaw::DeadToken, "answers 401"),
        (Flaw::NoId, "none comes with an id"),
        (Flaw::TokenAsId, "its own id"),
        (Flaw::RevokesNothing, "the token still works after revoke"),
        (Flaw::RevokesOnlyWithSecret, "the token still works after revoke"),
        (Flaw::RevokesAll, "ended another run's token"),
        (Flaw::RevokesOnce, "revoking a token a second time fails"),
        (Flaw::RevokesOnce, "revoking a token that was never issued fails"),
        (Flaw::DoubledTool, "`search` is there twice"),
        (Flaw::MistypedParameter, "`typed` parameter"),
        (Flaw::RejectsCalls, "`search` is turned down"),
        (Flaw::Mute, "message 1 gets no reply"),
        (Flaw::Endless, "a turn has not ended"),
        (Flaw::NoGreeting, "said to greet"),
        (Flaw::NoReference, "gives no reference"),
    ] {
        assert_broken(&everything(&Flawed::project(flaw)).await, words);
    }
}

#[tokio::test]
async fn the_login_of_every_actor_is_tried() {
    for (flaw, words) in [
        (Flaw::RefusesTemp, "`temp` gets no token: wrong password"),
        (Flaw::DeadTokenOfTemp, "answers 401 to the token of `temp`"),
    ] {
        everything(&Flawed::project(flaw)).await.assert_conforms();
        let project = Flawed::project(flaw).with_actor("temp", Actor::new().permit(["*"]));
        assert_broken(&everything(&project).await, words);
    }
}

#[tokio::test]
async fn a_rule_that_cannot_be_tried_for_a_failed_login_is_broken() {
    let project = Flawed::project(Flaw::RefusesTemp)
        .with_actor("clerk", Actor::new())
        .with_actor("temp", Actor::new().permit(["*"]));
    assert_broken(&everything(&project).await, "tools: no credential was issued");
}

#[tokio::test(start_paused = true)]
async fn an_error_a_panic_or_silence_breaks_the_rule_of_its_capability() {
    for (call, part) in [
        (Call::Health, "target"),
        (Call::CreateAccount, "actors"),
        (Call::Issue, "credentials"),
        (Call::Revoke, "leases"),
        (Call::Tool, "tools"),
        (Call::Receive, "conversation"),
        (Call::Ask, "oracle"),
        (Call::Publish, "publish"),
    ] {
        for effect in [Effect::Error, Effect::Panic, Effect::Hang] {
            let faults = Faults::new();
            faults.always(call.before(), effect);
            let report = everything(&faults.project(fake::Product::new().project())).await;
            assert!(report.broken().any(|rule| rule.part == part), "{call} {effect:?}\n{report}");
        }
    }
}

#[tokio::test]
async fn a_report_quotes_no_secret() {
    let project = Flawed::project(Flaw::Down);
    let integration = project.integration().clone().with_secret("admin", "");
    let project = project.with_integration(integration).with_secret("admin", Secret::new("lunch"));
    assert_broken(&conformance::integration(&project).await, "closed for [redacted]");
}

#[tokio::test]
async fn the_memory_store_conforms() {
    let store = MemoryStore::new();
    conformance::store(async || Ok(store.sibling())).await.assert_conforms();
}

#[tokio::test]
async fn a_store_whose_owners_never_die_or_share_nothing_does_not_conform() {
    let store = MemoryStore::new();
    let immortal = conformance::store(async || Ok(store.clone())).await;
    assert_eq!(immortal.broken().count(), 3, "{immortal}");
    assert_broken(&immortal, "markers are orphaned");
    assert_broken(&conformance::store(async || Ok(MemoryStore::new())).await, "taken once");
}

#[tokio::test]
async fn every_method_of_a_store_is_tried() {
    use Call::*;
    let records = [OpenRecord, Append, ReadEntries, ReadSummary, ListRuns, RemoveRuns];
    let ledger = [Mark, UpdateMarker, ClearMarker, ListMarkers, ListOrphans];
    let documents = [GetDocument, ListDocuments, PutDocument, SwapDocument];
    for call in records.into_iter().chain(ledger).chain(documents) {
        let (store, faults) = (MemoryStore::new(), Faults::new());
        faults.always(call.before(), Effect::Error);
        let report = conformance::store(async || Ok(faults.store(store.sibling()))).await;
        assert_broken(&report, &call.to_string());
    }
}
