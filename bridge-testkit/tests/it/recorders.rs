//! Recorders that hang or fail, and a store whose disk fills up and empties.

use std::sync::Arc;
use std::time::Duration;

use bridge_core::store::{History as _, MemoryStore};
use bridge_core::{Bridge, Outcome};
use bridge_testkit::fault::{Effect, Faults};
use bridge_testkit::{Call, Result};
use tokio::time::Instant;

use crate::world::World;

#[tokio::test]
async fn a_second_recorder_gets_no_entry_twice_when_the_store_fails_once() -> Result {
    let (world, faults, second) = (World::new(), Faults::new(), MemoryStore::new());
    faults.once(Call::Append.before(), Effect::Error);
    let bridge = Bridge::builder(Arc::new(faults.store(world.store.sibling())));
    let run = bridge.recorder(second.clone()).build().run(&world.process()?.plan).await?;
    assert_eq!(second.entries(run.handle).await?, world.store.entries(run.handle).await?);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_second_recorder_that_hangs_is_waited_for_once_and_the_store_has_it_all() -> Result {
    let (world, faults, started) = (World::new(), Faults::new(), Instant::now());
    faults.always(Call::Append.before(), Effect::Hang);
    let bridge = Bridge::builder(Arc::new(world.store.sibling()));
    bridge.recorder(faults.store(MemoryStore::new())).build().run(&world.process()?.plan).await?;
    assert_eq!(started.elapsed().as_secs(), 30, "on the paused clock");
    let record = world.only_record().await?;
    assert_eq!((record.outcome, record.who.grant.is_empty()), (Some(Outcome::Errored), false));
    world.assert_clean("").await
}

#[tokio::test(start_paused = true)]
async fn a_signal_revokes_without_waiting_for_a_store_that_hangs() -> Result {
    let world = World::new();
    let process = world.process()?;
    world.product.hang(Call::Tool);
    let _running = process.bridge.start(&process.plan).await?;
    world.product.wait_for(Call::Tool).await;
    process.faults.always(Call::Append.before(), Effect::Hang);
    world.product.resume();
    process.faults.wait_for_strike().await;
    process.bridge.interrupt("a signal");
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert_eq!(world.product.live_credentials(), [""; 0]);
    process.faults.heal();
    process.bridge.close().await;
    world.assert_clean("").await
}

#[tokio::test]
async fn a_best_effort_recorder_gets_every_entry_and_cannot_fail_a_run() -> Result {
    for effect in [Effect::Error, Effect::Panic, Effect::Hang] {
        let (world, faults, sound) = (World::new(), Faults::new(), MemoryStore::new());
        faults.always(Call::Append.before(), effect);
        let bridge = Bridge::builder(Arc::new(world.store.sibling()))
            .best_effort_recorder(faults.store(MemoryStore::new()))
            .best_effort_recorder(sound.clone())
            .build();
        let run = bridge.run(&world.process()?.plan).await?;
        assert!(run.passed(), "{effect:?}");
        drop(bridge);
        assert_eq!(sound.entries(run.handle).await?, world.store.entries(run.handle).await?);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_living_process_closes_the_record_that_its_full_disk_refused() -> Result {
    let world = World::new();
    let process = world.process()?;
    world.product.hang(Call::Tool);
    let running = process.bridge.start(&process.plan).await?;
    world.product.wait_for(Call::Tool).await;
    for call in [Call::Append, Call::UpdateMarker, Call::ClearMarker] {
        process.faults.always(call.before(), Effect::Error);
    }
    world.product.resume();
    running.await;
    let projects = [process.project];
    assert!(process.bridge.sweep(&projects).await.is_err());
    process.faults.heal();
    process.bridge.sweep(&projects).await?;
    let record = world.only_record().await?;
    assert_eq!((record.outcome, record.leases.len()), (Some(Outcome::Errored), 1));
    world.assert_clean("").await
}
