//! Requests as files write them: a method and a path, `query`, `json`, `form` and `headers`, with
//! `{{placeholders}}` whose values stay data wherever they land.
//!
//! ```
//! use bridge_core::capability::{Identity, Site};
//! use bridge_core::file::Section;
//! use bridge_integrations::client::Client;
//! use bridge_integrations::request::{Endpoint, Request};
//!
//! let endpoint = Endpoint::new(Client::new());
//! let table = Section::parse("desk.toml", "get = '/vendors/{{args.name}}'")?;
//! let request = Request::read(&table, &endpoint.placeholders().with(["args.name"]))?;
//!
//! let visit = Site::new("https://desk.example").visit(Identity::default(), None);
//! let values = endpoint.values(&visit).with("args.name", "../admin");
//! assert_eq!(endpoint.call(&request, &values)?.name(), "GET /vendors/..%2Fadmin");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod endpoint;
mod headers;
pub(crate) mod literal;
mod multipart;
mod path;
mod payload;
mod placeholders;
#[cfg(feature = "manifest")]
mod route;
mod style;
mod table;
mod template;
mod values;

pub use endpoint::Endpoint;
pub use headers::Headers;
pub(crate) use path::UrlPath;
pub(crate) use payload::Payload;
pub use placeholders::Placeholders;
pub use table::Request;
pub use template::Template;
pub use values::Values;
