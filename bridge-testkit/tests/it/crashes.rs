//! The driver, struck at every await on a capability, an agent or a store.

use std::time::Duration;

use bridge_core::Outcome;
use bridge_core::store::{Ledger as _, Query};
use bridge_testkit::fault::{Effect, Point};
use bridge_testkit::{Call, Result};

use crate::world::{PAST_THE_GRACE, World};

/// Every point of a run that nothing disturbs, with a name for each case.
async fn points() -> Result<Vec<(usize, Point, String)>> {
    let process = World::new().process()?;
    assert_eq!(process.run().await?.outcome, Some(Outcome::Passed));
    let points = process.faults.passed();
    for call in [Call::CreateAccount, Call::Mark, Call::Revoke, Call::Publish, Call::ClearMarker] {
        assert!(points.contains(&call.after()), "the run never makes the call {call}");
    }
    let case = |(step, point)| (step, point, format!("at step {step}, {point}"));
    Ok(points.into_iter().enumerate().map(case).collect())
}

#[tokio::test(start_paused = true)]
async fn after_a_crash_at_any_await_a_sweep_leaves_nothing() -> Result {
    let mut leaks = 0;
    for (step, point, case) in points().await? {
        let world = World::new();
        let process = world.process()?;
        process.faults.at_step(step, Effect::Crash);
        _ = process.run().await;
        assert_eq!(process.faults.struck(), [(point, Effect::Crash)]);
        leaks += world.product.live_credentials().len();

        world.sweep().await?;
        world.assert_clean(&case).await?;
        if world.product.count(Call::Issue) > 0 {
            let record = world.only_record().await?;
            assert_eq!(record.leases.len(), 1, "how the lease ended is not on record {case}");
        }
        tokio::time::sleep(PAST_THE_GRACE).await;
        world.sweep().await?;
        assert_eq!(world.store.markers().await?, [], "{case}");
    }
    assert!(leaks > 20, "the crashes left only {leaks} credentials to sweep");
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_run_gives_back_by_itself_after_an_error_a_panic_or_a_hang_at_any_await() -> Result {
    for (step, _, case) in points().await? {
        for effect in [Effect::Error, Effect::Panic, Effect::Hang] {
            let (world, case) = (World::new(), format!("{case}: {effect:?}"));
            let process = world.process()?;
            process.faults.at_step(step, effect);
            let ended = tokio::time::timeout(Duration::from_secs(3600), process.run()).await;
            assert!(ended.is_ok(), "the run never ends {case}");
            assert_eq!(world.product.live_credentials(), [""; 0], "{case}");

            process.faults.crash();
            world.sweep().await?;
            world.assert_clean(&case).await?;
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_future_dropped_at_any_await_is_cleaned_up_without_a_sweep() -> Result {
    for (step, _, case) in points().await? {
        let world = World::new();
        let process = world.process()?;
        process.faults.at_step(step, Effect::Hang);
        let inline = async {
            Ok::<_, bridge_testkit::Error>(process.bridge.accept(&process.plan).await?.run().await)
        };
        tokio::select! {
            () = process.faults.wait_for_strike() => {}
            _ = inline => panic!("the run did not wait {case}"),
        }
        process.faults.heal();
        drop(process);
        world.assert_clean(&case).await?;
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_cancel_at_any_await_is_cleaned_up_without_a_sweep() -> Result {
    for (step, _, case) in points().await? {
        let world = World::new();
        let process = world.process()?;
        process.faults.at_step(step, Effect::Delay(Duration::from_secs(1)));
        let interrupt = async {
            process.faults.wait_for_strike().await;
            process.bridge.interrupt("a signal");
        };
        let outcome = tokio::join!(process.run(), interrupt).0?.outcome;
        assert!(matches!(outcome, Some(Outcome::Interrupted | Outcome::Passed)), "{case}");
        world.assert_clean(&case).await?;
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn seeded_storms_lose_no_credential_and_no_acknowledged_record() -> Result {
    let delay = Effect::Delay(Duration::from_millis(700));
    for seed in 0..60 {
        let (world, mut acknowledged) = (World::new(), Vec::new());
        for round in 0..3 {
            let process = world.process()?;
            let effects = [delay, delay, delay, delay, Effect::Error, Effect::Crash];
            process.faults.seeded(seed * 3 + round, 0.03, effects);
            let run = async || {
                let summary = process.run().await.ok()?;
                (summary.passed() && !process.faults.has_crashed()).then_some(summary.handle)
            };
            let sweep = process.bridge.sweep(std::slice::from_ref(&process.project));
            let (first, second, third, _) = tokio::join!(run(), run(), run(), sweep);
            acknowledged.extend([first, second, third].into_iter().flatten());
        }
        world.sweep().await?;
        world.assert_clean(&format!("with seed {seed}")).await?;
        let passed = world.observer.runs(&Query::default().outcome(Outcome::Passed)).await?;
        let is_kept = |handle: &_| passed.iter().any(|run| run.handle == *handle);
        assert!(acknowledged.iter().all(is_kept), "a record was lost with seed {seed}");
    }
    Ok(())
}
