//! What a screen shows, and what can be done on it.

mod command;
mod key;
mod operation;
mod part;
mod view;

pub use command::*;
pub use key::*;
pub use operation::*;
pub use part::*;
pub use view::*;
