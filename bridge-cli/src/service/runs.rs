//! Reading runs, and cancelling them.

use axum::Json;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use bridge_core::record::Step;
use bridge_core::store::Query;
use bridge_core::{Handle, Record, Summary, excerpt};

use super::Service;
use super::problem::{Answer, Problem};
use crate::commands::options::{label, outcome};

const PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;

/// The runs that a query string chooses.
pub(super) struct Chosen(pub(super) Query);

impl FromRequestParts<Service> for Chosen {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Service) -> Answer<Self> {
        let mut query = Query::default();
        for (name, value) in pairs(parts.uri.query()) {
            query = narrowed(query, &name, &value).map_err(Problem::invalid)?;
        }
        Ok(Self(query))
    }
}

fn narrowed(query: Query, name: &str, value: &str) -> Result<Query, String> {
    Ok(match name {
        "project" => query.project(value),
        "job" => query.job(value),
        "outcome" => {
            query.outcome(outcome(value).map_err(|hint| format!("`outcome` is unknown; {hint}"))?)
        }
        "label" => label(value).map(|(name, value)| query.label(name, value))?,
        "before" => query.before(value.parse::<Handle>().map_err(|why| why.to_string())?),
        "limit" => query.limit(value.parse().map_err(|_| "`limit` is a whole number")?),
        _ => return Err(format!("unknown parameter `{}`", excerpt(name))),
    })
}

fn pairs(query: Option<&str>) -> url::form_urlencoded::Parse<'_> {
    url::form_urlencoded::parse(query.unwrap_or_default().as_bytes())
}

/// One page, with a link to the next if it is full.
pub(super) async fn list(
    State(service): State<Service>,
    uri: axum::http::Uri,
    Chosen(query): Chosen,
) -> Answer<impl IntoResponse> {
    let size = query.limit.unwrap_or(PAGE).min(LARGEST_PAGE);
    let page = service.bridge().runs(&query.limit(size)).await?;
    let next = page.last().filter(|_| page.len() == size).map(|last| {
        let mut next = url::form_urlencoded::Serializer::new(String::new());
        next.extend_pairs(pairs(uri.query()).filter(|(name, _)| name != "before"));
        [(
            header::LINK,
            format!(
                "<runs?{}>; rel=\"next\"",
                next.append_pair("before", last.handle.as_str()).finish()
            ),
        )]
    });
    Ok((next, Json(page)))
}

pub(super) async fn record(
    State(service): State<Service>,
    Path(handle): Path<String>,
) -> Answer<Json<Record>> {
    Ok(Json(service.bridge().record(handle.parse()?).await?))
}

pub(super) async fn summary(
    State(service): State<Service>,
    Path(handle): Path<String>,
) -> Answer<Json<Summary>> {
    Ok(Json(service.bridge().store().summary(handle.parse()?).await?))
}

pub(super) async fn transcript(
    service: State<Service>,
    handle: Path<String>,
) -> Answer<Json<Vec<Step>>> {
    Ok(Json(record(service, handle).await?.0.how.steps))
}

pub(super) async fn cancel(
    service: State<Service>,
    handle: Path<String>,
) -> Answer<(StatusCode, Json<Summary>)> {
    let was_open = service.bridge().cancel(handle.parse()?).await?;
    Ok((
        if was_open { StatusCode::ACCEPTED } else { StatusCode::OK },
        summary(service, handle).await?,
    ))
}
