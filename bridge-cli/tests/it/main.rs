//! The `bridge` binary, driven as its users drive it.
#![cfg(test)]

mod demo;
mod devices;
mod docs;
mod exits;
mod explore;
mod files;
#[cfg(all(feature = "service", feature = "temporal"))]
mod fleet;
mod limits;
mod outputs;
mod released;
mod review;
mod run;
mod scenarios;
mod secrets;
mod service;
mod soak;
mod support;
