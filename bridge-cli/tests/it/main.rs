//! The `bridge` binary, driven as its users drive it.
#![cfg(test)]

mod demo;
mod devices;
mod exits;
mod files;
mod outputs;
mod review;
mod run;
mod soak;
mod support;
