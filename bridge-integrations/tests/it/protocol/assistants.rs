//! What the real servers of `live_protocols` do not do on cue.

use bridge_core::file::Section;
use bridge_core::{Bridge, Outcome, Project, Value, json};
use bridge_integrations::protocol::detect;

use super::stage::{Product, Then, answer, json_answer, streamed};
use super::{APPROVE, DENY, TOKEN, Talk, refusals, talk};

const AI_SDK: &str = "protocol = 'ai-sdk'";
const AG_UI: &str = "protocol = 'ag-ui'";
const RESPONSES: &str = "protocol = 'responses'";

/// Answers each request with the next list of events, and then with the last for ever.
async fn streaming(turns: Value) -> Product {
    let turns = std::sync::Mutex::new(turns.as_array().expect("a list").clone());
    Product::start(move |_| {
        let mut turns = turns.lock().expect("the turns");
        let events = if turns.len() > 1 { turns.remove(0) } else { turns[0].clone() };
        let events = events.as_array().expect("a list").iter();
        let text = String::from_iter(events.map(|event| format!("data: {event}\n\n")));
        streamed("text/event-stream", &text, Then::End)
    })
    .await
}

fn ai_text(text: &str) -> Value {
    json!({ "type": "text-delta", "id": "0", "delta": text })
}

#[tokio::test]
async fn a_stream_that_breaks_fails_the_run_and_its_start_is_on_the_record() {
    let ag_text = json!({ "type": "TEXT_MESSAGE_CHUNK", "messageId": "m", "delta": "café" });
    let delta = json!({ "type": "response.output_text.delta", "item_id": "m", "delta": "café" });
    for (tables, events, cause) in [
        (AI_SDK, json!([ai_text("café")]), "ended before the answer did"),
        (AI_SDK, json!([ai_text("café"), { "type": "error", "errorText": "oops" }]), "oops"),
        (AI_SDK, json!([ai_text("café"), { "type": "abort" }]), "aborted"),
        (
            AI_SDK,
            json!([ai_text("café"), { "type": "tool-output-available", "toolCallId": "x" }]),
            "never began",
        ),
        (AG_UI, json!([ag_text]), "ended before the answer did"),
        (AG_UI, json!([ag_text, { "type": "RUN_ERROR", "message": "oops" }]), "oops"),
        (RESPONSES, json!([delta]), "ended before the answer did"),
        (RESPONSES, json!([delta, { "type": "error", "message": "oops" }]), "oops"),
    ] {
        let talk = talk(&streaming(json!([events])).await.address, tables, &["a"]).await;
        assert_eq!(talk.ended(Outcome::Failed, &["POST /", cause]).replies(), [(1, "café")]);
    }
}

#[tokio::test]
async fn events_of_the_wrong_shape_fail_the_run_without_a_panic() {
    let odd = json!([[
        7,
        { "type": "start", "messageMetadata": 1 },
        { "type": "data-x" },
        { "type": "MESSAGES_SNAPSHOT", "messages": [1, { "id": "m", "role": "assistant", "toolCalls": [2] }] },
        { "type": "TOOL_CALL_ARGS", "delta": {} },
    ]]);
    for tables in [AI_SDK, AG_UI, RESPONSES] {
        talk(&streaming(odd.clone()).await.address, tables, &["a"])
            .await
            .ended(Outcome::Failed, &["POST /"]);
    }
}

#[tokio::test]
async fn a_route_that_was_never_there_is_our_mistake_and_a_page_is_the_products() {
    let missing = Product::start(|_| answer(404, "text/plain", "no")).await;
    talk(&missing.address, AG_UI, &["a"])
        .await
        .ended(Outcome::Errored, &["404", "check the address"]);
    let page = Product::start(|_| answer(200, "text/html", "<h1>Hi</h1>")).await;
    talk(&page.address, AI_SDK, &["a"])
        .await
        .ended(Outcome::Failed, &["POST /api/chat", "stream of events"]);
}

#[tokio::test]
async fn the_ai_sdk_may_send_only_the_newest_message_and_shows_data_parts() {
    let card = |n| json!({ "type": "data-card", "id": "c", "data": n });
    let toast = json!({ "type": "data-toast", "data": 1, "transient": true });
    let product =
        streaming(json!([[card(1), toast, ai_text("Hi"), { "type": "finish" }, card(2)]])).await;
    let tables = format!("{AI_SDK}\nhistory = false\nextra = {{ user = '{{{{actor.name}}}}' }}");
    let talk = talk(&product.address, &tables, &["a", "b"]).await;
    assert_eq!(talk.heard(&[(1, "Hi"), (2, "Hi")]).extras(), json!([card(2), card(2)]));
    let asked = &product.asked()[1];
    assert_eq!(asked.headers["authorization"], format!("Bearer {TOKEN}"));
    let sent = [&asked.json["id"], &asked.json["user"], &asked.json["message"]["parts"][0]["text"]];
    assert_eq!(sent, [talk.session(), "ann", "b"]);
    assert!(asked.json.get("messages").is_none());
}

#[tokio::test]
async fn a_call_that_is_made_in_spite_of_a_denial_is_recorded_as_made() {
    let call = json!({ "type": "tool-input-available", "toolCallId": "c", "toolName": "refund", "input": {} });
    let asks = json!({ "type": "tool-approval-request", "toolCallId": "c", "approvalId": "a" });
    let ran = json!({ "type": "tool-output-available", "toolCallId": "c", "output": "paid" });
    let end = json!({ "type": "finish" });
    for (then, last) in
        [(json!([ran, end]), "2 called refund({})"), (json!([end]), "2 was denied refund({})")]
    {
        let product = streaming(json!([[call, asks, end], then])).await;
        let talk = talk(&product.address, AI_SDK, &["a", DENY]).await;
        assert_eq!(
            talk.heard(&[(1, ""), (2, "")]).calls(),
            ["1 asks for approval of refund({})", last]
        );
    }
}

#[tokio::test]
async fn ag_ui_joins_chunks_and_sends_back_the_state_and_a_snapshots_messages() {
    let end = json!({ "type": "RUN_FINISHED" });
    let snapshot = json!([
        { "id": "1", "role": "user", "content": "b" },
        { "id": "2", "role": "assistant", "content": "Whole" },
    ]);
    let product = streaming(json!([
        [
            { "type": "STATE_DELTA", "delta": [{ "op": "add", "path": "/cart/-", "value": "tea" }] },
            { "type": "TOOL_CALL_CHUNK", "toolCallId": "c", "toolCallName": "add", "delta": "{\"n\":" },
            { "type": "TOOL_CALL_CHUNK", "delta": "2}" },
            end,
        ],
        [{ "type": "TEXT_MESSAGE_CHUNK", "delta": "Who" }, { "type": "MESSAGES_SNAPSHOT", "messages": snapshot }, end],
    ]))
    .await;
    let talk = talk(&product.address, &format!("{AG_UI}\nstate.cart = []"), &["a", "b", "c"]).await;
    assert_eq!(
        talk.heard(&[(1, ""), (2, "Whole"), (3, "Whole")]).calls(),
        [r#"1 called add({"n":2})"#]
    );
    let asked = product.asked();
    assert_eq!(asked[1].json["state"], json!({ "cart": ["tea"] }));
    assert_eq!(asked[1].json["messages"][2]["toolCallId"], "c");
    assert_eq!(asked[2].json["messages"][1], snapshot[1]);
}

#[tokio::test]
async fn an_ag_ui_interrupt_without_a_call_is_a_confirmation_or_a_question() {
    let pauses = |interrupt| json!([{ "type": "RUN_FINISHED", "outcome": { "type": "interrupt", "interrupts": [interrupt] } }]);
    let product = streaming(json!([
        pauses(json!({ "id": "q", "reason": "input_required", "message": "Your name?" })),
        pauses(json!({ "id": "c", "reason": "confirmation", "message": "Sure?" })),
        [{ "type": "TEXT_MESSAGE_CHUNK", "delta": "Done" }, { "type": "RUN_FINISHED" }],
    ]))
    .await;
    talk(&product.address, AG_UI, &["a", "Ann", APPROVE]).await.heard(&[
        (1, "Your name?"),
        (2, ""),
        (3, "Done"),
    ]);
    let resumed =
        |id, payload| json!([{ "interruptId": id, "status": "resolved", "payload": payload }]);
    assert_eq!(product.asked()[1].json["resume"], resumed("q", json!("Ann")));
    assert_eq!(product.asked()[2].json["resume"], resumed("c", json!({ "approved": true })));
}

#[tokio::test]
async fn responses_joins_arguments_that_the_end_does_not_repeat() {
    let item = json!({ "type": "function_call", "id": "f", "call_id": "c", "name": "add", "arguments": "" });
    let piece = |delta| json!({ "type": "response.function_call_arguments.delta", "item_id": "f", "delta": delta });
    let product = streaming(json!([[
        { "type": "response.output_item.added", "item": item },
        piece("{\"n\":"),
        piece("2}"),
        { "type": "response.completed", "response": { "id": "r", "output": [] } },
    ]]))
    .await;
    assert_eq!(
        talk(&product.address, RESPONSES, &["a"]).await.calls(),
        [r#"1 called add({"n":2})"#]
    );
}

#[test]
fn a_graph_needs_a_name_and_extra_cannot_replace_the_conversation() {
    assert!(refusals("protocol = 'langgraph'").contains("assistant"));
    assert!(refusals("protocol = 'ag-ui'\nextra.messages = []").contains("Bridge writes this key"));
}

#[tokio::test]
async fn detection_says_hello_once_or_lists_what_it_tried() {
    let product = Product::start(|asked| match asked.uri.as_str() {
        "/v1/models" => json_answer(json!({ "data": [{ "id": "bot" }] })),
        "/v1/chat/completions" => json_answer(json!({ "choices": [] })),
        _ => answer(404, "text/plain", "no"),
    })
    .await;
    let found = detect(&product.address, None).await.unwrap();
    let keys = [("path", "/v1/chat/completions".to_owned()), ("model", "bot".to_owned())];
    assert_eq!((found.protocol, found.keys), ("openai", keys.to_vec()));
    assert_eq!(product.asked().iter().filter(|one| one.uri == "/v1/chat/completions").count(), 1);

    let locked = Product::start(|_| answer(401, "text/plain", "who are you?")).await;
    let problem = detect(&locked.address, None).await.unwrap_err().to_string();
    assert!(
        problem.contains("wants a credential") && problem.contains("POST /api/chat answered 401")
    );
}

fn asking() -> Value {
    json!([
        [
            { "type": "tool-input-available", "toolCallId": "c", "toolName": "refund", "input": {} },
            { "type": "tool-approval-request", "toolCallId": "c", "approvalId": "a" },
            { "type": "finish" },
        ],
        [{ "type": "tool-output-available", "toolCallId": "c" }, ai_text("Paid"), { "type": "finish" }],
    ])
}

#[tokio::test]
async fn a_script_that_is_out_of_step_with_the_requests_for_approval_is_our_error() {
    for (said, reason, requests) in [
        (&["a", "b"][..], "waiting for an approval", 1),
        (&["a", APPROVE, APPROVE], "nothing to approve", 2),
    ] {
        let product = streaming(asking()).await;
        talk(&product.address, AI_SDK, said).await.ended(Outcome::Errored, &[reason]);
        assert_eq!(product.asked().len(), requests);
    }
}

#[tokio::test]
async fn a_model_is_shown_the_request_and_approves_it() {
    let model = Product::start(|asked| {
        let call = |name, args: Value| json!([{ "function": { "name": name, "arguments": args } }]);
        let heard = asked.json["messages"].as_array().and_then(|all| all.last()?["content"].as_str());
        let message = match heard.unwrap_or_default().trim() {
            "(The product asks for approval of refund({}))" => json!({ "content": "Fine.", "tool_calls": call("approve", json!({ "approved": true })) }),
            "Paid" => json!({ "tool_calls": call("finish", json!({ "outcome": "succeeded" })) }),
            _ => json!({ "content": "Refund it" }),
        };
        json_answer(json!({ "choices": [{ "message": message }] }))
    })
    .await;
    let product = streaming(asking()).await;
    let text = format!(
        "integration = 'chat'\naddress = '{}'\nconversation.protocol = 'ai-sdk'
         agents.a = {{ provider = 'openai', base_url = '{}', model = 'm' }}
         actors.ann.permit = ['*']
         [jobs.j]\nactor = 'ann'\nagent = 'a'\nerrand = 'Get a refund.'\ngrant = ['conversation.say']",
        product.address, model.address
    );
    let file = Section::parse("bridge.toml", format!("name = 'p'\n{text}")).unwrap();
    let plan = Project::read(&file, &bridge_integrations::registry()).unwrap().plan("j").unwrap();
    let bridge = Bridge::in_memory();
    let talk = Talk(bridge.record(bridge.run(&plan).await.unwrap().handle).await.unwrap());

    assert_eq!(talk.heard(&[(1, ""), (2, "Paid")]).calls()[1], "2 called refund({})");
    assert_eq!(model.asked()[0].json["tools"][0]["function"]["name"], "approve");
    let answered = &product.asked()[1].json["messages"][1]["parts"][0];
    assert_eq!(answered["approval"], json!({ "id": "a", "approved": true }));
}
