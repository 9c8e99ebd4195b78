//! The Realtime protocol in writing, against a stand-in built from the SDK's types.

use bridge_core::record::Deed;
use bridge_core::{Outcome, Value, json};

use super::stage::Peer;
use super::{Talk, talk};

/// Answers the first `response.create` with these events. `{{session}}` is the session it was sent.
async fn answered(keys: &str, session: Value, events: Value) -> Talk {
    let address = Peer::serve(move |mut peer| {
        let (mut session, events) = (session.clone(), events.clone());
        async move {
            peer.say(json!({ "type": "session.created", "session": session })).await;
            loop {
                let event: Value = serde_json::from_str(&peer.hear().await).unwrap_or_default();
                match event["type"].as_str() {
                    Some("session.update") => session = event["session"].clone(),
                    Some("response.create") => break,
                    _ => {}
                }
            }
            for event in events.as_array().into_iter().flatten() {
                let sent = json!(session.to_string()).to_string();
                peer.say(event.to_string().replace("\"{{session}}\"", &sent)).await;
            }
            peer.stay().await;
        }
    })
    .await;
    talk(&address, &format!("protocol = 'realtime'\n{keys}"), &["a"]).await
}

fn text(text: &str) -> Value {
    json!({ "type": "response.output_text.done", "text": text })
}

fn done(response: Value) -> Value {
    json!({ "type": "response.done", "response": response })
}

#[tokio::test]
async fn a_response_that_the_actors_speech_cancelled_ends_no_turn() {
    let cancelled =
        done(json!({ "status": "cancelled", "status_details": { "reason": "turn_detected" } }));
    let address = Peer::serve(move |mut peer| {
        let cancelled = cancelled.clone();
        async move {
            peer.say(json!({ "type": "session.created" })).await;
            peer.hear().await;
            peer.say(cancelled).await;
            super::stage::pause(200).await;
            peer.say(text("Hi")).await;
            peer.say(done(json!({}))).await;
            peer.stay().await;
        }
    })
    .await;
    talk(&address, "protocol = 'realtime'", &["a"]).await.heard(&[(1, "Hi")]);
}

#[tokio::test]
async fn a_call_is_a_turn_alone_or_with_the_response_that_follows_it() {
    let item =
        json!({ "type": "function_call", "call_id": "c", "name": "add", "arguments": "{\"n\":2}" });
    let call = [
        json!({ "type": "response.output_item.done", "item": item }),
        done(json!({ "output": [item] })),
    ];
    let more = [json!({ "type": "response.created" }), text("Added"), done(json!({}))];
    for (keys, events, said) in [
        ("silence = '50ms'", call.to_vec(), ""),
        ("silence = '20s'", [&call[..], &more].concat(), "Added"),
    ] {
        let talk = answered(keys, json!({}), events.into()).await;
        assert_eq!(talk.heard(&[(1, said)]).calls(), [r#"1 called add({"n":2})"#]);
    }
}

#[tokio::test]
async fn an_error_is_ours_the_products_or_harmless() {
    for (kind, code, outcome) in [
        ("invalid_request_error", "unknown_parameter", Outcome::Errored),
        ("invalid_request_error", "input_audio_buffer_commit_empty", Outcome::Completed),
        ("server_error", "oops", Outcome::Failed),
    ] {
        let error = json!({ "type": "error", "error": { "type": kind, "code": code } });
        let events = if outcome == Outcome::Completed {
            json!([error, text("Hi"), done(json!({}))])
        } else {
            json!([error])
        };
        answered("", json!({}), events).await.ended(outcome, &[]);
    }
}

#[tokio::test]
async fn commit_turns_the_servers_voice_detection_off() {
    let talk =
        answered("commit = true", json!({}), json!([text("{{session}}"), done(json!({}))])).await;
    talk.heard(&[(1, r#"{"type":"realtime","audio":{"input":{"turn_detection":null}}}"#)]);
}

#[tokio::test]
async fn sound_is_decoded_in_the_sessions_format() {
    // These bytes are silence in mu-law, and loud as 16-bit samples.
    let sound = json!({ "type": "response.output_audio.delta", "delta": "f39/".repeat(320) });
    for (format, is_heard) in [("audio/pcmu", false), ("audio/pcm", true)] {
        let session = json!({ "audio": { "output": { "format": { "type": format } } } });
        let talk = answered("", session, json!([sound, text("Hi"), done(json!({}))])).await;
        let has_sound = |deed: &Deed| matches!(deed, Deed::Replied { reply, .. } if reply.first_audio_ms.is_some());
        assert_eq!(
            talk.heard(&[(1, "Hi")]).0.how.steps.iter().any(|step| has_sound(&step.deed)),
            is_heard
        );
    }
}
