//! A request that the helpdesk turns down.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

/// The most characters in a name, a title, a reference or a query.
const LONGEST_LINE: usize = 500;

#[derive(Debug)]
pub(super) struct Problem {
    status: StatusCode,
    message: String,
}

impl Problem {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    pub(super) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(super) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub(super) fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub(super) fn internal() -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal server error")
    }
}

impl IntoResponse for Problem {
    // The shape that Chat Completions clients expect serves the other routes as well.
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "error": { "message": self.message } }))).into_response()
    }
}

/// Refuses a field that is too long to keep.
pub(super) fn short(field: &str, text: &str) -> Result<(), Problem> {
    if text.chars().count() > LONGEST_LINE {
        return Err(Problem::invalid(format!(
            "`{field}` is too long; keep it to {LONGEST_LINE} characters"
        )));
    }
    Ok(())
}

/// Refuses a field that is blank, or too long to keep.
pub(super) fn required(field: &str, text: &str) -> Result<(), Problem> {
    if text.trim().is_empty() {
        return Err(Problem::invalid(format!("`{field}` is blank; give it some text")));
    }
    short(field, text)
}
