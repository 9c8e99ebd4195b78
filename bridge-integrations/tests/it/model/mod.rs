//! Models as agents, as the product and as judges, against a server that follows a script.

mod agent;
mod anthropic;
#[cfg(all(feature = "judge", feature = "remote-evaluator", feature = "rules"))]
mod evaluators;
#[cfg(all(feature = "chat", feature = "judge"))]
mod live_model;
mod live_protocols;
#[cfg(feature = "chat")]
mod product;
mod providers;
mod responses;
mod retries;
mod server;
mod settings;
mod streams;

use bridge_core::file::Section;
use bridge_core::record::Deed;
use bridge_core::{Bridge, Project, Record, Refusals, Value, json};
use bridge_testkit::fake::Product;

use server::{Canned, Server};

const KEY: &str = "sk-the-testers-own-key";

/// Reads a project file that lies beside a file `key`.
fn read(product: &Product, toml: &str) -> Result<Project, Refusals> {
    let folder = tempfile::tempdir().expect("a folder");
    std::fs::write(folder.path().join("key"), KEY).expect("the key is written");
    let registry = bridge_integrations::registry().with_integration(product.integration());
    Project::read(&Section::parse(folder.path().join("bridge.toml"), toml)?, &registry)
}

/// A project on the fake product with an actor `clerk`, and these tables.
fn project(product: &Product, tables: &str) -> Result<Project, Refusals> {
    let integration = product.integration();
    let head = format!("name = 'p'\nintegration = '{}'\naddress = 'fake:'", integration.name());
    read(product, &format!("{head}\n[actors.clerk]\npermit = ['*']\n{tables}"))
}

/// Runs the job `j`.
async fn run(project: &Project) -> Record {
    let bridge = Bridge::in_memory();
    let run = bridge.run(&project.plan("j").expect("a sound job")).await.expect("a run");
    bridge.record(run.handle).await.expect("its record")
}

/// Has the server's model play a job with these keys. `agent` has further keys for the model.
async fn play_with(product: &Product, server: &Server, agent: &str, job: &str) -> Record {
    let provider = if agent.contains("provider") { "" } else { "provider = 'openai'" };
    let tables = format!(
        "[agents.a]\n{provider}\nbase_url = '{}'\nmodel = 'm'\napi_key = {{ file = 'key' }}\n{agent}
         [jobs.j]\nactor = 'clerk'\nagent = 'a'\nerrand = 'Find the terms.'\n{job}",
        server.url
    );
    run(&project(product, &tables).expect("a sound project")).await
}

/// Has the server's model play a job that may speak and search.
async fn play(server: &Server, agent: &str) -> Record {
    play_with(&Product::new(), server, agent, "grant = ['conversation.say', 'search']").await
}

fn completion(text: Option<&str>, calls: &[(&str, Value)]) -> Canned {
    let calls = calls.iter().map(|(name, arguments)| {
        json!({ "id": "same", "type": "function", "function": { "name": name, "arguments": arguments } })
    });
    let message =
        json!({ "role": "assistant", "content": text, "tool_calls": Value::from_iter(calls) });
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10 });
    Canned::json(200, json!({ "choices": [{ "message": message }], "usage": usage }))
}

fn says(text: &str) -> Canned {
    completion(Some(text), &[])
}

fn calls(name: &str, arguments: Value) -> Canned {
    completion(None, &[(name, arguments)])
}

fn success() -> (&'static str, Value) {
    ("finish", json!({ "outcome": "succeeded", "reason": "done" }).to_string().into())
}

fn finishes() -> Canned {
    completion(None, &[success()])
}

/// A record's steps in short.
fn steps(record: &Record) -> Vec<String> {
    let short = |deed: &Deed| match deed {
        Deed::Replied { .. } => "replied".to_owned(),
        Deed::Returned { .. } => "returned".to_owned(),
        Deed::Published { .. } => "published".to_owned(),
        Deed::Refused { action, .. } => format!("refused {action}"),
        other => other.to_string(),
    };
    record.how.steps.iter().map(|step| short(&step.deed)).collect()
}

/// What a JSONPath finds.
fn all(value: &Value, path: &str) -> Value {
    let path: bridge_core::check::Path = path.parse().expect("a path");
    path.all(value).into_iter().cloned().collect()
}

#[track_caller]
fn assert_has(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "`{words}` is not in: {text}");
}
