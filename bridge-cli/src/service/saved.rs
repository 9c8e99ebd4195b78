//! Configurations and test cases: checked when they are saved, and again when they are run.

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use bridge_core::store::StoreError;
use bridge_core::{Value, excerpt, json};
use serde::de::DeserializeOwned;

use super::Service;
use super::problem::{Answer, Problem, parse};

const FORMAT: u32 = 1;

pub(super) trait Saved: DeserializeOwned + Send + 'static {
    const SHELF: &str;

    /// Whether it could run now.
    fn check(self, service: &Service, name: &str) -> impl Future<Output = Answer<()>> + Send;
}

pub(super) fn routes<T: Saved>() -> Router<Service> {
    let one = async |State(service): State<Service>, Path(name): Path<String>| {
        read::<T>(&service, &name).await.map(Json)
    };
    Router::new()
        .route("/", get(list::<T>))
        .route("/{name}", get(one).put(put::<T>).delete(delete::<T>))
}

fn unwrap(mut stored: Value) -> Answer<Value> {
    match stored["format"].as_u64().and_then(|found| u32::try_from(found).ok()) {
        Some(found) if found > FORMAT => Err(StoreError::Newer { found, known: FORMAT }.into()),
        _ => Ok(stored["value"].take()),
    }
}

pub(super) async fn read<T: Saved>(service: &Service, name: &str) -> Answer<Value> {
    let missing = || Problem::missing(format!("`{}` is not among the {}", excerpt(name), T::SHELF));
    unwrap(service.bridge().store().get(T::SHELF, name).await?.ok_or_else(missing)?)
}

async fn list<T: Saved>(State(service): State<Service>) -> Answer<Json<Value>> {
    let all = service.bridge().store().list(T::SHELF).await?.into_iter();
    Ok(Json(Value::Object(
        all.map(|(name, stored)| Ok((name, unwrap(stored)?))).collect::<Answer<_>>()?,
    )))
}

async fn put<T: Saved>(
    State(service): State<Service>,
    Path(name): Path<String>,
    body: Bytes,
) -> Answer<Json<Value>> {
    if name.len() > 100 || !name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
        return Err(Problem::invalid(
            "a name has at most 100 letters, digits, dots, hyphens and underscores",
        ));
    }
    let value: Value = parse(&body)?;
    parse::<T>(&body)?.check(&service, &name).await?;
    service
        .bridge()
        .store()
        .put(T::SHELF, &name, Some(&json!({ "format": FORMAT, "value": value })))
        .await?;
    Ok(Json(value))
}

async fn delete<T: Saved>(
    State(service): State<Service>,
    Path(name): Path<String>,
) -> Answer<StatusCode> {
    read::<T>(&service, &name).await?;
    service.bridge().store().put(T::SHELF, &name, None).await?;
    Ok(StatusCode::NO_CONTENT)
}
