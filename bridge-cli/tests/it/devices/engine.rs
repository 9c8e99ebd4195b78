//! The ad-hoc command, with Bridge's own reference engine.

use axum::extract::Query;
use axum::routing::get;
use bridge_core::Value;

use super::{office_at, says, steps};
use crate::support::{Office, Process, serve};

/// An engine whose tester asks once and passes, and whose support agent answers.
pub(crate) fn engine() -> (Office, Process, String) {
    let agent = |name, script| {
        format!(
            "[jobs.{name}]\nactor = 'user'\nerrand = 'Play.'\ngrant = ['*']\nscript = [{script}]\n"
        )
    };
    let agents = [
        agent("tester", "{ say = 'terms?' }, { finish = 'succeeded', reason = 'I was told.' }"),
        agent("grumbler", "{ say = 'terms?' }, { finish = 'gave_up', reason = 'Too slow.' }"),
        agent("support", "{ say = 'Thirty days.' }"),
    ];
    let office = office_at(
        "http://127.0.0.1:9",
        &format!("conversation = {{ protocol = 'openai' }}\n{}", agents.concat()),
    );
    let mut process = office.spawn("engine --listen 127.0.0.1:0");
    let address = process.first_line().rsplit(' ').next().unwrap().to_owned();
    (office, process, address)
}

#[test]
fn the_ad_hoc_command_needs_no_project_and_prints_verdict_reason_and_handle() {
    let ((_office, _engine, address), empty) = (engine(), Office::new(&[]));
    let line = |tester| format!("--key=agent:{tester} --device-uri={address}?key=agent:support");
    let ran =
        empty.bridge(&line("tester")).exits(0).prints("Verdict: Passed").prints("I was told.");
    let record = empty.show(&ran.out[..8].into());
    assert_eq!(steps(&record, "replied")[0]["text"], "Thirty days.");
    assert!(record["how"]["session"].is_string() && record["how"]["agent_session"].is_string());
    assert_eq!(
        (&record["basis"], &record["who"]["grant"][0]),
        (&"tester_claim".into(), &"conversation.say".into())
    );

    empty.bridge(&line("grumbler")).exits(1).prints("Verdict: Failed").prints("Too slow.");
    empty.bridge(&line("testr")).exits(4).prints("did you mean `agent:tester`?");
    empty
        .bridge("--key=agent:tester --device-uri=adb:")
        .exits(2)
        .tells("name the engine with --engine");
}

#[test]
fn an_engine_without_socketio_is_reached_through_its_text_pipeline() {
    let answer = async |Query(query): Query<Value>| {
        format!("you said {}\n#exit\n", query["text"].as_str().unwrap())
    };
    let product = serve(axum::Router::new().route("/api/pipeline/{key}", get(answer)));
    let ((_office, _engine, address), empty) = (engine(), Office::new(&[]));
    let line = format!(
        "--key=agent:tester --device-uri={product}?key=agent:support --engine {address} --json"
    );
    let record = empty.show(&empty.bridge(&line).exits(0).line()["handle"]);
    says(&steps(&record, "replied")[0]["text"], "you said #intro");
    says(&steps(&record, "replied")[1]["text"], "you said terms?");
}
