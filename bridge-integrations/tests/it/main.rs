//! Tests of the adapters, a module for each.
#[cfg(feature = "gitea")]
mod forge;

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "gitea")]
mod gitea;
#[cfg(feature = "manifest")]
mod manifest;
#[cfg(all(feature = "anthropic", feature = "openai"))]
mod model;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(all(feature = "manifest", feature = "openapi"))]
mod openapi;
#[cfg(feature = "client")]
mod support;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(any(feature = "sql-postgres", feature = "sql-sqlite"))]
mod sql;
#[cfg(any(feature = "mcp", feature = "sql-postgres", feature = "sql-sqlite"))]
mod trial;
#[cfg(all(feature = "a2a", feature = "chainlit", feature = "chat", feature = "promethist", feature = "rasa"))]
mod protocol;
