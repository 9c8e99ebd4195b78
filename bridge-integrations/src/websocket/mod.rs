//! WebSockets that start as a request of the shared client, and so have its certificates, its
//! proxy and its rule on redirects.

mod mailbox;
mod socket;

use bridge_core::{Fault, FaultKind};
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

pub(crate) use mailbox::Mailbox;
pub(crate) use socket::{Payload, Receiver, Sender, closed};

use crate::client::{Call, StatusCode};

/// Upgrades a `GET`.
pub(crate) async fn connect(call: Call) -> Result<(Sender, Receiver), Fault> {
    let key = generate_key();
    let call = call
        .header("connection", "Upgrade")
        .header("upgrade", "websocket")
        .header("sec-websocket-version", "13")
        .header("sec-websocket-key", &key);
    let response = call.send().await?;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        let answer = response.read().await?.success()?;
        return Err(answer.invalid("a page, not a WebSocket (check `path`)"));
    }
    let proof = response.headers().get("sec-websocket-accept");
    if proof.is_none_or(|proof| *proof != derive_accept_key(key.as_bytes())) {
        return Err(Fault::product("the WebSocket handshake is wrong")
            .with_kind(FaultKind::InvalidResponse)
            .context(response.name()));
    }
    Ok(socket::split(response.upgrade()?).await)
}
