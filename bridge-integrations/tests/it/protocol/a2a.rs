use bridge_core::{Outcome, Value, json};

use super::stage::{Product, Then, json_answer, streamed};
use super::talk;

fn task(state: &str, more: Value) -> Value {
    let mut task = json!({ "id": "t1", "contextId": "c1", "status": { "state": state } });
    more.as_object().into_iter().flatten().for_each(|(key, value)| task[key] = value.clone());
    json!({ "jsonrpc": "2.0", "result": task })
}

#[tokio::test]
async fn a_task_at_work_is_polled_at_our_address_whatever_the_card_says() {
    let elsewhere = Product::start(|_| json_answer(Value::Null)).await;
    let card = json!({ "url": format!("{}/rpc", elsewhere.address), "protocolVersion": "0.3.0" });
    let product = Product::start(move |asked| {
        json_answer(match asked.json["method"].as_str() {
            None => card.clone(),
            Some("message/send") => task("working", Value::Null),
            Some(_) => {
                task("completed", json!({ "artifacts": [{ "parts": [{ "text": "Done" }] }] }))
            }
        })
    })
    .await;
    let talk = talk(&product.address, "protocol = 'a2a'", &["a"]).await;
    assert_eq!(talk.heard(&[(1, "Done")]).session(), "c1");
    let poll = &product.asked()[2];
    assert_eq!((poll.method.as_str(), poll.uri.as_str()), ("POST", "/rpc"));
    assert_eq!(
        (&poll.json["method"], &poll.json["params"]),
        (&json!("tasks/get"), &json!({ "id": "t1" }))
    );
    assert!(elsewhere.asked().is_empty());
}

#[tokio::test]
async fn an_artifact_is_not_repeated_when_its_task_goes_on() {
    let product = Product::start(|asked| {
        let artifact = |text| json!({ "artifactId": text, "parts": [{ "text": text }] });
        json_answer(match asked.json["params"]["message"]["taskId"].as_str() {
            None => task("input-required", json!({ "artifacts": [artifact("Draft")] })),
            Some(_) => {
                task("completed", json!({ "artifacts": [artifact("Draft"), artifact("Final")] }))
            }
        })
    })
    .await;
    let talk = talk(&product.address, "protocol = 'a2a'\npath = '/'", &["a", "b", "c"]).await;
    talk.heard(&[(1, "Draft"), (2, "Final"), (3, "Draft")]);
}

#[tokio::test]
async fn an_agent_that_falls_short_names_the_request_and_the_cause() {
    for (event, then, outcome, cause) in [
        (task("working", Value::Null), Then::Break, Outcome::Failed, "dropped"),
        (json!({ "result": {} }), Then::End, Outcome::Failed, "neither a message nor a task"),
        (
            json!({ "error": { "code": -32603, "message": "oops" } }),
            Then::End,
            Outcome::Failed,
            "oops",
        ),
        (json!({ "error": { "code": -32601 } }), Then::End, Outcome::Errored, "check `version`"),
    ] {
        let event = format!("data: {event}\n\n");
        let product = Product::start(move |_| streamed("text/event-stream", &event, then)).await;
        let talk = talk(&product.address, "protocol = 'a2a'\npath = '/rpc'", &["a"]).await;
        talk.ended(outcome, &["POST /rpc", cause]);
    }
}

#[tokio::test]
async fn the_cards_tenant_and_query_go_with_each_request_and_marked_parts_are_calls() {
    let interface =
        json!({ "url": "http://agent/rpc?v=2", "protocolVersion": "1.0", "tenant": "acme" });
    let call = json!({ "data": { "name": "add", "args": { "n": 2 } }, "metadata": { "adk_type": "function_call" } });
    let product = Product::start(move |asked| {
        let history = json!([{ "role": "ROLE_AGENT", "parts": [call] }]);
        json_answer(match asked.json["method"].as_str() {
            None => json!({ "supportedInterfaces": [interface] }),
            Some("SendMessage") => task("working", json!({ "history": history })),
            Some(_) => task(
                "completed",
                json!({ "history": history, "artifacts": [{ "parts": [{ "text": "Done" }] }] }),
            ),
        })
    })
    .await;
    let talk = talk(&product.address, "protocol = 'a2a'", &["a"]).await;
    assert_eq!(talk.heard(&[(1, "Done")]).calls(), [r#"1 called add({"n":2})"#]);
    for asked in &product.asked()[1..] {
        assert_eq!(
            (asked.uri.as_str(), &asked.json["params"]["tenant"]),
            ("/rpc?v=2", &json!("acme"))
        );
    }
}
