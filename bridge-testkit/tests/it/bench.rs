//! The bench, as a test's author meets it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bridge_core::check::{any_reply, oracle};
use bridge_core::{Actor, Job, Outcome, Refusals, Script};
use bridge_testkit::fault::{Effect, Faults};
use bridge_testkit::{Bench, Call, Ran, Result, fake};

fn asking_for_terms(product: &fake::Product, reply: &str) -> Job {
    product.set_answer("terms", "net 45");
    product.set_reply("terms", [reply]);
    Job::new("clerk", "Find our payment terms with Globex")
        .grant(["conversation.say"])
        .agent(Script::new().say("globx terms?"))
        .expect(any_reply().contains(oracle("terms").arg("vendor", "Globex")))
}

fn complaint(ran: &Ran) -> String {
    let panic = catch_unwind(AssertUnwindSafe(|| _ = ran.assert_passed())).err();
    panic.and_then(|panic| panic.downcast_ref::<String>().cloned()).unwrap_or_default()
}

#[tokio::test]
async fn an_actor_that_the_project_lacks_is_permitted_its_grant() -> Result {
    let product = fake::Product::new();
    let job = asking_for_terms(&product, "It is net 45.");
    let ran = Bench::new(product.integration()).await?.run(job).await?;
    assert_eq!(ran.assert_passed().who.grant, ["conversation.say"]);
    Ok(())
}

#[tokio::test]
async fn an_actor_that_the_project_has_keeps_its_permit() -> Result {
    let product = fake::Product::new();
    let bench = Bench::new(product.project().with_actor("clerk", Actor::new())).await?;
    let error = bench.run(asking_for_terms(&product, "")).await.unwrap_err();
    assert!(error.downcast_ref::<Refusals>().is_some());
    assert!(format!("{error:?}").contains("conversation.say"));
    assert_eq!(product.received(), []);
    Ok(())
}

#[tokio::test]
async fn a_failure_prints_the_handle_the_check_and_the_trail() -> Result {
    let product = fake::Product::new();
    let job = asking_for_terms(&product, "It is net 30.");
    let ran = Bench::new(product.integration()).await?.run(job).await?;
    let printed = complaint(ran.assert_failed());
    for part in [ran.handle.as_str(), "net 45", "globx terms?", "It is net 30."] {
        assert!(printed.contains(part), "{part} is not in:\n{printed}");
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_run_that_keeps_a_lease_has_not_passed() -> Result {
    let (product, faults) = (fake::Product::new(), Faults::new());
    faults.always(Call::Revoke.before(), Effect::Error);
    let job = asking_for_terms(&product, "It is net 45.");
    let ran = Bench::new(faults.project(product.project())).await?.run(job).await?;
    assert!(complaint(ran.assert_outcome(Outcome::Passed)).contains("is still held"));
    Ok(())
}

#[tokio::test]
async fn a_product_that_is_down_makes_the_run_unfair_before_anything_is_issued() -> Result {
    let product = fake::Product::new();
    let project = product.project().with_job(asking_for_terms(&product, "").named("terms"));
    product.set_down(true);
    let ran = Bench::new(project).await?.run_named("terms").await?;
    ran.assert_outcome(Outcome::Unfair).assert_reason("down");
    assert_eq!(product.count(Call::Issue), 0);
    Ok(())
}
