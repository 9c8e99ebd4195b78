//! A manifest from an API description: OpenAPI 3.x or Swagger 2.0, in JSON or YAML.
//!
//! Each operation becomes a tool. Nothing is permitted by that: only a project permits.
//!
//! ```no_run
//! use bridge_integrations::openapi::{self, Filter};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let import = openapi::import("shop.yaml", &Filter::new().tags(["orders"])).await?;
//! std::fs::write("shop.toml", &import.manifest)?;
//! for left_out in &import.left_out {
//!     eprintln!("left out {left_out}");
//! }
//! # Ok(()) }
//! ```

mod auth;
mod body;
mod document;
mod filter;
mod health;
mod manifest;
mod operation;
mod parameter;
mod schema;
mod server;
mod text;
mod tool;
mod yaml;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use bridge_core::Fault;
use bridge_core::file::read_text;

use crate::client::{Client, Url};
use document::Document;
pub use filter::Filter;

const PATIENCE: Duration = Duration::from_secs(60);

/// Makes a manifest from the description in a file, or at an `http` or `https` URL.
///
/// Nothing else is read: an operation that refers to another file is left out.
///
/// # Errors
/// If the description cannot be read, the filter names what is not in it, or no tool comes of it.
pub async fn import(source: &str, filter: &Filter) -> Result<Import, Error> {
    let url = Url::parse(source).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let text = match &url {
        Some(url) => {
            let call =
                Client::new().get(url).limit(bridge_core::Ceiling::FILE.get()).timeout(PATIENCE);
            call.fetch().await?.success()?.text().into_owned()
        }
        None => read_text(source.as_ref())
            .map_err(|cause| Error::File { path: source.into(), cause })?,
    };
    manifest::write(&Document::parse(&text)?, url.as_ref(), filter)
}

/// As [`import`], from a description's text.
///
/// # Errors
/// If it is no description, the filter names what is not in it, or no tool comes of it.
pub fn convert(description: &str, filter: &Filter) -> Result<Import, Error> {
    manifest::write(&Document::parse(description)?, None, filter)
}

/// A manifest, and what a project needs to know to use it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Import {
    /// The manifest's text.
    pub manifest: String,
    /// The integration's name, which is also fit for a file.
    pub name: String,
    /// The project's address, if the description tells. It has no path: the tools' paths are whole.
    pub address: Option<String>,
    /// The names of the tools, in order.
    pub tools: Vec<String>,
    /// Whether the tools send an actor's `credential`.
    pub needs_credential: bool,
    /// What the filter chose and a manifest cannot say.
    pub left_out: Vec<LeftOut>,
}

/// Something that the manifest lacks, such as an operation or a parameter.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeftOut {
    /// Such as `POST /pets/{id}/photo`.
    pub what: String,
    /// The reason.
    pub why: String,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.what, self.why)
    }
}

/// Why there is no manifest.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// Its path.
        path: PathBuf,
        /// The reason.
        cause: std::io::Error,
    },
    /// The URL cannot be fetched.
    #[error("cannot fetch the description: {0}")]
    Fetch(Fault),
    /// The text is HTML.
    #[error("this is a web page; give the JSON or YAML description that it shows")]
    WebPage,
    /// The text is neither JSON nor YAML.
    #[error("the description cannot be read as JSON or YAML: {0}")]
    Syntax(String),
    /// The text is some other JSON or YAML.
    #[error("this is no API description: it has neither an `openapi` nor a `swagger` key")]
    NotOpenApi,
    /// The description is of a version that is not read.
    #[error("the description is of version {0}; convert it to OpenAPI 3.x or Swagger 2.0")]
    Version(String),
    /// The filter names a tag or an operation that the description lacks.
    #[error("{0}")]
    Filter(String),
    /// No operation became a tool. Those that were tried are listed.
    #[error("no operation can be a tool; {}", first_reason(.0))]
    NoTools(Vec<LeftOut>),
    /// The manifest would be too large to load.
    #[error("the manifest would be too large to load; choose some tags or operations")]
    TooLarge,
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Fetch(fault)
    }
}

fn first_reason(left_out: &[LeftOut]) -> String {
    left_out.first().map_or("the description has none under `paths`".into(), LeftOut::to_string)
}
