//! Workers on a real Temporal server and MongoDB.

mod cost;
mod live_fleet;

use std::collections::HashSet;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use axum::extract::Path;
use axum::routing::{delete, get, post};
use bridge_core::{Value, json};

use crate::support::{Ended, Office, Process, eventually, free_port, new_database, serve, setting};

const SECRET: &str = "planted-admin-secret";
const WORDS: &str = "planted words";

const MANIFEST: &str = r#"name = "ledger"
version = "1.0.0"
secrets.admin = "Issues tokens."
target.health.get = "/health"
headers.actor.authorization = "{{credential}}"
[credentials]
issue = { post = "/tokens/{{lease.key}}", headers.x-admin = "{{secrets.admin}}", secret = "$.token" }
revoke = { delete = "/tokens/{{lease.key}}", headers.x-admin = "{{secrets.admin}}" }
[tools.book]
about = "Books an entry."
params.entry = "string"
post = "/entries/{{args.entry}}"
"#;

#[derive(Default)]
struct Ledger {
    tokens: HashSet<String>,
    /// Every request to book, with its token, whether or not that was good.
    entries: Vec<(String, String)>,
    keeps_tokens: bool,
}

struct Fleet {
    office: Office,
    ledger: Arc<Mutex<Ledger>>,
    port: String,
    temporal: Option<Process>,
}

fn job(name: &str, pause: &str, rest: &str) -> String {
    let script = ["one", "two"]
        .map(|entry| format!("{{ call = 'book', args.entry = '{WORDS} {entry}' }}"))
        .join(",");
    format!(
        "[jobs.{name}]\nactor = 'a'\nerrand = 'Book the {WORDS}.'\ngrant = ['book']\nscript = [{script}]\nhabits.pause = '{pause}'\n{rest}\n"
    )
}

impl Fleet {
    fn new(jobs: &[String]) -> Self {
        let (office, ledger) = (Office::new(&[]), Arc::<Mutex<Ledger>>::default());
        let [a, b, c] = [(); 3].map(|()| Arc::clone(&ledger));
        let issue = async move |Path(key): Path<String>| {
            a.lock().unwrap().tokens.insert(key.clone());
            axum::Json(json!({ "token": format!("planted-token-{key}") }))
        };
        let revoke = async move |Path(key): Path<String>| {
            let mut ledger = b.lock().unwrap();
            if ledger.keeps_tokens {
                return axum::http::StatusCode::SERVICE_UNAVAILABLE;
            }
            ledger.tokens.remove(&key);
            axum::http::StatusCode::OK
        };
        let book = async move |Path(entry): Path<String>, headers: axum::http::HeaderMap| {
            c.lock()
                .unwrap()
                .entries
                .push((headers["authorization"].to_str().unwrap().to_owned(), entry));
        };
        let address = serve(
            axum::Router::new()
                .route("/health", get("up"))
                .route("/tokens/{key}", post(issue).merge(delete(revoke)))
                .route("/entries/{entry}", post(book)),
        );
        let head = format!(
            "name = 'p'\nintegration = 'ledger.toml'\naddress = '{address}'\nsecrets.admin.file = 'admin'\nactors.a.permit = ['*']\n"
        );
        let port = free_port().to_string();
        let settings = format!(
            "mongodb.url = '{}'\ndrain = '0s'\n[temporal]\nurl = 'http://127.0.0.1:{port}'\nheartbeat = '8s'\npatience = '3s'",
            new_database()
        );
        for (name, text) in [
            ("admin", SECRET),
            ("ledger.toml", MANIFEST),
            ("bridge.toml", &(head + &jobs.concat())),
            ("fleet.toml", &settings),
        ] {
            office.write(name, text);
        }
        let mut fleet = Self { office, ledger, port, temporal: None };
        fleet.restart_temporal();
        fleet
    }

    fn restart_temporal(&mut self) {
        self.temporal = None;
        let mut command = self.office.program(setting("TEMPORAL"));
        command.args([
            "server",
            "start-dev",
            "--ip",
            "127.0.0.1",
            "--headless",
            "--db-filename",
            "temporal.db",
            "--port",
            &self.port,
        ]);
        command
            .args(["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=OFF"])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        self.temporal = Some(command.into());
        eventually("Temporal is up", || self.ask("workflow count").code == Some(0));
    }

    fn ask(&self, line: &str) -> Ended {
        let mut command = self.office.program(setting("TEMPORAL"));
        command
            .args(line.split(' '))
            .args(["--address", &format!("127.0.0.1:{}", self.port)])
            .output()
            .unwrap()
            .into()
    }

    fn command(&self, line: &str) -> Command {
        self.office.command(&format!("{line} --config fleet.toml"))
    }

    fn bridge(&self, line: &str) -> Ended {
        self.command(line).output().unwrap().into()
    }

    fn worker(&self, name: &str, rest: &str) -> Process {
        let mut command = self.command(&format!("worker --name {name} {rest}"));
        command.stderr(Stdio::inherit());
        let mut process = Process::from(command);
        eventually("the worker has joined", || {
            assert_eq!(process.0.as_mut().unwrap().try_wait().unwrap(), None);
            self.ask("task-queue describe --legacy-mode --task-queue bridge").out.contains(name)
        });
        process
    }

    fn record(&self, run: &Value) -> Value {
        self.bridge(&format!("show {} --json", run["handle"].as_str().unwrap())).exits(0).line()
    }

    fn booked(&self) -> usize {
        self.ledger.lock().unwrap().entries.len()
    }

    fn tokens(&self) -> usize {
        self.ledger.lock().unwrap().tokens.len()
    }

    fn settles(&self) {
        eventually("no workflow is running", || {
            self.ask("workflow count --query ExecutionStatus='Running'").out.contains("Total: 0")
        });
    }
}
