//! A folder with a project in it, and the binary at work there.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use bridge_core::Value;
use bridge_testkit::demo::{Defect, Helpdesk, MANIFEST, PROJECT};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

pub(crate) const DEMO_ADDRESS: &str = "http://127.0.0.1:8470";

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub(crate) fn example(name: &str) -> String {
    std::fs::read_to_string(repository("examples/projects").join(name)).unwrap()
}

pub(crate) fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; use `.ci/live`"))
}

/// The URL of a database of its own, on the MongoDB of `.ci/live`.
#[cfg(feature = "service")]
pub(crate) fn new_database() -> String {
    format!("{}/test-{}", setting("MONGODB_URL"), bridge_core::Handle::random())
}

#[cfg(feature = "service")]
pub(crate) fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub(crate) struct Office {
    pub(crate) folder: TempDir,
    pub(crate) helpdesk: Helpdesk,
}

impl Office {
    /// An empty folder, and a helpdesk with these defects.
    pub(crate) fn new(defects: &[Defect]) -> Self {
        let helpdesk = Helpdesk::builder().defects(defects.iter().copied()).start().unwrap();
        Self { folder: tempfile::tempdir().unwrap(), helpdesk }
    }

    /// The demo's project, with more jobs after its own.
    pub(crate) fn demo(defects: &[Defect], more: &str) -> Self {
        let office = Self::new(defects);
        office.write("helpdesk.toml", MANIFEST);
        office.write("bridge.toml", &format!("{PROJECT}\n{more}"));
        office
    }

    /// Writes a file, with the demo's usual address changed to this helpdesk's.
    pub(crate) fn write(&self, name: &str, text: &str) {
        let text = text.replace(DEMO_ADDRESS, self.helpdesk.address());
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Writes a shell script. A child writes it, since a file that a forked test holds open cannot run.
    pub(crate) fn script(&self, name: &str, body: &str) {
        let write = r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#;
        assert!(self.program("sh").args(["-c", write, name, body]).status().unwrap().success());
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("HELPDESK_ADMIN_TOKEN", self.helpdesk.admin_token());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_bridge"));
        command.args(line.split_whitespace());
        command
    }

    pub(crate) fn bridge(&self, line: &str) -> Ended {
        self.command(line).output().unwrap().into()
    }

    pub(crate) fn spawn(&self, line: &str) -> Process {
        self.command(line).into()
    }

    /// The record of a run, as `show --json` gives it.
    pub(crate) fn show(&self, handle: &Value) -> Value {
        self.bridge(&format!("show {} --json", handle.as_str().unwrap())).exits(0).line()
    }

    /// Every byte of every file in the store.
    pub(crate) fn stored(&self) -> String {
        fn read(path: &Path) -> Vec<u8> {
            match std::fs::read_dir(path) {
                Ok(files) => files.flat_map(|file| read(&file.unwrap().path())).collect(),
                Err(_) => std::fs::read(path).unwrap_or_default(),
            }
        }
        String::from_utf8_lossy(&read(&self.path(".bridge"))).into_owned()
    }
}

/// A child that does not outlive its test.
pub(crate) struct Process(pub(crate) Option<Child>);

impl From<Command> for Process {
    fn from(mut command: Command) -> Self {
        Self(Some(command.spawn().unwrap()))
    }
}

impl Process {
    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.0.as_ref().unwrap()), signal).unwrap();
    }

    /// Waits for the first line of standard output.
    pub(crate) fn first_line(&mut self) -> String {
        let mut line = String::new();
        std::io::BufRead::read_line(
            &mut std::io::BufReader::new(self.0.as_mut().unwrap().stdout.as_mut().unwrap()),
            &mut line,
        )
        .unwrap();
        assert!(!line.is_empty(), "{}", Self(self.0.take()).wait().err);
        line.trim().to_owned()
    }

    pub(crate) fn wait(mut self) -> Ended {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            _ = (child.kill(), child.wait());
        }
    }
}

#[derive(Debug)]
pub(crate) struct Ended {
    pub(crate) code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl From<Output> for Ended {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Ended {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{:.4000}\n{:.4000}", self.out, self.err);
        self
    }

    /// Asserts that standard error has these words.
    #[track_caller]
    pub(crate) fn tells(self, words: &str) -> Self {
        assert!(self.err.contains(words), "{words:?} is not in:\n{}", self.err);
        self
    }

    #[track_caller]
    pub(crate) fn prints(self, words: &str) -> Self {
        assert!(self.out.contains(words), "{words:?} is not in:\n{}\n{}", self.out, self.err);
        self
    }

    /// Standard output, which must be JSON Lines and nothing else.
    pub(crate) fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub(crate) fn line(&self) -> Value {
        let [line] = self.lines().try_into().expect("one line");
        line
    }

    /// What each line has under a key.
    pub(crate) fn column(&self, key: &str) -> Vec<String> {
        self.lines().iter().map(|line| line[key].as_str().unwrap_or("null").to_owned()).collect()
    }
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(180), "it never came to be that {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

/// Serves a router on loopback for the rest of the process, and gives its address.
pub(crate) fn serve(router: axum::Router) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(move || {
        block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await })
    });
    address
}

/// The real Gitea of `.ci/live`.
pub(crate) mod gitea {
    use bridge_core::capability::Site;
    use bridge_core::{Secret, Value, json};
    use bridge_integrations::client::{Client, Method};

    use super::{Office, block_on, example, setting};

    pub(crate) fn api(method: Method, path: &str, body: Value) -> Value {
        let call = Client::new().request(method, format!("{}/api/v1/{path}", setting("GITEA_URL")));
        let password = Secret::new(setting("GITEA_ADMIN_PASSWORD"));
        let call = call.basic(&setting("GITEA_ADMIN_USER"), &password, Site::new("").scope());
        block_on(call.json(&body).fetch()).unwrap().success().unwrap().value()
    }

    /// The sample project, on a private repository of a new organisation.
    pub(crate) fn office(org: &str) -> Office {
        api(Method::POST, "orgs", json!({ "username": org }));
        api(
            Method::POST,
            &format!("orgs/{org}/repos"),
            json!({ "name": "handbook", "private": true }),
        );
        let (office, project) = (Office::new(&[]), example("gitea.toml").replace("acme", org));
        office
            .write("bridge.toml", &project.replace("http://127.0.0.1:3300", &setting("GITEA_URL")));
        office
    }
}
