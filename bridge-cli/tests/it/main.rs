//! The `bridge` binary, driven as its users drive it.
#![cfg(test)]

mod demo;
mod devices;
mod exits;
mod files;
#[cfg(all(feature = "service", feature = "temporal"))]
mod fleet;
mod outputs;
mod review;
mod run;
mod service;
mod soak;
mod support;
