//! What a conversation's faults and silences may be held against the product.

use std::io::Write as _;
use std::net::TcpListener;

use bridge_core::record::{Diagnosis, Flag};
use bridge_core::{Outcome, json};

use super::http::JSON;
use super::{Talk, talk, talk_impatiently, talk_with};
use crate::support::{Seen, Stub, answer, json_answer};

const OPENAI: &str = "protocol = 'openai'";
const PROTOCOLS: [&str; 6] = [
    JSON,
    OPENAI,
    "protocol = 'ai-sdk'",
    "protocol = 'rasa'\nchannel = 'rest'",
    "protocol = 'a2a'\npath = '/'",
    "protocol = 'websocket'\npath = '/chat'",
];

fn diagnosis(talk: &Talk) -> Option<Diagnosis> {
    talk.0.finding.as_ref().map(|finding| finding.diagnosis)
}

fn throttled() -> Vec<u8> {
    answer(429, &["retry-after: 0"], "slow down")
}

#[tokio::test]
async fn a_request_that_is_turned_down_is_no_defect_in_any_protocol() {
    for tables in PROTOCOLS {
        for status in [400, 413, 422, 429] {
            let stub = Stub::always(answer(status, &["retry-after: 0"], "no"));
            let talk = talk(&stub.address, tables, &["hi"]).await;
            talk.ended(Outcome::Errored, &[&status.to_string()]);
            assert_eq!(diagnosis(&talk), None, "{tables}");
            assert_eq!(stub.seen().len(), if status == 429 { 7 } else { 1 }, "{tables}");
        }
    }
    let missing = Stub::always(answer(404, &[], "no"));
    assert_eq!(
        diagnosis(&talk(&missing.address, JSON, &["hi"]).await),
        Some(Diagnosis::Unverified)
    );
}

#[tokio::test]
async fn a_429_is_waited_out_and_the_message_is_sent_as_it_was() {
    let said = json!({ "text": "Hello", "choices": [{ "message": { "content": "Hello" } }] });
    for tables in [JSON, OPENAI] {
        let mut answers = [throttled(), throttled(), json_answer(200, said.clone())].into_iter();
        let stub = Stub::start(move |_| answers.next().unwrap());
        talk(&stub.address, tables, &["hi"]).await.heard(&[(1, "Hello")]);
        assert_eq!(stub.seen()[2].body, stub.seen()[0].body);
    }
}

#[tokio::test]
async fn a_poll_that_is_throttled_until_the_limit_is_no_silence_of_the_products() {
    let stub = Stub::start(|seen| match seen.line.starts_with("POST") {
        true => answer(202, &["location: /jobs/1", "retry-after: 0"], ""),
        false => throttled(),
    });
    let talk = talk_impatiently(&stub.address, JSON, &["hi"]).await;
    talk.ended(Outcome::Errored, &["429"]);
    assert_eq!(stub.lines().iter().filter(|line| line.starts_with("POST")).count(), 1);
}

#[tokio::test]
async fn a_dropped_message_is_a_defect_only_on_a_connection_of_its_own() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            std::thread::spawn(move || {
                while Seen::read(&stream).is_ok_and(|seen| !seen.body.contains("crash")) {
                    let hello = "HTTP/1.1 200 OK\r\ncontent-length: 13\r\n\r\n{\"text\":\"Hi\"}";
                    _ = stream.write_all(hello.as_bytes());
                }
            });
        }
    });
    let kept = talk(&address, JSON, &["hi", "crash"]).await;
    kept.ended(Outcome::Errored, &["kept connection"]);
    assert_eq!(diagnosis(&kept), Some(Diagnosis::Unverified));

    let own = talk(&address, JSON, &["hi", "crash"]).await;
    own.ended(Outcome::Failed, &["dropped"]);
    assert_eq!(diagnosis(&own), Some(Diagnosis::Defect));
}

#[tokio::test]
async fn no_call_is_a_doubt_where_a_product_need_not_report_its_calls() {
    let stub =
        Stub::always(json_answer(200, json!({ "choices": [{ "message": { "content": "No." } }] })));
    let expect = "expect = [{ called = 'refund', count = 0 }]";
    let talk = talk_with(&stub.address, OPENAI, expect, &["Refund it"]).await;
    assert_eq!(
        (talk.0.outcome, &talk.0.flags[..]),
        (Some(Outcome::Passed), &[Flag::NoCallSeen][..])
    );
}
