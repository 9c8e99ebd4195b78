//! BrowserStack against a stand-in that has the routes of its documentation.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::{Value, json};

use super::{adb, job, office_at, says};
use crate::support::serve;

#[test]
fn a_query_is_resolved_the_app_uploaded_the_verdict_reported_and_the_session_closed() {
    let log = Arc::<Mutex<Vec<(String, Value)>>>::default();
    let kept = Arc::clone(&log);
    let address = serve(axum::Router::new().fallback(async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
        if headers["authorization"] != format!("Basic {}", BASE64_STANDARD.encode("some-user:the-access-key")) {
            return (StatusCode::UNAUTHORIZED, axum::Json(json!("Access denied")));
        }
        let body = serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
        kept.lock().unwrap().push((format!("{method} {uri}"), body));
        let phone = |device, version| json!({ "os": "android", "os_version": version, "device": device, "realMobile": true });
        let answer = match uri.path().rsplit('/').next().unwrap() {
            "devices.json" => json!([phone("Google Pixel 8 Pro", "15.0"), phone("Google Pixel 8", "9.0"), phone("Google Pixel 8", "14.0")]),
            "upload" => json!({ "app_url": "bs://uploaded" }),
            "session" => json!({ "value": { "sessionId": "s1", "capabilities": { "deviceName": "Google Pixel 8" } } }),
            "source" => json!({ "value": adb::SCREEN }),
            "screenshot" => json!({ "value": BASE64_STANDARD.encode(adb::screenshot()) }),
            "rect" => json!({ "value": { "width": 1080, "height": 2560 } }),
            _ => json!({ "value": null }),
        };
        (StatusCode::OK, axum::Json(answer))
    }));
    let settings = format!(
        "video = false\n[devices.browserstack]\nhub = '{address}/wd/hub'\napi = '{address}'\nsettle = '1ms'
        device_user.file = 'user'\ndevice_secret.file = 'key'"
    );
    let fails =
        "device_queries = ['pixel 8']\nexpect = [{ screen = 'text', contains = 'Goodbye' }]";
    let jobs = job("j", "browserstack:shop.apk", &[], fails)
        + &job("none", "browserstack:bs://1", &[], "device_queries = ['pixel 99']");
    let office = office_at("", &(settings + &jobs));
    for (name, text) in [("user", "some-user"), ("key", "the-access-key"), ("shop.apk", "the app")]
    {
        office.write(name, text);
    }
    office.record("j", 1);

    let log = log.lock().unwrap().clone();
    says(&log[1].1, "filename=\"shop.apk\"");
    let wanted = &log[2].1["capabilities"]["alwaysMatch"];
    let chosen =
        ["appium:deviceName", "appium:platformVersion", "appium:app"].map(|name| &wanted[name]);
    assert_eq!(chosen, ["Google Pixel 8", "14.0", "bs://uploaded"]);
    says(
        &log[log.len() - 2].1["script"],
        r#"browserstack_executor: {"action":"setSessionStatus","arguments":{"status":"failed""#,
    );
    assert_eq!(log[log.len() - 1].0, "DELETE /wd/hub/session/s1");

    says(&office.record("none", 4)["reason"], "BrowserStack has no device for `pixel 99`");
    office.write("key", "another-key");
    says(&office.record("j", 4)["reason"], "401");
    assert!(!office.stored().contains("the-access-key"));
}
