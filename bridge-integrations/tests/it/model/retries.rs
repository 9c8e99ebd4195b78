//! A model that is busy, down or confused.

use bridge_core::Outcome;

use super::*;

fn error(status: u16, message: &str) -> Canned {
    Canned::json(status, json!({ "error": { "message": message } }))
}

async fn assert_errored(answer: Canned, requests: usize, cause: &str) {
    let server = Server::start([answer]).await;
    let record = play(&server, "").await;
    assert_eq!((record.outcome, server.requests().len()), (Some(Outcome::Errored), requests));
    assert_has(record.reason.expect("a reason"), cause);
}

#[tokio::test]
async fn a_model_that_answers_429_for_ever_is_given_up_on() {
    let busy = error(429, "slow down").header("retry-after", "0");
    assert_errored(busy, 4, "429 Too Many Requests: slow down; gave up at attempt 4").await;
}

#[tokio::test]
async fn a_passing_failure_is_tried_again_with_the_same_request() {
    let asks = error(429, "later").header("retry-after-ms", "1").header("retry-after", "9999");
    let server = Server::start([error(503, "loading"), asks, says("hi"), finishes()]).await;
    assert_eq!(play(&server, "").await.outcome, Some(Outcome::Completed));
    assert_eq!(server.requests()[0].body, server.requests()[2].body);
}

#[tokio::test]
async fn a_wait_beyond_the_bound_is_not_begun() {
    for wait in ["3600", "1e99", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        assert_errored(error(429, "later").header("retry-after", wait), 1, "`max_wait`").await;
    }
}

#[tokio::test]
async fn what_will_not_pass_is_not_tried_again() {
    let broke = Canned::json(429, json!({ "error": { "code": "insufficient_quota" } }));
    assert_errored(broke, 1, "quota is used up").await;
    assert_errored(error(400, "context too long"), 1, "context too long").await;
    assert_errored(Canned::text(200, "text/html", "<html>"), 1, "not JSON: <html>").await;
    assert_errored(Canned::json(200, json!({ "choices": [] })), 1, "not a chat completion").await;
}

#[tokio::test]
async fn a_key_that_the_server_echoes_stays_off_the_record() {
    let record = play(&Server::start([error(401, &format!("bad key {KEY}"))]).await, "").await;
    assert_has(record.reason.as_ref().unwrap(), "check `api_key`");
    assert!(!json!(record).to_string().contains(KEY));
}
