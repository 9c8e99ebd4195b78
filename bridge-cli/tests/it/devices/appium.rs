//! WebDriver against stand-ins that answer as Appium's drivers for iOS and Android do.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{StatusCode, Uri};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::{Value, json};

use super::{adb, job, office_at, says};
use crate::support::{Office, serve};

const IOS: &str = r#"<AppiumAUT><XCUIElementTypeApplication name="Shop" x="0" y="0" width="390" height="844">
  <XCUIElementTypeButton label="Inbox" value="1" x="0" y="0" width="90" height="40"/>
</XCUIElementTypeApplication></AppiumAUT>"#;

type Log = Arc<Mutex<Vec<(String, Value)>>>;

/// `answer` has the last word of a path and the body. Where it gives `None`, the usual is sent.
fn driver(
    platform: &'static str,
    source: &'static str,
    answer: fn(&str, &Value) -> Option<(u16, Value)>,
) -> (String, Log) {
    let log = Log::default();
    let kept = Arc::clone(&log);
    let address = serve(axum::Router::new().fallback(async move |uri: Uri, body: Bytes| {
        let command = uri.path().rsplit('/').next().unwrap();
        let body = serde_json::from_slice(&body).unwrap_or_default();
        let usual = match command {
            "session" => json!({ "sessionId": "s1", "capabilities": { "platformName": platform } }),
            "source" => source.into(),
            "screenshot" => BASE64_STANDARD.encode(adb::screenshot()).into(),
            "rect" => json!({ "width": 1080, "height": 2560 }),
            "element" => json!({ "element-6066-11e4-a52e-4f735466cecf": "e1" }),
            "handles" => json!(["w1"]),
            _ => Value::Null,
        };
        let (status, value) = answer(command, &body).unwrap_or((200, usual));
        kept.lock().unwrap().push((command.to_owned(), body));
        (StatusCode::from_u16(status).unwrap(), axum::Json(json!({ "value": value })))
    }));
    (address, log)
}

fn office(uri: &str, server: &str, script: &[&str], rest: &str) -> Office {
    let scheme = uri.split(':').next().unwrap();
    let settings = format!(
        "video = false\n[devices.{scheme}]\nserver = '{server}'\nsettle = '0ms'\nwait = '1ms'"
    );
    office_at(server, &(settings + &job("j", uri, script, rest)))
}

fn error(status: u16, error: &str, message: &str) -> Option<(u16, Value)> {
    Some((status, json!({ "error": error, "message": message })))
}

#[test]
fn on_ios_an_element_is_found_without_the_sources_wrapper() {
    let (server, _) = driver("iOS", IOS, |command, body| match command {
        "element" if body["value"] != "/*[1]/*[1]" => error(404, "no such element", "none"),
        _ => None,
    });
    let expect = "expect = [{ screen = 'text', equals = 'Inbox' }]";
    office("appium:shop.ipa", &server, &["tap text = 'Inbox'", "back "], expect).record("j", 0);
    let keys = office("appium:shop.ipa", &server, &["press key = 'Tab'"], "");
    keys.bridge("check").exits(2).tells("`device.press`");
}

#[test]
fn on_android_enter_is_a_key_and_a_field_is_read_back() {
    let (server, log) = driver("Android", adb::SCREEN, |command, _| {
        (command == "text").then(|| (200, json!("old tea")))
    });
    let script = ["type text = ' tea', enter = true", "press key = 'Control+A'"];
    office("appium:shop.apk", &server, &script, "").record("j", 0);
    let sent = log.lock().unwrap().clone();
    let sent = sent.into_iter().filter(|(command, _)| command == "value" || command == "sync");
    let key = |code, held| json!({ "script": "mobile: pressKey", "args": [{ "keycode": code, "metastate": held }] });
    assert_eq!(
        Vec::from_iter(sent.map(|(_, body)| body)),
        [json!({ "text": " tea" }), key(66, 0), key(29, 0x1000)]
    );
    let lost = office("appium:shop.apk", &server, &["type text = 'coffee'"], "").record("j", 1);
    says(&lost["reason"], "the field holds \"old tea\" afterwards");
}

#[test]
fn safari_on_ios_is_scrolled_by_script_and_firefoxs_error_page_is_the_products() {
    fn browser(command: &str, body: &Value) -> Option<(u16, Value)> {
        let page = json!({ "location": "", "text": "Shop", "width": 390, "elements": [] });
        match command {
            "text" => error(404, "no such alert", "none"),
            "actions" => error(400, "invalid argument", "Only pointer and key are supported"),
            "sync" if body["args"][0] == "read" => Some((200, page.to_string().into())),
            "url" if body["url"].as_str().is_some_and(|url| url.ends_with("/down")) => {
                error(500, "unknown error", "Reached error page: about:neterror")
            }
            _ => None,
        }
    }
    let (server, log) = driver("iOS", "", browser);
    office("webdriver:/", &server, &["scroll direction = 'down'"], "").record("j", 0);
    assert!(log.lock().unwrap().iter().any(|(_, body)| body["args"][0] == "scroll"));
    let (server, _) = driver("linux", "", browser);
    let down = office("webdriver:/", &server, &["open url = '/down'"], "").record("j", 1);
    says(&down["reason"], "/down did not load: Reached error page");
}

#[test]
fn a_session_whose_id_was_lost_is_held_and_one_that_was_refused_is_not() {
    let (server, _) = driver("iOS", IOS, |_, _| error(500, "session not created", "no phone"));
    says(&office("appium:shop.ipa", &server, &[], "").record("j", 4)["reason"], "no phone");

    let (gateway, _) = driver("iOS", IOS, |_, _| Some((504, "Gateway Timeout".into())));
    let office = office("appium:shop.ipa", &gateway, &[], "");
    office.bridge("run").exits(5);
    says(&office.bridge("leases --json").line(), "the answer with its id was lost");
}
