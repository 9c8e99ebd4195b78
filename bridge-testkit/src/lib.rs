//! Test support for Bridge.

#[cfg(feature = "demo")]
pub mod demo;
