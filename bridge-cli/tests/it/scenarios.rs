//! Scripts with several actors, saved values, checks on steps and undo calls.

use bridge_core::{Value, json};
use bridge_testkit::demo::{Defect, NOTES_MANIFEST, NOTES_PROJECT};

use crate::support::{Office, eventually};

const SHARING: &str = r#"
[jobs.share]
actor = "ann"
errand = "Share a note with {{actors.bob.login}}, and take it back."
grant = ["create_note", "delete_note", "edit_note", "list_notes", "search_notes", "share", "unshare"]
with = { bob = ["read_note", "edit_note", "create_folder", "delete_folder"] }
script = [
  { call = "create_note", args = { title = "Plan {{run.handle}}" }, save = { note = "$.id" }, undo = { call = "delete_note", args = { id = "{{saved.note}}" } } },
  { as = "bob", call = "create_folder", args = { name = "Own" }, save = { folder = "$.id" }, undo = { call = "delete_folder", args = { id = "{{saved.folder}}" } } },
  { as = "bob", call = "read_note", args = { id = "{{saved.note}}" }, expect = [{ status = [403, 404] }] },
  { call = "share", args = { id = "{{saved.note}}", user = "{{actors.bob.login}}", access = "edit" } },
  { call = "search_notes", args = { q = "{{run.handle}}" }, within = "20s", expect = [{ path = "$..title", contains = "{{run.handle}}" }] },
  { as = "bob", call = "read_note", args = { id = "{{saved.note}}" }, expect = [{ status = 200 }, { path = "$.id", equals = "{{saved.note}}" }] },
  { together = [
    { call = "edit_note", args = { id = "{{saved.note}}", version = 1, title = "Ann's" } },
    { as = "bob", call = "edit_note", args = { id = "{{saved.note}}", version = 1, title = "Bob's" } },
  ], statuses = [200, 412] },
  { call = "unshare", args = { id = "{{saved.note}}", user = "{{actors.bob.login}}" } },
  { as = "bob", call = "read_note", args = { id = "{{saved.note}}" }, expect = [{ status = [403, 404] }] },
]
"#;

const CREATE: &str = r#"{ call = "create_note", args = { title = "Plan" }, save = { note = "$.id" }, undo = { call = "delete_note", args = { id = "{{saved.note}}" } } }"#;

const NOTHING_LEFT: &str = r#"
[jobs.nothing-left]
actor = "ann"
errand = "Look for what others left."
grant = ["list_notes"]
script = [{ call = "list_notes", expect = [{ path = "$..title", count = 0 }] }]
"#;

fn notes(defects: &[Defect], jobs: &str) -> Office {
    let office = Office::new(defects);
    office.write("notes.toml", NOTES_MANIFEST);
    office.write("bridge.toml", &format!("{NOTES_PROJECT}\n{NOTHING_LEFT}\n{jobs}"));
    office
}

fn job(actor: &str, steps: &[&str]) -> String {
    format!(
        "[jobs.it]\nactor = '{actor}'\nerrand = 'Try it.'\ngrant = ['*note*']\nscript = [\n{}\n]\n",
        steps.join(",\n")
    )
}

fn assert_as_found(office: &Office) {
    assert_eq!(office.helpdesk.live_tokens().len(), 0);
    office.bridge("run nothing-left").exits(0);
}

#[test]
fn a_scenario_counts_once_and_each_actor_has_a_record_of_its_own() {
    let office = notes(&[], SHARING);
    let run = office.bridge("run share --json").exits(0).line();
    assert_eq!((&run["outcome"], &run["reason"]), (&json!("passed"), &json!("6 checks held")));
    assert_eq!(office.bridge("stats --json").line()["runs"], 1);

    let ann = office.show(&run["handle"]);
    let bob = office.show(&ann["with"]["bob"]);
    assert_eq!(bob["part_of"], ann["handle"]);
    assert_eq!(
        bob["who"]["grant"],
        json!(["create_folder", "delete_folder", "edit_note", "read_note"])
    );
    assert_ne!(bob["who"]["credential"], ann["who"]["credential"]);
    let undone_at = |record: &Value| {
        record["leases"][0]["at"].as_str().unwrap().parse::<bridge_core::Timestamp>().unwrap()
    };
    assert!(undone_at(&bob) < undone_at(&ann), "the newest undo comes first");

    let story = office.bridge(&format!("show {}", run["handle"].as_str().unwrap()));
    story.prints("4  ann  called share(").prints("6  bob  called read_note(").prints("was made");
    assert_as_found(&office);
}

#[test]
fn calls_at_the_same_moment_show_a_lost_update() {
    let office = notes(&[Defect::LostUpdate], SHARING);
    let runs = office.bridge("run share --repeat 20 --json").exits(1);
    let shown = runs.column("reason").into_iter().filter(|reason| reason.starts_with("step 7"));
    assert!(shown.count() >= 19);
    assert_eq!(office.bridge("journal --json").line()["diagnosis"], "defect");
    assert_as_found(&office);
}

#[test]
fn a_shrunk_scenario_keeps_what_matters_and_fails_until_the_product_is_fixed() {
    let office = notes(&[Defect::LostUpdate], SHARING);
    let run = office.bridge("run share --json").exits(1).line();
    let handle = run["handle"].as_str().unwrap();
    office.bridge(&format!("replay {handle}")).exits(1);
    let bobs = office.show(&run["handle"])["with"]["bob"].clone();
    office.bridge(&format!("replay {}", bobs.as_str().unwrap())).exits(1).tells(handle);
    office
        .bridge(&format!("shrink {handle} --export more.toml --name small"))
        .exits(1)
        .tells("3 of 9");

    office.write("bridge.toml", &(office.read("bridge.toml") + &office.read("more.toml")));
    office.bridge("run small").exits(1);
    office.helpdesk.set_defect(Defect::LostUpdate, false);
    office.bridge("run small").exits(0);
    assert_as_found(&office);
}

#[test]
fn shrink_drops_the_making_of_another_thing_but_not_of_one_that_is_sought() {
    let create = |name: &str, title: &str| {
        let args = format!(r#"title = "{title}", body = "The same text""#);
        CREATE
            .replace("saved.note", &format!("saved.{name}"))
            .replace("{ note =", &format!("{{ {name} ="))
            .replace(r#"title = "Plan""#, &args)
    };
    let (lunch, plan) = (create("lunch", "Lunch"), create("plan", "Secret plan"));
    let hidden =
        r#"{ call = "list_notes", expect = [{ path = "$..title", lacks = "Secret plan" }] }"#;
    let by_id =
        r#"{ call = "read_note", args = { id = "{{saved.plan}}" }, expect = [{ status = 404 }] }"#;
    let counted = r#"{ call = "list_notes", expect = [{ path = "$..title", count = 3 }] }"#;
    let missing = r#"{ call = "list_notes", expect = [{ path = "$..title", contains = ["Secret plan", "Tea"] }] }"#;
    for (last, kept) in
        [(hidden, "2 of 3"), (by_id, "2 of 3"), (missing, "2 of 3"), (counted, "3 of 3")]
    {
        let office = notes(&[], &job("ann", &[&lunch, &plan, last]));
        let run = office.bridge("run it --json").exits(1).column("handle").remove(0);
        let shrunk = office.bridge(&format!("shrink {run}")).exits(1).tells(kept);
        assert_eq!(shrunk.err.contains("Lunch\",\"body"), kept == "3 of 3", "{}", shrunk.err);
        assert!(!shrunk.err.contains("typos"), "{}", shrunk.err);
        assert_as_found(&office);
    }
}

#[test]
fn a_change_that_was_turned_down_gives_neither_a_pass_nor_a_defect() {
    let mistyped = |tool: &str| {
        let meant = format!(r#""{tool}", args = {{ id = "{{{{saved.note}}}}", user = ""#);
        SHARING.replace(&meant, &format!("{meant}not-"))
    };
    for (tool, step) in [("share", "step 4"), ("unshare", "step 8")] {
        let office = notes(&[], &mistyped(tool));
        let run = office.bridge("run share --json").line();
        let reason = run["reason"].as_str().unwrap();
        assert_eq!(run["outcome"], "errored", "{reason}");
        assert!(
            reason.starts_with(&format!("{step}: the product turned `{tool}` down")),
            "{reason}"
        );
        assert!(!office.bridge("journal --json").out.contains("defect"));
        assert_as_found(&office);
    }
}

#[test]
fn mistakes_in_a_scenario_are_refused_at_their_line() {
    for (step, words) in [
        (
            r#"{ call = "read_note", args = { id = "{{saved.nose}}" } }"#,
            "no earlier step saves `nose`; did you mean `note`?",
        ),
        (r#"{ as = "bob", call = "list_notes" }"#, "`bob` is not in the job's `with`"),
        (
            r#"{ call = "create_note", args = { title = "{{actors.bob.login}}" } }"#,
            "`bob` is not in the job's `with`",
        ),
        (r#"{ call = "list_notes", undo = { call = "unshare" } }"#, "`unshare` is not granted"),
        (r#"{ call = "create_note", args = { title = 7 } }"#, "title"),
        (
            r#"{ call = "create_note", args = { title = "x" }, within = "1s", expect = [{ status = 201 }] }"#,
            "not known to only read",
        ),
        (r#"{ call = "list_notes", statuses = [200] }"#, "`statuses` goes with `together`"),
        (
            r#"{ call = "list_notes", expect = [{ reply = "last", contains = "x" }] }"#,
            "which this step does not have",
        ),
        (r#"{ call = "list_notes", save = { id = "id" } }"#, "is not a JSONPath"),
        (r#"{ role = "visitor" }"#, "not in the actor's `roles`"),
    ] {
        let office = notes(&[], &job("ann", &[CREATE, step]));
        let line = office.read("bridge.toml").lines().position(|line| line == step).unwrap() + 1;
        office.bridge("check").exits(2).tells(words).tells(&format!("bridge.toml:{line}:"));
    }
}

#[test]
fn text_that_looks_like_a_placeholder_is_sent_with_a_warning() {
    let step = r#"{ call = "create_note", args = { title = "{{save.note}}" }, expect = [{ path = "$.title", contains = "save.note" }] }"#;
    let office = notes(&[], &job("ann", &[step]));
    office
        .bridge("check")
        .exits(0)
        .tells("`{{save.note}}` is no placeholder")
        .tells("did you mean `saved`?");
    office.bridge("run it").exits(0).tells("is no placeholder");
}

#[test]
fn a_save_that_finds_nothing_stops_the_run_and_says_what_came() {
    let office = notes(
        &[],
        &job("ann", &[CREATE, r#"{ call = "list_notes", save = { first = "$.nothing" } }"#]),
    );
    let reason = office.bridge("run it --json").exits(4).column("reason").remove(0);
    assert!(
        reason.starts_with("step 2 found nothing to save as `first` at $.nothing")
            && reason.contains("Plan"),
        "{reason}"
    );
    assert_as_found(&office);
}

#[test]
fn an_undo_without_its_arguments_is_held_and_one_for_a_refused_step_is_not_made() {
    let office = notes(&[], &job("ann", &[&CREATE.replace("$.id", "$.number")]));
    let run =
        office.bridge("run it").exits(5).tells("`delete_note` was not called").tells("may be left");
    let key = office.bridge("leases --json").column("key").remove(0);
    let forget = format!("leases --forget {key}");
    for told in [run, office.bridge("sweep").exits(5)] {
        let told = told.tells("cannot be made").tells(&format!("`bridge {forget}`"));
        assert!(!told.err.contains("again"), "{}", told.err);
    }
    office.bridge(&forget).exits(0);
    office.bridge("sweep").exits(0);

    let office = notes(
        &[],
        &job("guest", &[&CREATE.replace("save =", "expect = [{ status = 201 }], save =")]),
    );
    let run = office.bridge("run it --json").exits(1).line();
    assert_eq!(
        office.show(&run["handle"])["leases"].as_array().unwrap().len(),
        1,
        "only its credential"
    );
}

#[test]
fn unchecked_arguments_reach_the_product_and_saved_values_reach_the_jobs_checks() {
    let wrong = r#"{ call = "create_note", args = { title = 7 }, unchecked = true, expect = [{ status = [400, 422] }] }"#;
    let expect =
        r#"expect = [{ result = "list_notes", path = "$..id", same_items = ["{{saved.note}}"] }]"#;
    let office = notes(&[], &(job("ann", &[CREATE, wrong, r#"{ call = "list_notes" }"#]) + expect));
    assert_eq!(office.bridge("run it --json").exits(0).line()["reason"], "2 checks held");
}

#[test]
fn a_fresh_account_changes_its_role_and_is_retired_with_the_run() {
    let actor =
        "[actors.temp]\nrole = 'staff'\nroles = ['visitor']\nfresh = true\npermit = ['*']\n";
    let create = |status| {
        format!(
            r#"{{ call = "create_note", args = {{ title = "x" }}, expect = [{{ status = {status} }}] }}"#
        )
    };
    let office = notes(
        &[],
        &(actor.to_owned() + &job("temp", &[&create(201), "{ role = 'visitor' }", &create(403)])),
    );
    let before = office.helpdesk.accounts().len();
    let runs = office.bridge("run it --repeat 2 --parallelism 2 --json").exits(0).lines();
    let login = |run: &Value| office.show(&run["handle"])["who"]["identity"]["login"].clone();
    assert_ne!(login(&runs[0]), login(&runs[1]));
    assert_eq!(office.helpdesk.accounts().len(), before);
}

#[test]
fn undo_calls_are_made_after_a_signal_and_by_the_sweep_after_a_kill() {
    use rustix::process::Signal;
    let waits = r#"{ call = "list_notes", within = "2m", expect = [{ path = "$..title", contains = "never" }] }"#;
    for signal in [Signal::TERM, Signal::KILL] {
        let office = notes(&[], &job("ann", &[CREATE, waits]));
        let process = office.spawn("run it");
        eventually("it waits", || {
            let runs = office.command("runs --json").output().unwrap();
            let run: Value = serde_json::from_slice(&runs.stdout).unwrap_or_default();
            run.is_object() && office.show(&run["handle"])["how"]["turns"] == 2
        });
        process.signal(signal);
        drop(process.wait());
        office.bridge("sweep").exits(0);
        assert_as_found(&office);
    }
}

mod live_gitea {
    use bridge_integrations::client::Method;
    use rustix::process::Signal;

    use super::*;
    use crate::support::{example, gitea, setting};

    fn office() -> Office {
        let (office, name) = (Office::new(&[]), bridge_core::Handle::random());
        let project = example("gitea-sharing.toml")
            .replace("gitea-sharing", name.as_str())
            .replace("GITEA_STAFF", "GITEA_ADMIN");
        office
            .write("bridge.toml", &project.replace("http://127.0.0.1:3300", &setting("GITEA_URL")));
        office.write(
            "gitea-api.toml",
            &example("gitea-api.toml").replace("bridgeadmin", &setting("GITEA_ADMIN_USER")),
        );
        office
    }

    fn assert_as_found(office: &Office) {
        for actor in ["ann", "bob"] {
            let project = office.bridge("runs --json").lines().remove(0)["project"].take();
            let login =
                bridge_core::capability::Identity::new(project.as_str().unwrap(), actor, None)
                    .login;
            for what in ["repos", "tokens"] {
                assert_eq!(
                    gitea::api(Method::GET, &format!("users/{login}/{what}"), Value::Null),
                    json!([]),
                    "{what} of {actor}"
                );
            }
        }
    }

    #[test]
    #[ignore = "needs Gitea"]
    fn sharing_passes_twenty_at_once_from_two_processes_and_leaves_nothing() {
        let office = office();
        let both = [(); 2].map(|()| office.spawn("run --repeat 10 --parallelism 10 --json"));
        for process in both {
            assert_eq!(process.wait().exits(0).column("outcome"), ["passed"; 10]);
        }
        assert_as_found(&office);
    }

    #[test]
    #[ignore = "needs Gitea"]
    fn a_kill_at_each_step_leaves_nothing_after_a_sweep() {
        let office = office();
        office.bridge("run").exits(0);
        let project = office.read("bridge.toml");
        let (head, steps) = project.split_once("[[jobs.share-and-take-back.script]]").unwrap();
        let steps: Vec<&str> = steps.split("[[jobs.share-and-take-back.script]]").collect();
        let waits = "\ncall = 'read_repo'\nargs = { owner = 'nobody', name = 'none' }\nas = 'bob'\nwithin = '2m'\nexpect = [{ status = 200 }]\n";
        for played in 1..=steps.len() {
            let script = [&[head], &steps[..played], &[waits]]
                .concat()
                .join("[[jobs.share-and-take-back.script]]");
            office.write("bridge.toml", &script);
            let process = office.spawn("run");
            eventually("it reaches the step", || {
                let newest = office.bridge("runs --limit 1 --json").line();
                newest["outcome"].is_null()
                    && office.show(&newest["handle"])["how"]["turns"] == played + 1
            });
            process.signal(Signal::KILL);
            drop(process.wait());
            office.bridge("sweep").exits(0);
            assert_as_found(&office);
        }
    }
}

#[test]
fn a_step_waits_and_saves_a_header() {
    let steps = [
        r#"{ call = "list_notes", wait = "10ms", save = { type = "header Content-Type | segment" } }"#,
        &CREATE.replace(
            r#""Plan" }"#,
            r#""{{saved.type}}" }, expect = [{ path = "$.title", equals = "json" }]"#,
        ),
    ];
    let office = notes(&[], &job("ann", &steps));
    office.bridge("run it").exits(0);
    assert_as_found(&office);
}
