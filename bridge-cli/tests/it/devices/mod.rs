//! Screens and voices.

mod adb;
mod appium;
mod browserstack;
mod engine;
mod live_browser;
mod live_mobile;
mod live_voice;
mod sockets;

use bridge_core::Value;

use crate::support::Office;

pub(crate) const CLERK: &str = r#"
    [actors.user]
    role = "staff"
    permit = ["*"]
"#;

/// A project without accounts, whose product is at this address.
pub(crate) fn office_at(address: &str, rest: &str) -> Office {
    let office = Office::new(&[]);
    office.write(
        "bridge.toml",
        &format!("name = 'p'\nintegration = 'device'\naddress = '{address}'\n{rest}\n{CLERK}"),
    );
    office
}

/// A job for that actor. Each step is a command and its arguments, such as `tap text = "Go"`.
pub(crate) fn job(name: &str, uri: &str, steps: &[&str], rest: &str) -> String {
    let step = |step: &&str| match step.split_once(' ').unwrap() {
        ("say", text) => format!("{{ say = '{text}' }},\n"),
        (command, args) => format!("{{ call = 'device.{command}', args = {{ {args} }} }},\n"),
    };
    let script = String::from_iter(steps.iter().map(step));
    let device = if uri.is_empty() { String::new() } else { format!("device_uri = '{uri}'") };
    format!(
        "\n[jobs.{name}]\nactor = 'user'\nerrand = 'Work.'\ngrant = ['*']\n{device}\nscript = [{script}]\n{rest}\n"
    )
}

impl Office {
    /// Runs a job that is to end with this exit code, and gives its record.
    #[track_caller]
    pub(crate) fn record(&self, job: &str, code: i32) -> Value {
        let ran = self.bridge(&format!("run {job} --json"));
        let handle = ran.lines().pop().unwrap_or_else(|| panic!("{}", ran.err))["handle"].take();
        assert_eq!(
            ran.code,
            Some(code),
            "{}",
            self.bridge(&format!("show {}", handle.as_str().unwrap())).out
        );
        assert!(self.bridge("leases --json").lines().is_empty());
        self.show(&handle)
    }

    pub(crate) fn blob(&self, reference: &Value) -> std::path::PathBuf {
        self.path(".bridge").join(reference["key"].as_str().expect("a blob"))
    }
}

pub(crate) fn steps<'a>(record: &'a Value, kind: &str) -> Vec<&'a Value> {
    record["how"]["steps"].as_array().unwrap().iter().filter(|step| step["kind"] == kind).collect()
}

#[track_caller]
pub(crate) fn says(value: &Value, words: &str) {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    assert!(text.contains(words), "{words:?} is not in {text}");
}

#[test]
fn what_a_device_cannot_do_is_refused_before_anything_runs() {
    let jobs = [
        job("a", "browsr:/", &[], ""),
        job(
            "b",
            "browser:/",
            &["open url = 'https://elsewhere.invalid/'", "open url = 'file:///etc/passwd'"],
            "",
        ),
        job("c", "browser:/", &["tap x = 1"], "device_queries = ['tablet']"),
        job(
            "d",
            "",
            &["tap text = 'Go'"],
            "device_count = 2\nexpect = [{ screen = 'text', contains = 'x' }]",
        ),
        job("e", "browser:/", &["say hello"], "voice = true"),
        job("f", "browserstack:bs://1", &[], "device_queries = ['pixel']"),
    ];
    let checked = office_at("http://127.0.0.1:9", &jobs.concat()).bridge("check").exits(2);
    (checked.tells("unknown device scheme `browsr`; did you mean `browser`?"))
        .tells("https://elsewhere.invalid is not among the origins")
        .tells("file: is not among the origins")
        .tells("`tablet` is no browser")
        .tells("give only one of `text`, `selector`, and `x` with `y`")
        .tells("`device.tap` is not granted")
        .tells("it needs a `device_uri`")
        .tells("it reads the screen")
        .tells("add [speech.speak]")
        .tells("BRIDGE_DEVICE_USER is not set");
}

#[test]
fn what_a_screen_does_not_have_is_refused_before_anything_runs() {
    let jobs = [
        job("a", "browser:/", &["press key = 'Escpe'", "wait text = 'A', timeout = 'soon'"], ""),
        job("b", "browser:/", &["hover text = 'A'"], "device_queries = ['desktop', 'phone']"),
        job("c", "webdriver:/", &[], "expect = [{ screen = 'errors', count = 0 }]"),
        job("d", "adb:", &[], "sign_in.cookie = 'sid'"),
        job("e", "browser:/", &[], "sign_in = true"),
    ];
    (office_at("http://127.0.0.1:9", &jobs.concat()).bridge("check").exits(2))
        .tells("did you mean `Escape`?")
        .tells("`timeout` is a time")
        .tells("`device.hover` is not granted")
        .tells("does not report the page's list of errors")
        .tells("it needs a `device_uri` that signs in")
        .tells("it is `false`, or a table");
}

#[test]
fn only_a_file_that_the_job_names_in_the_projects_folder_can_be_uploaded() {
    let (elsewhere, office) = (tempfile::NamedTempFile::new().unwrap(), office_at("", ""));
    let upload = |name, file: &str| {
        job(
            name,
            "browser:http://127.0.0.1:9",
            &[&format!("upload into = 'A', file = '{file}'")],
            "",
        )
    };
    let jobs = [
        upload("a", "../a.txt"),
        upload("b", elsewhere.path().to_str().unwrap()),
        upload("c", "link.txt"),
        upload("d", "absent.txt"),
        upload("e", "{{row.file}}") + "data.rows = [{ file = 'bridge.toml' }]",
    ];
    std::os::unix::fs::symlink(&elsewhere, office.path("link.txt")).unwrap();
    office.write("bridge.toml", &(office.read("bridge.toml") + &jobs.concat()));
    (office.bridge("check").exits(2))
        .tells("`../a.txt` is not a path inside the project's folder")
        .tells(&format!("`{}` is not a path inside", elsewhere.path().display()))
        .tells("`link.txt` is not a path inside")
        .tells("`absent.txt` cannot be read")
        .tells("`bridge.toml` is not among the job's `files`");
}

#[test]
fn a_missing_browser_is_our_error_and_the_credential_goes_back() {
    let office = Office::demo(
        &[],
        &format!(
            "{CLERK}[devices.browser]\nprogram = 'no-such-browser'{}",
            job("j", "browser:/", &[], "")
        ),
    );
    says(&office.record("j", 4)["reason"], "there is no no-such-browser; install it");
    assert!(office.helpdesk.live_tokens().is_empty());
}

#[test]
fn a_run_without_a_device_leases_none_and_stores_no_picture() {
    let office = Office::demo(&[], "");
    assert_eq!(office.record("ask-terms", 0)["leases"].as_array().unwrap().len(), 1);
    assert!(!office.path(".bridge/recording").exists());
}

#[test]
fn a_mistake_in_a_devices_table_is_refused_once() {
    for (table, uri) in
        [("browser", "browser:/"), ("browser", " Browser:/"), ("Browser", "browser:/")]
    {
        let rest =
            format!("[devices.{table}]\nsetle = '1s'{}", job("j", uri, &["tap text = 'Go'"], ""));
        let refused = office_at("http://127.0.0.1:9", &rest)
            .bridge("check")
            .exits(2)
            .tells(&format!("error: devices.{table}"));
        assert!(!refused.err.contains("unknown device scheme"), "{}", refused.err);
    }
}
