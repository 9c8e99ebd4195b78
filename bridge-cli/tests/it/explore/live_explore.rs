//! Short explorations of real products: `.ci/live explore`.

use bridge_core::Value;

use crate::support::{Ended, Office, repository, setting};

fn explore(product: &str, url: &str, password: &str, requests: u32) -> (Office, Ended) {
    let office = Office::new(&[]);
    let mut prepare = office.program(setting("PYTHON"));
    prepare.arg(repository(".ci/peers/explore/prepare.py"));
    prepare.args([env!("CARGO_BIN_EXE_bridge"), product, &setting(url)]);
    Ended::from(prepare.output().unwrap()).exits(0);
    let mut explore = office.command(&format!("explore --requests {requests} --seed 1 --json"));
    explore.env("ADMIN_PASSWORD", setting(password)).env("STAFF_PASSWORD", "password-for-a-test");
    let ended = explore.output().unwrap().into();
    (office, ended)
}

fn reached(run: &Value) -> u32 {
    let reason = run["reason"].as_str().unwrap();
    reason.split("reached ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap()
}

#[test]
#[ignore = "needs Kinto"]
fn an_old_kinto_shows_a_colleagues_bucket_to_whoever_takes_its_id() {
    let (office, ended) = explore("kinto", "KINTO_OLD_URL", "KINTO_ADMIN_PASSWORD", 700);
    assert!(reached(&ended.exits(1).line()) >= 27);
    assert!(super::defects(&office).contains(&("leak".into(), "create_bucket".into())));
}

#[test]
#[ignore = "needs Kinto"]
fn the_kinto_that_fixed_it_does_not() {
    let (office, ended) = explore("kinto", "KINTO_URL", "KINTO_ADMIN_PASSWORD", 700);
    assert!(reached(&ended.line()) >= 27);
    assert!(!super::defects(&office).contains(&("leak".into(), "create_bucket".into())));
}

#[test]
#[ignore = "needs Gitea"]
fn a_few_hundred_requests_reach_deep_into_gitea() {
    let (_office, ended) = explore("gitea", "GITEA_URL", "GITEA_ADMIN_PASSWORD", 250);
    assert!(reached(&ended.line()) >= 90);
}
