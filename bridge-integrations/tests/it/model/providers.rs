//! What today's providers ask of a request, and the ways in which they decline one.

use bridge_core::Outcome;
use bridge_core::agent::{Agent as _, Answer, Briefing, Observation};
use bridge_core::capability::ToolResult;
use bridge_core::device::View;
use bridge_integrations::model::Model;

use super::anthropic::message;
use super::responses::{RESPONSES, response};
use super::*;

#[tokio::test]
async fn a_testers_refusal_is_our_error_and_never_reaches_the_product() {
    let choice = |choice| Canned::json(200, json!({ "choices": [choice] }));
    let text = json!([{ "type": "text", "text": "I can" }]);
    let refusal =
        json!([{ "type": "message", "content": [{ "type": "refusal", "refusal": "I cannot." }] }]);
    let filtered = json!({ "status": "incomplete", "incomplete_details": { "reason": "content_filter" }, "output": [] });
    for (agent, answer, why) in [
        ("", choice(json!({ "message": { "refusal": "I cannot." } })), "I cannot."),
        (
            "",
            choice(json!({ "message": {}, "finish_reason": "content_filter" })),
            "its provider's filter",
        ),
        (
            "provider = 'anthropic'",
            Canned::json(200, json!({ "content": text, "stop_reason": "refusal" })),
            "its provider's filter",
        ),
        (RESPONSES, response(refusal), "I cannot."),
        (RESPONSES, Canned::json(200, filtered), "its provider's filter"),
    ] {
        let record = play(&Server::start([answer]).await, agent).await;
        assert_eq!((record.outcome, record.how.steps.len()), (Some(Outcome::Errored), 0));
        assert_has(record.reason.unwrap(), &format!("`m` refused to answer: {why}"));
    }
}

#[tokio::test]
async fn reasoning_goes_back_with_its_call_and_thinking_tokens_are_counted() {
    let call = json!({ "id": "c", "function": { "name": "search", "arguments": "{\"q\":\"x\"}" } });
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 400 });
    let message = json!({ "reasoning_content": "hm", "tool_calls": [call] });
    let thinks = Canned::json(200, json!({ "choices": [{ "message": message }], "usage": usage }));
    let server = Server::start([thinks, finishes()]).await;
    assert_eq!(play(&server, "").await.usage.output_tokens, 300 + 10);
    assert_eq!(server.last()["messages"][2]["reasoning_content"], "hm");
}

#[tokio::test]
async fn gemini_is_sent_no_seed() {
    let mut server = Server::start([finishes()]).await;
    server.url += "beta/openai/";
    play(&server, "").await;
    assert!(server.last().get("seed").is_none());
}

#[tokio::test]
async fn a_screen_stays_in_the_history_only_where_thinking_is_bound_to_it() {
    let thinking = json!({ "type": "thinking", "thinking": "hm", "signature": "s" });
    let text = json!({ "type": "text", "text": "hi" });
    let interleaved = json!([thinking, text, thinking, text]);
    let server = Server::start([message(interleaved.clone()), message(json!([text]))]).await;
    let mut player = Model::anthropic(&server.url, "m").start(&Briefing::default()).await.unwrap();
    for screen in ["first", "second", "third"] {
        let (mut seen, mut view) = (Observation::default(), View::default());
        view.text = screen.to_owned();
        (seen.view, seen.answers) = (Some(view), vec![Answer::Noted]);
        player.next(seen).await.unwrap();
    }
    let last = server.last();
    assert_eq!(all(&last, "$.messages[:2]"), server.requests()[0].body["messages"]);
    assert_eq!(last["messages"][2]["content"], interleaved);
    assert!(!last.to_string().contains("second") && last.to_string().contains("third"));
}

#[tokio::test]
async fn beyond_the_limit_a_model_finds_and_uses_any_granted_tool_and_no_other() {
    let product = Product::new();
    for number in 0..200 {
        product.set_result(&format!("t.{number}"), ToolResult::ok(number));
    }
    let find = |query, skip| calls("find_tools", json!({ "query": query, "skip": skip }));
    let uses = |name| ("use_tool", json!({ "name": name, "arguments": "{}" }));
    let searches = [find("", 0), find("", 195), find("nowhere", 0), find("T.99", 0)];
    let then = [completion(None, &[uses("t.99"), uses("write")]), finishes()];
    let server = Server::start(searches.into_iter().chain(then)).await;
    let record = play_with(&product, &server, "", "grant = ['t.*']\nlimits = { turns = 2 }").await;

    assert_eq!(
        steps(&record)[4..],
        ["called t.99()", "returned", "refused write", "claimed success: done"]
    );
    let (first, last) = (&server.requests()[0].body, server.last());
    assert_eq!((first["tools"].as_array().unwrap().len(), &first["tools"]), (128, &last["tools"]));
    let told = all(&last, "$.messages[?@.role == 'tool'].content");
    let found = |at: usize| serde_json::from_str::<Value>(told[at].as_str().unwrap()).unwrap();
    assert_eq!(
        (&found(1)["matches"], found(1)["tools"].as_array().unwrap().len()),
        (&json!(200), 5)
    );
    assert_eq!((&found(2)["matches"], &found(3)["tools"][0]["name"]), (&json!(0), &json!("t.99")));
    assert_eq!(told[4], "99");
}
