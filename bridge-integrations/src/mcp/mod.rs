//! Tools, oracle questions and publishing through an MCP server, over stdio or streamable HTTP.
//!
//! A manifest gets them from an `[mcp]` table. The built-in integration `mcp` reads the same table
//! from the project file. `docs/mcp.md` describes both.
//!
//! ```
//! use bridge_core::{Project, file::Section};
//!
//! let file = Section::parse(
//!     "bridge.toml",
//!     r#"
//!     name = "notes"
//!     integration = "mcp"
//!     mcp.command = ["./notes-server", "--stdio"]
//!     "#,
//! )?;
//! let project = Project::read(&file, &bridge_integrations::registry())?;
//! assert_eq!(project.integration().capabilities(), ["target", "tools"]);
//! # Ok::<(), bridge_core::Refusals>(())
//! ```

mod call;
mod content;
mod oracle;
mod process;
mod program;
mod publish;
mod quiet;
mod server;
mod session;
mod tools;
mod trouble;

use std::sync::Arc;

use bridge_core::capability::Args;
use bridge_core::file::Section;
use bridge_core::{Integration, Refusals, Registry, Setup};

use server::Server;

use crate::client::{Client, Transport};
use crate::request::{Endpoint, Headers};
use crate::tables::admin::Admin;
use crate::tables::step::{entries_with, no_keys_but};
use crate::tables::{CALL, with_oracle, with_publish};

const VERSION: &str = "1.0.0";
const EXAMPLE: &str = "[mcp]\ncommand = [\"./server\", \"--stdio\"]\n";

pub(crate) fn register(registry: Registry) -> Registry {
    registry.with_configurable("mcp", VERSION, EXAMPLE, integration)
}

/// The built-in integration `mcp`, from a project's tables, without any I/O.
///
/// # Errors
/// Every mistake in `[mcp]`, `[headers]`, `[transport]`, `[oracle]`, `[sql]` and `[publish]`.
pub fn integration(setup: &Setup) -> Result<Integration, Refusals> {
    let file = setup.sections(&["mcp", "headers", "transport", "oracle", "sql", "publish"]);
    let mut refusals = Refusals::default();
    let transport = refusals.keep(Transport::read(&file.at("transport"))).unwrap_or_default();
    let client = Client::with_transport(transport);

    no_keys_but(&file.at("headers"), &["admin", "actor"], &mut refusals);
    let secrets = setup.secrets();
    let admin = Admin::read(&file, client.clone(), secrets.clone(), Args::new(), &mut refusals);
    let admin = Arc::new(admin);
    let endpoint = Endpoint::new(client);
    let headers = Headers::read(&file.at("headers").at("actor"), &endpoint.placeholders());
    let headers = refusals.keep(headers).filter(|headers| !headers.is_empty());
    let endpoint = endpoint.with_headers(headers.unwrap_or_else(Headers::bearer));

    let server = Server::read(&file.at("mcp"), &endpoint, &admin, &mut refusals);
    let mut integration = Integration::new("mcp", VERSION, Arc::clone(&server))
        .with_about("The tools of an MCP server, over stdio or streamable HTTP.");
    for name in secrets {
        integration = integration.with_secret(name, "A secret for the oracle.");
    }
    integration = with_oracle(integration, &file, &admin, &mut refusals);
    #[cfg(any(feature = "sql-postgres", feature = "sql-sqlite"))]
    {
        let (transport, settings) = (admin.transport(), admin.settings());
        integration = crate::sql::attach(integration, &file, transport, settings, &mut refusals);
    }
    integration = with_publish(integration, &file, &endpoint, &mut refusals);
    integration = attach(integration, &server, &file, &mut refusals);
    refusals.into_result(integration)
}

/// The server of a manifest, if it has an `[mcp]` table.
pub(crate) fn server(
    manifest: &Section,
    endpoint: &Endpoint,
    admin: &Arc<Admin>,
    refusals: &mut Refusals,
) -> Option<Arc<Server>> {
    let table = manifest.at("mcp");
    if table.exists() {
        return Some(Server::read(&table, endpoint, admin, refusals));
    }
    let oracle = manifest.at("oracle");
    let users = entries_with(&oracle, CALL).map(|(_, at)| at).chain([manifest.at("publish")]);
    for call in users.map(|at| at.at(CALL)).filter(Section::exists) {
        refusals.push(call.refuse("it names a tool of an MCP server; add an [mcp] table"));
    }
    None
}

/// Adds the server's tools, and those of a file's questions and publishing that are calls.
pub(crate) fn attach(
    mut integration: Integration,
    server: &Arc<Server>,
    file: &Section,
    refusals: &mut Refusals,
) -> Integration {
    let tools = tools::Tools::new(server, integration.tools().cloned());
    integration = integration.with_tools(tools).with_lessor(Arc::new(process::Process::default()));
    if server.needs_credential() {
        integration = integration.needing_credential();
    }
    if let Some(oracle) = oracle::Oracle::read(&file.at("oracle"), server, refusals) {
        integration = integration.with_further_oracle(oracle);
    }
    let table = file.at("publish");
    if table.at(CALL).exists()
        && let Some(publish) = publish::Publish::read(&table, server, refusals)
    {
        integration = integration.with_publish(publish);
    }
    integration
}
