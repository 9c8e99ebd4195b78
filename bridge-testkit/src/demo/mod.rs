//! The demo product: a small helpdesk with planted [`Defect`]s, and a project whose staff find them.
//!
//! The product knows nothing of Bridge. It is driven over HTTP, as anyone else's application would be.
//!
//! ```
//! use bridge_testkit::demo::{Defect, Helpdesk};
//!
//! let helpdesk = Helpdesk::builder().defects([Defect::StaleIndex]).start()?;
//! assert!(helpdesk.address().starts_with("http://127.0.0.1:"));
//! helpdesk.set_defect(Defect::StaleIndex, false);
//! # Ok::<(), std::io::Error>(())
//! ```

mod accounts;
mod articles;
mod assistant;
mod defect;
mod desk;
mod notes;
mod problem;
mod routes;
mod server;
mod tester;
mod tickets;
mod vendors;
mod words;

pub use accounts::{Account, LiveToken};
pub use defect::Defect;
pub use server::{Helpdesk, HelpdeskBuilder};

/// The helpdesk's integration manifest. [`PROJECT`] expects it beside itself, as `helpdesk.toml`.
pub const MANIFEST: &str = include_str!("helpdesk.toml");

/// A project with one scripted job for each of [`Defect::ALL`], and jobs that show the other outcomes and diagnoses.
///
/// It names the address `http://127.0.0.1:8470`, and reads the admin token from `HELPDESK_ADMIN_TOKEN`.
pub const PROJECT: &str = include_str!("bridge.toml");

/// The OpenAPI description of the helpdesk's notes, which it serves at `/openapi.json`.
pub const NOTES_OPENAPI: &str = include_str!("notes/openapi.json");

/// The notes' integration manifest. [`NOTES_PROJECT`] expects it beside itself, as `notes.toml`.
pub const NOTES_MANIFEST: &str = include_str!("notes/notes.toml");

/// A project for exploring the notes: three actors and no job. Its address and token are those of [`PROJECT`].
pub const NOTES_PROJECT: &str = include_str!("notes/bridge.toml");
