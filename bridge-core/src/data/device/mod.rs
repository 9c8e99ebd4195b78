//! What a screen shows, and what can be done on it.

mod command;
mod view;

pub use command::*;
pub use view::*;
