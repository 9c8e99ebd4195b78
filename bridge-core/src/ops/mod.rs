//! What a host asks of a [`Bridge`]: runs in batches and shifts, the sweep, the fleet and review.

mod bridge;
mod cancel;
mod close;
mod evaluate;
mod fleet;
mod pages;
mod probe;
mod related;
mod retire;
mod review;
mod session;
mod sweep;
mod transfer;
mod undo;
mod vet;
mod work;

pub use bridge::*;
pub use fleet::*;
pub use pages::*;
pub use probe::*;
pub use retire::*;
pub use review::*;
pub use sweep::*;
pub use transfer::*;
pub use work::*;
