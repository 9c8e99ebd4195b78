use std::path::Path;

use bridge_core::{Actor, Integration, Job, Project, SAY, Script, SecretRef};
use bridge_testkit::fake::Product;

use crate::support::{job, read, run, saying};

fn refusals(folder: &Path, rest: &str) -> Vec<String> {
    let product = Product::new();
    let refused = read(&product, folder, rest).and_then(|project| project.plans(None::<&str>));
    assert_eq!(product.received(), []);
    refused.expect_err("refusals").iter().map(ToString::to_string).collect()
}

#[test]
fn every_mistake_is_reported_at_once_with_its_line() {
    let text = "[actors.guest]\npermit = ['search']\nhabits = { typos = 1.5 }\n\
        [jobs.a]\nactor = 'clerck'\nerrand = 'x'\nscript = []\nlimts = {}\n\
        [jobs.b]\nactor = 'guest'\nerrand = 'x'\ngrant = ['serch', 'write']\nagent = 'gpt'\n";
    let all = refusals(Path::new(""), text);
    for expected in [
        "bridge.toml:10:1: jobs.a: unknown key `limts`; did you mean `limits`?",
        "bridge.toml:7:9: jobs.a.actor: unknown actor `clerck`; did you mean `clerk`?",
        "bridge.toml:5:20: actors.guest.habits.typos: `typos` is a share from 0 to 1, not 1.5",
        "bridge.toml:14:10: jobs.b.grant: unknown tool `serch`; did you mean `search`?",
        "bridge.toml:14:19: jobs.b.grant: `write` is not in the permit of the actor `guest`",
        "bridge.toml:15:9: jobs.b.agent: unknown agent `gpt`; there are none",
    ] {
        assert!(all.iter().any(|one| one == expected), "{expected} is not in {all:#?}");
    }
    assert_eq!(all.len(), 6, "{all:#?}");
}

#[test]
fn each_mistake_in_a_job_is_refused_once_and_by_name() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rows.csv"), "vendor\nGlobex\n").unwrap();
    for (keys, cause) in [
        ("schedule = '61 * * * *'", "`61 * * * *` is not a cron line"),
        ("schedule = '0 0 30 2 *'", "never comes"),
        ("schedule = '0 3 * * *'\nhours = '09:00-17:00'", "never falls within"),
        ("every = '1m'\ntime_zone = 'Mars/Olympus'", "`Mars/Olympus` is not a time zone"),
        ("every = '0s'", "at least 1 ms"),
        ("skills = ['absent.md']", "absent.md"),
        (
            "data = 'rows.csv'\nfalse_starts = ['{{row.vendr}}']",
            "column `vendr`; did you mean `vendor`?",
        ),
        ("data = 'absent.csv'\nfalse_starts = ['{{row.vendor}}']", "absent.csv"),
        ("false_starts = ['{{row.vendor}}']", "needs the job to have `data`"),
        ("after = 'j'", "jobs wait for each other"),
        ("limits = { turns = 0 }", "`turns` must be above zero"),
        ("limits = { timeout = 5 }", "a duration with its unit"),
        ("output_kind = 'artifact'", "needs `publish`"),
        ("evaluate = ['tone']", "unknown evaluator `tone`"),
        ("given = [{ result = 'search', count = 1 }]", "its subject is `oracle`"),
        ("expect = [{ reply = 'any', contains = 'x' }]", "`conversation.say` is not granted"),
        ("expect = [{ result = 'search', matches = '(' }]", "is not a regular expression"),
        ("expect = [{ result = 'search', path = 'items', count = 1 }]", "is not a JSONPath"),
        ("expect = [{ result = 'search', contains = '' }]", "checks nothing"),
        ("expect = [{ oracle = 'article', count = 1 }]", "did you mean `articles`?"),
        ("script = [{ call = 'search', args = { q = 1 } }]", "must be of type string"),
        ("script = [{ say = 'hi' }]", "`conversation.say` is not granted"),
    ] {
        let script = if keys.starts_with("script") { "" } else { "script = []" };
        let text = format!(
            "[jobs.j]\nactor = 'clerk'\nerrand = 'x'\ngrant = ['search']\n{script}\n{keys}"
        );
        let all = refusals(folder.path(), &text);
        assert!(matches!(&all[..], [one] if one.contains(cause)), "{keys} gave {all:#?}");
    }
}

#[test]
fn a_literal_secret_is_refused_without_being_repeated_and_so_is_a_newer_format() {
    for text in ["[secrets]\ntoken = 'hunter2-hunter2'", "address = 'http://ann:hunter2@host'"] {
        let refused = read(&Product::new(), Path::new(""), text)
            .and_then(|project| project.plans(None::<&str>));
        let refused = refused.unwrap_err();
        assert!(
            refused.len() == 1 && !format!("{:?}", refused[0]).contains("hunter2"),
            "{refused}"
        );
    }
    assert!(refusals(Path::new(""), "format = 2\nshiny = true")[0].contains("upgrade Bridge"));
}

#[test]
fn a_job_that_needs_what_is_absent_is_refused_when_it_is_defined() {
    let bare = Integration::new("bare", "1", Product::new()).with_secret("token", "An admin's.");
    let project = Project::new("p", bare, "x").with_actor("clerk", Actor::new().permit([SAY]));
    let project = project.with_secret("token", SecretRef::env("BRIDGE_TEST_NEVER_SET"));
    let refused = project.define(saying("hi")).unwrap_err().to_string();
    assert!(
        refused.contains("needs a conversation")
            && refused.contains("BRIDGE_TEST_NEVER_SET is not set")
    );
}

#[tokio::test]
async fn the_record_holds_the_exact_names_that_a_pattern_grants() {
    let record =
        run(&Product::new(), Job::new("clerk", "x").grant(["s*"]).agent(Script::new())).await;
    assert_eq!(record.who.grant, ["search", "sign_in"]);
}

#[tokio::test]
async fn the_briefing_has_the_persona_the_errand_the_skills_and_the_notes() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("triage")).unwrap();
    let text =
        "---\nmetadata:\n  version: \"2.1\"\nallowed-tools: search, write\n---\nSearch twice.\n";
    std::fs::write(folder.path().join("triage/SKILL.md"), text).unwrap();
    let skill = bridge_core::Skill::load(folder.path().join("triage")).unwrap();
    let clerk = Actor::new().persona("New here.").skill(skill).keeping_notes();
    let (product, bridge) = (Product::new(), bridge_core::Bridge::in_memory());
    let noting = || {
        Job::new("clerk", "Find {braces}")
            .grant(["search"])
            .agent(Script::new().note("Try globex."))
    };

    let narrow = product.project().with_actor("clerk", clerk.clone().permit(["search"]));
    assert!(narrow.define(noting()).unwrap_err().to_string().contains("`triage` asks for `write`"));
    let project = product.project().with_actor("clerk", clerk.permit(["*"]));
    let first = crate::support::run_in(&bridge, &project, noting()).await;
    let second = crate::support::run_in(&bridge, &project, noting()).await;

    assert_eq!(first.briefing, project.define(noting()).unwrap().briefing(&[]));
    for part in ["New here.", "Find {braces}", "Search twice.", "Try globex."] {
        assert!(second.briefing.contains(part), "{}", second.briefing);
    }
    assert!(!first.briefing.contains("Try globex."));
    assert_eq!(
        (first.who.skills[0].version.as_deref(), first.who.skills[0].sha256.len()),
        (Some("2.1"), 64)
    );
    assert_eq!(first.who.grant, ["search"]);
    assert!(project.define(job().agent(Script::new())).is_ok());
}
