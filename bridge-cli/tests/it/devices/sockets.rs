//! Voice endpoints and the relay, against small servers and clients of our own.

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::routing::{get, post};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::voice::Audio;
use bridge_core::{Value, json};
use futures::{SinkExt as _, StreamExt as _};
use tokio_tungstenite::tungstenite;

use super::{job, office_at, says, steps};
use crate::support::{Office, serve};

fn tone(rate: u32) -> Audio {
    Audio::from_samples(
        (0..rate / 2)
            .map(|index| (8000.0 * (2000.0 * f64::from(index) / f64::from(rate)).sin()) as i16),
        rate,
    )
    .unwrap()
}

/// Its voice is half a second of a tone at 22,050 Hz, and it hears "mumble".
pub(super) fn speaking(address: &str, conversation: &str, rest: &str) -> Office {
    let speech = "[speech]\nspeak = { provider = 'command', command = ['cat', 'tone.wav'] }\nlisten = { provider = 'command', command = ['echo', 'mumble'] }";
    let office = office_at(
        address,
        &format!(
            "video = false\n{conversation}\n{speech}{}",
            job("j", "", &["say hello"], &format!("voice = true\n{rest}"))
        ),
    );
    std::fs::write(office.path("tone.wav"), tone(22_050).to_wav()).unwrap();
    office
}

fn socket<F: Future<Output = ()> + Send + 'static>(
    talk: impl FnOnce(WebSocket) -> F + Clone + Send + Sync + 'static,
) -> String {
    serve(
        axum::Router::new()
            .fallback(get(async move |upgrade: WebSocketUpgrade| upgrade.on_upgrade(talk))),
    )
}

#[test]
fn mulaw_goes_out_at_the_endpoints_rate_and_the_answer_is_transcribed() {
    let address = socket(async |mut socket: WebSocket| {
        let mut loud = 0;
        while let Some(Ok(Message::Binary(sound))) = socket.recv().await {
            match sound.iter().all(|code| *code == 0xFF) {
                false => loud += sound.len(),
                true if loud == 4000 => {
                    (loud, _) = (0, socket.send(Message::binary(tone(8000).to_mulaw())).await)
                }
                true => {}
            }
        }
    });
    let office = speaking(
        &address,
        "conversation = { protocol = 'voice', encoding = 'mulaw' }",
        "limits.silence = '20s'",
    );
    let record = office.record("j", 0);
    let reply = steps(&record, "replied")[0];
    assert_eq!([&reply["text"], &reply["heard"]], ["mumble"; 2]);
    let heard =
        Audio::from_wav(std::fs::read(office.blob(&reply["recording"])).unwrap().into()).unwrap();
    assert_eq!(heard.to_mulaw(), tone(8000).to_mulaw());
}

/// Prints the process's memory in each minute of a call that is recorded.
#[test]
#[ignore = "a measurement: see docs/performance.md"]
fn a_ten_minute_call() {
    let address = socket(async |mut socket: WebSocket| {
        let (answer, mut was_loud) = (tone(16_000).pcm().repeat(8), false);
        while let Some(Ok(Message::Binary(sound))) = socket.recv().await {
            let is_loud = sound.iter().any(|byte| *byte != 0);
            if std::mem::replace(&mut was_loud, is_loud) && !is_loud {
                _ = socket.send(Message::binary(answer.clone())).await;
            }
        }
    });
    let limits = "limits = { turns = 1000, timeout = '20m' }";
    let office = speaking(&address, "conversation.protocol = 'voice'", limits);
    let project = office.read("bridge.toml").replace("video = false", "");
    let step = project.split_once("script = [").unwrap().1.split_once(']').unwrap().0;
    office.write("bridge.toml", &project.replace(step, &step.repeat(1000)));
    let call = office.spawn("run j");
    for minute in 1..=10 {
        std::thread::sleep(std::time::Duration::from_secs(60));
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", call.0.as_ref().unwrap().id()));
        println!(
            "minute {minute}: {}",
            status.unwrap().lines().find(|line| line.starts_with("VmRSS")).unwrap()
        );
    }
    call.signal(rustix::process::Signal::INT);
    call.wait();
    let run = office.bridge("runs --json").line();
    assert_eq!(run["outcome"], "interrupted");
    println!("{} replies", steps(&office.show(&run["handle"]), "replied").len());
}

#[test]
fn audio_in_an_unexpected_format_fails_by_name() {
    let address = socket(async |mut socket: WebSocket| {
        _ = (socket.recv().await, socket.send(Message::binary(&b"OggS and so on"[..])).await);
        while socket.recv().await.is_some() {}
    });
    says(
        &speaking(&address, "conversation.protocol = 'voice'", "").record("j", 1)["reason"],
        "unexpected format: it is a file in Ogg format",
    );
}

#[test]
fn the_realtime_protocol_keeps_the_products_words_beside_what_we_heard() {
    let address = socket(async |mut socket: WebSocket| {
        let mut bytes = 0;
        _ = socket
            .send(Message::text(r#"{"type": "session.created", "session": {"id": "sess_1"}}"#))
            .await;
        while let Some(Ok(Message::Text(event))) = socket.recv().await {
            let event: Value = serde_json::from_str(&event).unwrap();
            bytes +=
                BASE64_STANDARD.decode(event["audio"].as_str().unwrap_or_default()).unwrap().len();
            let answer = [
                json!({ "type": "response.output_audio.delta", "delta": BASE64_STANDARD.encode(tone(24_000).pcm()) }),
                json!({ "type": "response.output_audio_transcript.done", "transcript": format!("{bytes} bytes") }),
                json!({ "type": "response.done" }),
            ];
            for event in answer.iter().filter(|_| event["type"] == "response.create") {
                _ = socket.send(Message::text(event.to_string())).await;
            }
        }
    });
    let record = speaking(&address, "conversation = { protocol = 'realtime', commit = true }", "")
        .record("j", 0);
    let reply = steps(&record, "replied")[0];
    assert_eq!(
        [&reply["text"], &reply["heard"], &record["how"]["session"]],
        ["24000 bytes", "mumble", "sess_1"]
    );
}

#[test]
fn speech_can_come_from_an_openai_endpoint() {
    let speak = async |axum::Json(asked): axum::Json<Value>| {
        (assert_eq!(asked["input"], "hello"), tone(24_000).to_wav()).1
    };
    let echo = async |mut socket: WebSocket| {
        while let Some(Ok(sound)) = socket.recv().await {
            _ = socket.send(sound).await
        }
    };
    let router = axum::Router::new().route("/audio/speech", post(speak));
    let address = serve(
        router.route("/", get(async move |upgrade: WebSocketUpgrade| upgrade.on_upgrade(echo))),
    );
    let office = speaking(
        &address,
        "conversation.protocol = 'voice'",
        "expect = [{ reply = 'any', equals = 'mumble' }]",
    );
    let endpoint = format!("provider = 'openai', model = 'tts', base_url = '{address}'");
    office.write(
        "bridge.toml",
        &office
            .read("bridge.toml")
            .replace("provider = 'command', command = ['cat', 'tone.wav']", &endpoint),
    );
    office.record("j", 0);
}

async fn join(url: &str) -> Result<tokio_tungstenite::WebSocketStream<tokio::net::TcpStream>, u16> {
    let stream = tokio::net::TcpStream::connect(url.split('/').nth(2).unwrap()).await.unwrap();
    tokio_tungstenite::client_async(url, stream).await.map(|(socket, _)| socket).map_err(|error| {
        match error {
            tungstenite::Error::Http(refusal) => refusal.status().as_u16(),
            other => panic!("{other}"),
        }
    })
}

#[test]
fn a_relay_token_lets_in_one_connection_and_no_other_does() {
    let invited = async |axum::extract::Path(manner): axum::extract::Path<String>,
                         axum::Json(invitation): axum::Json<Value>| {
        let url = invitation["relay"].as_str().unwrap();
        let wrong = join(&format!("{url}x")).await.unwrap_err();
        if manner == "honest" {
            let (mut socket, reused) = (join(url).await.unwrap(), join(url).await.unwrap_err());
            tokio::spawn(async move {
                let heard = socket.next().await.unwrap().unwrap();
                let reply = json!({ "type": "text", "text": format!("{wrong} {reused} {heard}") });
                socket.send(reply.to_string().into()).await.unwrap();
                socket.send(r#"{"type": "done"}"#.into()).await.unwrap();
                socket.next().await
            });
        }
    };
    let address = serve(axum::Router::new().route("/{manner}", post(invited)));
    let office = |manner| {
        let settings =
            format!("devices.relay = {{ announce = '/{manner}', connect_within = '300ms' }}");
        office_at(&address, &(settings + &job("j", "", &["say hello"], "relay = true")))
    };
    let record = office("honest").record("j", 0);
    assert_eq!(steps(&record, "replied")[0]["text"], r#"401 409 {"type":"text","text":"hello"}"#);
    says(
        &office("confused").record("j", 1)["reason"],
        "did not connect to the relay within 300ms; connections with a wrong or used token: 1",
    );
}
