//! OpenTelemetry traces in OTLP's JSON encoding.
//!
//! A trace holds names from the project, numbers and references. Nothing that an actor or the
//! product said goes into one: whoever may read that fetches it from the history, by the handle.

use std::io::Write;

use bridge_core::record::{Deed, Step};
use bridge_core::store::{Query, StoreError};
use bridge_core::{Bridge, Outcome, PUBLISH, Record, SAY, Timestamp, Value, json};

use super::Error;
use super::cursor::Cursor;
use super::jsonl::write_line;

/// A request takes no further run once it has so many spans.
const BATCH: usize = 512;

// OTLP/JSON writes enumerations as numbers.
const KIND_INTERNAL: u8 = 1;
const KIND_CLIENT: u8 = 3;
const STATUS_UNSET: u8 = 0;
const STATUS_ERROR: u8 = 2;

/// Writes a trace for each closed run that matches, as one `ExportTraceServiceRequest` a line.
///
/// A run's root span has the ids that its `traceparent` header gave the product, so the product's
/// own spans appear beneath it. [`Collector`](super::Collector) posts the same requests.
///
/// # Errors
/// The store's, or the writer's.
pub async fn otlp(mut out: impl Write, bridge: &Bridge, query: &Query) -> Result<(), Error> {
    let mut runs = Cursor::new(bridge, query);
    while let Some(request) = next_request(&mut runs).await? {
        write_line(&mut out, &request)?;
    }
    Ok(out.flush()?)
}

pub(super) async fn next_request(runs: &mut Cursor<'_>) -> Result<Option<Value>, StoreError> {
    let mut spans = Vec::new();
    while spans.len() < BATCH
        && let Some((_, run)) = runs.record().await?
    {
        spans.extend(trace(&run).into_iter().flatten());
    }
    let version = env!("CARGO_PKG_VERSION");
    let service =
        attributes([("service.name", json!("bridge")), ("service.version", json!(version))]);
    Ok((!spans.is_empty()).then(|| {
        let scope = json!({ "scope": { "name": "bridge", "version": version }, "spans": spans });
        json!({ "resourceSpans": [{ "resource": { "attributes": service }, "scopeSpans": [scope] }] })
    }))
}

/// A closed run's root span, and a span for each of the product's answers.
fn trace(run: &Record) -> Option<Vec<Value>> {
    let (outcome, closed_at) = run.outcome.zip(run.closed_at)?;
    let (trace_id, root_id) = run.handle.trace_ids();
    let root_number = u64::from_str_radix(&root_id, 16).ok()?;
    let mut spans = vec![json!({
        "traceId": trace_id,
        "spanId": root_id,
        "name": format!("run {}", run.job),
        "kind": KIND_INTERNAL,
        "startTimeUnixNano": nanos(run.opened_at, 0),
        "endTimeUnixNano": nanos(closed_at.max(run.opened_at), 0),
        "attributes": run_attributes(run),
        "events": run.how.steps.iter().enumerate().filter_map(event).collect::<Vec<_>>(),
        "status": status(matches!(outcome, Outcome::Passed | Outcome::Completed)),
    })];
    for (index, step) in run.how.steps.iter().enumerate() {
        let (name, took_ms, ok, code) = match &step.deed {
            Deed::Replied { after_ms, .. } => (SAY, *after_ms, true, None),
            Deed::Returned { tool, result, after_ms } => {
                (tool.as_str(), *after_ms, result.ok, result.status)
            }
            Deed::Published { .. } => (PUBLISH, 0, true, None),
            _ => continue,
        };
        let code = [("http.response.status_code", json!(code))];
        spans.push(json!({
            "traceId": trace_id,
            // The same at every export, so that a back end can tell a repeat.
            "spanId": format!("{:016x}", root_number.wrapping_add(index as u64 + 1)),
            "parentSpanId": root_id,
            "name": name,
            "kind": KIND_CLIENT,
            "startTimeUnixNano": nanos(step.at, took_ms),
            "endTimeUnixNano": nanos(step.at, 0),
            "attributes": attributes(position(index, step).into_iter().chain(code)),
            "status": status(ok),
        }));
    }
    Some(spans)
}

fn run_attributes(run: &Record) -> Vec<Value> {
    let finding = run.finding.as_ref();
    let mut all = attributes([
        ("bridge.run", json!(run.handle)),
        ("bridge.project", json!(run.project)),
        ("bridge.job", json!(run.job)),
        ("bridge.actor", json!(run.who.actor)),
        ("bridge.outcome", json!(run.outcome)),
        ("bridge.seed", json!(run.seed.to_string())),
        ("bridge.turns", json!(run.how.turns)),
        ("bridge.transcript", json!(run.how.transcript)),
        ("bridge.finding", json!(finding.map(|seen| &seen.key))),
        ("bridge.diagnosis", json!(finding.map(|seen| seen.diagnosis))),
        ("bridge.replay_of", json!(run.errand.replay_of)),
        ("bridge.score", json!(run.score)),
        ("bridge.input_tokens", json!(run.usage.input_tokens)),
        ("bridge.output_tokens", json!(run.usage.output_tokens)),
    ]);
    let labels = run.labels.iter();
    all.extend(attributes(
        labels.map(|(name, value)| (format!("bridge.label.{name}"), json!(value))),
    ));
    all
}

fn event((index, step): (usize, &Step)) -> Option<Value> {
    // Not even the name of a refused action goes in: a model may have made it up.
    let name = match step.deed {
        Deed::Refused { .. } => "refused",
        Deed::Finding { .. } => "finding",
        Deed::Watchdog { .. } => "watchdog",
        Deed::Broke { .. } => "broke",
        _ => return None,
    };
    let attributes = attributes(position(index, step));
    Some(json!({ "name": name, "timeUnixNano": nanos(step.at, 0), "attributes": attributes }))
}

fn position(index: usize, step: &Step) -> [(&'static str, Value); 2] {
    [("bridge.step", json!(index)), ("bridge.turn", json!(step.turn))]
}

fn status(ok: bool) -> Value {
    json!({ "code": if ok { STATUS_UNSET } else { STATUS_ERROR } })
}

/// Those that have a value. OTLP/JSON writes 64-bit integers as strings.
fn attributes(pairs: impl IntoIterator<Item = (impl AsRef<str>, Value)>) -> Vec<Value> {
    let typed = |value| match value {
        Value::String(text) => Some(json!({ "stringValue": text })),
        Value::Number(number) if number.is_i64() => Some(json!({ "intValue": number.to_string() })),
        Value::Number(number) => Some(json!({ "doubleValue": number })),
        _ => None,
    };
    let pairs = pairs.into_iter();
    pairs
        .filter_map(|(key, value)| Some(json!({ "key": key.as_ref(), "value": typed(value)? })))
        .collect()
}

fn nanos(time: Timestamp, earlier_ms: u64) -> String {
    (time.as_nanosecond() - i128::from(earlier_ms) * 1_000_000).max(0).to_string()
}
