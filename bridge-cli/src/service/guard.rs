//! What every API request must pass: the token, and the limits on its body.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};
use bridge_core::Ceiling;
use futures::StreamExt as _;

use super::Service;
use super::connections::Authenticated;
use super::problem::{Answer, Problem};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) async fn guard(
    State(service): State<Service>,
    request: Request,
    next: Next,
) -> Response {
    let token = service.0.terms.token.as_ref();
    if !token.zip(bearer(&request)).is_some_and(|(token, given)| token.is(given)) {
        let refusal = Problem::new(
            StatusCode::UNAUTHORIZED,
            "send `Authorization: Bearer TOKEN`, with the service's token",
        );
        return ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response();
    }
    if let Some(connection) = request.extensions().get::<Authenticated>() {
        connection.set();
    }
    let (head, body) = request.into_parts();
    let response = match tokio::time::timeout(BODY_TIMEOUT, read(body)).await {
        Ok(Ok(body)) => next.run(Request::from_parts(head, body.into())).await,
        Ok(Err(problem)) => problem.into_response(),
        Err(_) => {
            let late = format!("the body did not arrive within {} s", BODY_TIMEOUT.as_secs());
            Problem::new(StatusCode::REQUEST_TIMEOUT, late).into_response()
        }
    };
    let headers =
        [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (headers, response).into_response()
}

fn bearer(request: &Request) -> Option<&str> {
    let (scheme, token) =
        request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

async fn read(body: Body) -> Answer<Vec<u8>> {
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let broken = |_| Problem::new(StatusCode::BAD_REQUEST, "the body is cut short");
        bytes.extend_from_slice(&chunk.map_err(broken)?);
        if bytes.len() > Ceiling::REQUEST.get() {
            let large = format!("the body is larger than {}", Ceiling::REQUEST);
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, large));
        }
    }
    Ok(bytes)
}
