//! The tables that manifests share with the built-in `mcp` integration and with SQL questions.
//!
//! Imports go one way: `request`, `tables`, `sql`, `mcp`, `manifest`.

pub(crate) mod admin;
mod link;
pub(crate) mod login;
mod oracle;
pub(crate) mod pages;
pub(crate) mod params;
mod publish;
pub(crate) mod step;

use std::sync::Arc;

use bridge_core::file::Section;
use bridge_core::{Integration, Refusals};

use crate::request::Endpoint;
use admin::Admin;

/// The key that makes an oracle question, or `[publish]`, a call to a tool of an MCP server.
#[cfg(feature = "mcp")]
pub(crate) const CALL: &str = "call";

/// The key that makes an oracle question a query.
#[cfg(any(feature = "sql-postgres", feature = "sql-sqlite"))]
pub(crate) const SQL: &str = "sql";

/// The keys that mark an oracle question, or `[publish]`, as something other than a request.
const OTHER_KINDS: &[&str] = &[
    #[cfg(feature = "mcp")]
    CALL,
    #[cfg(any(feature = "sql-postgres", feature = "sql-sqlite"))]
    SQL,
];

/// Adds those of a file's questions that are requests.
pub(crate) fn with_oracle(
    integration: Integration,
    file: &Section,
    admin: &Arc<Admin>,
    refusals: &mut Refusals,
) -> Integration {
    let Some(all) = present(file, "oracle") else { return integration };
    let requests = all.without(all.keys().into_iter().filter(|name| !is_request(&all.at(name))));
    integration.with_oracle(oracle::Oracle::read(&requests, admin, refusals))
}

/// Adds a file's `[publish]`, if it is a request.
pub(crate) fn with_publish(
    mut integration: Integration,
    file: &Section,
    endpoint: &Endpoint,
    refusals: &mut Refusals,
) -> Integration {
    if let Some(table) = present(file, "publish").filter(is_request)
        && let Some(publish) = publish::Publish::read(&table, endpoint, refusals)
    {
        integration = integration.with_publish(publish);
    }
    integration
}

fn is_request(table: &Section) -> bool {
    !OTHER_KINDS.iter().any(|key| table.at(key).exists())
}

pub(crate) fn present(manifest: &Section, key: &str) -> Option<Section> {
    Some(manifest.at(key)).filter(Section::exists)
}
