//! Real processes under random SIGKILLs. `SOAK_RUNS` sets how many runs there are.

#[cfg(target_os = "linux")]
mod bad_luck;
#[cfg(target_os = "linux")]
mod product;

use std::collections::HashMap;
use std::io::{BufRead as _, BufReader};
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use bridge_core::Value;
use rustix::process::Signal;

use crate::support::{Office, Process};

const WORKERS: u64 = 3;

/// Kills `run` and `sweep` processes until there are so many runs, sweeps, and counts what is left.
fn soak(office: &Office, jobs: &str, runs: usize, lifetime_ms: u64, live: impl Fn() -> usize) {
    let runs = std::env::var("SOAK_RUNS").map_or(runs, |runs| runs.parse().unwrap());
    office.bridge(&format!("run {jobs}")).exits(0);
    let (acknowledged, kills) = (Mutex::new(HashMap::new()), Mutex::new([0, 0]));
    let total = || office.bridge("stats --json").line()["runs"].as_u64().unwrap() as usize;
    let work = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        while total() < runs {
            let sweeps = random.u8(..4) == 0;
            let run = format!("run {jobs} --repeat 1000 --parallelism 4 --json");
            let mut command = office.command(if sweeps { "sweep" } else { &run });
            command.stderr(Stdio::null());
            let mut process = Process::from(command);
            let output = process.0.as_mut().unwrap().stdout.take().unwrap();
            let mut lines = BufReader::new(output).lines().map_while(Result::ok);
            // Some clocks start at the first acknowledged run, so that a slow machine has those too.
            let first = if !sweeps && random.bool() { lines.next() } else { None };
            let reader = std::thread::spawn(|| Vec::from_iter(first.into_iter().chain(lines)));
            std::thread::sleep(Duration::from_millis(
                random.u64(..lifetime_ms) / if sweeps { 10 } else { 1 },
            ));
            process.signal(Signal::KILL);
            kills.lock().unwrap()[usize::from(sweeps)] +=
                usize::from(process.wait().code.is_none());
            let lines = reader.join().unwrap().into_iter();
            let told = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
            acknowledged.lock().unwrap().extend(told.map(|run| (run["handle"].to_string(), run)));
        }
    };
    std::thread::scope(|scope| (0..WORKERS).for_each(|seed| drop(scope.spawn(move || work(seed)))));

    // A request that a killed process had sent may still be on its way through the product.
    std::thread::sleep(Duration::from_millis(lifetime_ms));
    office.bridge("sweep").exits(0);
    let stored = office.bridge("runs --json").exits(0).lines();
    let stored: HashMap<_, _> = stored.iter().map(|run| (run["handle"].to_string(), run)).collect();
    let count = |outcome: Value| stored.values().filter(|run| run["outcome"] == outcome).count();
    let acknowledged = acknowledged.into_inner().unwrap();
    let is_lost = |(handle, run): &(&String, &Value)| {
        stored.get(*handle).is_none_or(|kept| kept["outcome"] != run["outcome"])
    };
    let (live, open, lost) =
        (live(), count(Value::Null), acknowledged.iter().filter(is_lost).count());
    let ([killed_runs, killed_sweeps], interrupted) =
        (kills.into_inner().unwrap(), count("interrupted".into()));
    println!(
        "{} runs, {} acknowledged, {interrupted} interrupted; {killed_runs} `run` and {killed_sweeps} \
         `sweep` processes killed; {live} live credentials, {open} open records, {lost} lost",
        stored.len(),
        acknowledged.len(),
    );
    assert!(
        interrupted > 0 && !acknowledged.is_empty(),
        "the kills missed, or left no time to work"
    );
    assert_eq!((live, open, lost), (0, 0, 0));
    assert!(office.bridge("leases --json").exits(0).lines().is_empty());
}

#[test]
fn random_kills_leave_no_credential_no_open_record_and_lose_nothing() {
    let office = Office::demo(&[], "");
    soak(&office, "search-vendor", 300, 500, || office.helpdesk.live_tokens().len());
}

mod live_gitea {
    use bridge_core::Value;
    use bridge_core::capability::Identity;
    use bridge_integrations::client::Method;

    use crate::support::gitea;

    #[test]
    #[ignore = "needs .ci/live gitea"]
    fn random_kills_leave_no_token_in_gitea() {
        let tokens = format!("users/{}/tokens", Identity::new("soak-forge", "clerk", None).login);
        let live = || gitea::api(Method::GET, &tokens, Value::Null).as_array().unwrap().len();
        super::soak(&gitea::office("soak"), "file-invoice", 200, 4000, live);
    }
}
