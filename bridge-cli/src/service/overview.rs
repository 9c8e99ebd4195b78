//! What the page shows of the whole history: its figures, and a search of its runs.

use std::collections::HashSet;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use bridge_core::store::Query;
use bridge_core::{Handle, Summary};
use serde::{Deserialize, Serialize};

use super::Service;
use super::problem::{Problem, parse};
use super::runs::Chosen;
use crate::commands::options::outcome;
use crate::render::overview::Overview;

const PAGE: usize = 50;
/// How many runs are read from the store at a time, when its own filters leave some to pass over.
const BATCH: usize = 200;

pub(super) async fn figures(
    State(service): State<Service>,
    Chosen(query): Chosen,
) -> Result<Json<Overview>, Problem> {
    Ok(Json(Overview::read(service.bridge(), &query).await?))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Search {
    text: String,
    project: Option<String>,
    job: Option<String>,
    /// An outcome, or `open`.
    outcome: Option<String>,
    handles: Option<HashSet<Handle>>,
    before: Option<Handle>,
}

impl Search {
    fn wants_open(&self) -> bool {
        self.outcome.as_deref() == Some("open")
    }

    /// The part of the search that the store can do.
    fn query(&self) -> Result<Query, Problem> {
        let mut query = Query::default().limit(BATCH);
        (query.project, query.job) = (self.project.clone(), self.job.clone());
        query.before = self.before;
        if let Some(name) = self.outcome.as_ref().filter(|_| !self.wants_open()) {
            let unknown = |hint| Problem::invalid(format!("`outcome` is unknown; {hint}"));
            query.outcome = Some(outcome(name).map_err(unknown)?);
        }
        Ok(query)
    }

    /// The rest of it. `fits` in `web/report.js` has the same rules.
    fn fits(&self, run: &Summary) -> bool {
        (run.outcome.is_none() || !self.wants_open())
            && self.handles.as_ref().is_none_or(|handles| handles.contains(&run.handle))
            && self.text.split_whitespace().all(|term| text(run).contains(&term.to_lowercase()))
    }
}

fn text(run: &Summary) -> String {
    let Summary { handle, job, actor, reason, labels, .. } = run;
    let labels = String::from_iter(labels.iter().map(|(name, value)| format!(" {name}={value}")));
    format!("{handle} {job} {actor} {}{labels}", reason.as_deref().unwrap_or_default())
        .to_lowercase()
}

#[derive(Serialize)]
pub(super) struct Page {
    runs: Vec<Summary>,
    more: bool,
}

/// It is a `POST`, since a finding's handles do not fit in a URL.
pub(super) async fn search(
    State(service): State<Service>,
    body: Bytes,
) -> Result<Json<Page>, Problem> {
    let search: Search = parse(&body)?;
    let (mut query, mut runs) = (search.query()?, Vec::new());
    // One more than a page shows that there is another.
    let enough = search.handles.as_ref().map_or(usize::MAX, HashSet::len).min(PAGE + 1);
    while runs.len() < enough {
        let batch = service.bridge().runs(&query).await?;
        let Some(last) = batch.last() else { break };
        query.before = Some(last.handle);
        runs.extend(batch.into_iter().filter(|run| search.fits(run)));
    }
    let more = runs.len() > PAGE;
    runs.truncate(PAGE);
    Ok(Json(Page { runs, more }))
}
