//! What an integration can do with its product: one trait for each capability.

mod actors;
mod combined;
mod context;
mod conversation;
mod credentials;
mod oracle;
mod publish;
mod scope;
mod shared;
mod target;
mod tools;
mod typed;

pub use actors::*;
pub(crate) use combined::*;
pub use context::*;
pub use conversation::*;
pub use credentials::*;
pub use oracle::*;
pub use publish::*;
pub use scope::*;
pub use target::*;
pub use tools::*;
pub use typed::*;
