use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bridge_core::project::Schedule;
use bridge_core::store::MemoryStore;
use bridge_core::{
    Actor, Bridge, Budget, Clock, Job, Outcome, Project, SAY, Script, Shift, Summary,
};
use bridge_testkit::Call;
use bridge_testkit::fake::Product;

use crate::support::{Costly, job, saying};

const MINUTE: Duration = Duration::from_secs(60);

fn bridge_at(time: &str) -> Bridge {
    let clock = Clock::starting_at(time.parse().expect("a time"));
    Bridge::builder(Arc::new(MemoryStore::new())).clock(clock).build()
}

fn every(interval: Duration) -> Schedule {
    Schedule::every(interval).expect("a schedule")
}

fn in_prague(line: &str) -> Schedule {
    Schedule::cron(line).and_then(|cron| cron.time_zone("Europe/Prague")).expect("a schedule")
}

async fn work(
    bridge: &Bridge,
    project: &Project,
    shape: impl Fn(Shift) -> Shift,
) -> (Vec<Summary>, String) {
    let shift = shape(Shift::new(project.roster().expect("plans")));
    let (mut roster, mut runs) = (bridge.shift(shift).await.expect("a roster"), Vec::new());
    while let Some(run) = roster.next().await {
        runs.push(run.expect("a run"));
    }
    (runs, roster.ending().unwrap_or_default().to_owned())
}

#[tokio::test(start_paused = true)]
async fn fifty_actors_work_a_day_in_which_the_clocks_go_forward() {
    // 18:00 on Saturday in Prague. At 02:00 on Sunday it becomes 03:00.
    let (product, bridge) = (Product::new(), bridge_at("2026-03-28T17:00:00Z"));
    let office = every(60 * MINUTE)
        .time_zone("Europe/Prague")
        .unwrap()
        .within("Sun 09:00-12:00".parse().unwrap());
    let kinds = [
        every(30 * MINUTE),
        in_prague("30 2 * * *"),
        in_prague("0 9 * * *"),
        in_prague("15 * * * *"),
        office,
    ];
    let mut project = product.project();
    for number in 0..50 {
        let name = format!("{}-{number}", number % 5);
        let job = Job::new(&name, "Ask").named(&name).grant([SAY]).agent(Script::new().say("hi"));
        project = project
            .with_actor(name, Actor::new().permit([SAY]))
            .with_job(job.schedule(kinds[number % 5].clone()));
    }
    let (runs, _) = work(&bridge, &project, |shift| shift.lasting(24 * 60 * MINUTE)).await;

    let mut starts: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    runs.iter().for_each(|run| {
        starts.entry(&run.job).or_default().push(run.opened_at.strftime("%H:%M").to_string())
    });
    for (job, starts) in &starts {
        match &job[..1] {
            "0" => assert_eq!(starts.len(), 48),
            "1" => assert_eq!(starts, &["01:30"]),
            "2" => assert_eq!(starts, &["07:00"]),
            "3" => assert_eq!(starts.len(), 24),
            _ => assert_eq!(starts, &["07:00", "08:00", "09:00"]),
        }
    }
    assert_eq!((starts.len(), product.issued_secrets().len()), (50, runs.len()));
    assert!(runs.iter().all(Summary::passed) && product.live_credentials().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_time_that_the_clocks_repeat_is_due_once() {
    let project = Product::new().project().with_job(saying("hi").schedule(in_prague("30 2 * * *")));
    let (runs, _) =
        work(&bridge_at("2026-10-24T22:00:00Z"), &project, |shift| shift.lasting(600 * MINUTE))
            .await;
    assert_eq!(runs.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_slow_product_piles_nothing_up_and_the_run_in_flight_finishes() {
    let product = Product::new();
    product.hang(Call::Receive);
    let project = product.project().with_job(saying("hi").schedule(every(Duration::from_secs(1))));
    let (runs, _) =
        work(&bridge_at("2026-01-01T00:00:00Z"), &project, |shift| shift.lasting(5 * MINUTE)).await;
    assert_eq!(
        runs.iter().map(|run| run.outcome.unwrap()).collect::<Vec<_>>(),
        [Outcome::Failed; 3]
    );
}

#[tokio::test(start_paused = true)]
async fn a_product_that_is_down_is_backed_off_from_until_it_is_back() {
    let product = Product::new();
    let project = product.project().with_job(saying("hi").schedule(every(Duration::from_secs(1))));
    product.set_down(true);
    tokio::spawn(async move {
        tokio::time::sleep(MINUTE).await;
        product.set_down(false);
    });
    let (runs, _) =
        work(&bridge_at("2026-01-01T00:00:00Z"), &project, |shift| shift.lasting(2 * MINUTE)).await;
    let passed = runs.iter().filter(|run| run.passed()).count();
    assert_eq!((runs.len() - passed, passed), (5, 58));
}

#[tokio::test(start_paused = true)]
async fn a_restart_neither_repeats_nor_floods_and_two_shifts_share_the_roster() {
    let bridge = bridge_at("2026-01-01T00:00:00Z");
    let project = Product::new().project().with_job(saying("hi").schedule(every(10 * MINUTE)));
    let count = async |minutes: u32| {
        work(&bridge, &project, |shift| shift.lasting(minutes * MINUTE)).await.0.len()
    };
    assert_eq!((count(1).await, count(1).await), (1, 0));
    tokio::time::sleep(600 * MINUTE).await;
    assert_eq!(count(5).await, 1);
    let (one, other) = tokio::join!(count(60), count(60));
    assert_eq!(one + other, 6);
}

#[tokio::test(start_paused = true)]
async fn followers_run_with_their_leader_and_a_spent_budget_ends_the_shift() {
    let spending =
        job().agent(Costly).habits(bridge_core::Habits::default().patience(1)).after("ask");
    let project =
        Product::new().project().with_job(saying("hi").schedule(every(MINUTE))).with_job(spending);
    let budget = Budget::default().tokens(200);
    let (runs, why) =
        work(&bridge_at("2026-01-01T00:00:00Z"), &project, |shift| shift.budget(budget)).await;
    assert_eq!(
        runs.iter().map(|run| run.job.as_str()).collect::<Vec<_>>(),
        ["ask", "errand", "ask", "errand"]
    );
    assert_eq!(why, "the shift's budget of 200 tokens is spent (220 used)");
}

#[test]
fn a_cron_line_is_spelled_out_for_another_scheduler_or_refused() {
    let plain = |line, zone| {
        let schedule = bridge_core::project::Schedule::cron(line)?.time_zone(zone)?;
        schedule.plain_cron("2027-01-01T00:00:00Z".parse().expect("a time"))
    };
    let others = (2..=31).map(|day| day.to_string()).collect::<Vec<_>>().join(",");
    for (line, expected) in [
        ("0 9 * JUL WED-FRI", vec!["0 0 9 * 7 3,4,5 *".to_owned()]),
        ("*/30 * * * * *", vec!["0,30 * * * * * *".to_owned()]),
        ("0 9 1 JAN MON", vec!["0 0 9 1 1 * *".to_owned(), format!("0 0 9 {others} 1 1 *")]),
        ("0 9 L MAR,APR *", vec!["0 0 9 30 4 * *".to_owned(), "0 0 9 31 3 * *".to_owned()]),
    ] {
        assert_eq!(plain(line, "Europe/Prague"), Ok(expected), "{line}");
    }
    assert!(plain("0 9 L * *", "UTC").is_err_and(|why| why.contains("February")));
    assert!(
        plain("30 2 * * *", "Europe/Prague").is_err_and(|why| why.contains("2027-03-28T02:30"))
    );
    assert!(plain("30 2 * * *", "UTC").is_ok() && plain("30 2 * * MON", "Europe/Prague").is_ok());
}
