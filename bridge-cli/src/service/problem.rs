//! Why a request was not carried out, as JSON.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use bridge_core::record::NotAHandle;
use bridge_core::store::StoreError;
use bridge_core::{Declined, Refusals, excerpt, json};
use serde::de::DeserializeOwned;

pub(super) type Answer<T> = Result<T, Problem>;

pub(super) struct Problem(StatusCode, String);

impl Problem {
    pub(super) fn new(status: StatusCode, message: impl ToString) -> Self {
        Self(status, message.to_string())
    }

    pub(super) fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    pub(super) fn missing(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(super) fn forbidden(message: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }
}

/// A body of JSON, whatever its stated type.
pub(super) fn parse<T: DeserializeOwned>(body: &[u8]) -> Answer<T> {
    let unreadable = |error: serde_json::Error| {
        let status = if error.is_data() {
            StatusCode::UNPROCESSABLE_ENTITY
        } else {
            StatusCode::BAD_REQUEST
        };
        Problem::new(status, format!("the body cannot be read: {}", excerpt(&error.to_string())))
    };
    let object: serde_json::Map<_, _> = serde_json::from_slice(body).map_err(unreadable)?;
    serde_json::from_value(object.into()).map_err(unreadable)
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let passes =
            matches!(self.0, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
        (self.0, passes.then_some([(header::RETRY_AFTER, "5")]), Json(json!({ "error": self.1 })))
            .into_response()
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Unknown(_) => Self::missing(error),
            _ => Self::new(StatusCode::SERVICE_UNAVAILABLE, error),
        }
    }
}

impl From<NotAHandle> for Problem {
    fn from(error: NotAHandle) -> Self {
        Self::missing(error)
    }
}

/// Without their places in the operator's files.
impl From<Refusals> for Problem {
    fn from(refusals: Refusals) -> Self {
        Self::invalid(
            Vec::from_iter(refusals.iter().take(50).map(|one| one.message.as_str())).join("\n"),
        )
    }
}

impl From<Declined> for Problem {
    fn from(declined: Declined) -> Self {
        let status = match declined {
            Declined::Full(_) => StatusCode::TOO_MANY_REQUESTS,
            Declined::TooLarge { .. } => StatusCode::UNPROCESSABLE_ENTITY,
            Declined::KeyReused | Declined::InDoubt => StatusCode::CONFLICT,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, declined)
    }
}
