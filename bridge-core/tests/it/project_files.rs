//! One project in several files, for several deployments.

use std::path::Path;

use bridge_core::{Plan, Project, Registry};
use bridge_testkit::fake::Product;

use crate::support::read;

fn job(name: &str) -> String {
    format!(
        "[jobs.{name}]\nactor = 'clerk'\nerrand = 'x'\ngrant = ['*']\nscript = [{{ say = 'x' }}]\n"
    )
}

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("jobs")).unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn plans(folder: &Path, main: &str, jobs: &[&str]) -> Result<Vec<Plan>, String> {
    let plans = read(&Product::new(), folder, main).and_then(|project| project.plans(jobs));
    plans.map_err(|refusals| refusals.to_string())
}

fn names(plans: &[Plan]) -> Vec<&str> {
    plans.iter().map(|plan| plan.job().name()).collect()
}

#[test]
fn included_jobs_follow_the_main_files_and_find_their_data_beside_them() {
    let with_data = job("b") + "data = 'rows.csv'";
    let folder = folder(&[
        ("jobs/b.toml", &with_data),
        ("jobs/a.toml", &job("a")),
        ("jobs/._a.toml", "\0"),
        ("jobs/rows.csv", "v\n1"),
    ]);
    let main = format!("include = ['jobs/*.toml', 'jobs/a.toml']\n{}", job("own"));
    assert_eq!(names(&plans(folder.path(), &main, &[]).unwrap()), ["own", "a", "b"]);
}

#[test]
fn a_mistake_is_refused_in_the_file_and_at_the_line_that_has_it() {
    for (text, place, problem) in [
        (job("a") + "retrys = 1", "a.toml:6:1", "unknown key `retrys`"),
        (job("a").replace("clerk", "clark"), "a.toml:2:9", "unknown actor"),
        (job("a") + "oops", "a.toml:6", "not valid TOML"),
        (format!("\n{}", job("own")), "a.toml:2", "`jobs.own` is also in"),
        ("include = []".to_owned(), "a.toml:1", "main file"),
    ] {
        let folder = folder(&[("a.toml", &text)]);
        let main = format!("include = ['a.toml']\n{}", job("own"));
        let refusals = plans(folder.path(), &main, &[]).unwrap_err();
        assert!(refusals.contains(place) && refusals.contains(problem), "{refusals}");
    }
    let refusals = plans(folder(&[]).path(), "include = ['jobs/*.toml']", &[]).unwrap_err();
    assert!(
        refusals.contains("bridge.toml:3") && refusals.contains("no file matches"),
        "{refusals}"
    );
}

#[test]
fn an_edit_of_an_included_file_changes_the_fingerprint() {
    let fingerprint = |persona: &str| {
        let folder = folder(&[("a.toml", &format!("actors.other.persona = '{persona}'"))]);
        let main = format!("include = ['a.toml']\n{}", job("own"));
        plans(folder.path(), &main, &[]).unwrap()[0].fingerprint()
    };
    assert_eq!(fingerprint("calm"), fingerprint("calm"));
    assert_ne!(fingerprint("calm"), fingerprint("rude"));
}

#[test]
fn a_pattern_chooses_jobs_and_is_refused_if_it_matches_none() {
    let main = ["smoke-a", "slow", "smoke-b"].map(job).concat();
    let chosen = plans(Path::new(""), &main, &["smoke-*"]).unwrap();
    assert_eq!(names(&chosen), ["smoke-a", "smoke-b"]);
    assert!(plans(Path::new(""), &main, &["slow", "fast*"]).unwrap_err().contains("`fast*`"));
}

#[test]
fn an_address_comes_from_the_environment_or_from_the_caller() {
    let project = |name: &str| {
        let text = format!("address = {{ env = '{name}' }}\n{}", job("a"));
        read(&Product::new(), Path::new(""), &text).unwrap()
    };
    assert_eq!(project("CARGO_PKG_NAME").address(), "bridge-core");
    let unset = project("BRIDGE_NEVER_SET");
    assert!(unset.plan("a").unwrap_err().to_string().contains("BRIDGE_NEVER_SET is not set"));
    assert!(unset.with_address("http://staging.invalid").plan("a").is_ok());
}

#[test]
fn a_broken_included_file_does_not_stand_in_the_way_of_a_sweep() {
    let main =
        "name = 'p'\nintegration = 'fake'\ninclude = ['a.toml']\naddress.env = 'BRIDGE_NEVER_SET'";
    let folder = folder(&[("bridge.toml", main), ("a.toml", "oops")]);
    let registry = Registry::new().with_integration(Product::new().integration());
    let (file, address) = (folder.path().join("bridge.toml"), "http://staging.invalid");
    assert_eq!(Project::load_access_at(file, &registry, Some(address)).unwrap().address(), address);
}
