//! The controls of real pages, in Chromium and through ChromeDriver.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::response::Html;
use axum::routing::{get, post};
use bridge_core::{Project, Value};
use bridge_testkit::conformance::DeviceSuite;

use super::super::{job, office_at, says, steps};
use super::chromedriver;
use crate::support::{Ended, block_on, serve, setting};

fn controls() -> String {
    let clock = "<p id=now></p><button onclick='this.append(1)'>Count</button>
        <script>setInterval(() => now.textContent = Date.now(), 20)</script>";
    let router = axum::Router::new().route("/", get(Html(include_str!("controls.html"))));
    let router = router.route("/clock", get(Html(clock)));
    serve(router.fallback(async || (StatusCode::NOT_FOUND, Html("no such page"))))
}

/// Each scheme, with these settings.
fn schemes(settings: &str) -> [(&'static str, String); 2] {
    let start = [("browser", "[devices.browser]\n".to_owned()), ("webdriver", chromedriver())];
    start.map(|(scheme, table)| (scheme, format!("video = false\n{table}{settings}\n")))
}

#[test]
#[ignore = "needs .ci/live browser"]
fn each_kind_of_control_is_used_as_a_person_would_and_checked() {
    let script = [
        "open url = '/terms'",
        "back ",
        "type into = 'Name', text = 'draft'",
        "press key = 'Control+A'",
        "press key = 'Backspace'",
        "type text = 'Žofie 日本'",
        "type into = 'Due', text = '2026-03-15'",
        "type into = 'Phone', text = '5550100'",
        "type into = 'Shipping > City', text = 'Brno'",
        "tap text = 'Plan'",
        "tap text = 'Monthly'",
        "select into = 'Plan', option = 'yearly'",
        "select into = 'Fruit', option = 'Pear'",
        "tap text = 'I accept'",
        "upload into = 'Receipt', file = 'files/lunch.txt'",
        "upload into = 'Attach', file = 'files/lunch.txt'",
        "hover text = 'Shop'",
        "tap text = 'Tea'",
        "tap text = 'trash'",
        "tap text = 'Remove'",
        "press key = 'Escape'",
        "wait text = 'Are you sure?', gone = true",
        "tap text = 'Remove'",
        "tap text = 'Remove'",
        "tap text = 'Start'",
        "tap text = 'Late'",
    ];
    let expect = r#"expect = [
      { screen = 'text', contains = ['keys draftaŽofie 日本', 'text/plain: Soup', 'attached lunch.txt', 'all teas', 'binned', 'closed', 'removed', 'late tapped', 'Pear'] },
      { screen = 'fields', path = '$.Name', equals = 'Žofie 日本' },
      { screen = 'fields', path = '$.Due', equals = '2026-03-15' },
      { screen = 'fields', path = '$.Plan', equals = 'Yearly' },
      { screen = 'fields', path = "$['City', 'City (2)']", equals = ['', 'Brno'] },
      { screen = 'fields', path = "$['I accept the terms of this shop']", equals = true },
      { screen = 'elements', path = '$.Publish.enabled', equals = false },
      { screen = 'address', matches = ':\d+/$' },
      { screen = 'status', equals = 200 },
    ]"#;
    for (scheme, settings) in schemes("settle = '100ms'") {
        let job = job("j", &format!("{scheme}:/"), &script, expect);
        let office = office_at(&controls(), &(settings + &job));
        std::fs::create_dir(office.path("files")).unwrap();
        office.write("files/lunch.txt", "Soup");
        office.record("j", 0);
    }
}

#[test]
#[ignore = "needs .ci/live browser"]
fn a_step_that_does_not_have_its_effect_fails_there() {
    let cases: [(&[&str], &str); 10] = [
        (&["type into = 'Due', text = '15.3.2026'"], "takes a value such as 2026-03-15"),
        (&["type into = 'Short', text = 'abcdef'"], "holds \"abc\" afterwards"),
        (&["type into = 'City', text = 'Brno'"], "fits 2 elements"),
        (&["type into = 'Receipt', text = 'a.txt'"], "use `device.upload`"),
        (&["type into = 'Nme', text = 'Kim'"], "did you mean `Name`?"),
        (&["select into = 'Plan', option = 'Legacy'"], "disabled"),
        (&["tap text = 'Stuck'"], "is still not ticked"),
        (&["tap text = 'Publish'"], "is disabled"),
        (&["tap text = 'Remove'", "type into = 'Name', text = 'Kim'"], "is covered by"),
        (&["back "], "there is no page before this one"),
    ];
    for (scheme, settings) in schemes("settle = '100ms'\nwait = '200ms'") {
        let uri = format!("{scheme}:/");
        let jobs = cases.iter().enumerate().map(|(n, it)| job(&format!("j{n}"), &uri, it.0, ""));
        let office = office_at(&controls(), &(settings + &String::from_iter(jobs)));
        let runs = office.bridge("run --json").exits(1).lines();
        assert_eq!(runs.len(), cases.len());
        for (run, (_, words)) in runs.iter().zip(cases) {
            says(&run["reason"], words);
            assert_eq!(run["outcome"], "failed");
        }
    }
}

#[test]
#[ignore = "needs .ci/live browser"]
fn errors_are_kept_from_every_screen_of_the_run() {
    let clean = "expect = [{ screen = 'errors', count = 0 }]";
    let jobs = job("clean", "browser:/", &["open url = '/terms'"], clean)
        + &job("broken", "browser:/", &["tap text = 'Break'", "open url = '/terms'"], clean);
    let office = office_at(&controls(), &format!("video = false{jobs}"));
    office.record("clean", 0);
    let reason = &office.record("broken", 1)["reason"];
    says(reason, "planted");
    says(reason, "missing is not defined");
}

#[test]
#[ignore = "needs .ci/live browser"]
fn a_page_that_never_stops_changing_is_waited_for_once() {
    let job = job("j", "browser:/clock", &["tap text = 'Count'"; 5], "");
    let settings = "video = false\n[devices.browser]\nsettle = '100ms'\nsettle_limit = '3s'";
    let record = office_at(&controls(), &format!("{settings}{job}")).record("j", 0);
    let took =
        steps(&record, "returned").into_iter().map(|step| step["after_ms"].as_u64().unwrap());
    assert!(took.min().unwrap() < 3000, "every step waited for the limit");
}

#[test]
#[ignore = "needs .ci/live browser"]
fn a_page_that_starts_a_worker_settles_before_the_limit() {
    let page = Html("Hello<script>new SharedWorker('/worker.js')</script>");
    let router = axum::Router::new().route("/", get(page));
    let router = router.route("/worker.js", get(([("content-type", "text/javascript")], "")));
    let job = job("j", "browser:/", &["open url = '/'"], "");
    let settings = "video = false\n[devices.browser]\nsettle = '100ms'\nsettle_limit = '10s'";
    let record = office_at(&serve(router), &format!("{settings}{job}")).record("j", 0);
    assert!(steps(&record, "returned")[0]["after_ms"].as_u64().unwrap() < 10_000);
}

#[test]
#[ignore = "needs .ci/live browser"]
fn both_kinds_of_page_conform() {
    for (scheme, settings) in schemes("settle = '100ms'\nwait = '200ms'") {
        let office = office_at(&controls(), &settings);
        let project = Project::load(
            office.path("bridge.toml"),
            &bridge_integrations::registry().or_devices_of(bridge_devices::registry()),
        )
        .unwrap();
        let suite = DeviceSuite::new(&project, format!("{scheme}:/")).button("Start", "started");
        block_on(suite.field("Name").password_field("PIN").run()).assert_conforms();
    }
}

type Live = Arc<Mutex<HashSet<String>>>;

/// A product whose page swaps the session that it is sent for a new one, and shows that.
fn rotating() -> (String, Live) {
    let live = Live::default();
    let sent = |headers: &HeaderMap| {
        let cookie = headers.get("cookie").map_or("", |value| value.to_str().unwrap());
        cookie.trim_start_matches("sid=").to_owned()
    };
    let (issuing, ending) = (Arc::clone(&live), Arc::clone(&live));
    let issue = async move |headers: HeaderMap| {
        let session = format!("secret-session-{:016x}", fastrand::u64(..));
        let mut live = issuing.lock().unwrap();
        live.remove(&sent(&headers));
        live.insert(session.clone());
        ([("set-cookie", format!("sid={session}; Path=/; HttpOnly"))], Html(session))
    };
    let end = async move |headers: HeaderMap| _ = ending.lock().unwrap().remove(&sent(&headers));
    let router = axum::Router::new().route("/", get(issue.clone()).post(issue));
    (serve(router.route("/logout", post(end)).route("/health", get("up"))), live)
}

fn endings(record: &Value) -> Vec<String> {
    let leases = record["leases"].as_array().unwrap().iter();
    leases.map(|one| format!("{} {}", one["kind"], one["ending"]).replace('"', "")).collect()
}

#[test]
#[ignore = "needs .ci/live browser"]
fn a_credential_that_a_page_rotates_is_concealed_and_revoked() {
    let (address, live) = rotating();
    let job = job("j", "browser:/", &["open url = '/'"], "sign_in.cookie = 'sid'");
    let office = office_at(&address, &format!("video = false{job}"));
    office.write("bridge.toml", &office.read("bridge.toml").replace("'device'", "'shop.toml'"));
    office.write(
        "shop.toml",
        "name = 'shop'\nversion = '1.0.0'\ntarget.health.get = '/health'
        credentials.issue = { post = '/', cookie = 'sid' }
        credentials.revoke = { post = '/logout', headers.Cookie = 'sid={{credential}}' }",
    );
    office.record("j", 0);
    assert_eq!(*live.lock().unwrap(), HashSet::new());
    assert!(!office.stored().contains("secret-session-"));
}

#[test]
#[ignore = "needs .ci/live browser"]
fn a_pages_own_session_is_signed_out_or_said_to_be_left_to_expire() {
    for (sign_out, code, ending, left) in [
        ("", 0, "page session left_to_expire", 1),
        ("sign_out.post = '/logout'", 0, "page sign-in given_back", 0),
    ] {
        for (scheme, settings) in schemes(sign_out) {
            let (address, live) = rotating();
            let job = job("j", &format!("{scheme}:/"), &["open url = '/'"], "");
            let office = office_at(&address, &(settings + &job));
            says(&endings(&office.record("j", code)).into(), ending);
            assert_eq!(live.lock().unwrap().len(), left);
            assert!(!office.stored().contains("secret-session-"));
        }
    }
}

#[test]
#[ignore = "needs .ci/live browser"]
fn the_browser_starts_as_the_images_user_where_namespaces_are_forbidden() {
    let office =
        office_at(&controls(), &format!("video = false{}", job("j", "browser:/", &[], "")));
    let image = include_str!("../../../../../deploy/Dockerfile").lines();
    let variables = image.filter_map(|line| line.strip_prefix("ENV ")?.split_once('='));
    std::fs::copy(env!("CARGO_BIN_EXE_bridge"), office.path("bridge")).unwrap();
    let confined = || {
        let mut command = office.program("python3");
        command.args(["-c", include_str!("confine.py"), "./bridge", "run", "--json"]);
        command.env("HOME", office.path("")).env("PATH", setting("PATH"));
        command
    };
    let bare = Ended::from(confined().output().unwrap()).exits(4);
    says(&bare.line()["reason"], "set BRIDGE_BROWSER_SANDBOX=false");
    Ended::from(confined().envs(variables).output().unwrap()).exits(0);
}
