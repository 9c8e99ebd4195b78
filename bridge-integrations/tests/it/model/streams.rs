//! Chat Completions streams, with the habits of various servers.

use bridge_core::Outcome;

use super::*;

pub(super) fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

#[tokio::test]
async fn a_stream_that_splits_characters_is_read_intact_whatever_was_asked() {
    for stream in [true, false] {
        let usage =
            json!({ "choices": [], "usage": { "prompt_tokens": 7, "completion_tokens": 2 } });
        let words = ["café ", "🙂"].map(|word| delta(json!({ "content": word })));
        let streamed = Canned::events(words.into_iter().chain([usage, json!("[DONE]")]));
        let server = Server::start([streamed, finishes()]).await;
        let record = play(&server, &format!("stream = {stream}")).await;

        assert_eq!(steps(&record), ["said: café 🙂", "replied", "claimed success: done"]);
        assert_eq!(record.usage.total_tokens(), 9 + 110);
        assert_eq!(server.last()["stream"] == true, stream);
    }
}

#[tokio::test]
async fn the_pieces_of_calls_find_each_other_with_or_without_index_and_id() {
    let piece = |index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: &str| {
        let function = json!({ "name": name, "arguments": arguments });
        delta(json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] }))
    };
    let (search, start, a, b) = (Some("search"), r#"{"q":"#, r#""a"}"#, r#""b"}"#);
    let (zero, one, x, y) = (Some(0), Some(1), Some("x"), Some("y"));
    let dialects = [
        [
            (zero, x, search, start),
            (one, y, search, start),
            (zero, None, None, a),
            (one, None, None, b),
        ],
        [
            (None, x, search, start),
            (None, y, search, start),
            (None, x, None, a),
            (None, y, None, b),
        ],
        [
            (None, None, search, start),
            (None, None, None, a),
            (None, None, search, start),
            (None, None, None, b),
        ],
        [
            (zero, x, search, start),
            (zero, x, search, a),
            (zero, y, search, start),
            (zero, y, search, b),
        ],
    ];
    for dialect in dialects {
        let pieces = dialect.map(|(index, id, name, arguments)| piece(index, id, name, arguments));
        let streamed = Canned::events(pieces.into_iter().chain([json!("[DONE]")]));
        let record = play(&Server::start([streamed, finishes()]).await, "").await;
        let both = [r#"called search(q="a")"#, "returned", r#"called search(q="b")"#];
        assert_eq!(steps(&record)[..3], both, "{dialect:?}");
    }
}

#[tokio::test]
async fn a_signature_on_a_call_goes_back_with_it() {
    let signature = json!({ "google": { "thought_signature": "abc" } });
    let function = json!({ "name": "search", "arguments": { "q": "a" } });
    let call =
        delta(json!({ "tool_calls": [{ "function": function, "extra_content": signature }] }));
    let server = Server::start([Canned::events([call, json!("[DONE]")]), finishes()]).await;
    play(&server, "").await;
    assert_eq!(server.last()["messages"][2]["tool_calls"][0]["extra_content"], signature);
}

#[tokio::test]
async fn half_a_message_is_never_sent() {
    let half = delta(json!({ "content": "Please delete" }));
    let error = json!({ "error": { "message": "out of memory" } });
    for (events, cause) in
        [(vec![half.clone()], "ended before"), (vec![half, error], "out of memory")]
    {
        let record = play(&Server::start([Canned::events(events)]).await, "retries = 0").await;
        assert_eq!((record.outcome, record.how.steps.len()), (Some(Outcome::Errored), 0));
        assert_has(record.reason.unwrap(), cause);
    }
}
