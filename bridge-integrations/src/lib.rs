//! Products, conversation protocols, agents and stores for Bridge, one feature each.

#[cfg(feature = "mcp")]
mod os;
#[cfg(feature = "sqlite")]
pub mod sqlite;

use bridge_core::Registry;

/// Everything that this build has, under the names that project files use.
pub fn registry() -> Registry {
    let registry = Registry::new();
    // Products
    // Agents
    // Evaluators
    std::convert::identity(registry)
}
