//! The Responses API.

use bridge_core::Outcome;

use super::*;

pub(super) const RESPONSES: &str = "provider = 'openai-responses'";

pub(super) fn response(output: Value) -> Canned {
    let usage = json!({ "input_tokens": 5, "output_tokens": 3 });
    Canned::json(200, json!({ "status": "completed", "output": output, "usage": usage }))
}

fn message(text: &str) -> Value {
    json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] })
}

fn ends() -> Canned {
    let (name, arguments) = success();
    response(
        json!([{ "type": "function_call", "call_id": "end", "name": name, "arguments": arguments }]),
    )
}

#[tokio::test]
async fn the_output_goes_back_as_it_came_and_reasoning_alone_does_not() {
    let reasoning =
        json!({ "type": "reasoning", "id": "r", "summary": [], "encrypted_content": "x" });
    let call = json!({ "type": "function_call", "id": "f", "call_id": "c", "name": "search", "arguments": "{\"q\":\"x\"}" });
    let output = json!([reasoning, message("hello"), call]);
    let server =
        Server::start([response(output.clone()), response(json!([reasoning])), ends()]).await;
    let record = play(&server, &format!("{RESPONSES}\nmax_tokens = 99")).await;

    assert_eq!(steps(&record)[..3], ["said: hello", "replied", r#"called search(q="x")"#]);
    assert_eq!((record.usage.input_tokens, record.usage.output_tokens), (15, 9));
    let body = server.last();
    assert_eq!(server.requests()[0].uri, "/v1/responses");
    assert_eq!(
        all(&body, "$['instructions', 'max_output_tokens', 'seed']"),
        json!([record.briefing, 99])
    );
    assert_eq!(all(&body, "$.tools[0]['name', 'strict']"), json!(["search", false]));
    assert_eq!(all(&body, "$.input[1:4]"), output);
    assert_eq!(all(&body, "$.input[4]['type', 'call_id']"), json!(["function_call_output", "c"]));
    assert_eq!(all(&body, "$.input[5:].role"), json!(["user", "assistant", "user"]));
}

#[tokio::test]
async fn a_stream_that_fails_or_is_cut_short_is_tried_again() {
    let half = json!({ "type": "response.output_text.delta", "item_id": "m", "delta": "hel" });
    let failed =
        json!({ "type": "response.failed", "response": { "error": { "message": "oops" } } });
    let server =
        Server::start([Canned::events([half.clone()]), Canned::events([half, failed]), ends()])
            .await;
    assert_eq!(steps(&play(&server, RESPONSES).await), ["claimed success: done"]);
}

#[cfg(feature = "judge")]
#[tokio::test]
async fn a_judge_is_given_its_schema_under_either_name() {
    for provider in [RESPONSES, "provider = 'judge'\napi = 'openai-responses'"] {
        let verdict = json!({ "reason": "rude", "verdict": "fail", "score": 0 }).to_string();
        let server = Server::start([response(json!([message(&verdict)]))]).await;
        let tables = format!(
            "[evaluators.e]\n{provider}\nbase_url = '{}'\nmodel = 'm'\nrubric = 'Be polite.'
             [jobs.j]\nactor = 'clerk'\nerrand = 'Ask.'\ngrant = ['conversation.say']
             script = [{{ say = 'hi' }}]\nverdict = {{ judge = 'e' }}",
            server.url
        );
        let record = run(&project(&Product::new(), &tables).unwrap()).await;
        assert_eq!(record.outcome, Some(Outcome::Failed), "{record}");
        assert_eq!(server.last()["text"]["format"]["type"], "json_schema");
    }
}
