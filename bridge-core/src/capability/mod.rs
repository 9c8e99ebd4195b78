//! What an integration can do with its product: one trait for each capability.
//!
//! Only [`Target`] is required. An [`Integration`](crate::Integration) leaves out what its product
//! does not have, and a job that needs it is refused when it is defined.
//!
//! | Trait | Answers | Is given |
//! |---|---|---|
//! | [`Target`] | Is the product up? | [`Site`] |
//! | [`Actors`], [`Retire`] | Which account is this actor's? | [`Site`] |
//! | [`Credentials`] | A credential for one run, and its revocation | [`Site`] |
//! | [`Oracle`] | What does the product really hold? | [`Site`] |
//! | [`Tools`] | What can an actor do? | [`Visit`] |
//! | [`Conversation`] | What does the product say? | [`Visit`] |
//! | [`Publish`] | Where does finished work land? | [`Visit`] |
//!
//! A [`Site`] holds the project's secrets and a [`Visit`] holds only the run's own credential, so
//! work done for an actor cannot borrow an administrator's rights by accident.
//!
//! Three rules hold for every method:
//!
//! - One value serves many runs at once. Keep what belongs to a run in its [`Scope`].
//! - The driver may drop the future at any await, on a time limit or a cancel.
//! - Clean-up may run on another tokio runtime than the work did, so do not keep connections that
//!   die with the runtime that made them.

mod actors;
mod both;
mod context;
mod conversation;
mod credentials;
mod oracle;
mod publish;
mod scope;
mod shared;
mod signature;
mod target;
mod tools;

pub use actors::{Actors, Identity, Retire};
pub(crate) use both::Both;
pub use context::{Site, Visit};
pub use conversation::{Channel, Conversation, Medium, Reply};
pub use credentials::{Credentials, Issued};
pub use oracle::Oracle;
pub use publish::{Artifact, Publish};
pub use scope::Scope;
pub use signature::{Args, Param, Signature};
pub use target::{Health, Target};
pub use tools::{Catalog, ToolResult, Tools};
