//! Each way out of a run gives the credential back, and the record says what happened.

use bridge_core::check::any_reply;
use bridge_core::lease::Ending;
use bridge_core::store::MemoryStore;
use bridge_core::{Bridge, EventKind, Job, Limits, Outcome, Script};
use bridge_testkit::fault::{Effect, Faults};
use bridge_testkit::{Bench, Call, Result, fake};

use crate::world::World;

async fn assert_ended(world: &World, outcome: Outcome, reason: &str) -> Result {
    world.assert_clean("").await?;
    let record = world.only_record().await?;
    assert_eq!(record.outcome, Some(outcome), "{record:#}");
    assert!(record.reason.as_ref().is_some_and(|it| it.contains(reason)), "{record:#}");
    let endings: Vec<_> = record.leases.iter().map(|lease| lease.ending).collect();
    assert_eq!(endings, [Ending::GivenBack], "{record:#}");
    Ok(())
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

fn greeting() -> Job {
    Job::new("clerk", "Say hello").grant(["conversation.say"]).agent(Script::new().say("hello"))
}

#[tokio::test(start_paused = true)]
async fn trouble_in_an_integration_an_agent_or_a_store_is_laid_at_the_right_door() -> Result {
    for (call, effect, outcome, reason) in [
        (Call::Tool, Effect::Panic, Outcome::Errored, "panicked"),
        (Call::Tool, Effect::Error, Outcome::Failed, "injected"),
        (Call::Tool, Effect::Hang, Outcome::Failed, "no answer"),
        (Call::Issue, Effect::Panic, Outcome::Errored, "issuing a credential"),
        (Call::NextMove, Effect::Panic, Outcome::Errored, "panicked"),
        (Call::NextMove, Effect::Hang, Outcome::Errored, "time limit"),
        (Call::Append, Effect::Panic, Outcome::Errored, "could not be recorded"),
        (Call::UpdateMarker, Effect::Error, Outcome::Errored, "could not be stored"),
    ] {
        let world = World::new();
        let process = world.process()?;
        process.faults.once(call.before(), effect);
        process.run().await?;
        assert_ended(&world, outcome, reason).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_second_recorder_that_panics_errors_the_run() -> Result {
    let (world, faults) = (World::new(), Faults::new());
    faults.always(Call::Append.before(), Effect::Panic);
    let bridge = Bridge::builder(std::sync::Arc::new(world.store.sibling()));
    let bridge = bridge.recorder(faults.store(MemoryStore::new())).build();
    bridge.run(&world.product.project().define(greeting())?).await?;
    assert_eq!(world.product.count(Call::Send), 0, "it acted without a record");
    assert_ended(&world, Outcome::Errored, "the recorder panicked").await
}

#[tokio::test]
async fn nothing_is_issued_without_a_marker() -> Result {
    let world = World::new();
    let process = world.process()?;
    process.faults.once(Call::Mark.before(), Effect::Error);
    assert_eq!(process.run().await?.outcome, Some(Outcome::Errored));
    assert_eq!(world.product.count(Call::Issue), 0);
    world.assert_clean("").await
}

#[tokio::test]
async fn the_turn_limit_gives_back() -> Result {
    let world = World::new();
    let job = greeting().agent(fake::Agent::new(vec![bridge_core::agent::Action::say("hi"); 3]));
    let plan = world.product.project().define(job.limits(Limits::default().turns(1)))?;
    world.observer.run(&plan).await?;
    assert_ended(&world, Outcome::Failed, "limit").await
}

#[tokio::test(start_paused = true)]
async fn a_cancel_from_another_process_gives_back() -> Result {
    let world = World::new();
    let process = world.process()?;
    world.product.hang(Call::Tool);
    let running = process.bridge.start(&process.plan).await?;
    world.product.wait_for(Call::Tool).await;
    assert!(world.observer.cancel(running.handle()).await?);
    running.await;
    assert_ended(&world, Outcome::Interrupted, "cancelled").await
}

#[tokio::test]
async fn a_run_whose_handle_is_dropped_goes_on_to_its_end() -> Result {
    let world = World::new();
    let process = world.process()?;
    let mut events = process.bridge.subscribe();
    drop(process.bridge.start(&process.plan).await?);
    while events
        .next()
        .await
        .is_some_and(|event| event.is_ok_and(|it| it.kind != EventKind::Closed))
    {}
    assert_ended(&world, Outcome::Passed, "").await
}

#[test]
fn a_runtime_that_shuts_down_gives_back() -> Result {
    let world = World::new();
    let process = world.process()?;
    world.product.hang(Call::Tool);
    runtime()?.block_on(async {
        drop(process.bridge.start(&process.plan).await);
        world.product.wait_for(Call::Tool).await;
    });
    drop(process);
    runtime()?.block_on(assert_ended(&world, Outcome::Interrupted, "dropped"))
}

#[test]
fn a_test_that_panics_gives_back() -> Result {
    let world = World::new();
    world.product.hang(Call::Receive);
    let (product, store, own) = (world.product.clone(), world.store.sibling(), runtime()?);
    let test = std::thread::spawn(move || {
        own.block_on(async {
            let bench = Bench::on(Bridge::new(store), product.project()).await?;
            tokio::select! {
                ran = bench.run(greeting()) => ran.map(drop),
                () = product.wait_for(Call::Receive) => panic!("an assertion failed"),
            }
        })
    });
    assert!(test.join().is_err());
    runtime()?.block_on(assert_ended(&world, Outcome::Interrupted, "dropped"))
}

#[tokio::test(start_paused = true)]
async fn a_revoke_is_retried_until_it_works() -> Result {
    let world = World::new();
    let process = world.process()?;
    let before = Call::Revoke.before();
    process.faults.times(3, before, Effect::Error).once(before, Effect::Panic);
    process.faults.once(before, Effect::Hang);
    process.run().await?;
    assert_ended(&world, Outcome::Passed, "").await
}

#[tokio::test(start_paused = true)]
async fn a_failed_clean_up_stands_beside_the_first_reason_until_a_sweep() -> Result {
    for effect in [Effect::Error, Effect::Hang] {
        let world = World::new();
        let process = world.process()?;
        process.faults.always(Call::Revoke.before(), effect);
        let plan = process.project.define(greeting().expect(any_reply().contains("farewell")))?;
        let started = tokio::time::Instant::now();
        let run = process.bridge.run(&plan).await?;

        assert!(started.elapsed().as_secs() < 30, "on the paused clock");
        assert_eq!(run.outcome, Some(Outcome::Failed));
        assert!(run.reason.as_ref().is_some_and(|reason| reason.contains("farewell")));
        assert_eq!(run.leases_held.len(), 1);
        assert_eq!(world.observer.leases().await?.len(), 1);

        assert_eq!(world.sweep().await?.given_back.len(), 1, "although its process lives");
        assert_ended(&world, Outcome::Failed, "farewell").await?;
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_store_that_takes_no_more_writes_does_not_keep_the_credential() -> Result {
    let world = World::new();
    let process = world.process()?;
    world.product.hang(Call::Tool);
    let running = process.bridge.start(&process.plan).await?;
    world.product.wait_for(Call::Tool).await;
    for call in [Call::Append, Call::UpdateMarker, Call::ClearMarker] {
        process.faults.always(call.before(), Effect::Error);
    }
    world.product.resume();
    assert_eq!(running.await.outcome, Some(Outcome::Errored));
    assert_eq!(world.product.live_credentials(), [""; 0]);
    assert_eq!(world.product.count(Call::Publish), 0, "it acted without a record");
    Ok(())
}
