//! The testkit's integration tests, and the proofs of the driver's promises that need it.

mod accepted_work;
mod bench;
mod conformance;
mod crashes;
#[cfg(feature = "demo")]
mod demo;
mod devices;
mod exits;
mod faults;
mod recorders;
mod retire;
mod scrubbing;
mod sweep;
mod world;
