//! Secrets planted wherever text can enter, and looked for in every byte that Bridge writes.
//! `SECRET_SEEDS` sets how many seeds are tried.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse as _, Response};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::{Value, json};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::support::{Office, serve};

/// So many characters in a row are a part of a secret.
const PART: usize = 7;

const MANIFEST: &str = r#"name = 'leaky'
version = '1.0.0'
secrets = { admin = 'A key.', lines = 'A key of two lines.' }
headers.admin.Authorization = 'Bearer {{secrets.admin}}'
headers.actor.Authorization = 'Bearer {{credential}}'
target.health.get = '/health'
actors = { find = { get = '/user', id = '$.id' }, create = { post = '/user', id = '$.id' } }
credentials.issue = { put = '/keys/{{lease.key}}', secret = '$.key' }
credentials.revoke.delete = '/keys/{{lease.key}}'
conversation = { protocol = 'http', post = '/chat', json.text = '{{message}}', reply = '$.parts[*]' }
publish = { post = '/publish', json.body = '{{artifact.body}}', reference = '$.text' }
oracle.truth = { get = '/data', value = '$.list' }
oracle.broken.get = '/500'
tools.data = { get = '/data', params.q = 'string', query.q = '{{args.q}}' }
tools.status = { get = '/{{args.code}}', params.code = 'string' }
tools.mint.post = '/mint'
tools.add.post = '/add'
tools.add.json = '{{args}}'
tools.add.schema = '{"type":"object","properties":{"people":{"type":"array","items":{"anyOf":[{"properties":{"pw":{"type":"string","format":"password"}}}]}}}}'
"#;

struct Planter {
    random: fastrand::Rng,
    /// What every run knows: the project's secrets, and the credentials issued so far.
    known: Vec<String>,
    /// What must not be found.
    parts: Vec<String>,
}

impl Planter {
    fn secret(&mut self, separators: &str) -> String {
        let mut secret = self.chunk();
        for _ in 0..2 {
            secret.extend(self.random.choice(Vec::from_iter(separators.chars())));
            secret += &self.chunk();
        }
        secret
    }

    fn chunk(&mut self) -> String {
        let chunk = String::from_iter((0..9).map(|_| self.random.alphanumeric()));
        self.parts.extend((0..=chunk.len() - PART).map(|at| chunk[at..at + PART].to_owned()));
        chunk
    }

    fn spell(&mut self, secret: &str) -> String {
        if self.random.u8(..6) == 0 {
            let encoded =
                BASE64_STANDARD.encode(format!("{}:{secret}", "u".repeat(self.random.usize(..3))));
            self.parts.push(encoded[8..20].to_owned());
            return encoded;
        }
        (0..self.random.u8(..3)).fold(secret.to_owned(), |text, _| match self.random.u8(..3) {
            0 => utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string(),
            1 => json!(text).to_string().replace('/', "\\/"),
            _ => (text.chars())
                .map(|c| {
                    if c.is_alphanumeric() { c.to_string() } else { format!("&#{};", u32::from(c)) }
                })
                .collect(),
        })
    }

    /// Secrets in some spellings, placed so that a quote of the text's start may cut one.
    fn text(&mut self) -> String {
        let mut text = "hay ".repeat(self.random.usize(..80));
        for _ in 0..4 {
            // The project's own come first, and are planted as often as all the credentials.
            let among = if self.random.bool() { 2 } else { self.known.len() };
            let secret = self.known[self.random.usize(..among)].clone();
            text += &format!("{} hay ", self.spell(&secret));
        }
        text
    }

    fn answer(&mut self, method: &Method, path: &str, body: &str) -> Response {
        let json = match path.split('/').nth(1).unwrap_or_default() {
            "keys" if method == Method::PUT => {
                let key = self.secret("+/.");
                self.known.push(key.clone());
                json!({ "key": key })
            }
            "chat" => {
                let secret = &self.known[self.random.usize(..self.known.len())];
                let (head, tail) = secret.split_at(self.random.usize(1..secret.len()));
                json!({ "parts": [format!("hay {head}"), format!("{tail} hay"), self.text()] })
            }
            "mint" => json!({ "session": [{ "accessToken": self.secret("+/.") }] }),
            "add" => json!({ "echo": body }),
            "400" => return (StatusCode::BAD_REQUEST, self.text()).into_response(),
            "500" => return (StatusCode::INTERNAL_SERVER_ERROR, self.text()).into_response(),
            "200" => return ([("content-type", "application/json")], self.text()).into_response(),
            _ => json!({ "id": 7, "text": self.text(), "list": [self.text()], self.text(): 1 }),
        };
        Json(json).into_response()
    }

    fn jobs(&mut self) -> Value {
        let (say, call) = (
            json!({ "say": self.text() }),
            json!({ "call": "data", "args": { "q": self.text() } }),
        );
        let status = |code| json!({ "call": "status", "args": { "code": code } });
        let add = json!({ "call": "add", "args": { "people": [{ "pw": self.secret("\"&/ ") }] } });
        let mut jobs = vec![
            json!({ "script": [status("500")] }),
            json!({ "script": [status("200")] }),
            json!({ "script": [status("400")], "expect": [{ "result": "status", "contains": "needle" }] }),
            json!({ "script": [{ "call": "mint" }], "expect": [{ "result": "mint", "contains": "needle" }] }),
            json!({ "script": [add], "expect": [{ "result": "add", "contains": "needle" }] }),
            json!({ "script": [say, { "finding": self.text() }] }),
            json!({ "script": [{ "report": self.text() }], "output_kind": "report" }),
            json!({ "script": [{ "artifact": { "title": self.text(), "body": self.text() } }], "output_kind": "artifact" }),
            json!({ "script": [{ "say": "{{row.text}}" }], "data": "rows.json" }),
            json!({ "script": [say], "given": [{ "oracle": "truth", "contains": "needle" }] }),
            json!({ "script": [say], "expect": [{ "oracle": "broken", "contains": "needle" }] }),
        ];
        let subjects = [
            json!({ "reply": "any" }),
            json!({ "reply": "last" }),
            json!({ "result": "data" }),
            json!({ "result": "data", "path": "$.list" }),
            json!({ "oracle": "truth" }),
        ];
        for (index, subject) in subjects.into_iter().enumerate() {
            let mut matchers = vec![
                ("contains", json!(self.text())),
                ("contains", json!({ "oracle": "truth" })),
                ("lacks", json!("hay")),
                ("matches", json!("hay.{0,20}needle")),
                ("equals", json!(self.text())),
            ];
            if index >= 3 {
                let items = ("same_items", json!([self.text()]));
                matchers.extend([
                    items,
                    ("count", 9.into()),
                    ("at_least", 9.into()),
                    ("at_most", 0.into()),
                ]);
            }
            for (matcher, value) in matchers {
                let mut check = subject.clone();
                check[matcher] = value;
                jobs.push(json!({ "script": [say, call], "expect": [check] }));
            }
        }
        let complete = |(index, mut job): (usize, Value)| {
            (job["actor"], job["errand"], job["grant"]) =
                ("clerk".into(), self.text().into(), json!(["*"]));
            (format!("job-{index}"), job)
        };
        Value::Object(jobs.into_iter().enumerate().map(complete).collect())
    }
}

/// Runs every job and every command that reads the store, and gives each output by its name.
fn outputs(office: &Office, label: &str) -> Vec<(String, String)> {
    // One at a time: a credential cannot be known while the answer that issues it is on its way.
    let mut run = office.command("run --json --parallelism 1 --junit junit.xml --label");
    let run =
        crate::support::Ended::from(run.arg(format!("note={label}")).output().unwrap()).exits(1);
    let failed = run.lines().into_iter().filter(|run| run["outcome"] == "failed");
    let mut commands = Vec::from_iter(
        failed.step_by(8).map(|run| format!("show {}", run["handle"].as_str().unwrap())),
    );
    assert!(commands.len() >= 4, "too few checks failed: {}", run.out);
    commands.extend(["runs", "journal", "journal --json", "stats", "report"].map(str::to_owned));
    let formats = ["history", "junit", "jsonl", "csv", "markdown", "otlp"];
    commands.extend(formats.map(|format| format!("export --format {format}")));
    let mut outputs = vec![("run".to_owned(), run.out + &run.err)];
    for command in commands {
        let ended = office.bridge(&command).exits(0);
        outputs.push((command, ended.out + &ended.err));
    }
    outputs.extend(["junit.xml", "report.html"].map(|file| (file.to_owned(), office.read(file))));
    outputs.push(("the store".to_owned(), office.stored()));
    outputs
}

#[test]
fn no_part_of_a_planted_secret_is_in_any_byte_that_bridge_writes() {
    for seed in 0..std::env::var("SECRET_SEEDS").map_or(1, |seeds| seeds.parse().unwrap()) {
        let (office, random) = (Office::new(&[]), fastrand::Rng::with_seed(seed));
        let mut planter = Planter { random, known: Vec::new(), parts: Vec::new() };
        planter.known = vec![planter.secret("+/=&\"'%< "), planter.secret("\n")];
        office.write("admin", &planter.known[0]);
        office.write("lines", &planter.known[1]);
        office.write("rows.json", &json!([{ "text": planter.text() }]).to_string());
        office.write("leaky.toml", MANIFEST);
        let (jobs, label, planter) =
            (planter.jobs(), planter.text(), Arc::new(Mutex::new(planter)));
        let product = Arc::clone(&planter);
        let address = serve(axum::Router::new().fallback(
            async move |method: Method, uri: Uri, body: String| {
                product.lock().unwrap().answer(&method, uri.path(), &body)
            },
        ));
        let project = json!({
            "name": "acme", "integration": "leaky.toml", "address": address, "jobs": jobs,
            "secrets": { "admin": { "file": "admin" }, "lines": { "file": "lines" } },
            "actors": { "clerk": { "permit": ["*"] } },
        });
        office.write("bridge.toml", &toml::to_string(&project).unwrap());

        let outputs = outputs(&office, &label);
        assert!(
            outputs.last().unwrap().1.matches("[redacted]").count() > 500,
            "little was planted"
        );
        let parts = std::mem::take(&mut planter.lock().unwrap().parts);
        let parts = std::collections::HashSet::<&[u8]>::from_iter(
            parts.iter().map(|part| &part.as_bytes()[..PART]),
        );
        for (name, text) in &outputs {
            let found = text.as_bytes().windows(PART).position(|window| parts.contains(window));
            let around = found.map(|at| {
                String::from_utf8_lossy(
                    &text.as_bytes()[at.saturating_sub(200)..text.len().min(at + 80)],
                )
            });
            assert_eq!(around, None, "in {name}, with seed {seed}");
        }
    }
}
