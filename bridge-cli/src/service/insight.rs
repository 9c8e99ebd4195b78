//! What the service offers, what it has found, and how it is doing.

use std::convert::Infallible;
use std::sync::PoisonError;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Sse};
use bridge_core::review::{Finding, Stats};
use bridge_core::{Missed, Outcome, Project, Value, json};
use futures::StreamExt as _;

use super::Service;
use super::problem::Answer;
use super::runs::Chosen;

pub(super) async fn jobs(State(service): State<Service>) -> Json<Vec<Value>> {
    let of = |project: &Project| -> Vec<Value> {
        project.jobs().map(|job| json!({ "project": project.name(), "job": job.name(), "errand": job.errand() })).collect()
    };
    Json(service.0.terms.projects.iter().flat_map(of).collect())
}

pub(super) async fn journal(
    State(service): State<Service>,
    Chosen(query): Chosen,
) -> Answer<Json<Vec<Finding>>> {
    Ok(Json(service.bridge().journal(&query).await?))
}

pub(super) async fn stats(
    State(service): State<Service>,
    Chosen(query): Chosen,
) -> Answer<Json<Stats>> {
    Ok(Json(service.bridge().stats(&query).await?))
}

/// The events of this process, as references.
pub(super) async fn events(State(service): State<Service>) -> impl IntoResponse {
    let events = futures::stream::unfold(service.bridge().subscribe(), async |mut events| {
        let event = match events.next().await? {
            Ok(event) => Event::default().data(json!(event).to_string()),
            Err(Missed(count)) => Event::default().event("missed").data(count.to_string()),
        };
        Some((Ok::<_, Infallible>(event), events))
    });
    // A comment at once lets a client know that it will miss nothing from now on.
    let events = futures::stream::iter([Ok(Event::default().comment("following"))]).chain(events);
    Sse::new(events.take_until(async move { service.bridge().interrupted().await }))
        .keep_alive(KeepAlive::default())
}

/// Ready means that a run can be accepted, which takes a write.
pub(super) async fn ready(State(service): State<Service>) -> (StatusCode, &'static str) {
    if !service.0.intake.is_draining() && is_writable(&service).await {
        return (StatusCode::OK, "ready");
    }
    (StatusCode::SERVICE_UNAVAILABLE, "not ready")
}

/// Anyone may ask, so an answer stands for a moment.
async fn is_writable(service: &Service) -> bool {
    let mut last = service.0.writable.lock().await;
    if let Some((_, answer)) = last.filter(|(at, _)| at.elapsed() < Duration::from_millis(500)) {
        return answer;
    }
    let now = service.bridge().now().to_string().into();
    let write = service.bridge().store().put("probe", "ready", Some(&now));
    let answer = matches!(tokio::time::timeout(Duration::from_secs(2), write).await, Ok(Ok(())));
    *last = Some((tokio::time::Instant::now(), answer));
    answer
}

pub(super) async fn metrics(State(service): State<Service>) -> Answer<impl IntoResponse> {
    let leases = service.bridge().leases().await?;
    let closed = service.0.closed.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let metric = |name: &str, kind: &str, about: &str| {
        format!("# HELP bridge_{name} {about}\n# TYPE bridge_{name} {kind}\n")
    };
    let mut text = metric("runs_total", "counter", "Runs that this process has closed.");
    text.extend(Outcome::ALL.iter().map(|outcome| {
        format!("bridge_runs_total{{outcome=\"{outcome}\"}} {}\n", closed.count(*outcome))
    }));
    let gauges = [
        ("runs_queued", "Accepted runs that wait or are under way.", service.0.intake.load()),
        ("queue_capacity", "The most such runs.", service.0.terms.queue),
        ("leases_held", "Leases that are held now, by any process.", leases.len()),
        (
            "leases_abandoned",
            "Those that no living run is going to give back.",
            leases.iter().filter(|lease| lease.is_abandoned()).count(),
        ),
    ];
    text.extend(gauges.map(|(name, about, value)| {
        format!("{}bridge_{name} {value}\n", metric(name, "gauge", about))
    }));
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
}
