//! Against the servers that `.ci/live protocols` starts. Their scripts are in `.ci/peers`.

mod assistants;

use bridge_core::{Outcome, json};
use bridge_integrations::socketio::{Client, Data, Incoming, Options};

use super::sockets::{SOCKETIO, WEBSOCKET};
use super::talk;

fn address(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set; run `.ci/live protocols`"))
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn both_socket_protocols_take_turns_with_the_reference_servers() {
    let websocket = WEBSOCKET.replace("path = '/ws'", "");
    for (variable, tables) in [("WEBSOCKET_URL", websocket.as_str()), ("SOCKETIO_URL", SOCKETIO)] {
        let (address, tables) = (address(variable), format!("{tables}\nsession = '$.session'"));
        let all = talk(&address, &tables, &["café 🙂", "three", "slow", "buttons", "binary"]).await;
        all.heard(&[
            (1, "echo: café 🙂"),
            (2, "one"),
            (2, "two"),
            (2, "three"),
            (3, "sorry for the wait"),
            (4, "Pick one"),
            (5, "four bytes"),
        ]);
        assert_eq!(all.extras()[0]["buttons"][1]["title"], "No");
        assert!(!all.session().is_empty());
        talk(&address, &tables, &["disconnect"]).await.ended(Outcome::Failed, &["closed"]);
        talk(&address, &tables, &["drop"]).await.ended(Outcome::Failed, &["GET /", "connection"]);
    }
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn socketio_has_private_namespaces_and_acknowledgements_both_ways() {
    let (address, private) =
        (address("SOCKETIO_URL"), format!("{SOCKETIO}\nnamespace = '/private'"));
    talk(&address, &private, &["a"]).await.ended(Outcome::Errored, &["not authorized"]);
    let tables = format!("{private}\nack = true\nauth = {{ token = '{{{{credential}}}}' }}");
    let talk = talk(&address, &tables, &["ack", "confirm"]).await;
    talk.heard(&[(1, "acknowledged"), (2, "Are you sure?"), (2, "confirmed: []")]);
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn the_socketio_client_carries_bytes_both_ways_and_keeps_to_the_payload_limit() {
    let call = bridge_integrations::client::Client::new().get(address("SOCKETIO_URL"));
    let mut client = Client::connect(call.path("/socket.io"), &Options::default()).await.unwrap();
    let emitter = client.emitter().clone();
    let mut reply = async || match client.next().await.unwrap() {
        Some(Incoming::Event { data, .. }) => data,
        other => panic!("{other:?}"),
    };

    let too_large = json!("x".repeat(emitter.max_payload()));
    assert!(!emitter.emit("message", too_large).await.unwrap_err().may_have_acted());

    let mut data = Data::default();
    let bytes = data.attach("binary");
    data.arguments.push(json!({ "text": bytes }));
    emitter.emit("message", data).await.unwrap();
    let data = reply().await;
    assert_eq!(data.attachment(&data.arguments[0]["audio"]).unwrap()[..], [0, 1, 2, 255]);
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn chainlit_keeps_its_session_streams_and_shows_actions() {
    let (address, tables) = (address("CHAINLIT_URL"), "protocol = 'chainlit'");
    let all = talk(&address, tables, &["é", "recall", "stream", "two", "actions"]).await;
    all.heard(&[
        (1, "echo 1: é"),
        (2, "you said: é"),
        (3, "one two three"),
        (4, "first"),
        (4, "second"),
        (5, "Pick one"),
    ]);
    assert_eq!(all.extras().as_array().unwrap().len(), 2);
    // Chainlit only logs what a message's handler raises, and ends the turn.
    talk(&address, tables, &["fail"]).await.ended(Outcome::Failed, &["nothing"]);
    talk(&address, tables, &["silence"]).await.ended(Outcome::Failed, &["nothing"]);
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn chainlit_reports_its_tool_steps_in_both_versions() {
    for variable in ["CHAINLIT_URL", "OLD_CHAINLIT_URL"] {
        let all = talk(&address(variable), "protocol = 'chainlit'", &["é", "stream", "tool"]).await;
        all.heard(&[(1, "echo 1: é"), (2, "one two three"), (3, "found 1042")]);
        assert_eq!(all.calls(), [r#"3 called lookup({"order":"1042"})"#]);
    }
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn chainlit_questions_are_answered_with_text_or_a_label() {
    let (address, tables) = (address("CHAINLIT_URL"), "protocol = 'chainlit'");
    let named = talk(&address, tables, &["ask", "Ann", "two"]).await;
    named.heard(&[(1, "Your name?"), (2, "hello Ann"), (3, "first"), (3, "second")]);
    let chosen = talk(&address, tables, &["choose", "no"]).await;
    assert_eq!(chosen.replies().last(), Some(&(2, "you chose No")));
    talk(&address, tables, &["choose", "maybe"]).await.ended(Outcome::Errored, &["yes, no"]);
}

#[tokio::test]
#[ignore = "needs .ci/live protocols"]
async fn a2a_works_in_both_versions_with_and_without_streaming() {
    let address = address("A2A_URL");
    for keys in ["", "stream = false", "version = '0.3'", "version = '0.3'\npath = '/'"] {
        let tables = format!("protocol = 'a2a'\n{keys}");
        let all = talk(&address, &tables, &["é", "task", "stream", "ask", "red", "again"]).await;
        all.heard(&[
            (1, "echo 1: é"),
            (2, "the report"),
            (3, "one two three"),
            (4, "Which colour?"),
            (5, "you chose red"),
            (6, "echo 6: again"),
        ]);
        assert_eq!(all.extras()[0]["data"]["total"], 3.0);
        talk(&address, &tables, &["fail"]).await.ended(Outcome::Failed, &["planted failure"]);
    }
}
