use bridge_core::capability::{Identity, Site};
use bridge_core::file::Section;
use bridge_core::{Outcome, json};
use bridge_integrations::protocol::conversation;
use bridge_integrations::request::Endpoint;

use super::stage::{Peer, Product, answer, pause};
use super::{TOKEN, talk, talk_impatiently};

pub(super) const WEBSOCKET: &str =
    "protocol = 'websocket'\npath = '/ws'\npayload = { text = '{{message}}' }\nreply = '$.text'";
pub(super) const SOCKETIO: &str = "protocol = 'socketio'\nsend = 'message'\nreceive = 'reply'\n\
    payload = { text = '{{message}}' }\nreply = '$.text'";

#[tokio::test]
async fn three_messages_200_ms_apart_are_one_turn() {
    let address = Peer::serve(|mut peer| async move {
        peer.hear().await;
        for text in ["one", "two", "three"] {
            peer.say(json!({ "text": text })).await;
            pause(200).await;
        }
        loop {
            let echo = peer.hear().await;
            peer.say(echo).await;
        }
    })
    .await;
    let talk = talk(&address.replace("http", "ws"), WEBSOCKET, &["a", "b"]).await;
    talk.heard(&[(1, "one"), (1, "two"), (1, "three"), (2, "b")]);
}

#[tokio::test]
async fn a_part_after_the_end_of_a_turn_is_not_the_next_answer() {
    let address = Peer::serve(|mut peer| async move {
        loop {
            let text = peer.hear().await;
            for frame in [&text, "END", "by the way"] {
                peer.say(frame).await;
            }
        }
    })
    .await;
    let table = Section::parse("test", "protocol = 'websocket'\ndone = 'END'").unwrap();
    let conversation = conversation(&table, &Endpoint::default()).unwrap();
    let visit = Site::new(&address).visit(Identity::default(), None);
    let mut channel = conversation.open(&visit).await.unwrap();
    for text in ["a", "b"] {
        channel.send(text).await.unwrap();
        assert_eq!(channel.receive().await.unwrap().unwrap().text, text);
        assert_eq!(channel.receive().await.unwrap(), None);
        let late = loop {
            match channel.late().pop() {
                Some(late) => break late,
                None => pause(5).await,
            }
        };
        assert_eq!(late.text, "by the way");
    }
}

#[tokio::test]
async fn a_greeting_goes_before_the_first_turn_announced_or_not() {
    let address = Peer::serve(|mut peer| async move {
        peer.say(json!({ "text": "Welcome" })).await;
        let echo = peer.hear().await;
        peer.say(echo).await;
        peer.hang_up().await;
    })
    .await;
    for greets in [true, false] {
        let tables = format!("{WEBSOCKET}\nquiet = '300ms'\ngreets = {greets}");
        talk(&address, &tables, &["a"]).await.heard(&[(0, "Welcome"), (1, "a")]);
    }
}

#[tokio::test]
async fn chunks_are_joined_and_their_repetition_is_dropped() {
    let address = Peer::serve(|mut peer| async move {
        let (start, _) = (peer.hear().await, peer.hear().await);
        peer.say(json!({ "type": "typing", "text": "…" })).await;
        peer.say(json!({ "token": start })).await;
        peer.say(json!({ "token": " 30", "id": "s1" })).await;
        peer.say(json!({ "type": "final", "text": "Net 30" })).await;
        peer.stay().await;
    })
    .await;
    let tables = "protocol = 'websocket'\nstart = 'Net'\nchunk = '$.token'\nsession = '$.id'\n\
        reply = '$[?@.type == \"final\"].text'\ndone = '$[?@.type == \"final\"]'";
    assert_eq!(talk(&address, tables, &["a"]).await.heard(&[(1, "Net 30")]).session(), "s1");
}

#[tokio::test]
async fn a_socket_that_falls_short_names_the_request_and_the_cause() {
    let address = Peer::serve(|mut peer| async move {
        match peer.hear().await.split('"').nth(3) {
            Some("drop") => return,
            Some("close") => peer.hang_up().await,
            Some("other") => peer.say(json!({ "body": "Hello" })).await,
            Some("flood") => {
                for _ in 0..2000 {
                    peer.say(json!({ "text": "more" })).await;
                }
            }
            _ => {}
        }
        peer.stay().await;
    })
    .await;
    let cases = [
        ("drop", "GET /ws: the connection was dropped"),
        ("close", "GET /ws: the product closed"),
        ("other", "GET /ws: reply = `$.text` matches nothing in {\"body\""),
        ("flood", "1000 messages"),
        ("silence", "GET /ws: no reply came"),
    ];
    let address = &address;
    let runs = cases.map(|(text, cause)| async move {
        talk_impatiently(address, WEBSOCKET, &[text]).await.ended(Outcome::Failed, &[cause]);
    });
    futures::future::join_all(runs).await;
}

#[tokio::test]
async fn the_handshake_has_the_credential_and_a_page_is_no_socket() {
    let product = Product::start(|_| answer(200, "text/html", "<html>")).await;
    let talk = talk(&product.address, &format!("{SOCKETIO}\npath = '/io'"), &["a"]).await;
    talk.ended(Outcome::Failed, &["GET /io/", "not a WebSocket"]);
    assert_eq!(product.asked()[0].uri, "/io/?EIO=4&transport=websocket");
    assert_eq!(product.asked()[0].headers["authorization"], format!("Bearer {TOKEN}"));
}

#[tokio::test]
async fn socketio_answers_pings_and_hears_only_its_event_and_namespace() {
    let address = Peer::serve(|mut peer| async move {
        assert_eq!(peer.admit().await, json!({ "token": TOKEN }));
        assert_eq!(peer.event().await, json!(["join", 7]));
        assert_eq!(peer.event().await, json!(["message", { "text": "a" }]));
        peer.say("2").await;
        assert_eq!(peer.hear().await, "3");
        peer.say(r#"42/other,["reply",{"text":"not ours"}]"#).await;
        peer.emit("typing", json!({ "text": "…" })).await;
        peer.emit("reply", json!({ "text": "Hello" })).await;
        peer.say("41").await;
        peer.stay().await;
    })
    .await;
    let more = "auth = { token = '{{credential}}' }\nstart = { send = 'join', payload = 7 }";
    let talk = talk(&address, &format!("{SOCKETIO}\n{more}"), &["a"]).await;
    assert_eq!(talk.heard(&[(1, "Hello")]).session(), "socket");
}

#[tokio::test]
async fn a_socketio_server_that_breaks_the_rules_fails() {
    for (frame, cause) in [
        ("<html>", "expected a Socket.IO 5 packet"),
        (r#"4511-["reply"]"#, "too many"),
        ("6", "no ping"),
    ] {
        let address = Peer::serve(move |mut peer| async move {
            peer.say(r#"0{"pingInterval":1000,"pingTimeout":1000}"#).await;
            peer.say("40{}").await;
            peer.say(frame).await;
            peer.stay().await;
        })
        .await;
        talk(&address, SOCKETIO, &["a"]).await.ended(Outcome::Failed, &["GET /socket.io/", cause]);
    }
}
