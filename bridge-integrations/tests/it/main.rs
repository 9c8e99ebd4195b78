//! Tests of the adapters, a module for each.
#![cfg(test)]
#[cfg(feature = "gitea")]
mod forge;

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "client")]
mod content;
#[cfg(feature = "explore")]
mod explore;
#[cfg(feature = "explore")]
mod explore_assistant;
#[cfg(feature = "gitea")]
mod gitea;
#[cfg(feature = "manifest")]
mod manifest;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(all(feature = "anthropic", feature = "openai"))]
mod model;
#[cfg(all(feature = "manifest", feature = "openapi"))]
mod openapi;
#[cfg(all(
    feature = "a2a",
    feature = "assistants",
    feature = "chainlit",
    feature = "chat",
    feature = "promethist",
    feature = "rasa",
    feature = "voice"
))]
mod protocol;
#[cfg(any(feature = "sql-postgres", feature = "sql-sqlite"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(feature = "client")]
mod support;
#[cfg(feature = "client")]
mod tls;
#[cfg(any(feature = "mcp", feature = "sql-postgres", feature = "sql-sqlite"))]
mod trial;
#[cfg(feature = "client")]
mod visits;
#[cfg(feature = "client")]
mod wire;
