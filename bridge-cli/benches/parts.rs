//! The driver alone, each store and the scrubber: `cargo bench --bench parts`.
//! With `MONGODB_URL` set, as under `.ci/live fleet --`, MongoDB is among the stores.

use bridge_core::check::any_reply;
use bridge_core::{Batch, Bridge, Job, Outcome, SAY, Script, Scrubber, Secret};
use bridge_integrations::sqlite::SqliteStore;
use bridge_testkit::fake::Product;
use divan::Bencher;
use divan::counter::{BytesCount, ItemsCount};
use tokio::runtime::{Builder, Runtime};

fn main() {
    divan::main();
}

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().expect("a runtime")
}

/// Times batches of scripted runs, each with a credential, against a product in memory.
fn time(bencher: Bencher, runtime: &Runtime, bridge: &Bridge, runs: usize, turns: usize) {
    let batch = || {
        let product = Product::new();
        product.set_reply("terms", ["Globex is on net 45."]);
        let script = (0..turns).fold(Script::new(), |script, _| script.say("What are the terms?"));
        let job = Job::new("clerk", "Ask")
            .grant([SAY])
            .agent(script)
            .expect(any_reply().contains("net 45"));
        Batch::new([product.project().define(job).expect("a plan")]).repeat(runs).parallelism(runs)
    };
    bencher.counter(ItemsCount::new(runs)).with_inputs(batch).bench_local_values(|batch| {
        let ended = runtime.block_on(async { bridge.queue(batch).await.finish().await });
        assert!(ended.expect("runs").iter().all(|run| run.outcome == Some(Outcome::Passed)));
    });
}

#[divan::bench(args = [1, 10, 40])]
fn driver_by_turns(bencher: Bencher, turns: usize) {
    time(bencher, &runtime(), &Bridge::in_memory(), 1, turns);
}

fn stores() -> impl Iterator<Item = &'static str> {
    let has_mongodb = cfg!(feature = "service") && std::env::var_os("MONGODB_URL").is_some();
    ["memory", "sqlite"].into_iter().chain(has_mongodb.then_some("mongodb"))
}

#[divan::bench(args = stores(), sample_count = 20)]
fn fifty_runs_of_ten_turns(bencher: Bencher, store: &str) {
    let (runtime, folder) = (runtime(), tempfile::tempdir().expect("a folder"));
    let bridge = match store {
        "sqlite" => Bridge::new(SqliteStore::open(folder.path()).expect("a store")),
        #[cfg(feature = "service")]
        "mongodb" => {
            use bridge_integrations::mongo::MongoStore;
            let url = Secret::new(std::env::var("MONGODB_URL").unwrap_or_default() + "/bench");
            Bridge::new(
                runtime.block_on(MongoStore::connect(&url, MongoStore::LIVENESS)).expect("a store"),
            )
        }
        _ => Bridge::in_memory(),
    };
    time(bencher, &runtime, &bridge, 50, 10);
}

#[divan::bench(args = [1, 8])]
fn scrubber_by_secrets(bencher: Bencher, secrets: usize) {
    let mut scrubber = Scrubber::default();
    (0..secrets)
        .for_each(|index| scrubber.add(&Secret::new(format!("tok_{index}f3a9c1e77b04d52e8"))));
    let text =
        "Order 10042 left the depot this morning, & 100% of it should arrive in three days. "
            .repeat(1000);
    bencher
        .counter(BytesCount::of_str(&text))
        .bench_local(|| scrubber.text(divan::black_box(&text)).len());
}
