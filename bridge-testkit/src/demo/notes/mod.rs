//! The helpdesk's notes: folders hold notes, and notes have comments. A note is private until it is shared.

mod index;
mod note;
mod routes;
mod store;

pub(super) use routes::routes;
pub(super) use store::Notes;
