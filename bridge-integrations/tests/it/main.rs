//! Tests of the adapters, a module for each.
#[cfg(feature = "gitea")]
mod forge;

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "manifest")]
mod manifest;
#[cfg(feature = "client")]
mod support;
#[cfg(feature = "gitea")]
mod gitea;
#[cfg(all(feature = "anthropic", feature = "openai"))]
mod model;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(all(feature = "manifest", feature = "openapi"))]
mod openapi;
