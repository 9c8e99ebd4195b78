//! Sound as samples.

mod distortion;
mod pcm;
mod wav;

pub(crate) use distortion::*;
pub use pcm::*;
