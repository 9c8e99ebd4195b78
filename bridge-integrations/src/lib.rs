//! Products, conversation protocols, agents and stores for Bridge, one feature each.

#[cfg(feature = "mcp")]
mod os;
#[cfg(feature = "sqlite")]
pub mod sqlite;

#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "manifest")]
pub mod manifest;
#[cfg(feature = "client")]
pub mod request;

use bridge_core::Registry;

/// Everything that this build has, under the names that project files use.
pub fn registry() -> Registry {
    let registry = Registry::new();
    // Products
    #[cfg(feature = "manifest")]
    let registry = registry.with_manifests(manifest::read);
    // Agents
    // Evaluators
    std::convert::identity(registry)
}
