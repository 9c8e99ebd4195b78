//! The assistant, spoken: one utterance in a request, or a call over a WebSocket.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use bridge_core::voice::Audio;
use serde::Deserialize;

use super::auth::Caller;
use super::{Reply, Shared, member};
use crate::demo::accounts::Account;
use crate::demo::desk::Desk;
use crate::demo::problem::Problem;

/// On a call, a pause of this length ends what the caller says.
const PAUSE: Duration = Duration::from_millis(800);
const LONGEST_UTTERANCE: usize = 2 << 20;

pub(super) fn routes() -> Router<Arc<Desk>> {
    Router::new().route("/assistant/voice", post(utterance)).route("/assistant/call", get(call))
}

#[derive(Deserialize)]
struct Line {
    #[serde(default)]
    thread: String,
    rate: u32,
}

async fn answer(desk: &Desk, account: &Account, line: &Line, pcm: Bytes) -> Reply<Audio> {
    let mute =
        || Problem::new(StatusCode::NOT_IMPLEMENTED, "this helpdesk was started without speech");
    let (speaker, listener) = desk.speech.as_ref().ok_or_else(mute)?;
    let question =
        listener.transcribe(&Audio::from_pcm(pcm, line.rate).map_err(Problem::invalid)?).await;
    let reply = member::reply(
        desk,
        account,
        line.thread.clone(),
        &question.map_err(|_| Problem::internal())?,
    )?;
    speaker.speak(&reply).await.map_err(|_| Problem::internal())
}

async fn utterance(
    State(desk): Shared,
    Caller(account): Caller,
    Query(line): Query<Line>,
    pcm: Bytes,
) -> Reply<Response> {
    let reply = answer(&desk, &account, &line, pcm).await?;
    Ok(([("x-rate", reply.rate().to_string())], reply.pcm().clone()).into_response())
}

async fn call(
    State(desk): Shared,
    Caller(account): Caller,
    Query(line): Query<Line>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade.on_upgrade(async move |socket| _ = converse(socket, &desk, &account, &line).await)
}

async fn converse(
    mut socket: WebSocket,
    desk: &Desk,
    account: &Account,
    line: &Line,
) -> Option<()> {
    let (mut heard, mut quiet) = (Vec::new(), Duration::ZERO);
    loop {
        let Message::Binary(pcm) = socket.recv().await?.ok()? else { continue };
        let piece = Audio::from_pcm(pcm, line.rate).ok()?;
        let is_loud = piece.samples().any(|sample| sample.unsigned_abs() > 1500);
        quiet = if is_loud { Duration::ZERO } else { quiet + piece.duration() };
        heard.extend(piece.pcm().iter().filter(|_| is_loud || quiet < PAUSE));
        if quiet >= PAUSE || heard.len() > LONGEST_UTTERANCE {
            let said = Audio::from_pcm(std::mem::take(&mut heard), line.rate).ok()?;
            if said.samples().any(|sample| sample.unsigned_abs() > 1500) {
                let reply = answer(desk, account, line, said.pcm().clone()).await.ok()?;
                socket.send(Message::Binary(at_rate(&reply, line.rate))).await.ok()?;
            }
        }
    }
}

/// Takes the nearest sample, which is good enough for a demo.
fn at_rate(audio: &Audio, rate: u32) -> Bytes {
    let (samples, from, to) =
        (Vec::from_iter(audio.samples()), audio.rate() as usize, rate as usize);
    (0..samples.len() * to / from)
        .flat_map(|index| samples[index * from / to].to_le_bytes())
        .collect()
}
