//! Who is calling.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use super::{Reply, Shared};
use crate::demo::accounts::Account;
use crate::demo::desk::Desk;
use crate::demo::problem::Problem;

/// The account whose live token came with the request.
pub(in crate::demo) struct Caller(pub Account);

impl FromRequestParts<Arc<Desk>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, desk: &Arc<Desk>) -> Reply<Self> {
        let account =
            bearer(&parts.headers).and_then(|secret| desk.data().accounts.holder(secret).cloned());
        account.map(Self).ok_or_else(|| unauthorized("an account's live token"))
    }
}

pub(super) async fn admin_only(
    State(desk): Shared,
    request: Request,
    next: Next,
) -> Reply<Response> {
    if bearer(request.headers()) != Some(&desk.admin_token) {
        return Err(unauthorized("the admin token"));
    }
    Ok(next.run(request).await)
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

fn unauthorized(needed: &str) -> Problem {
    Problem::new(
        StatusCode::UNAUTHORIZED,
        format!("this route needs {needed}; send `Authorization: Bearer TOKEN`"),
    )
}
