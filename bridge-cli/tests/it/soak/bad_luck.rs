//! Kills, gateway errors, lost answers, a full disk, edited projects and two tenants on one store.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, prlimit};

use super::WORKERS;
use super::product::Product;
use crate::support::{Office, Process};

const BY_KEY: &str = "revoke.delete = '/{{settings.org}}/keys/{{lease.key}}'";
const BY_ID: &str = "revoke.delete = '/{{settings.org}}/keys/{{lease.id}}'";
/// Each is `north`, as someone might change it between a kill and a sweep.
const EDITED: [&str; 4] = ["no-revoke", "other-path", "other-org", "other-secret"];

fn write_projects(office: &Office, address: &str) {
    for (file, name, revoke, org, admin) in [
        ("north", "north", BY_KEY, "main", "north"),
        ("south", "south", BY_ID, "main", "south"),
        ("no-revoke", "north", "", "main", "north"),
        ("other-path", "north", &BY_KEY.replace("keys", "tokens"), "main", "north"),
        ("other-org", "north", BY_KEY, "annex", "north"),
        ("other-secret", "north", BY_KEY, "main", "south"),
    ] {
        office.write(&format!("{admin}.secret"), &format!("admin-of-{admin}"));
        let manifest = "name = 'stock'
            version = '1.0.0'
            secrets.admin = 'The key of a tenant.'
            settings.org = 'An organisation.'
            headers.admin.Authorization = 'Bearer {{secrets.admin}}'
            target.health.get = '/health'
            tools.count.get = '/count'
            [credentials]
            issue = { put = '/{{settings.org}}/keys/{{lease.key}}', secret = '$.token', id = '$.id' }";
        office.write(&format!("{file}-manifest.toml"), &format!("{manifest}\n{revoke}"));
        let project = format!(
            "name = '{name}'
            integration = '{file}-manifest.toml'
            address = '{address}'
            secrets.admin.file = '{admin}.secret'
            settings.org = '{org}'
            actors.clerk.permit = ['count']
            jobs.count = {{ actor = 'clerk', errand = 'Count.', grant = ['count'], script = [{{ call = 'count' }}] }}"
        );
        office.write(&format!("{file}.toml"), &project);
    }
}

/// Starts runs, perhaps takes their disk away for a while, and kills them.
fn run_and_kill(office: &Office, product: &Product, round: usize, random: &mut fastrand::Rng) {
    let tenant = if round % 4 == 1 { "south" } else { "north" };
    let script = format!(
        "trap '' XFSZ; exec \"$0\" run --project {tenant}.toml --repeat 1000 --parallelism 8 --json"
    );
    let mut command = office.program("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_bridge")]).stderr(Stdio::null());
    let mut process = Process::from(command);
    let child = process.0.as_mut().unwrap();
    let (pid, mut output) = (Pid::from_child(child), child.stdout.take().unwrap());
    // The clock starts at the first run that ends, so that a slow machine has runs too.
    _ = std::io::Read::read(&mut output, &mut [0]);
    std::thread::spawn(move || std::io::copy(&mut output, &mut std::io::sink()));
    let mut pause = |most| std::thread::sleep(Duration::from_millis(random.u64(..most)));
    pause(1000);
    if round.is_multiple_of(3) {
        let usual = getrlimit(Resource::Fsize);
        _ = prlimit(Some(pid), Resource::Fsize, Rlimit { current: Some(1), ..usual });
        product.state().strike("full disks");
        pause(300);
        _ = prlimit(Some(pid), Resource::Fsize, usual);
        pause(200);
    }
    process.signal(Signal::KILL);
    if process.wait().code.is_none() {
        product.state().strike("kills");
    }
}

#[test]
fn under_bad_luck_every_token_that_the_product_counts_is_reported_as_held() {
    let tokens = std::env::var("SOAK_RUNS").map_or(300, |runs| runs.parse().unwrap());
    let (office, (product, address)) = (Office::new(&[]), Product::start());
    write_projects(&office, &address);
    let work = |worker: u64| {
        let (mut random, mut round) = (fastrand::Rng::with_seed(worker), worker as usize * 5);
        let at_least = round + EDITED.len();
        while round < at_least || product.state().issued < tokens {
            run_and_kill(&office, &product, round, &mut random);
            let edited = EDITED[(round + round / 4) % EDITED.len()];
            if office.bridge(&format!("sweep --project {edited}.toml")).code == Some(5) {
                product.state().strike("edited projects");
            }
            round += 1;
        }
    };
    std::thread::scope(|scope| (0..WORKERS).for_each(|one| drop(scope.spawn(move || work(one)))));
    product.state().is_calm = true;

    let held = || BTreeSet::from_iter(office.bridge("leases --json").exits(0).column("key"));
    let live = || BTreeSet::from_iter(product.state().live.values().cloned());
    let unreported = || Vec::from_iter(live().difference(&held()).cloned());
    assert_eq!(unreported(), [""; 0], "before the tenants' own sweeps");
    for tenant in ["north", "south"] {
        office.bridge(&format!("sweep --project {tenant}.toml"));
    }
    let (runs, unreported) =
        (office.bridge("runs --json").exits(0).column("outcome"), unreported());
    let open = runs.iter().filter(|outcome| *outcome == "null").count();
    let (live, held, state) = (live().len(), held().len(), product.state());
    println!(
        "{} runs, {} tokens; {:?}; {live} live, {held} held, {} unreported, {open} open records",
        runs.len(),
        state.issued,
        state.strikes,
        unreported.len(),
    );
    assert_eq!((unreported, open), (Vec::new(), 0));
    assert!(state.live.keys().all(|(tenant, _)| tenant == "south"), "a token with a key is live");
    assert_eq!(state.strikes.len(), 5, "one kind of strike missed");
}
