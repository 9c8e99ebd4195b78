//! The notes' API under `/api`, its description, and their pages.

mod assistant;
mod comments;
mod folders;
mod lists;
mod notes;
mod pages;
mod paging;
mod sharing;

use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

use crate::demo::NOTES_OPENAPI;
use crate::demo::accounts::{Account, Rights};
use crate::demo::desk::Desk;
use crate::demo::problem::Problem;

pub(in crate::demo) fn routes() -> Router<Arc<Desk>> {
    let api = Router::new()
        .merge(folders::routes())
        .merge(notes::routes())
        .merge(lists::routes())
        .merge(sharing::routes())
        .merge(comments::routes())
        .merge(assistant::routes());
    let description = async || ([(CONTENT_TYPE, "application/json")], NOTES_OPENAPI);
    Router::new().route("/openapi.json", get(description)).nest("/api", api).merge(pages::routes())
}

/// Visitors work on what is shared with them, and create no folder or note.
fn staff_only(account: &Account) -> Result<(), Problem> {
    if account.rights() < Rights::Staff {
        return Err(Problem::forbidden("only staff and editors may create folders and notes"));
    }
    Ok(())
}
