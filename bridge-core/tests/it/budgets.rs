use std::time::Duration;

use bridge_core::store::MemoryStore;
use bridge_core::{Batch, Bridge, Budget, Limits, Outcome};
use bridge_testkit::Call;
use bridge_testkit::fake::Product;

use crate::support::{Costly, job, reason, repeating, run, run_batch, run_in, saying};

#[tokio::test]
async fn a_runs_budget_stops_it_cleanly_and_says_so() {
    let product = Product::new();
    for (budget, words) in [
        (Budget::default().tokens(300), "300 tokens"),
        (Budget::default().cost(0.5), "cost budget of 0.5"),
    ] {
        let record =
            run(&product, job().agent(Costly).limits(Limits::default().budget(budget))).await;
        assert_eq!((record.outcome, record.usage.total_tokens()), (Some(Outcome::Errored), 330));
        assert!(
            reason(&record).contains(words) && (record.usage.cost.unwrap() - 0.6).abs() < 1e-9,
            "{record}"
        );
    }
    assert_eq!(product.live_credentials(), [""; 0]);
    let unpriced =
        job().agent(repeating("hi")).limits(Limits::default().budget(Budget::default().cost(1.0)));
    assert!(
        product.project().define(unpriced).unwrap_err().to_string().contains("needs a `price`")
    );
}

#[tokio::test(start_paused = true)]
async fn a_projects_budget_holds_across_processes_until_its_period_ends() {
    let (product, store, day) = (Product::new(), MemoryStore::new(), Duration::from_secs(86_400));
    let project = product.project().with_budget(Budget::default().tokens(200).per(day));
    let clock = bridge_core::Clock::starting_at(bridge_core::Timestamp::UNIX_EPOCH);
    let spent = async || {
        let bridge = Bridge::builder(std::sync::Arc::new(store.sibling())).clock(clock).build();
        run_in(&bridge, &project, job().agent(Costly)).await.usage.total_tokens()
    };
    assert_eq!((spent().await, spent().await, product.count(Call::Issue)), (220, 0, 1));
    tokio::time::sleep(day).await;
    assert_eq!(spent().await, 220);
}

#[tokio::test(start_paused = true)]
async fn requests_are_spread_out_over_all_of_a_projects_runs() {
    let (product, started) = (Product::new(), tokio::time::Instant::now());
    let project = product.project().with_budget(Budget::default().requests_per_second(0.01));
    let batch = Batch::new([project.define(saying("hi")).unwrap()]).repeat(5).parallelism(5);
    let runs = run_batch(&Bridge::in_memory(), batch).await;
    // Health, account, credential and message, five times over. Waiting is no timeout.
    assert_eq!(started.elapsed().as_secs(), 19 * 100);
    assert!(runs.iter().all(|run| run.passed()));
}
