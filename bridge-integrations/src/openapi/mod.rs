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

mod answer;
mod auth;
mod body;
mod document;
mod files;
mod filter;
mod health;
mod keywords;
mod manifest;
mod media;
mod operation;
mod parameter;
mod proposal;
mod schema;
mod server;
mod text;
mod tool;
mod yaml;

use std::fmt;
use std::path::PathBuf;

use bridge_core::Fault;
use bridge_core::file::read_text;

use crate::client::{Client, Url};
use document::Document;
pub use filter::Filter;

/// Makes a manifest from the description in a file, or at an `http` or `https` URL.
///
/// A `$ref` is followed into files under the description's own folder, and nowhere else.
///
/// # Errors
/// If the description cannot be read, the filter names what is not in it, or no tool comes of it.
pub async fn import(source: &str, filter: &Filter) -> Result<Import, Error> {
    let url = Url::parse(source).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let client = Client::new();
    let (text, location) = match &url {
        Some(url) => (files::fetch(&client, url).await?, Some(url.clone())),
        None => {
            let unreadable = |cause| Error::File { path: source.into(), cause };
            let text = read_text(source.as_ref()).map_err(unreadable)?;
            let path = std::fs::canonicalize(source).ok();
            (text, path.and_then(|path| Url::from_file_path(path).ok()))
        }
    };
    let mut document = Document::parse(&text)?;
    if let Some(location) = &location {
        document.files = files::gather(&client, &mut document.root, location).await;
    }
    manifest::write(&document, url.as_ref(), filter)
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
    /// What the manifest has to guess, and a user should check.
    pub warnings: Vec<String>,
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
