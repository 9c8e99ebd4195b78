//! Tests of the adapters, a module for each.
#[cfg(all(feature = "anthropic", feature = "openai"))]
mod model;
#[cfg(feature = "gitea")]
mod gitea;
#[cfg(feature = "gitea")]
mod forge;

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "manifest")]
mod manifest;
#[cfg(feature = "client")]
mod support;
#[cfg(feature = "sqlite")]
mod sqlite;
