//! The helpdesk's HTTP interface.

mod admin;
mod auth;
mod chat;
mod member;
mod voice;
mod web;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::routing::get;
use axum::{Json, Router, middleware};
use serde_json::{Value, json};

use super::desk::Desk;
use super::notes;
use super::problem::Problem;
pub(super) use auth::Caller;

/// Bounds what one request can add to memory.
const LARGEST_BODY: usize = 64 * 1024;

pub(super) type Shared = State<Arc<Desk>>;
pub(super) type Reply<T = Json<Value>> = Result<T, Problem>;

pub(super) fn router(desk: Arc<Desk>) -> Router {
    let admin_only = middleware::from_fn_with_state(Arc::clone(&desk), auth::admin_only);
    Router::new()
        .route("/health", get(async || Json(json!({ "status": "ok" }))))
        .merge(member::routes())
        .merge(notes::routes())
        .nest("/admin", admin::routes().route_layer(admin_only))
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        // These keep nothing and carry whole conversations or speech, so axum's larger default limit suits them.
        .nest("/v1", chat::routes())
        .merge(voice::routes())
        .merge(web::routes())
        .fallback(async || Problem::not_found("there is no such route"))
        .with_state(desk)
}

pub(super) fn listing(items: impl serde::Serialize) -> Json<Value> {
    Json(json!({ "items": items }))
}
