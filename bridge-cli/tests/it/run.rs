use bridge_core::json;
use bridge_testkit::demo::Defect;

use crate::support::{Office, example};

#[test]
fn the_sample_project_runs_as_it_is_and_leaves_no_secret() {
    let office = Office::new(&Defect::ALL);
    office.write("helpdesk.toml", &example("helpdesk.toml"));
    office.write("bridge.toml", &example("bridge.toml"));
    let ran = office.bridge("run --json").exits(0);
    assert_eq!(ran.column("job"), ["search-vendor", "ask-terms", "open-ticket", "write-guide"]);
    assert_eq!(ran.column("outcome"), ["passed", "passed", "passed", "completed"]);
    assert!(office.helpdesk.live_tokens().is_empty());
    assert!(!office.stored().contains(office.helpdesk.admin_token()));

    let newest = office.bridge("runs --limit 1 --json").line();
    assert_eq!(newest["job"], "write-guide");
    let record = office.show(&newest["handle"].as_str().unwrap().to_lowercase().into());
    for key in ["handle", "who", "conditions", "how", "briefing", "errand", "outcome"] {
        assert!(!record[key].is_null(), "{key}");
    }
    assert_eq!(record["who"]["grant"], json!(["publish"]));
}

#[test]
fn a_model_plays_the_customer_of_the_chat_sample() {
    let office = Office::new(&[]);
    office.write("bridge.toml", &example("chat.toml").replace(":8080", ":8470"));
    office.bridge("run").exits(2).tells("TESTER_API_KEY is not set");
    let ran = office.command("run --json").env("TESTER_API_KEY", "a-key-for-tests").output();
    assert_eq!(crate::support::Ended::from(ran.unwrap()).exits(0).line()["outcome"], "passed");
}

#[test]
fn the_exit_code_is_that_of_the_gravest_outcome() {
    let office = Office::demo(&[Defect::StrictSearch], "");
    office.bridge("run search-vendor").exits(0);
    office.bridge("run search-vendor search-door-codes").exits(3);
    office.bridge("run search-with-typo search-door-codes").exits(1);
    office.bridge("run search-vendor search-with-typo --min-pass-rate 50%").exits(0);
    office.bridge("run serch-vendor").exits(2).tells("did you mean `search-vendor`?");
    let wrong = office.command("run search-vendor").env("HELPDESK_ADMIN_TOKEN", "wrong").output();
    crate::support::Ended::from(wrong.unwrap()).exits(4).prints("401");
}

#[test]
fn a_product_that_is_down_makes_the_test_unfair_and_leaves_no_finding() {
    let Office { folder, helpdesk } = Office::demo(&[], "");
    drop(helpdesk);
    let office = Office { folder, ..Office::new(&[]) };
    office.bridge("run search-vendor").exits(3).prints("the product was down");
    assert!(office.bridge("journal --json").exits(0).lines().is_empty());
}

#[test]
fn a_seed_repeats_the_typing_and_repeats_have_seeds_of_their_own() {
    let job = r#"[jobs.sloppy]
        actor = "clerk"
        errand = "Ask."
        grant = ["conversation.say"]
        habits = { typos = 0.9 }
        script = [{ say = "What are our payment terms with Globex?" }]"#;
    let office = Office::demo(&[], job);
    let typed = |line| -> Vec<String> {
        let said = |run: &bridge_core::Value| {
            office.show(&run["handle"])["how"]["steps"][0]["text"].to_string()
        };
        office.bridge(line).exits(0).lines().iter().map(said).collect()
    };
    let mut first = typed("run sloppy --seed 7 --repeat 5 --json");
    assert_eq!(first, typed("run sloppy --seed 7 --repeat 5 --json"));
    first.dedup();
    assert_eq!(first.len(), 5);
}

#[test]
fn a_shift_works_the_roster_until_its_time_is_up() {
    let job = r#"[jobs.patrol]
        actor = "clerk"
        errand = "Look."
        grant = ["search"]
        every = "1s"
        script = [{ call = "search", args = { q = "globex" } }]"#;
    let office = Office::demo(&[], job);
    let jobs =
        office.bridge("shift --for 1500ms --json").exits(0).tells("time is up").column("job");
    assert!(matches!(jobs.len(), 1 | 2) && jobs.iter().all(|job| job == "patrol"), "{jobs:?}");
    assert!(office.helpdesk.live_tokens().is_empty());
}

#[test]
fn a_store_is_read_without_its_project() {
    let office = Office::demo(&[], "");
    let run = office.bridge("run ask-terms --json --store elsewhere").exits(0).line();
    std::fs::remove_file(office.path("bridge.toml")).unwrap();
    assert_eq!(office.bridge("runs --json --store elsewhere").line()["handle"], run["handle"]);
    office.bridge("show 00000000 --store elsewhere").exits(2).tells("there is no run 00000000");
}

#[test]
fn the_environments_proxy_is_used_for_all_but_loopback() {
    let forward =
        async |uri: axum::http::Uri| axum::Json(bridge_core::json!({ "text": uri.to_string() }));
    let (proxy, office) =
        (crate::support::serve(axum::Router::new().fallback(forward)), Office::new(&[]));
    for (address, asked) in
        [("http://product.invalid", "http://product.invalid/chat"), (&proxy, "/chat")]
    {
        let project = format!(
            "name = 'p'\nintegration = 'chat'\naddress = '{address}'\ntarget.health.get = '/'
            conversation = {{ protocol = 'http', post = '/chat', json.text = '{{{{message}}}}', reply = '$.text' }}
            actors.a.permit = ['*']
            [jobs.j]\nactor = 'a'\nerrand = 'Ask'\ngrant = ['*']\nscript = [{{ say = 'hi' }}]
            expect = [{{ reply = 'last', equals = '{asked}' }}]"
        );
        office.write("bridge.toml", &project);
        let mut run = office.command("run");
        crate::support::Ended::from(run.env_clear().env("HTTP_PROXY", &proxy).output().unwrap())
            .exits(0);
    }
}
