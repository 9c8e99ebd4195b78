use bridge_core::{Value, json};
use bridge_integrations::client::{Client, Method};
use rustix::process::Signal;

use super::{job, office_at, says, steps};
use crate::support::{Office, block_on, eventually, setting};

const APP: &str = r#"<app width="400" height="800">
  <MockText id="title" left="0" top="0" width="400" height="50">Welcome to the shop</MockText>
  <MockInputField id="note" left="0" top="100" width="400" height="50"/>
  <MockInputField id="spare" left="0" top="200" width="400" height="50"/>
  <MockButton id="go" left="100" top="300" width="200" height="100">Order</MockButton>
</app>"#;

fn appium(method: Method, session: &str, path: &str, body: Value) -> Value {
    let call = Client::new()
        .request(method.clone(), format!("{}/session/{session}{path}", setting("APPIUM_URL")));
    block_on(if method == Method::POST { call.json(&body) } else { call }.fetch()).unwrap().value()
        ["value"]
        .take()
}

/// The actor stops for a long while before the last step.
fn office(script: &[&str], rest: &str) -> Office {
    let office = office_at("", "");
    office.write("app.xml", APP);
    let settings = format!(
        "[devices.appium]\nserver = '{}'\norigins = ['shop:']\nsettle = '50ms'\nkeep_alive = '300ms'
        capabilities = {{ platformName = 'Fake', 'appium:automationName' = 'Fake', 'appium:newCommandTimeout' = 3 }}",
        setting("APPIUM_URL")
    );
    let job = job("j", &format!("appium:{}", office.path("app.xml").display()), script, rest);
    office.write("bridge.toml", &(office.read("bridge.toml") + &settings + &job));
    office
}

/// The session of the newest run, once that has looked so often.
fn session_after(office: &Office, looks: usize) -> String {
    let mut record = Value::Null;
    eventually("the run has got that far", || {
        record = office
            .bridge("runs --json")
            .lines()
            .first()
            .map(|run| office.show(&run["handle"]))
            .unwrap_or_default();
        assert!(record["outcome"].is_null(), "{}", record["reason"]);
        record.is_object() && steps(&record, "showed").len() >= looks
    });
    let mut devices = steps(&record, "leased").into_iter();
    devices
        .find_map(|step| step["device"].as_str()?.split_once("in the session "))
        .unwrap()
        .1
        .into()
}

#[test]
#[ignore = "needs .ci/live mobile"]
fn all_six_commands_reach_the_driver_and_a_sweep_closes_the_session() {
    let script = [
        r#"type into = 'note', text = 'Žluťoučký 日本語 🙂 "a" $HOME;'"#,
        "type into = 'spare', text = 'draft'",
        "clear selector = 'spare'",
        "tap text = 'Order'",
        "drag from.text = 'Order', to.text = 'Welcome'",
        "scroll direction = 'down'",
        "open url = 'shop://basket'",
    ];
    // The relay that nobody joins keeps the run, and its session, open at the end.
    let office = office(&[&script[..], &["say wait"]].concat(), "relay = true");
    let process = office.spawn("run");
    let session = session_after(&office, 8);
    let text = |id| {
        let element = appium(
            Method::POST,
            &session,
            "/element",
            json!({ "using": "xpath", "value": format!("//*[@id='{id}']") }),
        );
        appium(
            Method::GET,
            &session,
            &format!(
                "/element/{}/text",
                element["ELEMENT"].as_str().unwrap_or_else(|| panic!("{element}"))
            ),
            Value::Null,
        )
    };
    assert_eq!([text("note"), text("spare")], [r#"Žluťoučký 日本語 🙂 "a" $HOME;"#, ""]);
    assert_eq!(appium(Method::GET, &session, "/url", Value::Null), "shop://basket");
    let gestures = appium(Method::POST, &session, "/se/log", json!({ "type": "actions" }));
    let heights = gestures.as_array().into_iter().flatten().filter_map(|gesture| {
        let [from, to] = [0, 2].map(|step| gesture[0]["actions"][step]["y"].as_i64());
        from.zip(to)
    });
    assert_eq!(Vec::from_iter(heights), [(350, 25), (600, 200)], "{gestures}");

    process.signal(Signal::KILL);
    process.wait();
    office.bridge("sweep").exits(0).tells("session at http://127.0.0.1");
    assert_eq!(appium(Method::GET, &session, "/url", Value::Null)["error"], "invalid session id");
}

#[test]
#[ignore = "needs .ci/live mobile"]
fn one_phone_serves_one_run_at_a_time_and_an_idle_session_is_kept_alive() {
    let rest = "device_count = 2\ndevice_queries = ['phone-1']\nhabits.pause = '7s'\nexpect = [{ screen = 'text', contains = 'Welcome' }]";
    let office = office(&["tap text = 'Order'", "tap x = 5, y = 5"], rest);
    let runs = office.bridge("run --parallelism 2 --json").exits(0).lines();
    let [first, second] = [0, 1].map(|index| office.show(&runs[index]["handle"]));
    let time = |value: &Value| value.as_str().unwrap().parse::<bridge_core::Timestamp>().unwrap();
    assert!(time(&steps(&first, "showed")[2]["at"]) < time(&steps(&second, "leased")[0]["at"]));
}

#[test]
#[ignore = "needs .ci/live mobile"]
fn a_lost_session_is_our_error() {
    let office =
        office(&["tap text = 'Order'"; 30], "device_queries = ['phone-2']\nhabits.pause = '300ms'");
    let process = office.spawn("run --json");
    appium(Method::DELETE, &session_after(&office, 2), "", Value::Null);
    says(&process.wait().exits(4).line()["reason"], "the device's session was lost");
    assert!(office.bridge("leases --json").lines().is_empty());
}
