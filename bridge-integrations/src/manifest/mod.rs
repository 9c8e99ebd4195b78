//! An integration from one TOML file, on the same traits as one written in Rust.
//!
//! `docs/manifests.md` describes the format. Each capability has a file, here or in `tables`,
//! which reads its section and implements its trait.
//!
//! ```
//! let shop = bridge_integrations::manifest::parse(
//!     r#"
//!     name = "shop"
//!     version = "1.0.0"
//!     target.health = { get = "/health" }
//!
//!     [tools.search]
//!     about = "Search the catalogue."
//!     params = { q = "string" }
//!     get = "/products"
//!     query = { q = "{{args.q}}" }
//!     "#,
//! )?;
//! assert!(shop.tools().is_some() && shop.oracle().is_none());
//! # Ok::<(), bridge_core::Refusals>(())
//! ```

mod actors;
mod credentials;
mod declared;
mod returns;
mod target;
mod tools;

use std::path::Path;
use std::sync::Arc;

use bridge_core::capability::Target;
use bridge_core::file::Section;
use bridge_core::{Integration, Refusals, Setup};
use serde::Deserialize;

use crate::client::{Client, Transport};
use crate::protocol::{self, Protocols};
use crate::request::{Endpoint, Headers};
use crate::tables::admin::Admin;
use crate::tables::{present, step, with_oracle, with_publish};

/// The newest `format` that this release reads.
const FORMAT: u32 = 1;

/// The top-level keys that [`Head`] leaves to others.
const SECTIONS: &[&str] = &[
    "format",
    "extends",
    "secrets",
    "settings",
    "transport",
    "headers",
    "login",
    "target",
    "actors",
    "credentials",
    "tools",
    "schemas",
    "conversation",
    "specialists",
    "oracle",
    "publish",
    #[cfg(feature = "mcp")]
    "mcp",
    #[cfg(any(feature = "sql-postgres", feature = "sql-sqlite"))]
    "sql",
];

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Head {
    name: String,
    version: String,
    #[serde(default)]
    about: String,
    #[serde(default)]
    guide: String,
}

/// Reads a manifest that needs no settings from a file.
///
/// # Errors
/// Every mistake in it.
pub fn load(file: impl AsRef<Path>) -> Result<Integration, Refusals> {
    read_alone(&Section::load(file)?)
}

/// Reads a manifest that needs no settings from text.
///
/// # Errors
/// Every mistake in it.
pub fn parse(text: &str) -> Result<Integration, Refusals> {
    read_alone(&Section::parse("manifest", text)?)
}

fn read_alone(manifest: &Section) -> Result<Integration, Refusals> {
    read(manifest, &Setup::new(Section::parse("project", "")?))
}

/// Reads a manifest with a project's `[settings]` and `[transport]`, without network I/O.
///
/// # Errors
/// Every mistake in either.
pub fn read(manifest: &Section, setup: &Setup) -> Result<Integration, Refusals> {
    read_with(&Protocols::default(), manifest, setup)
}

pub(crate) fn read_with(
    protocols: &Protocols,
    manifest: &Section,
    setup: &Setup,
) -> Result<Integration, Refusals> {
    // Claimed before anything can fail, or the project's tables would be refused as unknown too.
    let (given, transport) = (setup.section("settings"), setup.section("transport"));
    manifest.check_format(FORMAT)?;
    let manifest = &manifest.extended()?;

    let mut refusals = Refusals::default();
    let head = manifest.without(SECTIONS.iter().copied());
    let head: Head = head.read_partial(&mut refusals).unwrap_or_default();
    let secrets = declared::secrets(&manifest.at("secrets"), &mut refusals);
    let settings = declared::settings(&manifest.at("settings"), &given, &mut refusals);
    let transport = Transport::read(&manifest.at("transport")).and_then(|t| t.overlay(&transport));
    let client = Client::with_transport(refusals.keep(transport).unwrap_or_default());

    step::no_keys_but(&manifest.at("headers"), &["admin", "actor"], &mut refusals);
    let names = secrets.iter().map(|(name, _)| name.clone()).collect();
    let admin = Admin::read(manifest, client.clone(), names, settings.clone(), &mut refusals);
    let endpoint = Endpoint::new(client).with_settings(settings);
    let headers = Headers::read(&manifest.at("headers").at("actor"), &endpoint.placeholders());
    let endpoint = endpoint.with_headers(refusals.keep(headers).unwrap_or_default());

    let admin = Arc::new(admin);
    #[cfg(feature = "mcp")]
    let server = crate::mcp::server(manifest, &endpoint, &admin, &mut refusals);
    let target: Arc<dyn Target> = match manifest.at("target") {
        #[cfg(feature = "mcp")]
        table
            if !table.exists()
                && let Some(server) = &server =>
        {
            server.clone()
        }
        table => Arc::new(target::Target::read(&table, &admin, &mut refusals)),
    };
    let mut integration = Integration::new(head.name, head.version, target)
        .with_about(head.about)
        .with_guide(head.guide);
    for (name, about) in secrets {
        integration = integration.with_secret(name, about);
    }
    if endpoint.headers().uses("credential") {
        integration = integration.needing_credential();
    }
    integration = with_admin_side(integration, manifest, &admin, &mut refusals);
    integration = with_actor_side(integration, manifest, &endpoint, protocols, &mut refusals);
    #[cfg(feature = "mcp")]
    if let Some(server) = &server {
        integration = crate::mcp::attach(integration, server, manifest, &mut refusals);
    }
    refusals.into_result(integration)
}

/// Adds the capabilities that work under the project's secrets.
fn with_admin_side(
    mut integration: Integration,
    manifest: &Section,
    admin: &Arc<Admin>,
    refusals: &mut Refusals,
) -> Integration {
    if let Some(table) = present(manifest, "actors") {
        if let Some(actors) = actors::Actors::read(&table, admin, refusals) {
            integration = integration.with_actors(actors);
        }
        if let Some(retire) = actors::Retire::read(&table, admin, refusals) {
            integration = integration.with_retire(retire);
        }
    }
    if manifest.at("credentials").exists()
        && let Some(credentials) = credentials::Credentials::read(manifest, admin, refusals)
    {
        integration = integration.with_credentials(credentials);
    }
    let integration = with_oracle(integration, manifest, admin, refusals);
    #[cfg(any(feature = "sql-postgres", feature = "sql-sqlite"))]
    let integration =
        crate::sql::attach(integration, manifest, admin.transport(), admin.settings(), refusals);
    integration
}

/// Adds the capabilities that work under the run's credential.
fn with_actor_side(
    mut integration: Integration,
    manifest: &Section,
    endpoint: &Endpoint,
    protocols: &Protocols,
    refusals: &mut Refusals,
) -> Integration {
    let schemas = returns::Schemas::read(&manifest.at("schemas"), refusals);
    if let Some(table) = present(manifest, "tools") {
        let tools = tools::Tools::read(&table, &schemas, endpoint, refusals);
        integration = integration.with_tools(tools);
    }
    let (main, specialists) = (manifest.at("conversation"), manifest.at("specialists"));
    let talking = protocol::attach(protocols, integration.clone(), &main, &specialists, endpoint);
    integration = refusals.keep(talking).unwrap_or(integration);
    with_publish(integration, manifest, endpoint, refusals)
}
