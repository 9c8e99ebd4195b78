use bridge_core::{Outcome, json};

use super::stage::{Peer, Product, Then, json_answer, streamed, with_header};
use super::{TOKEN, talk};

#[tokio::test]
async fn rasa_over_rest_keeps_each_message_and_an_empty_list_fails() {
    let product = Product::start(|asked| {
        json_answer(match asked.json["message"].as_str() {
            Some("crash") => json!([]),
            _ => json!([{ "recipient_id": "x", "text": "Hi" }, { "text": "Pick", "buttons": [1] }]),
        })
    })
    .await;
    let talk = talk(&product.address, "protocol = 'rasa'", &["a", "crash"]).await;
    talk.ended(Outcome::Failed, &["POST /webhooks/rest/webhook", "action crashes"]);
    assert_eq!(talk.replies(), [(1, "Hi"), (1, "Pick")]);
    assert_eq!(talk.extras(), json!([{ "buttons": [1] }]));
    assert_eq!(product.asked()[1].json["sender"], talk.session());
}

#[tokio::test]
async fn rasa_over_socketio_speaks_in_the_confirmed_session() {
    let address = Peer::serve(|mut peer| async move {
        assert_eq!(peer.admit().await["token"], TOKEN);
        assert_eq!(peer.event().await[0], "session_request");
        peer.emit("session_confirm", json!("s1")).await;
        let said = peer.event().await;
        for text in [&said[0], &said[1]["session_id"], &said[1]["message"]] {
            peer.emit("bot_uttered", json!({ "text": text, "quick_replies": [] })).await;
        }
        peer.stay().await;
    })
    .await;
    let talk = talk(&address, "protocol = 'rasa'\nchannel = 'socketio'", &["a"]).await;
    assert_eq!(talk.heard(&[(1, "user_uttered"), (1, "s1"), (1, "a")]).session(), "s1");
}

#[tokio::test]
async fn rasa_in_a_namespace_confirms_nothing_and_its_tracker_is_the_sockets_id() {
    let address = Peer::serve(|mut peer| async move {
        peer.say(r#"0{"sid":"engine"}"#).await;
        peer.hear().await;
        peer.say(r#"40/bot,{"sid":"socket"}"#).await;
        assert!(peer.hear().await.contains(r#"{"session_id":"socket"}"#));
        peer.hear().await;
        peer.say(r#"42/bot,["bot_uttered",{"text":"Hi"}]"#).await;
        peer.stay().await;
    })
    .await;
    let talk =
        talk(&address, "protocol = 'rasa'\nchannel = 'socketio'\nnamespace = '/bot'", &["a"]).await;
    assert_eq!(talk.heard(&[(1, "Hi")]).session(), "socket");
}

#[tokio::test]
async fn promethist_greets_keeps_its_cookie_and_leaves_open_streams() {
    let product = Product::start(|asked| {
        let lines = match asked.uri.rsplit_once("text=").map(|(_, text)| text) {
            Some("%23intro") => "Ahoj 🙂\n#response-end\n#exit\n",
            Some("a") => "#tool-call:name=find\nOne\n# Two\n#response-end\nThree\n#exit\n",
            _ => "#other\nFour\n#response-end\n",
        };
        with_header(streamed("text/plain", lines, Then::Hold), "set-cookie", "sessionId=s1; Path=/")
    })
    .await;
    let talk =
        talk(&product.address, "protocol = 'promethist'\nkey = 'agent:x.2'", &["a", "#intro"])
            .await;
    talk.heard(&[(0, "Ahoj 🙂"), (1, "One\n# Two"), (1, "Three"), (2, "Four")]);
    assert_eq!((talk.session(), talk.extras()), ("s1", json!([{ "tool-call": "name=find" }])));
    let asked = product.asked();
    let query = "inputFormat=TEXT&outputFormat=TEXT&textOnly=true&locale=en-US&text=a";
    assert_eq!(asked[1].uri, format!("/api/pipeline/agent:x.2?{query}"));
    assert_eq!(asked[1].headers["cookie"], "sessionId=s1");
}

#[tokio::test]
async fn chainlit_hears_a_greeting_out_and_keeps_only_what_stays_on_the_page() {
    let address = Peer::serve(|mut peer| async move {
        let message = |id, text| json!({ "id": id, "type": "assistant_message", "output": text });
        peer.admit().await;
        peer.hear().await;
        peer.emit("task_end", json!({})).await;
        peer.emit("task_start", json!({})).await;
        super::stage::pause(500).await;
        peer.emit("new_message", message(1, "Welcome")).await;
        peer.emit("task_end", json!({})).await;
        peer.hear().await;
        peer.emit("task_start", json!({})).await;
        peer.emit("new_message", message(2, "Searching…")).await;
        peer.emit("new_message", json!({ "id": 3, "type": "tool", "output": "SELECT" })).await;
        peer.emit("new_message", message(4, "Draft")).await;
        peer.emit("delete_message", message(2, "")).await;
        peer.emit("update_message", message(4, "Final")).await;
        peer.emit("task_end", json!({})).await;
        peer.stay().await;
    })
    .await;
    for greets in [true, false] {
        let tables = format!("protocol = 'chainlit'\ngreets = {greets}");
        talk(&address, &tables, &["a"]).await.heard(&[(0, "Welcome"), (1, "Final")]);
    }
}
