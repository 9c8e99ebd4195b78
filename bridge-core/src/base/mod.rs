//! What every other layer uses: handles, outcomes, faults, secrets and refusals.

mod ceiling;
mod clock;
mod digest;
pub mod duration;
mod fault;
mod handle;
mod names;
#[cfg(feature = "os")]
pub mod os;
mod outcome;
mod refusal;
mod scrub;
mod secret;
mod store_error;
mod sync;
pub mod template;
mod text;
mod text_file;

pub use ceiling::*;
pub use clock::*;
pub(crate) use digest::*;
pub use fault::*;
pub use handle::*;
pub use names::*;
pub use outcome::*;
pub use refusal::*;
pub use scrub::*;
pub use secret::*;
pub use store_error::*;
pub(crate) use sync::*;
pub use text::*;
pub use text_file::*;
