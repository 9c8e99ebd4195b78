//! Products, conversation protocols, agents and stores for Bridge, one feature each.

#[cfg(feature = "gitea")]
pub mod gitea;
#[cfg(feature = "openapi")]
pub mod openapi;

#[cfg(feature = "sqlite")]
pub mod sqlite;

#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "manifest")]
pub mod manifest;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "process")]
pub mod process;
#[cfg(feature = "client")]
pub mod request;
#[cfg(any(feature = "sql-postgres", feature = "sql-sqlite"))]
pub mod sql;
#[cfg(feature = "manifest")]
mod tables;

#[cfg(any(feature = "judge", feature = "remote-evaluator", feature = "rules"))]
pub mod evaluator;
#[cfg(any(feature = "anthropic", feature = "openai"))]
pub mod model;
#[cfg(any(
    feature = "anthropic",
    feature = "openai",
    feature = "remote-evaluator",
    feature = "speech"
))]
mod service;

#[cfg(feature = "explore")]
pub mod explore;

#[cfg(feature = "chat")]
mod chat;
#[cfg(feature = "client")]
pub mod protocol;
#[cfg(feature = "socketio")]
pub mod socketio;
#[cfg(feature = "websocket")]
mod websocket;

#[cfg(feature = "engine")]
pub mod engine;
#[cfg(any(feature = "speech", feature = "voice"))]
mod resample;
#[cfg(feature = "speech")]
pub mod speech;
#[cfg(any(feature = "engine", feature = "voice"))]
mod task;

#[cfg(feature = "cloud")]
pub mod cloud;
#[cfg(feature = "index")]
pub mod index;
#[cfg(feature = "mongodb")]
pub mod mongo;
#[cfg(any(feature = "mongodb", feature = "sqlite"))]
mod stored;

#[cfg(feature = "temporal")]
pub mod temporal;

use bridge_core::Registry;

/// The most that the client keeps open to one origin between requests.
#[cfg(any(feature = "client", feature = "process"))]
const MOST_IDLE_CONNECTIONS: usize = 4096;

/// Everything that this build has, under the names that project files use.
pub fn registry() -> Registry {
    #[cfg(feature = "client")]
    return registry_with(&protocol::Protocols::default());
    #[cfg(not(feature = "client"))]
    with_the_rest(Registry::new())
}

/// As [`registry`], with a host's own protocols for manifests and `chat` projects to name.
#[cfg(feature = "client")]
#[cfg_attr(not(any(feature = "chat", feature = "manifest")), expect(unused_variables))]
pub fn registry_with(protocols: &protocol::Protocols) -> Registry {
    let registry = Registry::new();
    #[cfg(feature = "chat")]
    let registry = chat::register(registry, protocols.clone());
    #[cfg(feature = "manifest")]
    let registry = registry.with_manifests({
        let protocols = protocols.clone();
        move |manifest, setup| manifest::read_with(&protocols, manifest, setup)
    });
    with_the_rest(registry)
}

/// Adds all that reads no conversation protocol.
fn with_the_rest(registry: Registry) -> Registry {
    // Products
    #[cfg(feature = "gitea")]
    let registry = gitea::Gitea::register(registry);
    #[cfg(feature = "mcp")]
    let registry = mcp::register(registry);
    // Agents
    #[cfg(feature = "openai")]
    let registry = registry
        .with_agent("openai", model::Model::read_openai)
        .with_agent("openai-responses", model::Model::read_responses);
    #[cfg(feature = "anthropic")]
    let registry = registry.with_agent("anthropic", model::Model::read_anthropic);
    #[cfg(feature = "engine")]
    let registry = registry.with_agent("engine", engine::Tester::read);

    #[cfg(feature = "explore")]
    let registry = explore::Explorer::new().register(registry);

    // Devices and speech
    #[cfg(feature = "engine")]
    let registry = registry
        .with_device("http", engine::Sessions::read)
        .with_device("https", engine::Sessions::read);
    #[cfg(feature = "speech")]
    let registry = registry
        .with_speaker("command", speech::Program::read)
        .with_speaker("openai", speech::Endpoint::read)
        .with_listener("command", speech::Program::read)
        .with_listener("openai", speech::Endpoint::read);

    // Evaluators
    #[cfg(feature = "rules")]
    let registry = registry.with_evaluator("rules", evaluator::Rules::read);
    #[cfg(feature = "judge")]
    let registry = registry
        .with_evaluator("judge", evaluator::Judge::read)
        .with_evaluator("openai-responses", evaluator::Judge::read_responses);
    #[cfg(feature = "remote-evaluator")]
    let registry = registry.with_evaluator("remote", evaluator::Remote::read);
    std::convert::identity(registry)
}
