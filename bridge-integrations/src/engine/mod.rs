//! Agents that live on an engine, reached over Socket.IO.
//!
//! One can play the actor ([`Tester`]) or be the product ([`Sessions`]). The protocol is Bridge's
//! own, and the manual describes it. [`Reference`] is an engine that speaks it.

mod link;
mod part;
mod reference;
mod session;
mod tester;

pub use reference::Reference;
pub use session::Sessions;
pub use tester::Tester;
