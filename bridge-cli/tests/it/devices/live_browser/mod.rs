mod gitea_scenario;
mod pages;

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::RawQuery;
use axum::http::HeaderMap;
use axum::response::{Html, Redirect};
use axum::routing::{get, post};
use bridge_core::{Value, json};
use rustix::process::Signal;

use super::{CLERK, job, office_at, says, steps};
use crate::support::{Ended, Office, Process, eventually, gitea, serve, setting};

const AWKWARD: &str = r#"Žluťoučký 日本語 🙂 "a" $HOME; `b`"#;

/// The test page, with a second site that keeps the `Authorization` headers it gets.
fn site() -> (String, Arc<Mutex<Vec<Option<String>>>>) {
    let framed = async |RawQuery(query): RawQuery| {
        let name = if query.is_some() { "Foreign" } else { "Framed" };
        Html(format!(
            r#"<button onclick="this.textContent = '{name} tapped'">{name} button</button>"#
        ))
    };
    let authorization = |headers: &HeaderMap| {
        headers.get("authorization").map(|value| value.to_str().unwrap().to_owned())
    };
    let seen = Arc::<Mutex<Vec<_>>>::default();
    let kept = Arc::clone(&seen);
    let other = axum::Router::new().fallback(async move |headers: HeaderMap, query| {
        kept.lock().unwrap().push(authorization(&headers));
        framed(query).await
    });
    let other = serve(other).replace("127.0.0.1", "localhost");
    let page = include_str!("page.html").replace("OTHER", &other);
    let router = axum::Router::new()
        .route("/", get(Html(page)))
        .route("/framed", get(framed))
        .route("/second", get(Html("the second page")))
        .route("/away", get(async move || Redirect::temporary(&format!("{other}/framed"))))
        .route(
            "/who",
            get(async move |headers: HeaderMap| {
                Html(format!("signed in: {}<img src=/away>", authorization(&headers).is_some()))
            }),
        )
        .route(
            "/slow",
            get(async || (tokio::time::sleep(Duration::from_millis(1200)).await, "it came").1),
        );
    (serve(router), seen)
}

fn chromedriver() -> String {
    let flags = "'--headless', '--disable-gpu', '--disable-background-networking', '--disable-component-update', '--disable-dev-shm-usage', '--window-size=1280,900'";
    let root = if bridge_core::os::is_root() { ", '--no-sandbox'" } else { "" };
    format!(
        "[devices.webdriver]\nserver = '{}'\ncapabilities.'goog:chromeOptions'.args = [{flags}{root}]\n",
        setting("CHROMEDRIVER_URL")
    )
}

fn on_screen(words: &[&str]) -> String {
    format!("expect = [{{ screen = 'text', contains = {} }}]", json!(words))
}

pub(super) fn probe(file: &std::path::Path, entries: &str) -> String {
    let probed = Command::new("ffprobe")
        .args(["-v", "error", "-of", "csv=p=0", "-show_entries", entries])
        .arg(file)
        .output();
    String::from_utf8(probed.unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs .ci/live browser"]
fn every_command_works_through_frames_shadows_dialogs_and_tabs_and_text_arrives_exactly() {
    let typing = format!("type into = 'Note', text = '{AWKWARD}'");
    let script = [
        "type into = 'Note', text = 'draft'",
        "clear text = 'Note'",
        &typing,
        "type into = 'Secret word', text = 'hunter2-is-long'",
        "type into = 'Size', text = 'large'",
        "tap text = 'Delete'",
        "tap text = 'Fetch'",
        "tap text = 'in the shadow'",
        "tap text = 'Framed button'",
        "drag from.text = 'Handle', to.text = 'Slot'",
        "scroll direction = 'down'",
        "tap text = 'Bottom'",
        "tap selector = 'a[target]'",
    ];
    for (scheme, settings) in [("browser", String::new()), ("webdriver", chromedriver())] {
        let office = office_at(
            &site().0,
            &(settings
                + &job("j", &format!("{scheme}:/"), &script, &on_screen(&["the second page"]))),
        );
        let record = office.record("j", 0);
        let screens = steps(&record, "showed");
        let before_last = &screens[screens.len() - 2]["text"];
        for words in [
            &format!("note: {AWKWARD}."),
            "15 hidden",
            "size Large",
            "confirmed true",
            "shadow tapped",
            "Framed tapped",
            "dragged",
            "scrolled",
            "far below",
        ] {
            says(before_last, words);
        }
        says(&screens[6]["notices"], "a dialog was accepted: Really?");
        says(&screens[7]["text"], "it came");
        assert!(!office.stored().contains("hunter2-is-long"));
        if scheme == "browser" {
            says(&screens[4]["notices"], "/missing?word=");
            says(&screens[7]["notices"], "console error: planted");
        }
    }
}

#[test]
#[ignore = "needs .ci/live browser"]
fn the_credential_and_the_actor_stay_within_the_products_origin() {
    let ((address, seen), credential) = (site(), "a-static-token");
    let script = ["tap text = 'Foreign button'", "tap text = 'Elsewhere'", "open url = '/who'"];
    let sign_in = "[devices.browser]\nsign_in = { header = 'Authorization', value = 'Bearer {{credential}}' }";
    let office = office_at(
        &address,
        &format!("{sign_in}{}", job("j", "browser:/", &script, &on_screen(&["signed in: true"]))),
    );
    office.write("token", credential);
    office.write("bridge.toml", &(office.read("bridge.toml") + "credential.file = 'token'"));
    let record = office.record("j", 0);
    let screens = steps(&record, "showed");
    says(&screens[2]["text"], "Foreign tapped");
    says(&screens[2]["notices"], "a page was not opened: http://localhost:");
    assert_eq!(*seen.lock().unwrap(), [None, None], "the frame, and the redirect");
}

#[test]
#[ignore = "needs .ci/live browser"]
fn eight_runs_at_once_share_one_chromium_and_see_nothing_of_each_other() {
    let matrix = format!(
        "device_count = 4\ndevice_queries = ['desktop', 'phone']\n{}",
        on_screen(&["visits 1, cookies 1"])
    );
    let settings = "video = false\n[devices.browser]\nprogram = './counted'";
    let office = office_at(
        &site().0,
        &(settings.to_owned() + &job("j", "browser:/", &["tap text = 'Count'"], &matrix)),
    );
    office.script(
        "counted",
        &format!("echo started >> {}\nexec chromium \"$@\"", office.path("starts").display()),
    );
    let runs = office.bridge("run --parallelism 8 --json").exits(0).lines();
    assert_eq!((runs.len(), office.read("starts").lines().count()), (8, 1));
    let records = Vec::from_iter(runs.iter().map(|run| office.show(&run["handle"])));
    let phones = Vec::from_iter(
        records.iter().filter(|record| record["conditions"]["device_query"] == "phone"),
    );
    assert_eq!(phones.len(), 4);
    says(&steps(phones[0], "showed")[0]["text"], "touch true");
    assert!(phones[0]["how"]["recording"].is_null());
}

#[test]
#[ignore = "needs .ci/live browser"]
fn a_missing_element_fails_and_a_crashed_tab_errors_and_both_keep_their_last_screen() {
    let jobs = job("missing", "browser:/", &["tap text = 'Delet this'"], "")
        + &job("crash", "browser:/", &["tap text = 'Crash'"], "");
    let office = office_at(
        &site().0,
        &format!(
            "[devices.browser]\nwait = '1s'\nflags = ['--js-flags=--max-old-space-size=128']{jobs}"
        ),
    );
    for (job, code, words) in [
        ("missing", 1, "no element \"Delet this\"; did you mean `Delete`?"),
        ("crash", 4, "the browser's tab crashed"),
    ] {
        let record = office.record(job, code);
        says(&record["reason"], words);
        assert_eq!(
            probe(&office.blob(&record["how"]["screenshot"]), "stream=width,height").trim(),
            "1280,800"
        );
    }
}

#[test]
#[ignore = "needs .ci/live browser"]
fn a_kill_leaves_a_video_that_plays_and_after_the_sweep_no_process_and_no_folder() {
    let office = office_at(
        &site().0,
        &job(
            "j",
            "browser:/",
            &["tap text = 'Count'", "tap text = 'Count'"],
            "habits.pause = '10m'",
        ),
    );
    let scratch = tempfile::tempdir().unwrap();
    let mut command = office.command("run");
    command.env("TMPDIR", scratch.path());
    let (process, mut record) = (Process::from(command), Value::Null);
    let last_frame = |record: &Value| {
        let times = probe(&office.blob(&record["how"]["recording"]), "packet=pts_time");
        times
            .lines()
            .filter_map(|time| time.trim_end_matches(',').parse::<f64>().ok())
            .next_back()
            .unwrap_or_default()
    };
    eventually("three seconds are on film", || {
        record = office
            .bridge("runs --json")
            .lines()
            .first()
            .map(|run| office.show(&run["handle"]))
            .unwrap_or_default();
        record["how"]["screenshot"].is_object() && last_frame(&record) > 3.0
    });
    process.signal(Signal::KILL);
    process.wait();
    assert_eq!(std::fs::read_dir(&scratch).unwrap().count(), 2);

    office.bridge("sweep").exits(0).tells("browser bridge-").tells("camera bridge-");
    assert_eq!(std::fs::read_dir(&scratch).unwrap().count(), 0);
    let commands = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .flat_map(|process| std::fs::read(process.path().join("cmdline")));
    assert!(
        !String::from_utf8_lossy(&commands.collect::<Vec<_>>().concat())
            .contains(scratch.path().to_str().unwrap())
    );
    let record = office.show(&record["handle"]);
    assert!(record["outcome"] == "interrupted" && last_frame(&record) > 3.0);
    assert!(office.blob(&record["how"]["screenshot"]).is_file());
}

#[test]
#[ignore = "needs .ci/live browser"]
fn the_demos_page_is_signed_in_to_chatted_with_and_filmed_in_real_time() {
    let terms =
        "expect = [{ reply = 'last', contains = { oracle = 'terms', args.vendor = 'Globex' } }]";
    let settings = "[devices.browser]\nchat = { input = '#ask input', replies = '#chat .reply' }
        [devices.cookie]\nprovider = 'browser'\nsign_in.cookie = 'token'
        [devices.stored]\nprovider = 'browser'\nsign_in.local_storage = 'token'";
    let jobs = [
        job(
            "chat",
            "browser:/",
            &[
                "type into = 'Access token', own = 'credential', enter = true",
                "say terms for Globex?",
            ],
            terms,
        ),
        job("cookie", "cookie:/", &["type into = 'Keywords', own = 'credential'"], ""),
        job(
            "relayed",
            "stored:/?relay={{relay}}",
            &["say terms for Globex?"],
            &format!("relay = true\n{terms}"),
        ),
    ];
    let office = Office::demo(&[], &format!("{CLERK}{settings}{}", jobs.concat()));
    let record = office.record("chat", 0);
    let at = |step: &Value| step["at"].as_str().unwrap().parse::<bridge_core::Timestamp>().unwrap();
    let took = at(steps(&record, "showed").last().unwrap())
        .duration_since(at(steps(&record, "filmed")[0]))
        .as_secs_f64();
    let filmed: f64 =
        probe(&office.blob(&record["how"]["recording"]), "format=duration").trim().parse().unwrap();
    assert!(filmed > took - 0.3 && filmed < took + 3.0, "{filmed} s of film for {took} s");

    says(&office.record("cookie", 1)["reason"], "that is not a password field");
    office.record("relayed", 0);
    assert!(!office.stored().contains("%2Frelay%2F"));
    office.bridge(&format!("replay {}", record["handle"].as_str().unwrap())).exits(0);

    // The report shows the pictures, and its video plays.
    office.bridge("report").exits(0);
    let player = "<script>setInterval(() => { const v = document.querySelector('video'), i = document.querySelector('img');
        if (v?.duration > 0 && i?.naturalWidth) document.title = 'shown'; })</script>";
    let page = office.read("report.html").replace("Content-Security-Policy", "x")
        + &player.replace("document.title", "document.querySelector('b').textContent");
    let uri = format!("browser:/#run/{}", record["handle"].as_str().unwrap());
    office_at(
        &serve(axum::Router::new().route("/", get(Html(page)))),
        &job("j", &uri, &[], &on_screen(&["shown"])),
    )
    .record("j", 0);
}

#[test]
#[ignore = "needs .ci/live browser"]
fn without_ffmpeg_the_frames_are_kept_and_that_is_said_once() {
    let office = office_at(
        &site().0,
        &format!(
            "[devices.browser]\nprogram = './browser'{}",
            job("j", "browser:/second", &[], "")
        ),
    );
    office.script("browser", &format!("export PATH={}\nexec chromium \"$@\"", setting("PATH")));
    office.script(
        "ffplay",
        &format!("PATH={} cat > {}", setting("PATH"), office.path("shown").display()),
    );
    let ran = Ended::from(
        office
            .command("run --repeat 2 --json --display")
            .env("PATH", office.path(""))
            .output()
            .unwrap(),
    )
    .exits(0);
    assert_eq!(ran.err.matches("there is no ffmpeg").count(), 1);
    let frames =
        office.path(".bridge/recording/bridge").join(&ran.column("handle")[0]).join("frames");
    assert!(frames.join("00000000.jpg").is_file());
    assert_eq!(probe(&office.path("shown"), "stream=codec_name").trim(), "mjpeg");
}

#[test]
#[ignore = "needs .ci/live browser"]
fn a_model_gets_the_screens_text_and_the_picture_if_it_can_see() {
    let (sender, prompts) = std::sync::mpsc::channel();
    let model = async move |axum::Json(request): axum::Json<Value>| {
        sender
            .send(request["messages"].as_array().unwrap().last().unwrap()["content"].clone())
            .unwrap();
        let call =
            json!({ "function": { "name": "finish", "arguments": r#"{"outcome": "succeeded"}"# } });
        axum::Json(json!({ "choices": [{ "message": { "tool_calls": [call] } }] }))
    };
    let url = serve(axum::Router::new().route("/chat/completions", post(model)));
    for vision in [false, true] {
        let agent = format!(
            "[agents.m]\nprovider = 'openai'\nmodel = 'm'\nbase_url = '{url}'\nvision = {vision}"
        );
        office_at(
            &site().0,
            &(agent + &job("j", "browser:/", &[], "").replace("script = []", "agent = 'm'")),
        )
        .record("j", 0);
        let prompt = prompts.try_recv().unwrap();
        says(&prompt, "Secret word");
        assert_eq!(prompt.to_string().contains("data:image/jpeg;base64,/9j/"), vision);
    }
}

#[test]
#[ignore = "needs .ci/live browser"]
fn a_remote_browser_is_reached_by_its_address() {
    let profile = tempfile::tempdir().unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--remote-debugging-port=0",
    ]);
    chromium
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .args(bridge_core::os::is_root().then_some("--no-sandbox"));
    let _browser = bridge_core::os::Group::spawn(chromium, "remote-browser").unwrap();
    let port =
        || std::fs::read_to_string(profile.path().join("DevToolsActivePort")).unwrap_or_default();
    eventually("it listens", || port().contains('\n'));
    let remote = format!(
        "[devices.browser]\nremote = 'http://127.0.0.1:{}'",
        port().lines().next().unwrap()
    );
    office_at(
        &site().0,
        &(remote + &job("j", "browser:/", &["tap text = 'Count'"], &on_screen(&["visits 1"]))),
    )
    .record("j", 0);
}

#[test]
#[ignore = "needs .ci/live browser"]
fn an_actor_signs_in_to_gitea_and_opens_an_issue_that_the_oracle_confirms() {
    let office = gitea::office("pages");
    office.write("password", "Staff-password-1!");
    let project = office
        .read("bridge.toml")
        .replace("[secrets]", "[secrets]\nstaff_password.file = 'password'");
    let mut project =
        project + &chromedriver() + &CLERK.replace("staff", "write") + "password.file = 'password'";
    for scheme in ["browser", "webdriver"] {
        let title = format!("type into = 'Title', text = 'Filed through {scheme}'");
        let script = [
            "type into = 'Username or Email Address', own = 'login'",
            "type into = 'Password', own = 'password'",
            "tap text = 'Sign In'",
            "open url = '/pages/handbook/issues'",
            "tap text = 'New Issue'",
            &title,
            "tap text = 'Create Issue'",
        ];
        let filed =
            format!("expect = [{{ oracle = 'issues', args.title = '{scheme}', count = 1 }}]");
        project += &job(scheme, &format!("{scheme}:/user/login"), &script, &filed);
    }
    office.write("bridge.toml", &project);
    office.record("browser", 0);
    office.record("webdriver", 0);
    assert!(!office.stored().contains("Staff-password-1!"));
}

#[test]
#[ignore = "needs .ci/live browser"]
fn the_report_is_used_by_name_and_keyboard_and_shows_hostile_text_as_text() {
    let office = crate::outputs::after_hostile_reply();
    office.bridge("report").exits(0);
    let address = serve(axum::Router::new().route("/", get(Html(office.read("report.html")))));
    let handle = office.bridge("runs --json").column("handle").remove(0);
    let open = format!("tap text = '{handle}'");
    let script = [
        "type into = 'Search runs', text = 'nothing like it'",
        "clear text = 'Search runs'",
        "tap text = 'Light or dark'",
        &open,
    ];
    let record = office_at(
        &address,
        &job("j", "browser:/", &script, &on_screen(&["<img src=x onerror=alert(1)>", "Timeline"])),
    )
    .record("j", 0);
    let screens = steps(&record, "showed");
    says(&screens[1]["text"], "No run matches.");
    assert!(screens.iter().all(|screen| screen["notices"].is_null()), "{screens:?}");
}
