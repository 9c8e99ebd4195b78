//! The shop assistant of `.ci/peers/assistants/shop.py`, on each stack.

use bridge_core::Outcome;
use bridge_integrations::protocol::detect;
use futures::future::join_all;

use super::address;
use crate::protocol::{APPROVE, DENY, talk};

const WHERE: &str = "Where is order 1042?";
const LOOKED_UP: &str = r#"1 called lookup({"order":"1042"})"#;
const ASKED: &str = r#"2 asks for approval of refund({"order":"1042"})"#;

/// The servers that leave a tool to their client come first.
const STACKS: [(&str, &str); 7] = [
    ("AI_SDK_URL", "protocol = 'ai-sdk'"),
    ("PYDANTIC_AI_URL", "protocol = 'ai-sdk'\npath = '/ai-sdk'"),
    ("PYDANTIC_AI_URL", "protocol = 'ag-ui'\npath = '/ag-ui'"),
    ("RESPONSES_URL", "protocol = 'responses'\npath = '/v1/responses'"),
    (
        "RESPONSES_URL",
        "protocol = 'responses'\npath = '/v1/responses'\nhistory = false\nstream = false",
    ),
    ("LANGGRAPH_URL", "protocol = 'langgraph'\nassistant = 'shop'"),
    ("LANGGRAPH_URL", "protocol = 'langgraph'\nassistant = 'shop_per_call'"),
];

async fn on_each(stacks: &[(&str, &str)], said: &[&str]) -> Vec<crate::protocol::Talk> {
    join_all(stacks.iter().map(async |(url, tables)| talk(&address(url), tables, said).await)).await
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn a_later_turn_needs_an_earlier_tool_result() {
    for all in on_each(&STACKS, &["Who carries it?", WHERE, "Who carries it?"]).await {
        all.heard(&[
            (1, "Which order do you mean?"),
            (2, "Order 1042 is on its way."),
            (3, "Owl Post carries it."),
        ]);
        assert_eq!(all.calls(), [r#"2 called lookup({"order":"1042"})"#], "{}", all.0);
    }
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn a_call_is_denied_and_then_approved() {
    let said = [WHERE, "Refund it", DENY, "Refund it", APPROVE, "Who carries it?"];
    for all in on_each(&STACKS, &said).await {
        all.heard(&[
            (1, "Order 1042 is on its way."),
            (2, ""),
            (3, "I left it as it is."),
            (4, ""),
            (5, "It is refunded."),
            (6, "Owl Post carries it."),
        ]);
        let calls = [
            LOOKED_UP,
            ASKED,
            r#"3 was denied refund({"order":"1042"})"#,
            r#"4 asks for approval of refund({"order":"1042"})"#,
            r#"5 called refund({"order":"1042"})"#,
        ];
        assert_eq!(all.calls(), calls, "{}", all.0);
    }
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn a_call_that_is_left_to_the_client_is_a_turn_and_the_conversation_goes_on() {
    for all in on_each(&STACKS[..5], &[WHERE, "Show the map", "Who carries it?"]).await {
        all.heard(&[(1, "Order 1042 is on its way."), (2, ""), (3, "Owl Post carries it.")]);
        assert_eq!(all.calls(), [LOOKED_UP, "2 called show_map({})"], "{}", all.0);
    }
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn an_error_inside_the_stream_fails_the_run() {
    for all in on_each(&STACKS, &["Break"]).await {
        all.ended(Outcome::Failed, &["POST /", "planted failure"]);
    }
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn a_graphs_own_interrupt_is_an_approval_or_a_question() {
    let (url, graph) = (address("LANGGRAPH_URL"), "protocol = 'langgraph'\nassistant");
    for (answer, text) in [(APPROVE, "It is refunded."), (DENY, "I left it as it is.")] {
        let all =
            talk(&url, &format!("{graph} = 'shop_in_tool'"), &[WHERE, "Refund it", answer]).await;
        all.heard(&[(1, "Order 1042 is on its way."), (2, "Refund order 1042?"), (3, text)]);
        assert_eq!(all.calls()[1], ASKED);
    }
    let named =
        talk(&url, &format!("{graph} = 'question'\ninterrupts = 'questions'"), &["Hi", "Ann"])
            .await;
    named.heard(&[(1, "What is your name?"), (2, "Hello, Ann.")]);
    talk(&url, &format!("{graph} = 'shoop'"), &["Hi"]).await.ended(Outcome::Errored, &["shoop"]);
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn each_protocol_is_detected_with_keys_that_work() {
    for (url, path, protocol) in [
        ("AI_SDK_URL", "", "ai-sdk"),
        ("AI_SDK_URL", "/api/chat", "ai-sdk"),
        ("PYDANTIC_AI_URL", "/ai-sdk", "ai-sdk"),
        ("PYDANTIC_AI_URL", "/ag-ui", "ag-ui"),
        ("RESPONSES_URL", "", "responses"),
        ("RESPONSES_URL", "/v1/", "responses"),
        ("LANGGRAPH_URL", "", "langgraph"),
        ("A2A_URL", "", "a2a"),
        ("CHAINLIT_URL", "/", "chainlit"),
    ] {
        let found = detect(&(address(url) + path), None).await.unwrap();
        assert_eq!(found.protocol, protocol);
        let keys =
            String::from_iter(found.keys.iter().map(|(key, value)| format!("\n{key} = '{value}'")));
        let all = talk(&found.address, &format!("protocol = '{protocol}'{keys}"), &["Hello"]).await;
        all.ended(Outcome::Completed, &[]);
    }
}
