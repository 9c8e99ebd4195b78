//! Deciding about a finding, and exporting its regression job.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use bridge_core::review::{Finding, Replay, Status};
use bridge_core::store::Query;
use bridge_core::{Value, excerpt, json};
use serde::Deserialize;

use super::Service;
use super::problem::{Problem, parse};

const LONGEST_NOTE: usize = 2000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Decision {
    status: Status,
    note: Option<String>,
}

pub(super) async fn decide(
    State(service): State<Service>,
    Path(id): Path<String>,
    body: Bytes,
) -> Result<Json<Finding>, Problem> {
    let Decision { status, note } = parse(&body)?;
    if status == Status::Reopened {
        return Err(Problem::invalid("only a run makes a finding `reopened`; send `open`"));
    }
    if note.as_ref().is_some_and(|note| note.chars().count() > LONGEST_NOTE) {
        return Err(Problem::invalid(format!("a note has at most {LONGEST_NOTE} characters")));
    }
    let mut finding = find(&service, &id).await?;
    service.bridge().mark(&finding, status, note.as_deref()).await?;
    (finding.status, finding.note) = (status, note);
    Ok(Json(finding))
}

pub(super) async fn regression(
    State(service): State<Service>,
    Path(id): Path<String>,
) -> Result<Json<Value>, Problem> {
    let finding = find(&service, &id).await?;
    let mut projects = service.0.terms.projects.iter();
    let project = projects.find(|project| project.name() == finding.project).ok_or_else(|| {
        Problem::missing(format!("the service has no project `{}`", excerpt(&finding.project)))
    })?;
    let latest = finding.runs.first().ok_or_else(|| Problem::missing("no run shows it"))?;
    let replay = Replay::new(project, service.bridge().record(*latest).await?)?;
    let job = format!("regression-{}", finding.id).to_lowercase();
    Ok(Json(json!({ "job": job, "toml": replay.to_toml(&job)? })))
}

async fn find(service: &Service, id: &str) -> Result<Finding, Problem> {
    let journal = service.bridge().journal(&Query::default()).await?;
    let found = journal.into_iter().find(|finding| finding.id.eq_ignore_ascii_case(id));
    found.ok_or_else(|| Problem::missing(format!("there is no finding `{}`", excerpt(id))))
}
