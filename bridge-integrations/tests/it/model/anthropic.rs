//! The Messages API.

use bridge_core::Outcome;

use super::*;

const ANTHROPIC: &str = "provider = 'anthropic'";

pub(super) fn message(content: Value) -> Canned {
    let usage = json!({ "input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 3 });
    Canned::json(200, json!({ "type": "message", "content": content, "usage": usage }))
}

fn ends() -> Canned {
    let input = json!({ "outcome": "succeeded", "reason": "done" });
    message(json!([{ "type": "tool_use", "id": "end", "name": "finish", "input": input }]))
}

#[tokio::test]
async fn results_and_replies_share_one_user_message() {
    let content = json!([
        { "type": "text", "text": "hello" },
        { "type": "tool_use", "id": "t1", "name": "write", "input": {} },
    ]);
    let server = Server::start([message(content.clone()), message(json!([])), ends()]).await;
    let record = play(&server, ANTHROPIC).await;

    assert_eq!(
        steps(&record),
        ["said: hello", "replied", "refused write", "claimed success: done"]
    );
    assert_eq!((record.usage.input_tokens, record.usage.output_tokens), (75, 9));
    let (head, body) = (&server.requests()[0], server.last());
    assert_eq!(head.uri, "/v1/messages");
    assert_eq!(
        [&head.headers["x-api-key"], &head.headers["anthropic-version"]],
        [KEY, "2023-06-01"]
    );
    assert_eq!(all(&body, "$['system', 'max_tokens', 'seed']"), json!([record.briefing, 4096]));
    assert_eq!(body["tools"][0]["input_schema"]["required"], json!(["q"]));
    assert_eq!(
        all(&body, "$.messages[*].role"),
        json!(["user", "assistant", "user", "assistant", "user"])
    );
    assert_eq!(body["messages"][1]["content"], content);
    assert_eq!(all(&body, "$.messages[2].content[*].type"), json!(["tool_result", "text"]));
    assert_eq!(
        all(&body, "$.messages[2].content[0]['tool_use_id', 'is_error']"),
        json!(["t1", true])
    );
    assert_ne!(body["messages"][3]["content"], json!([]));
}

#[tokio::test]
async fn a_stream_is_put_together_and_its_thinking_goes_back_signed() {
    let start = |index: u8, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let more =
        |index: u8, delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let streamed = Canned::events([
        json!({ "type": "message_start", "message": { "usage": { "input_tokens": 9, "output_tokens": 1 } } }),
        start(0, json!({ "type": "thinking", "thinking": "" })),
        more(0, json!({ "type": "thinking_delta", "thinking": "hm" })),
        more(0, json!({ "type": "signature_delta", "signature": "sig" })),
        json!({ "type": "ping" }),
        start(1, json!({ "type": "tool_use", "id": "t1", "name": "search", "input": {} })),
        more(1, json!({ "type": "input_json_delta", "partial_json": "{\"q\": \"ca" })),
        more(1, json!({ "type": "input_json_delta", "partial_json": "fé\"}" })),
        json!({ "type": "message_delta", "usage": { "output_tokens": 30 } }),
        json!({ "type": "message_stop" }),
    ]);
    let server = Server::start([streamed, ends()]).await;
    let record = play(&server, &format!("{ANTHROPIC}\nstream = true")).await;

    assert_eq!(steps(&record)[0], r#"called search(q="café")"#);
    assert_eq!((record.usage.input_tokens, record.usage.output_tokens), (9 + 25, 30 + 3));
    let thinking = json!({ "type": "thinking", "thinking": "hm", "signature": "sig" });
    assert_eq!(server.last()["messages"][1]["content"][0], thinking);
}

#[tokio::test]
async fn overload_is_tried_again_as_a_status_and_as_an_event() {
    let overloaded = json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } });
    let status = Canned::json(529, overloaded.clone()).header("retry-after", "0");
    let server = Server::start([Canned::events([overloaded]), status, ends()]).await;
    assert_eq!(play(&server, ANTHROPIC).await.outcome, Some(Outcome::Completed));
    assert_eq!(server.requests().len(), 3);
}
