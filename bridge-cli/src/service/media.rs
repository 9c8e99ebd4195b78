//! A run's pictures, sound and video, with ranges. Only what its record refers to can be had.

use std::ops::Range;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse as _, Response};
use bridge_core::Record;
use bridge_core::blob::Blob;
use futures::StreamExt as _;

use super::Service;
use super::problem::{Answer, Problem};

const PIECE: u64 = 1 << 20;

pub(super) async fn screenshot(
    State(service): State<Service>,
    Path(run): Path<String>,
    headers: HeaderMap,
) -> Answer<Response> {
    send(&service, &run, &headers, |record| record.how.screenshot).await
}

pub(super) async fn recording(
    State(service): State<Service>,
    Path(run): Path<String>,
    headers: HeaderMap,
) -> Answer<Response> {
    send(&service, &run, &headers, |record| record.how.recording).await
}

pub(super) async fn named(
    State(service): State<Service>,
    Path((run, name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Answer<Response> {
    let is_it = |blob: &&Blob| blob.key.rsplit('/').next() == Some(&name);
    send(&service, &run, &headers, |record| {
        record.how.steps.iter().filter_map(|step| step.deed.blob()).find(is_it).cloned()
    })
    .await
}

async fn send(
    service: &Service,
    run: &str,
    headers: &HeaderMap,
    pick: impl FnOnce(Record) -> Option<Blob>,
) -> Answer<Response> {
    let none = || Problem::missing("the run has no such picture or recording");
    let Blob { key, media_type, .. } =
        pick(service.bridge().record(run.parse()?).await?).ok_or_else(none)?;
    let blobs = Arc::clone(service.bridge().blobs());
    let size = blobs.size(&key).await?.ok_or_else(none)?;
    let asked = headers.get(header::RANGE).and_then(|value| range(value.to_str().ok()?, size));
    if asked.as_ref().is_some_and(Range::is_empty) {
        return Ok((
            StatusCode::RANGE_NOT_SATISFIABLE,
            [(header::CONTENT_RANGE, format!("bytes */{size}"))],
        )
            .into_response());
    }
    let Range { start, end } = asked.clone().unwrap_or(0..size);
    let part =
        asked.map(|_| [(header::CONTENT_RANGE, format!("bytes {start}-{}/{size}", end - 1))]);
    let pieces = futures::stream::iter((start..end).step_by(PIECE as usize)).then(move |at| {
        let (blobs, key) = (Arc::clone(&blobs), key.clone());
        async move { blobs.read(&key, at..end.min(at + PIECE)).await }
    });
    let status = if part.is_some() { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
    let about = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_LENGTH, (end - start).to_string()),
        (header::ACCEPT_RANGES, "bytes".into()),
    ];
    Ok((status, about, part, Body::from_stream(pieces)).into_response())
}

/// A header that is not one range of bytes is ignored, as HTTP allows.
fn range(header: &str, size: u64) -> Option<Range<u64>> {
    Some(match header.strip_prefix("bytes=")?.split_once('-')? {
        ("", last) => size.saturating_sub(last.parse().ok()?)..size,
        (start, "") => start.parse().ok()?..size,
        (start, end) => start.parse().ok()?..size.min(end.parse::<u64>().ok()?.saturating_add(1)),
    })
}
