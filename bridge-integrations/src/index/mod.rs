//! An index of runs in Elasticsearch or OpenSearch: verdicts, scores, labels and times, and no
//! transcript.
//!
//! It is filled from the store and never by a run, so its outage cannot fail one.

use std::collections::HashSet;
use std::time::Duration;

use bridge_core::store::{Query, StoreError};
use bridge_core::{Bridge, Fault, Handle, Secret, Summary, Timestamp, Value, excerpt, json};

use crate::client::{Answer, Call, Client, Method, StatusCode, Transport};

const MAPPING: &str = include_str!("mapping.json");
/// For each index, the time before which every run is in it.
const SHELF: &str = "index";
/// Runs this recent are looked at again: another host's clock may be behind.
const OVERLAP: Duration = Duration::from_secs(120);
const PAGE: usize = 500;

/// One index on one cluster.
#[derive(Debug)]
#[must_use]
pub struct Index {
    client: Client,
    url: String,
    name: String,
    authorization: Option<Secret>,
    /// The recent runs that it is known to have.
    sent: HashSet<Handle>,
}

impl Index {
    /// The index of this name, which is made when it is first written to.
    pub fn new(url: &str, name: &str) -> Self {
        let (url, name) = (url.trim_end_matches('/').to_owned(), name.to_owned());
        Self { client: Client::new(), url, name, authorization: None, sent: HashSet::new() }
    }

    /// Reaches the cluster with these settings. Elasticsearch makes its own certificate authority
    /// by default, which [`Transport::with_ca`] trusts.
    pub fn with_transport(self, transport: Transport) -> Self {
        Self { client: Client::with_transport(transport), ..self }
    }

    /// Sends this `Authorization` header, such as `ApiKey …` or `Basic …`.
    pub fn with_authorization(self, header: Secret) -> Self {
        Self { authorization: Some(header), ..self }
    }

    /// Adds the runs that have closed since it last caught up, in any process, and says how many.
    ///
    /// # Errors
    /// If the cluster or the store fails. The next call makes up for it.
    pub async fn catch_up(&mut self, bridge: &Bridge) -> Result<u64, Fault> {
        let key = format!("{}/{}", self.url, self.name);
        if self.create().await? {
            self.sent.clear();
            bridge.store().put(SHELF, &key, None).await.map_err(unread)?;
        }
        let floor = bridge.store().get(SHELF, &key).await.map_err(unread)?;
        let floor =
            floor.and_then(|floor| serde_json::from_value(floor).ok()).unwrap_or(Timestamp::MIN);
        let (recent, mut query) = (bridge.now() - OVERLAP, Query::default().limit(PAGE));
        let (mut next_floor, mut known, mut added) = (recent, HashSet::new(), 0);
        loop {
            let mut page = bridge.runs(&query).await.map_err(unread)?;
            let Some(last) = page.last().map(|run| run.handle) else { break };
            page.retain(|run| run.opened_at >= floor);
            if page.is_empty() {
                break;
            }
            let open = page.extract_if(.., |run| run.outcome.is_none());
            next_floor = open.map(|run| run.opened_at).fold(next_floor, Timestamp::min);
            known.extend(
                page.iter().filter(|run| run.opened_at >= next_floor).map(|run| run.handle),
            );
            page.retain(|run| !self.sent.contains(&run.handle));
            self.put(&page).await?;
            (added, query.before) = (added + page.len() as u64, Some(last));
        }
        self.sent = known;
        bridge
            .store()
            .put(SHELF, &key, Some(&json!(next_floor.max(floor))))
            .await
            .map_err(unread)?;
        Ok(added)
    }

    /// Deletes the index, and fills it again with every run in the store.
    ///
    /// # Errors
    /// If the cluster or the store fails.
    pub async fn rebuild(&mut self, bridge: &Bridge) -> Result<u64, Fault> {
        match self.call(Method::DELETE).fetch().await? {
            answer if answer.status() == StatusCode::NOT_FOUND => {}
            answer => drop(answer.success()?),
        }
        self.catch_up(bridge).await
    }

    /// Adds runs or replaces them, as after a late evaluation.
    ///
    /// # Errors
    /// If the cluster does not take them all.
    pub async fn put(&self, runs: &[Summary]) -> Result<(), Fault> {
        if runs.is_empty() {
            return Ok(());
        }
        let lines = runs.iter().map(|run| {
            format!("{}\n{}\n", json!({ "index": { "_id": run.handle } }), document(run))
        });
        let call = self
            .call(Method::POST)
            .path("_bulk")
            .body("application/x-ndjson", String::from_iter(lines));
        let answer: Value = call.fetch().await?.success()?.json()?;
        match answer["items"]
            .as_array()
            .into_iter()
            .flatten()
            .find_map(|item| item["index"].get("error"))
        {
            Some(error) => Err(Fault::product(format!(
                "the index did not take a run: {}",
                excerpt(&error.to_string())
            ))),
            None => Ok(()),
        }
    }

    /// Makes it if it is not there, and says whether it did.
    async fn create(&self) -> Result<bool, Fault> {
        let mapping = self.call(Method::GET).path("_mapping").fetch().await?;
        if mapping.status() != StatusCode::NOT_FOUND {
            return check_format(&mapping.success()?).map(|()| false);
        }
        let made = self.call(Method::PUT).body("application/json", MAPPING).fetch().await?;
        if made.text().contains("resource_already_exists") {
            Ok(false)
        } else {
            made.success().map(|_| true)
        }
    }

    fn call(&self, method: Method) -> Call {
        let call = self
            .client
            .request(method, &self.url)
            .segment(&self.name)
            .timeout(Duration::from_secs(30));
        self.authorization
            .iter()
            .fold(call, |call, header| call.header("authorization", header.expose()))
    }
}

fn check_format(mapping: &Answer) -> Result<(), Fault> {
    let all: Value = mapping.json()?;
    let format = all
        .as_object()
        .and_then(|all| all.values().next())
        .map(|one| &one["mappings"]["_meta"]["bridge_format"]);
    match format.and_then(Value::as_u64) {
        Some(2..) => Err(Fault::ours("a later release made the index; upgrade Bridge")),
        _ => Ok(()),
    }
}

fn unread(error: StoreError) -> Fault {
    Fault::ours(error.to_string())
}

/// Labels and scores are values, not fields, so that users' names cannot swell the mapping.
fn document(run: &Summary) -> Value {
    let finding = run.finding.as_ref();
    json!({
        "handle": run.handle, "project": run.project, "job": run.job, "actor": run.actor,
        "outcome": run.outcome, "verdict": run.verdict, "passed": u8::from(run.passed()), "reason": run.reason,
        "finding": finding.map(|one| &one.key), "diagnosis": finding.map(|one| one.diagnosis),
        "labels": Vec::from_iter(run.labels.iter().map(|(name, value)| format!("{name}={value}"))),
        "score": run.score(),
        "scores": Vec::from_iter(run.scores.iter().map(|(name, (score, _))| json!({ "name": name, "score": score }))),
        "opened_at": run.opened_at, "closed_at": run.closed_at,
        "duration_ms": run.closed_at.map(|end| end.as_millisecond() - run.opened_at.as_millisecond()),
        "latencies_ms": run.latencies_ms, "turns": run.turns, "tokens": run.usage.total_tokens(), "cost": run.usage.cost,
    })
}
