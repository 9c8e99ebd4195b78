//! What the sweep does, and what it leaves alone.

use std::time::Duration;

use bridge_core::capability::{Credentials as _, Site};
use bridge_core::fleet::ExitReason;
use bridge_core::lease::{Ending, Lease, Revocation, Swept};
use bridge_core::record::Deed;
use bridge_core::store::{History as _, Ledger as _};
use bridge_core::{Outcome, json};
use bridge_testkit::fault::Effect;
use bridge_testkit::{Call, Result};

use crate::world::{PAST_THE_GRACE, World};

#[tokio::test]
async fn a_killed_run_is_closed_as_interrupted_with_its_steps() -> Result {
    let world = World::new();
    let run = world.killed_at(Call::Tool.after()).await?;
    assert_eq!(world.sweep().await?.closed, [run]);
    let record = world.only_record().await?;
    assert_eq!(record.outcome, Some(Outcome::Interrupted));
    assert!(matches!(record.how.steps.last().map(|it| &it.deed), Some(Deed::Called { .. })));
    assert!(record.leases[0].swept);
    assert_eq!(world.sweep().await?, Swept::default());
    Ok(())
}

#[tokio::test]
async fn the_living_are_spared_even_when_they_share_the_actor() -> Result {
    let world = World::new();
    let living = world.process()?;
    living.faults.once(Call::Tool.before(), Effect::Hang);
    let running = living.bridge.start(&living.plan).await?;
    living.faults.wait_for_strike().await;
    let its_own = world.product.live_credentials();
    let dead = world.killed_at(Call::Tool.before()).await?;

    assert_eq!(world.sweep().await?.closed, [dead]);
    assert_eq!(world.product.live_credentials(), its_own);
    living.faults.heal();
    assert!(running.await.passed());
    world.assert_clean("").await
}

#[tokio::test(start_paused = true)]
async fn two_sweeps_at_once_close_each_record_once() -> Result {
    for seed in 0..20 {
        let world = World::new();
        for _ in 0..3 {
            world.killed_at(Call::Send.before()).await?;
        }
        let sweep = async |seed| -> Result<Swept> {
            let process = world.process()?;
            process.faults.seeded(seed, 0.5, [Effect::Delay(Duration::from_millis(1))]);
            Ok(process.bridge.sweep(&[process.project]).await?)
        };
        let (one, other) = tokio::try_join!(sweep(seed), sweep(seed + 100))?;
        assert_eq!(one.closed.len() + other.closed.len(), 3);
        world.assert_clean(&format!("with seed {seed}")).await?;
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_sweep_that_fails_does_not_contradict_one_that_succeeded() -> Result {
    let world = World::new();
    world.killed_at(Call::Send.before()).await?;
    let unlucky = world.process()?;
    unlucky.faults.always(Call::Revoke.before(), Effect::Error);
    let projects = [unlucky.project.clone()];
    let lucky = async {
        unlucky.faults.wait_for_strike().await;
        world.sweep().await
    };
    let (failed, _) = tokio::join!(unlucky.bridge.sweep(&projects), lucky);
    assert_eq!(failed?.held, []);
    world.assert_clean("").await
}

#[tokio::test(start_paused = true)]
async fn a_sweep_may_be_killed_at_any_await() -> Result {
    for step in 0.. {
        let world = World::new();
        world.killed_at(Call::Send.before()).await?;
        let stuck = world.process()?;
        stuck.faults.always(Call::Revoke.before(), Effect::Error);
        stuck.run().await?;

        let sweeper = world.process()?;
        sweeper.faults.at_step(step, Effect::Crash);
        _ = sweeper.bridge.sweep(&[sweeper.project]).await;
        world.sweep().await?;
        world.assert_clean(&format!("after {:?}", sweeper.faults.struck())).await?;
        if !sweeper.faults.has_crashed() {
            assert!(step > 10);
            break;
        }
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn an_issue_request_that_lands_after_the_sweep_is_revoked_by_the_next() -> Result {
    let world = World::new();
    world.killed_at(Call::Issue.before()).await?;
    world.sweep().await?;
    assert_eq!(world.observer.leases().await?, [], "a marker in its grace period holds nothing");

    let marker = world.store.markers().await?.remove(0);
    world.product.issue(&Site::new(""), &Lease::new(marker.key, marker.who)).await?;
    tokio::time::sleep(PAST_THE_GRACE).await;
    world.sweep().await?;
    assert_eq!(world.store.markers().await?, []);
    world.assert_clean("").await
}

#[tokio::test]
async fn nothing_is_revoked_at_another_address() -> Result {
    let world = World::new();
    let run = world.killed_at(Call::Send.before()).await?;
    let elsewhere = world.product.project().with_address("fake://elsewhere");
    let swept = world.observer.sweep(&[elsewhere]).await?;
    assert_eq!(world.product.count(Call::Revoke), 0);
    assert!(swept.held[0].to_string().contains("fake://product"));
    let entries = async || world.store.entries(run).await.map(|all| all.len());
    let before = entries().await?;
    world.observer.sweep(&[]).await?;
    assert_eq!(entries().await?, before, "each sweep lengthens the record");
    world.sweep().await?;
    world.assert_clean("").await
}

#[tokio::test]
async fn a_log_out_that_is_on_record_is_not_taken_for_a_held_lease() -> Result {
    let world = World::new();
    world.product.set_revocation(Revocation::BySecret { lifetime: None });
    world.killed_at(Call::ClearMarker.before()).await?;
    assert_eq!(world.sweep().await?.held, []);
    world.assert_clean("").await
}

#[tokio::test(start_paused = true)]
async fn a_lease_stays_held_while_the_product_is_down() -> Result {
    let world = World::new();
    world.killed_at(Call::Send.before()).await?;
    world.product.set_down(true);
    let swept = world.sweep().await?;
    assert_eq!((swept.held.len(), swept.closed.len()), (1, 1));
    assert_eq!(world.observer.leases().await?.len(), 1);
    world.product.set_down(false);
    world.sweep().await?;
    world.assert_clean("").await
}

#[tokio::test]
async fn an_id_is_enough_once_it_is_stored_and_its_loss_is_owned_up_to() -> Result {
    let world = World::new();
    world.product.set_revocation(Revocation::ById);
    world.killed_at(Call::UpdateMarker.after()).await?;
    assert_eq!(world.sweep().await?.given_back[0].ending, Ending::GivenBack);
    world.assert_clean("").await?;

    world.killed_at(Call::Issue.after()).await?;
    let held = world.sweep().await?.held.remove(0);
    assert!(held.to_string().contains("remove it in the product"));
    assert!(world.observer.forget_lease(&held.key).await?);
    assert_eq!(world.observer.leases().await?, []);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_run_that_was_taken_for_dead_changes_nothing_on_its_record_when_it_wakes() -> Result {
    for its_revoke_fails in [false, true] {
        let world = World::new();
        let frozen = world.process()?;
        frozen.faults.once(Call::Revoke.before(), Effect::Hang);
        let running = frozen.bridge.start(&frozen.plan).await?;
        frozen.faults.wait_for_strike().await;
        let needs = &frozen.project.needs_of(frozen.plan.job())[0];
        let ticket = json!({ "run": running.handle(), "plan": "", "needs": needs, "retries": 0 });
        let projects = [world.product.project()];
        world
            .observer
            .finalize(&serde_json::from_value(ticket)?, ExitReason::Lost, &projects)
            .await?;
        let wound_up = world.only_record().await?;
        assert!(wound_up.leases[0].swept);

        frozen.faults.heal();
        if its_revoke_fails {
            frozen.faults.always(Call::Revoke.before(), Effect::Error);
            frozen.faults.always(Call::Revoke.after(), Effect::Error);
        }
        running.await;
        assert_eq!(world.only_record().await?, wound_up);
        world.assert_clean(&format!("when its revoke fails: {its_revoke_fails}")).await?;
    }
    Ok(())
}

#[tokio::test]
async fn another_project_at_the_same_address_leaves_a_lease_held() -> Result {
    let world = World::new();
    world.killed_at(Call::Send.before()).await?;
    let own = world.product.project();
    let other = bridge_core::Project::new("annex", own.integration().clone(), own.address());
    let swept = world.observer.sweep(std::slice::from_ref(&other)).await?;
    assert_eq!((swept.held.len(), world.product.count(Call::Revoke)), (1, 0));
    world.observer.sweep(&[other, own]).await?;
    world.assert_clean("").await
}

#[tokio::test]
async fn a_project_that_now_revokes_another_way_leaves_a_lease_held() -> Result {
    let world = World::new();
    world.killed_at(Call::Send.before()).await?;
    world.product.set_revocation(Revocation::Expiry { lifetime: None });
    assert!(world.sweep().await?.held[0].to_string().contains("no longer revokes as it did"));
    world.product.set_revocation(Revocation::ByKey);
    world.sweep().await?;
    world.assert_clean("").await
}

#[tokio::test]
async fn a_lost_answer_that_leaves_nothing_to_revoke_by_is_a_held_lease() -> Result {
    let world = World::new();
    world.product.set_revocation(Revocation::ById);
    let process = world.process()?;
    process.faults.once(Call::Issue.after(), Effect::Error);
    assert_eq!(process.run().await?.leases_held.len(), 1);
    assert_eq!(world.product.live_credentials().len(), 1);
    assert_eq!(world.sweep().await?.held.len(), 1);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_product_that_hangs_is_asked_for_one_batch_only() -> Result {
    let world = World::new();
    for _ in 0..70 {
        world.killed_at(Call::Send.before()).await?;
    }
    world.product.hang(Call::Revoke);
    let swept = world.sweep().await?;
    assert_eq!((swept.held.len(), swept.closed.len()), (70, 70));
    assert_eq!(world.product.count(Call::Revoke), 32);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_living_process_finishes_the_markers_that_its_disk_refused() -> Result {
    for its_revoke_fails in [false, true] {
        let world = World::new();
        let process = world.process()?;
        process.faults.always(Call::UpdateMarker.before(), Effect::Error);
        process.faults.always(Call::ClearMarker.before(), Effect::Error);
        if its_revoke_fails {
            process.faults.always(Call::Revoke.before(), Effect::Error);
        }
        process.run().await?;
        assert_eq!(process.bridge.leases().await?.len(), usize::from(its_revoke_fails));
        process.faults.heal();
        process.bridge.sweep(&[process.project]).await?;
        world.assert_clean(&format!("when its revoke fails: {its_revoke_fails}")).await?;
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_lost_run_is_tried_again_unless_it_was_cancelled() -> Result {
    for is_cancelled in [true, false] {
        let world = World::new();
        let worker = world.process()?;
        world.product.hang(Call::Send);
        let running = worker.bridge.start(&worker.plan).await?;
        let (run, needs) = (running.handle(), &worker.project.needs_of(worker.plan.job())[0]);
        world.product.wait_for(Call::Send).await;
        if is_cancelled {
            worker.bridge.cancel(run).await?;
        } else {
            // A host chooses these words.
            worker.bridge.interrupt("it was cancelled");
        }
        running.await;
        let ticket = json!({ "run": run, "plan": "", "needs": needs, "retries": 1 });
        let ticket = serde_json::from_value(ticket)?;
        let finalized = world.observer.finalize(&ticket, ExitReason::Lost, &[]).await?;
        assert_eq!(finalized.retry.is_none(), is_cancelled);
    }
    Ok(())
}
