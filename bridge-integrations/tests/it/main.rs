//! Tests of the adapters, a module for each.
#[cfg(all(feature = "anthropic", feature = "openai"))]
mod model;
#[cfg(feature = "gitea")]
mod gitea;
#[cfg(feature = "gitea")]
mod forge;
