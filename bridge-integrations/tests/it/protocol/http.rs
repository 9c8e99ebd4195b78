use axum::body::Body;
use bridge_core::{Outcome, json};

use super::stage::{Product, Then, answer, json_answer, streamed, with_header};
use super::{Talk, talk, talk_impatiently};
use crate::support::{self, Stub};

pub(super) const JSON: &str = "protocol = 'http'\npost = '/chat'\n\
    json = { text = '{{message}}', thread = '{{session}}' }\nreply = '$.text'";
const PLAIN: &str = "protocol = 'http'\npost = '/chat'\nbody = '{{message}}'";
const SSE: &str = "text/event-stream";

async fn hear_stream(
    tables: &str,
    content_type: &'static str,
    text: &'static str,
    then: Then,
) -> Talk {
    let product = Product::start(move |_| streamed(content_type, text, then)).await;
    talk(&product.address, tables, &["hi"]).await
}

#[tokio::test]
async fn the_session_id_and_cookies_go_back_and_buttons_are_kept() {
    let product = Product::start(|asked| {
        let body = json!({ "text": asked.json["text"], "id": 7, "buttons": ["Yes"] });
        with_header(json_answer(body), "set-cookie", "visit=1; Path=/")
    })
    .await;
    let odd = "\"}, {{credential}} \\ é";
    let talk = talk(&product.address, &format!("{JSON}\nsession = '$.id'"), &["hi", odd]).await;
    assert_eq!(talk.heard(&[(1, "hi"), (2, odd)]).session(), "7");
    assert_eq!(talk.extras()[0], json!({ "buttons": ["Yes"] }));
    let asked = product.asked();
    assert_eq!(asked[0].json, json!({ "text": "hi" }));
    assert_eq!(asked[1].json["thread"], 7);
    assert_eq!(asked[1].headers["cookie"], "visit=1");
}

#[tokio::test]
async fn a_start_request_opens_the_thread_and_may_greet() {
    let product =
        Product::start(|asked| json_answer(json!({ "id": "t/1", "text": asked.uri }))).await;
    let tables = "protocol = 'http'\npost = '/threads/{{session}}'\nbody = '{{message}}'\n\
        reply = '$.text'\ngreets = true\nstart = { post = '/threads', session = '$.id' }";
    talk(&product.address, tables, &["hi"]).await.heard(&[(0, "/threads"), (1, "/threads/t%2F1")]);
}

#[tokio::test]
async fn a_product_without_memory_is_sent_the_history() {
    let product = Product::start(|_| answer(200, "text/html", "ok")).await;
    let tables = "protocol = 'http'\npost = '/'\njson = '{{history}}'";
    talk(&product.address, tables, &["a", "b"]).await.heard(&[(1, "ok"), (2, "ok")]);
    let history = [("user", "a"), ("assistant", "ok"), ("user", "b")];
    let history = history.map(|(role, content)| json!({ "role": role, "content": content }));
    assert_eq!(product.asked()[1].json, json!(history));
}

#[tokio::test]
async fn a_list_of_messages_is_one_turn() {
    let product = Product::start(|_| json_answer(json!([{ "text": "a" }, { "text": "b" }]))).await;
    let tables = format!("{PLAIN}\nreply = '$[*].text'");
    talk(&product.address, &tables, &["hi"]).await.heard(&[(1, "a"), (1, "b")]);
}

#[tokio::test]
async fn a_character_that_a_stream_splits_stays_intact() {
    let events = ": ping\r\n\r\ndata: {\"text\":\"caf\"}\r\n\r\ndata: {\"text\":\"é 🙂\"}\n\ndata: [DONE]\n\n";
    hear_stream(JSON, SSE, events, Then::Hold).await.heard(&[(1, "café 🙂")]);
    let lines = "{\"text\":\"café\"}\n\n{\"text\":\" 🙂\"}";
    hear_stream(JSON, "application/x-ndjson", lines, Then::End).await.heard(&[(1, "café 🙂")]);
    hear_stream(PLAIN, "text/plain", "café 🙂", Then::End).await.heard(&[(1, "café 🙂")]);
}

#[tokio::test]
async fn events_can_be_messages_of_their_own() {
    let tables = format!("{PLAIN}\njoin = false\nreceive = 'say'\ndone = 'end'");
    let events = "event: say\ndata: a\n\ndata: noise\n\nevent: say\ndata: b\n\nevent: end\n\n";
    hear_stream(&tables, SSE, events, Then::Hold).await.heard(&[(1, "a"), (1, "b")]);
}

#[tokio::test]
async fn lines_of_text_keep_their_breaks() {
    let tables = format!("{PLAIN}\nstream = 'lines'\ndone = 'END'");
    hear_stream(&tables, "text/plain", "a\nb\nEND\n", Then::Hold).await.heard(&[(1, "a\nb")]);
}

#[tokio::test]
async fn a_stream_that_breaks_off_fails_and_its_start_is_on_record() {
    let half = "data: {\"text\":\"Net\"}\n\n";
    let dropped = hear_stream(JSON, SSE, half, Then::Break).await;
    assert_eq!(dropped.ended(Outcome::Failed, &["POST /chat", "dropped"]).replies(), [(1, "Net")]);
    let early = hear_stream(&format!("{JSON}\ndone = '$.last'"), SSE, half, Then::End).await;
    early.ended(Outcome::Failed, &["POST /chat", "before its `done`"]);
    let error = hear_stream(JSON, SSE, "event: error\ndata: overloaded\n\n", Then::Hold).await;
    error.ended(Outcome::Failed, &["POST /chat", "overloaded"]);
}

#[tokio::test]
async fn a_reply_that_never_ends_fails() {
    let stalled = Product::start(|_| streamed(SSE, "data: Net\n\n", Then::Hold)).await;
    let waited = talk_impatiently(&stalled.address, PLAIN, &["hi"]).await;
    waited.ended(Outcome::Failed, &["POST /chat", "began and did not end"]);

    let flood = Product::start(|_| {
        let event = format!("data: {}\n\n", "x".repeat(60_000));
        let events = futures::stream::repeat_with(move || Ok::<_, std::io::Error>(event.clone()));
        answer(200, SSE, Body::from_stream(events))
    })
    .await;
    talk(&flood.address, PLAIN, &["hi"]).await.ended(Outcome::Failed, &["POST /chat", "16 MiB"]);
}

#[tokio::test]
async fn an_answer_that_is_no_reply_names_the_request_and_the_cause() {
    const PAGE: &str = "<html>Sign in</html>";
    for (tables, status, content_type, body, outcome, cause) in [
        (JSON, 502, "text/html", PAGE, Outcome::Failed, "502"),
        (JSON, 200, "text/html", PAGE, Outcome::Failed, "an HTML page"),
        (PLAIN, 200, "text/html", PAGE, Outcome::Failed, "an HTML page"),
        (JSON, 200, "application/json", "{\"te", Outcome::Failed, "not JSON"),
        (JSON, 200, "application/json", "{\"a\":1}", Outcome::Failed, "`$.text` matches nothing"),
        (JSON, 200, SSE, "data: {\"a\":1}\n\n", Outcome::Failed, "`$.text` matches nothing"),
        (JSON, 401, "text/plain", "who?", Outcome::Errored, "credential"),
    ] {
        let product = Product::start(move |_| answer(status, content_type, body)).await;
        talk(&product.address, tables, &["hi"]).await.ended(outcome, &["POST /chat", cause]);
        assert_eq!(product.asked().len(), 1, "it is said once");
    }
}

#[tokio::test]
async fn a_redirect_to_another_origin_is_not_followed() {
    let other = Product::start(|_| json_answer(json!({ "text": "Hello" }))).await;
    let target = other.address.clone();
    let product =
        Product::start(move |_| with_header(answer(307, "text/plain", ""), "location", &target))
            .await;
    for tables in [JSON, "protocol = 'websocket'\npath = '/chat'"] {
        talk(&product.address, tables, &["hi"])
            .await
            .ended(Outcome::Failed, &["/chat", "another origin"]);
    }
    assert!(other.asked().is_empty());
}

#[tokio::test]
async fn a_message_can_be_sent_again_after_a_rate_limit() -> bridge_testkit::Result {
    use bridge_core::capability::{Identity, Site};
    use bridge_integrations::request::Endpoint;

    let mut statuses = [429, 200].into_iter();
    let stub = Stub::start(move |_| support::answer(statuses.next().unwrap(), &[], "ok"));
    let keys = "protocol = 'http'\npost = '/'\njson = '{{history}}'\ndone = 'end'";
    let table = bridge_core::file::Section::parse("bridge.toml", keys)?;
    let conversation = bridge_integrations::protocol::conversation(&table, &Endpoint::default())?;
    let visit = Site::new(&stub.address).visit(Identity::default(), None);
    let mut channel = conversation.open(&visit).await?;
    assert_eq!(channel.send("hi").await.unwrap_err().kind(), bridge_core::FaultKind::RateLimited);
    channel.send("hi").await?;
    assert_eq!(channel.receive().await?.unwrap().text, "ok");
    assert_eq!(stub.seen()[1].body, stub.seen()[0].body);
    Ok(())
}

#[tokio::test]
async fn plain_tokens_are_kept_to_the_letter_even_if_they_are_json() {
    let stream =
        "data: Net\n\ndata:  30\n\ndata: 1.50\n\ndata: null\n\ndata: \"yes\"\n\ndata: [1]\n\n";
    for tables in [PLAIN.to_owned(), format!("{PLAIN}\nchunk = '$'")] {
        hear_stream(&tables, SSE, stream, Then::End)
            .await
            .heard(&[(1, "Net 301.50null\"yes\"[1]")]);
        let quoted = "data: \"Net\"\n\ndata: \" 30\"\n\n";
        hear_stream(&tables, SSE, quoted, Then::End).await.heard(&[(1, "Net 30")]);
    }
}

#[tokio::test]
async fn an_event_without_data_is_no_event_but_may_end_the_turn() -> bridge_testkit::Result {
    let stream = "event: ping\n\ndata: \"a\"\n\nevent: end\n\n";
    hear_stream(&format!("{PLAIN}\ndone = 'end'"), SSE, stream, Then::Hold)
        .await
        .heard(&[(1, "a")]);

    let stub = Stub::always(support::trickle(stream));
    let mut events =
        bridge_integrations::client::Client::new().get(&stub.address).send().await?.events();
    assert_eq!(events.next().await?.map(|event| event.name), Some(None));
    assert_eq!(events.next().await?, None);
    Ok(())
}

#[tokio::test]
async fn a_message_that_is_accepted_is_sent_once_and_its_reply_is_polled_for() {
    let mut statuses = [202, 202, 429, 200].into_iter();
    let stub = Stub::start(move |_| match statuses.next().unwrap() {
        200 => support::json_answer(200, json!({ "text": "Net 30." })),
        status => support::answer(status, &["location: /jobs/1", "retry-after: 0"], "{}"),
    });
    talk(&stub.address, JSON, &["hi"]).await.heard(&[(1, "Net 30.")]);
    let lines = stub.lines();
    assert_eq!(lines, ["POST /chat", "GET /jobs/1", "GET /jobs/1", "GET /jobs/1"]);
    assert_eq!(stub.seen()[3].header("authorization"), Some("Bearer open-sesame"));
}
