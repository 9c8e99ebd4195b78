//! Fault injection itself.

use std::time::Duration;

use bridge_core::{Integration, Job, Script};
use bridge_testkit::fault::{Effect, Faults};
use bridge_testkit::{Bench, Call, Result, fake};

use crate::world::World;

#[tokio::test]
async fn a_call_has_no_effect_before_and_all_of_it_after() -> Result {
    for (point, articles) in [(Call::Tool.before(), 1), (Call::Tool.after(), 2)] {
        let world = World::new();
        world.killed_at(point).await?;
        assert_eq!(world.product.articles().len(), articles, "{point}");
        assert_eq!(world.product.count(Call::Revoke), 0, "a dead process made a call");
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_seed_decides_the_schedule() -> Result {
    let struck = async |seed| -> Result<_> {
        let process = World::new().process()?;
        process.faults.seeded(seed, 0.2, [1, 2].map(|ms| Effect::Delay(Duration::from_millis(ms))));
        process.run().await?;
        Ok(process.faults.struck())
    };
    assert_eq!(struck(1).await?, struck(1).await?);
    assert_ne!(struck(1).await?, struck(2).await?);
    Ok(())
}

#[tokio::test]
async fn a_wrapped_integration_declares_what_it_did() -> Result {
    let (product, faults) = (fake::Product::new(), Faults::new());
    let sound = Integration::new("desk", "1.0.0", product.clone()).with_specialist(
        "billing",
        "Invoices.",
        product,
    );
    let faulty = faults.integration(&sound);
    assert_eq!(faulty.capabilities(), sound.capabilities());

    let job = Job::new("ann", "Ask").grant(["conversation.say"]).agent(Script::new().say("hi"));
    let ran = Bench::new(faulty).await?.run(job).await?;
    assert_eq!(serde_json::to_value(&ran.assert_passed().how.steps[0])?["to"], "billing");
    assert!(faults.passed().contains(&Call::Send.after()));
    Ok(())
}
