//! The testkit's integration tests.

#[cfg(feature = "demo")]
mod demo;
