use std::collections::BTreeSet;

use bridge_core::check::any_reply;
use bridge_core::{Actor, Batch, Bridge, Outcome, Script, Tally};
use bridge_testkit::Call;
use bridge_testkit::fake::Product;

use crate::support::{job, run_batch, said, saying};

#[tokio::test]
async fn v6_each_repeat_is_a_real_episode_with_a_seed_of_its_own() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    let project =
        product.project().with_job(saying("a").named("one")).with_job(saying("b").named("two"));
    let runs =
        run_batch(&bridge, Batch::new(project.plans(["two", "one"]).unwrap()).repeat(5).seed(9))
            .await;
    assert_eq!(runs.iter().map(|run| &run.job[..1]).collect::<String>(), "ooooottttt");
    assert_eq!(runs[..5].iter().map(|run| run.seed).collect::<BTreeSet<_>>().len(), 5);
    assert_eq!(
        (runs[0].seed, product.count(Call::Send), product.count(Call::CreateAccount)),
        (9, 10, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn no_more_runs_go_at_once_than_the_parallelism_and_an_interrupt_starts_none() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    product.hang(Call::Receive);
    let batch =
        Batch::new([product.project().define(saying("hi")).unwrap()]).repeat(10).parallelism(3);
    let working = tokio::spawn(bridge.queue(batch).await.finish());
    tokio::time::sleep(std::time::Duration::from_secs(5)).await;
    assert_eq!((product.live_credentials().len(), product.count(Call::CreateAccount)), (3, 1));

    bridge.interrupt("enough");
    let mut tally = Tally::default();
    working.await.unwrap().unwrap().iter().for_each(|run| tally.add(run));
    assert_eq!((tally.to_string().as_str(), tally.exit_code(None)), ("3 runs: 3 interrupted", 130));
    assert_eq!(product.live_credentials(), [""; 0]);
}

#[tokio::test]
async fn a_job_follows_each_run_of_another_and_takes_its_output() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    let project = (product.project().with_actor("guest", Actor::new().permit(["*"])))
        .with_job(
            saying("Seen {{after.title}} of {{after.handle}}?")
                .named("find")
                .after("write")
                .also_for("guest"),
        )
        .with_job(job().named("write").agent(Script::new().artifact("Guide", "Text")));
    let batch = Batch::new(project.plans(["find"]).unwrap()).repeat(2).parallelism(8);
    let runs = run_batch(&bridge, batch).await;

    let mut followers = BTreeSet::new();
    for run in runs.iter().filter(|run| run.job == "find") {
        let record = bridge.record(run.handle).await.unwrap();
        let leader = record.errand.after.unwrap();
        assert_eq!(said(&record), [format!("Seen Guide of {leader}?")]);
        followers.insert((leader, run.actor.clone()));
    }
    assert_eq!((runs.len(), followers.len()), (6, 4));
}

#[tokio::test]
async fn a_job_that_follows_a_failure_is_unfair() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    let project =
        (product.project().with_job(saying("a").named("first").expect(any_reply().contains("z"))))
            .with_job(saying("b").named("second").after("first"));
    let runs = run_batch(&bridge, Batch::new(project.plans(None::<&str>).unwrap())).await;
    assert_eq!(
        runs.iter().map(|run| run.outcome.unwrap()).collect::<Vec<_>>(),
        [Outcome::Failed, Outcome::Unfair]
    );
    assert_eq!(product.count(Call::Issue), 1);
}
