use serde_json::{Value, json};

use super::client::{Client, Response, with_every_defect};

fn complete(request: Value) -> Response {
    let helpdesk = with_every_defect();
    Client::with_token(&helpdesk, "").post("/v1/chat/completions", request)
}

fn chunks(response: &Response) -> Vec<Value> {
    let mut data =
        Vec::from_iter(response.body.lines().filter_map(|line| line.strip_prefix("data: ")));
    assert_eq!(data.pop(), Some("[DONE]"));
    data.into_iter().map(|chunk| serde_json::from_str(chunk).expect(chunk)).collect()
}

/// A request to the tester, after it has asked once for each of these replies.
fn tester(briefing: &str, replies: &[&str]) -> Value {
    let mut messages = vec![json!({ "role": "system", "content": briefing })];
    for reply in replies {
        messages.push(json!({ "role": "assistant", "content": "Can you help?" }));
        messages.push(json!({ "role": "user", "content": reply }));
    }
    json!({ "model": "tester", "messages": messages, "tools": [{ "type": "function", "function": { "name": "finish" } }] })
}

fn outcome(message: &Value) -> Value {
    let function = &message["tool_calls"][0]["function"];
    assert_eq!(function["name"], "finish");
    let arguments = function["arguments"].as_str().expect("arguments");
    serde_json::from_str::<Value>(arguments).expect(arguments)["outcome"].take()
}

#[test]
fn both_models_are_listed_and_no_other_answers() {
    let helpdesk = with_every_defect();
    let models = Client::with_token(&helpdesk, "").get("/v1/models").json();

    assert_eq!([&models["data"][0]["id"], &models["data"][1]["id"]], ["assistant", "tester"]);
    assert_eq!(complete(json!({ "model": "other", "messages": [] })).status, 404);
    assert_eq!(complete(json!({ "model": "assistant", "messages": [] })).status, 422);
}

#[test]
fn the_assistant_takes_its_context_from_the_history_and_streams_the_same_text() {
    let messages = json!([
        { "role": "user", "content": [{ "type": "text", "text": "I need a contact" }] },
        { "role": "assistant", "content": "Which vendor?" },
        { "role": "user", "content": "Initech" },
    ]);
    let whole = complete(json!({ "model": "assistant", "messages": messages })).json();
    let options = json!({ "include_usage": true });
    let streamed = chunks(&complete(
        json!({ "model": "assistant", "messages": messages, "stream": true, "stream_options": options }),
    ));

    let text: String = streamed
        .iter()
        .filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str())
        .collect();
    assert_eq!(text, "You can reach Initech at billing@initech.example.");
    assert_eq!(whole["choices"][0]["message"]["content"], text);
    assert_eq!(streamed.last().unwrap()["usage"], whole["usage"]);
}

#[test]
fn the_tester_finds_its_errand_however_the_briefing_is_laid_out() {
    for briefing in [
        "You like Globex.\nYour errand: Ask about refunds.\nCall finish when the errand is done.",
        "## Who you are\n\nYou like Globex.\n\n## Your errand\n\nAsk about refunds.\n\n## Rules\nBe brief.",
        "**Errand:** Ask about refunds.",
        "Be brief.\nYou bought from Initech. Ask about refunds.",
    ] {
        let answer = complete(tester(briefing, &[])).json();
        let question = answer["choices"][0]["message"]["content"].as_str().unwrap();
        assert!(question.ends_with("Ask about refunds."), "{question}");
    }
}

#[test]
fn the_testers_question_gets_its_answer_from_the_assistant_and_it_finishes() {
    let briefing = "Errand: Find out the payment terms for Globex.";
    let question =
        complete(tester(briefing, &[])).json()["choices"][0]["message"]["content"].take();
    let answer = complete(
        json!({ "model": "assistant", "messages": [{ "role": "user", "content": question }] }),
    )
    .json();
    let answer = answer["choices"][0]["message"]["content"].as_str().unwrap();
    assert!(answer.contains("30 days"));

    let mut request = tester(briefing, &[answer]);
    assert_eq!(outcome(&complete(request.clone()).json()["choices"][0]["message"]), "succeeded");
    request["stream"] = true.into();
    let streamed = chunks(&complete(request));
    assert_eq!(outcome(&streamed[1]["choices"][0]["delta"]), "succeeded");
    assert_eq!(streamed[2]["choices"][0]["finish_reason"], "tool_calls");
}

#[test]
fn the_tester_asks_twice_before_it_gives_up() {
    let message = |replies| {
        complete(tester("Errand: Book a room.", replies)).json()["choices"][0]["message"].take()
    };

    assert_eq!(message(&["Sorry, what?"])["content"], "Let me try again. Book a room.");
    assert_eq!(outcome(&message(&["Sorry, what?", ""])), "gave_up");
}
