//! A small client for Socket.IO 5 over Engine.IO 4, on the WebSocket transport alone.
//!
//! It has events, acknowledgements both ways and binary attachments, and it answers pings in the
//! background. It never reconnects: a message that was sent again would be said twice.
//!
//! ```no_run
//! use bridge_core::json;
//! use bridge_integrations::socketio::{Client, Incoming, Options};
//!
//! # async fn talk() -> Result<(), bridge_core::Fault> {
//! let options = Options::default().namespace("/support");
//! let call = bridge_integrations::client::Client::new().get("https://chat.example/socket.io/");
//! let mut client = Client::connect(call, &options).await?;
//! client.emitter().emit("message", json!({ "text": "Hello" })).await?;
//! while let Some(incoming) = client.next().await? {
//!     if let Incoming::Event { name, data, .. } = incoming {
//!         println!("{name}: {:?}", data.arguments);
//!     }
//! }
//! # Ok(()) }
//! ```

mod client;
mod data;
mod packet;
mod reader;
#[cfg(feature = "engine")]
pub(crate) mod server;

pub use client::{Client, Emitter, Options};
pub use data::{AckId, Data, Incoming};
