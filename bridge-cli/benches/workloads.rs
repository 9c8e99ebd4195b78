//! The `bridge` binary beside a bare loop that makes the same calls and records nothing:
//! `cargo bench --bench workloads`. A turn is one Chat Completions call to the model `user` and one
//! to `app`, each with the history. The mock and the loop are this program again, as children.

use std::io::{BufRead as _, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use axum::{Json, Router, routing::post};
use bridge_core::{Value, json};
use bridge_testkit::Result;
use futures::{StreamExt as _, TryStreamExt as _};
use wait4::Wait4 as _;

/// A name, the runs, the turns in each, the runs at once, and the mock's latency in milliseconds.
const WORKLOADS: [(&str, usize, usize, usize, u64); 6] = [
    ("cold", 1, 1, 1, 0),
    ("turns", 200, 10, 50, 0),
    ("ten times the runs", 2000, 10, 50, 0),
    ("ten times the turns", 200, 100, 50, 0),
    ("crowd", 1000, 2, 1000, 2000),
    ("ten times the crowd", 10_000, 2, 10_000, 2000),
];

const PROJECT: &str = r#"
name = "bench"
integration = "chat"
address = "URL"
conversation = { protocol = "openai", model = "app" }
agents.user = { provider = "openai", base_url = "URL", model = "user" }
actors.customer.permit = ["conversation.say"]
[jobs.chat]
actor = "customer"
agent = "user"
errand = "Find out where your order is."
grant = ["conversation.say"]
limits.turns = TURNS
expect = [{ reply = "last", matches = "." }]
"#;

fn main() -> Result {
    bridge_integrations::process::room_for_runs();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["mock", latency] => runtime.block_on(mock(Duration::from_millis(latency.parse()?))),
        ["bare", url, runs, turns, at_once] => {
            runtime.block_on(bare(url, runs.parse()?, turns.parse()?, at_once.parse()?))
        }
        _ => WORKLOADS.into_iter().try_for_each(compare),
    }
}

fn compare((name, runs, turns, at_once, latency): (&str, usize, usize, usize, u64)) -> Result {
    let (this, folder) = (std::env::current_exe()?, tempfile::tempdir()?);
    let [runs, turns, at_once] = [runs, turns, at_once].map(|number| number.to_string());
    let mut mock = Command::new(&this)
        .args(["mock", &latency.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let url = mock
        .stdout
        .take()
        .and_then(|out| BufReader::new(out).lines().next())
        .transpose()?
        .unwrap_or_default();
    std::fs::write(
        folder.path().join("bridge.toml"),
        PROJECT.replace("URL", &url).replace("TURNS", &turns),
    )?;

    let (mut bare, mut bridge) = (Command::new(this), Command::new(env!("CARGO_BIN_EXE_bridge")));
    bare.args(["bare", &url, &runs, &turns, &at_once]);
    bridge.args(["run", "--repeat", &runs, "--parallelism", &at_once, "--json"]);
    for (who, mut command) in [("bare", bare), ("bridge", bridge)] {
        let start = Instant::now();
        let ended = command
            .current_dir(&folder)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?
            .wait4()?;
        assert!(ended.status.success(), "{who} ended with {}", ended.status);
        let (wall, used) = (start.elapsed(), ended.rusage);
        println!(
            "{name:20} {who:6} {wall:9.2?} wall {:9.2?} CPU {:4} MiB",
            used.utime + used.stime,
            used.maxrss >> 20
        );
    }
    Ok(mock.wait().map(drop)?)
}

/// Prints its address, and serves until its standard input closes.
async fn mock(latency: Duration) -> Result {
    let complete = async move |Json(asked): Json<Value>| {
        tokio::time::sleep(latency).await;
        let depth = asked["messages"].as_array().map_or(0, Vec::len);
        let content = format!(
            "Parcel {depth} is on the van, and the driver expects to reach your street before noon."
        );
        Json(
            json!({ "choices": [{ "message": { "role": "assistant", "content": content }, "finish_reason": "stop" }] }),
        )
    };
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(65_535)?;
    println!("http://{}/v1", listener.local_addr()?);
    tokio::spawn(
        axum::serve(listener, Router::new().route("/v1/chat/completions", post(complete)))
            .into_future(),
    );
    Ok(tokio::task::spawn_blocking(|| std::io::stdin().lines().for_each(drop)).await?)
}

async fn bare(url: &str, runs: usize, turns: usize, at_once: usize) -> Result {
    let tls = bridge_integrations::client::Transport::default().tls()?;
    let client =
        reqwest::Client::builder().tls_backend_preconfigured((*tls).clone()).no_proxy().build()?;
    let conversation = async |_| -> Result {
        let mut history =
            vec![json!({ "role": "system", "content": "Find out where your order is." })];
        for model in ["user", "app"].into_iter().cycle().take(2 * turns) {
            let request = client
                .post(format!("{url}/chat/completions"))
                .header("content-type", "application/json");
            let answer = request
                .body(json!({ "model": model, "messages": history }).to_string())
                .send()
                .await?;
            let mut answer: Value =
                serde_json::from_slice(&answer.error_for_status()?.bytes().await?)?;
            history.push(answer["choices"][0]["message"].take());
        }
        Ok(())
    };
    futures::stream::iter(0..runs).map(conversation).buffer_unordered(at_once).try_collect().await
}
