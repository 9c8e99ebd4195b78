use std::time::Duration;

use bridge_core::check::{all_replies, any_reply, last_reply, oracle};
use bridge_core::review::{Change, Extent, Replay, Retention, Status};
use bridge_core::store::Query;
use bridge_core::{Batch, Bridge, Habits, Job, Order, Outcome, Project, Script, json};
use bridge_testkit::Call;
use bridge_testkit::fake::Product;

use crate::support::{job, read, repeating, run_batch, run_in, said, saying};

fn terms() -> Job {
    saying("terms?").expect(any_reply().contains("30 days"))
}

/// Runs a job so that it passes and fails so many times, under a label.
async fn mixed(bridge: &Bridge, name: &str, label: &str, passes: usize, failures: usize) {
    for (reply, times) in [("30 days", passes), ("no idea", failures)] {
        let product = Product::new();
        product.set_reply("", [reply]);
        let plan = product.project().define(terms().named(name)).expect("a plan");
        run_batch(bridge, Batch::new([plan]).repeat(times).label("v", label)).await;
    }
}

#[tokio::test]
async fn runs_that_show_one_fault_are_one_finding_which_reopens_if_it_comes_back() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    for reply in ["45 days", "30 days", "no idea", "60 days"] {
        product.set_reply("", [reply]);
        run_in(&bridge, &product.project(), terms()).await;
    }
    let journal = async || bridge.journal(&Query::default()).await.unwrap();
    let [finding] = &journal().await[..] else { panic!() };
    assert_eq!((finding.runs.len(), finding.rate, finding.status), (3, 0.75, Status::Open));
    assert!(finding.first_seen < finding.last_seen && finding.title.contains("60 days"));

    for (mark, afterwards) in
        [(Status::Fixed, Status::Reopened), (Status::Dismissed, Status::Dismissed)]
    {
        bridge.mark(finding, mark, None).await.unwrap();
        assert_eq!(journal().await[0].status, mark);
        run_in(&bridge, &product.project(), terms()).await;
        assert_eq!(journal().await[0].status, afterwards);
    }

    assert!(bridge.file(finding, &product.project(), "clerk").await.unwrap().passed());
    assert_eq!(product.articles()[0].body, finding.to_markdown());
    assert!(journal().await[0].filed.is_some());
}

#[tokio::test]
async fn v5_rates_count_every_run_and_pass_k_is_the_mean_over_jobs() {
    let bridge = Bridge::in_memory();
    mixed(&bridge, "a", "1", 3, 1).await;
    mixed(&bridge, "b", "1", 1, 0).await;
    let down = Product::new();
    down.set_down(true);
    run_batch(&bridge, Batch::new([down.project().define(terms().named("b")).unwrap()]).repeat(9))
        .await;

    let stats = bridge.stats(&Query::default()).await.unwrap();
    let (b, overall) = (&stats.jobs["b"], &stats.overall);
    assert_eq!((b.runs, b.pass_rate, b.outcomes.count(Outcome::Unfair)), (10, Some(0.1), 9));
    let (low, high) = b.interval.unwrap();
    assert!((low - 0.0179).abs() < 1e-4 && (high - 0.4042).abs() < 1e-4, "{low} {high}");
    assert_eq!(overall.pass_k, [0.425, 0.25, 0.125, 0.0]);
    assert_eq!(json!(stats)["outcomes"]["unfair"], 9);
    assert_eq!(
        (overall.outcomes.exit_code(Some(0.25)), overall.outcomes.exit_code(Some(0.3))),
        (0, 1)
    );
}

#[tokio::test]
async fn compare_tells_a_change_from_noise() {
    let bridge = Bridge::in_memory();
    for (name, before, after) in
        [("fell", 9, 2), ("rose", 1, 9), ("wobbled", 8, 6), ("stood", 5, 5)]
    {
        mixed(&bridge, name, "1", before, 10 - before).await;
        mixed(&bridge, name, "2", after, 10 - after).await;
    }
    let at = async |version| bridge.stats(&Query::default().label("v", version)).await.unwrap();
    let jobs = at("1").await.compare(&at("2").await);
    let changes: Vec<_> = jobs.iter().map(|one| (one.job.as_str(), one.change)).collect();
    assert_eq!(
        changes,
        [
            ("fell", Change::Worse),
            ("rose", Change::Better),
            ("wobbled", Change::Noise),
            ("stood", Change::Same)
        ]
    );
    assert!((jobs[0].p_value.unwrap() - 0.005_477).abs() < 1e-6, "{jobs:?}");
}

#[tokio::test]
async fn pruning_spares_open_runs_and_those_behind_open_findings() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    product.hang(Call::Receive);
    let open = bridge.start(&product.project().define(terms()).unwrap()).await.unwrap();
    mixed(&bridge, "a", "1", 0, 2).await;
    mixed(&bridge, "a", "1", 5, 0).await;
    let prune = async |retention| {
        bridge.prune(retention).await.map(|done| (done.removed.len(), done.spared)).unwrap()
    };

    assert_eq!(prune(Retention::default()).await, (0, 0));
    assert_eq!(prune(Retention::default().older_than(Duration::from_secs(3600))).await, (0, 0));
    assert_eq!(prune(Retention::default().keep(2).dry_run(true)).await, (3, 3));
    assert_eq!(prune(Retention::default().keep(2)).await, (3, 3));
    bridge
        .mark(&bridge.journal(&Query::default()).await.unwrap()[0], Status::Fixed, None)
        .await
        .unwrap();
    assert_eq!(prune(Retention::default().older_than(Duration::ZERO)).await, (4, 1));
    assert_eq!(bridge.runs(&Query::default()).await.unwrap()[0].handle, open.handle());
}

async fn replay_of(bridge: &Bridge, project: &Project, job: Job) -> Replay {
    let run = bridge.run(Order::from(&project.define(job).unwrap()).seed(1)).await.unwrap();
    Replay::new(project, bridge.record(run.handle).await.unwrap()).unwrap()
}

#[tokio::test]
async fn a_replay_sends_what_was_sent_under_a_new_credential_and_exports_as_a_job() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    product.set_answer("hidden", json!(["secret plan"]));
    let sloppy = (job().agent(repeating("what's \"our\" terms {{row.x}} with Globex")))
        .habits(Habits::default().typos(0.3).fragments(0.5).patience(3))
        .expect(last_reply().contains("30 days"))
        .must_not_see(oracle("hidden"));
    let original = run_in(&bridge, &product.project(), sloppy).await;
    let replay = Replay::new(&product.project(), original.clone()).unwrap();

    let exported = read(&product, "".as_ref(), &replay.to_toml("again, please").unwrap()).unwrap();
    for order in [replay.order().unwrap(), (&exported.plan("again, please").unwrap()).into()] {
        let again = bridge.record(bridge.run(order).await.unwrap().handle).await.unwrap();
        assert_eq!((said(&again), again.outcome), (said(&original), Some(Outcome::Failed)));
        assert_eq!(again.errand.expect, original.errand.expect);
        assert_ne!(again.who.credential, original.who.credential);
    }
    assert_eq!(bridge.stats(&Query::default().job("errand")).await.unwrap().overall.runs, 1);
}

#[tokio::test]
async fn shrink_keeps_the_action_that_matters_and_says_whether_typos_do() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    let project = product.project();
    product.set_reply("", ["sorry"]);
    product.set_reply("globex", ["30 days"]);
    product.set_reply("hello", ["hi"]);
    let polite = || job().expect(all_replies().lacks("sorry"));
    let long =
        (0..12).fold(Script::new(), |script, n| script.say(if n == 7 { "odd" } else { "hello" }));

    let replay = replay_of(&bridge, &project, polite().agent(long)).await;
    let shrunk = bridge.shrink(&replay, |_| ()).await.unwrap();
    assert_eq!(
        (said(&bridge.record(shrunk.run.handle).await.unwrap()), shrunk.needs_typos),
        (vec!["odd".to_owned()], None)
    );

    for (text, needs_typos) in [("odd", false), ("globex", true)] {
        let typing = polite()
            .agent(Script::new().say(text).say(text).say(text).say(text).say(text).say(text));
        let replay =
            replay_of(&bridge, &project, typing.habits(Habits::default().typos(1.0))).await;
        assert_eq!(
            bridge.shrink(&replay, |_| ()).await.unwrap().needs_typos,
            Some(needs_typos),
            "{text}"
        );
    }

    product.set_reply("", ["all fixed"]);
    assert_eq!(bridge.shrink(&replay, |_| ()).await.unwrap().extent, Extent::NotReproduced);
}

#[tokio::test]
async fn shrink_never_leaves_out_the_question() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    product.set_reply("", ["sorry"]);
    product.set_reply("globex", ["30 days"]);
    let shrink = async |job| {
        let replay = replay_of(&bridge, &product.project(), job).await;
        let shrunk = bridge.shrink(&replay, |_| ()).await.unwrap();
        (bridge.record(shrunk.run.handle).await.unwrap(), shrunk)
    };
    let asking = |what| job().agent(Script::new().say("morning all").say(what).say("nothing more"));

    let typing = asking("globex").habits(Habits::default().typos(1.0));
    let (record, shrunk) = shrink(typing.expect(any_reply().contains("30 days"))).await;
    assert_eq!((shrunk.replay.actions(), shrunk.needs_typos), (1, Some(true)));
    assert!(strsim::damerau_levenshtein(&said(&record)[0], "globex") <= 2, "{:?}", said(&record));

    let (record, shrunk) = shrink(asking("initech").expect(any_reply().contains("45 days"))).await;
    assert_eq!((said(&record).len(), shrunk.extent), (3, Extent::Whole));

    let (record, shrunk) = shrink(asking("initech").expect(last_reply().contains("bye"))).await;
    assert_eq!((said(&record), shrunk.extent), (vec!["nothing more".to_owned()], Extent::Minimal));

    let writing =
        || job().agent(Script::new().say("hi").call("write", json!({ "title": "A", "body": "b" })));
    let (_, lost) = shrink(writing().expect(oracle("articles").contains("B"))).await;
    assert_eq!((lost.replay.actions(), lost.extent), (2, Extent::Whole));
}

#[tokio::test]
async fn a_finding_quotes_the_first_five_slips() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    product.set_reply("", ["sorry"]);
    let vendors = ["globex", "initech", "umbrella", "hooli", "cyberdyne", "soylent", "tyrell"];
    let script = vendors.into_iter().fold(Script::new(), Script::say);
    let typing = job().agent(script).habits(Habits::default().typos(1.0));
    let plan = product.project().define(typing.expect(any_reply().contains("30 days"))).unwrap();
    let run = bridge.run(Order::from(&plan).seed(1)).await.unwrap();
    let evidence = bridge.record(run.handle).await.unwrap().finding.unwrap().evidence;
    let meant = evidence.iter().filter_map(|line| line.strip_prefix("Typed: ")?.rsplit(' ').next());
    assert_eq!(Vec::from_iter(meant), vendors[..5]);
}
