use std::time::Instant;

use super::{Fleet, job};
use crate::support::Process;

/// Prints what a run costs on a fleet, and without one.
#[test]
#[ignore = "a measurement: see docs/fleet.md"]
fn of_a_run() {
    let fleet = Fleet::new(&[job("book", "0s", "")]);
    let worker = fleet.worker("only", "");
    let cpu_ms = |process: &Process| {
        let stat =
            std::fs::read_to_string(format!("/proc/{}/stat", process.0.as_ref().unwrap().id()))
                .unwrap();
        stat.split(' ')
            .skip(13)
            .take(2)
            .map(|ticks| ticks.parse::<f64>().unwrap() * 10.0)
            .sum::<f64>()
    };
    fleet.office.write("alone.toml", fleet.office.read("fleet.toml").lines().next().unwrap());
    for (settings, runs, at_once) in
        [("alone", 50, 1), ("fleet", 50, 1), ("alone", 1000, 50), ("fleet", 1000, 50)]
    {
        let both = || [cpu_ms(&worker), cpu_ms(fleet.temporal.as_ref().unwrap())];
        let (start, before) = (Instant::now(), both());
        fleet
            .office
            .bridge(&format!(
                "run --repeat {runs} --parallelism {at_once} --config {settings}.toml"
            ))
            .exits(0);
        let [wall, worker, server] =
            [start.elapsed().as_secs_f64() * 1000.0, both()[0] - before[0], both()[1] - before[1]]
                .map(|ms| ms / f64::from(runs));
        println!(
            "{settings}, {at_once} at once: {wall:.1} ms a run; CPU {worker:.1} ms in the worker, {server:.1} ms in Temporal"
        );
    }
}
