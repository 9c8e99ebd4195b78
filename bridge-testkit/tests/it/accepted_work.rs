//! Work that is cut off, repeated, or done beside other work.

use std::time::Duration;

use bridge_core::store::{History as _, Query};
use bridge_core::{Batch, Bridge, Outcome};
use bridge_testkit::fault::Effect;
use bridge_testkit::{Call, Result};

use crate::world::World;

async fn handles(bridge: &Bridge) -> Result<Vec<bridge_core::Handle>> {
    Ok(bridge.runs(&Query::default()).await?.iter().map(|run| run.handle).collect())
}

#[tokio::test]
async fn an_import_that_was_killed_and_swept_resumes_with_the_true_outcome() -> Result {
    let (source, world, mut history) = (World::new(), World::new(), Vec::new());
    source.process()?.run().await?;
    source.observer.export(&Query::default(), &mut history).await?;
    let importer = world.process()?;
    importer.faults.once(Call::Append.before(), Effect::Crash);
    assert!(importer.bridge.import(&history[..]).await.is_err());
    assert_eq!(world.sweep().await?.closed.len(), 1);

    assert_eq!(world.observer.import(&history[..]).await?.runs, 1);
    assert_eq!(world.only_record().await?, source.only_record().await?);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_request_that_was_killed_halfway_gets_all_its_runs_when_it_is_repeated() -> Result {
    let world = World::new();
    let (killed, next) = (world.process()?, world.process()?);
    let open = Call::OpenRecord.after();
    killed.faults.times(2, open, Effect::Delay(Duration::ZERO)).once(open, Effect::Crash);
    let batch = Batch::new([next.plan.clone()]).repeat(5);
    assert!(killed.bridge.intake(10, 1).submit_once(batch.clone(), "key", "body").await.is_err());
    assert!((1..5).contains(&handles(&world.observer).await?.len()));
    tokio::time::sleep(Duration::from_secs(61)).await;

    let intake = next.bridge.intake(10, 1);
    let mut accepted = intake.submit_once(batch, "key", "body").await?;
    accepted.reverse();
    assert_eq!((accepted.len(), handles(&world.observer).await?), (5, accepted));
    intake.drain().await;
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn an_export_leaves_out_the_runs_that_are_pruned_under_it() -> Result {
    let world = World::new();
    let process = world.process()?;
    let (first, _) = (process.run().await?, process.run().await?);
    process.faults.once(Call::ReadEntries.before(), Effect::Delay(Duration::from_secs(1)));
    let prune = async {
        process.faults.wait_for_strike().await;
        world.store.remove(&[first.handle]).await
    };
    let all = Query::default();
    let (moved, ()) = tokio::try_join!(process.bridge.export(&all, std::io::sink()), prune)?;
    assert_eq!(moved.runs, 1);
    Ok(())
}

#[tokio::test]
async fn paging_goes_on_when_the_last_run_of_a_page_is_pruned() -> Result {
    let bridge = Bridge::in_memory();
    for _ in 0..1005 {
        bridge
            .store()
            .open(&bridge_core::record::Opening::new("p", "j", "a", bridge.now()))
            .await?;
    }
    let (all, mut pages) = (handles(&bridge).await?, bridge.pages(&Query::default()));
    assert_eq!(pages.next().await?.len(), 1000);
    bridge.store().remove(&all[990..1002]).await?;
    assert_eq!(Vec::from_iter(pages.next().await?.iter().map(|run| run.handle)), all[1002..]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn runs_in_one_process_or_two_make_one_account_however_they_interleave() -> Result {
    for seed in 0..30 {
        let world = World::new();
        let (one, other) = (world.process()?, world.process()?);
        let delays = [1, 30, 500].map(|millis| Effect::Delay(Duration::from_millis(millis)));
        one.faults.seeded(seed, 0.4, delays);
        other.faults.seeded(seed + 100, 0.4, delays);
        let runs = tokio::try_join!(one.run(), one.run(), other.run())?;
        assert_eq!(runs.2.outcome, Some(Outcome::Passed));
        assert_eq!(world.product.count(Call::CreateAccount), 1, "with seed {seed}");
    }
    Ok(())
}

#[tokio::test]
async fn a_scenario_and_its_part_are_pruned_and_exported_together() -> Result {
    use bridge_core::record::{Closing, Entry, Opening};
    let bridge = Bridge::in_memory();
    let [other, lead, mut part] =
        ["a", "b", "c"].map(|job| Opening::new("p", job, "a", bridge.now()));
    part.part_of = Some(lead.handle);
    for opening in [&other, &lead, &part] {
        let closing = Closing::new(Outcome::Passed, "", bridge.now());
        bridge.store().open(opening).await?;
        bridge.store().append(opening.handle, &[Entry::Closed(closing.into())]).await?;
    }
    assert_eq!(bridge.export(&Query::default().job("b"), std::io::sink()).await?.runs, 2);
    let pruned = bridge.prune(bridge_core::review::Retention::default().keep(1)).await?;
    assert_eq!(pruned.removed, [other.handle]);
    Ok(())
}
