//! The `openai` conversation protocol.

use bridge_core::Outcome;
use bridge_testkit::demo::Helpdesk;

use super::streams::delta;
use super::*;

async fn talk(server: &Server, keys: &str) -> Record {
    let toml = format!(
        "name = 'p'\nintegration = 'chat'\naddress = '{}'
         [conversation]\nprotocol = 'openai'\nmodel = 'bot'\n{keys}
         [actors.ann]\npermit = ['*']\ncredential = {{ file = 'key' }}
         [jobs.j]\nactor = 'ann'\nerrand = 'Chat.'\ngrant = ['conversation.say']
         script = [{{ say = 'one' }}, {{ say = 'two' }}]
         expect = [{{ reply = 'last', equals = 'café 🙂' }}]",
        server.url
    );
    run(&read(&Product::new(), &toml).expect("a sound project")).await
}

#[tokio::test]
async fn the_example_project_passes_against_the_demo() {
    let helpdesk = Helpdesk::builder().defects([]).start().unwrap();
    let toml = include_str!("../../../../examples/projects/chat.toml")
        .replace("http://127.0.0.1:8470", helpdesk.address())
        .replace("http://127.0.0.1:8080", helpdesk.address())
        .replace(r#"env = "TESTER_API_KEY""#, "file = 'key'")
        .replace("jobs.terms", "jobs.j");
    assert_eq!(run(&read(&Product::new(), &toml).unwrap()).await.outcome, Some(Outcome::Passed));
}

#[tokio::test]
async fn each_request_has_the_conversation_so_far_and_the_credential() {
    let words = ["café ", "🙂"].map(|word| delta(json!({ "content": word })));
    let streamed = Canned::events(words.into_iter().chain([json!("[DONE]")]));
    let server = Server::start([says("first"), streamed]).await;
    let record = talk(&server, "system = 'Help.'\nextra = { user = '{{run.handle}}' }").await;

    assert_eq!(record.outcome, Some(Outcome::Passed));
    let request = &server.requests()[1];
    assert_eq!(request.uri, "/v1/chat/completions");
    assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(all(&request.body, "$['model', 'user']"), json!(["bot", record.handle]));
    let messages = ["system", "Help.", "user", "one", "assistant", "first", "user", "two"];
    assert_eq!(all(&request.body, "$.messages[*]['role', 'content']"), json!(messages));
}

#[tokio::test]
async fn a_product_that_keeps_the_history_gets_only_the_newest_message() {
    let server = Server::start([says("café 🙂")]).await;
    talk(&server, "history = false\npath = '/bot'").await;
    assert_eq!(server.requests()[1].uri, "/v1/bot");
    assert_eq!(server.last()["messages"], json!([{ "role": "user", "content": "two" }]));
}

#[tokio::test]
async fn a_product_that_breaks_fails_the_run_and_is_never_asked_again() {
    let half = delta(json!({ "content": "café 🙂" }));
    for (answer, cause) in [
        (Canned::json(503, json!("busy")).header("retry-after", "0"), "503"),
        (Canned::events([half.clone(), json!({ "error": "out of memory" })]), "out of memory"),
        (Canned::events([half]), "ended before"),
        (Canned::json(200, json!({ "ok": true })), "not a chat completion"),
        (says(""), "answered with nothing"),
    ] {
        let server = Server::start([answer]).await;
        let record = talk(&server, "").await;
        assert_eq!((record.outcome, server.requests().len()), (Some(Outcome::Failed), 1));
        assert_has(record.reason.unwrap(), cause);
    }
}

#[tokio::test]
async fn a_route_that_was_never_there_is_our_mistake_and_one_that_vanishes_is_the_products() {
    let gone = Canned::json(404, json!("no such model"));
    let never = talk(&Server::start([gone.clone()]).await, "").await;
    let vanished = talk(&Server::start([says("hi"), gone]).await, "").await;
    assert_eq!([never.outcome, vanished.outcome], [Outcome::Errored, Outcome::Failed].map(Some));
}

#[tokio::test]
async fn the_products_own_tool_calls_are_recorded_beside_its_text() {
    let server = Server::start([calls("refund", json!({ "order": 7 })), says("café 🙂")]).await;
    let shown = all(&json!(talk(&server, "").await), "$.how.steps[*].extras[*].tool_call");
    assert_eq!(shown, json!([{ "name": "refund", "arguments": { "order": 7 } }]));
}

#[tokio::test]
async fn the_products_refusal_is_its_answer_and_its_calls_have_the_common_shape() {
    let refuses =
        Canned::json(200, json!({ "choices": [{ "message": { "refusal": "café 🙂" } }] }));
    let record =
        talk(&Server::start([calls("refund", json!({ "order": 7 })), refuses]).await, "").await;
    assert_eq!(record.outcome, Some(Outcome::Passed));
    let made = json!({ "id": "same", "tool": "refund", "args": { "order": 7 }, "status": "made" });
    assert_eq!(all(&json!(record), "$.how.steps[*].calls[*]"), json!([made]));
}
