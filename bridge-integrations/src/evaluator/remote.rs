//! An evaluation engine behind an HTTP endpoint.

use std::fmt;
use std::time::Duration;

use bridge_core::agent::Profile;
use bridge_core::evaluate::{Assessment, Evaluator};
use bridge_core::file::Section;
use bridge_core::{Fault, Record, Refusals, SecretRef, async_trait};
use serde::Deserialize;

use super::verdict;
use crate::client::{Answer, Client, Method, Response, StatusCode};
use crate::service::{Service, Setback};

const USUAL_PAUSE: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);

/// An evaluation engine behind an HTTP endpoint: `provider = "remote"`.
///
/// The record is posted as JSON, and the answer is `{"verdict": "pass", "score": 0.9, "reason": "…"}`.
/// An engine that needs time answers 202 with a `Location`, which is asked until it has the verdict.
#[derive(Clone)]
#[must_use]
pub struct Remote {
    service: Service,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    url: String,
}

impl Remote {
    /// The engine at this URL.
    pub fn new(url: impl Into<String>) -> Self {
        Self { service: Service::new(url.into()) }
    }

    /// Sets the bearer token.
    pub fn with_api_key(mut self, key: impl Into<SecretRef>) -> Self {
        self.service.key = Some(key.into());
        self
    }

    /// Adds a header that is no secret.
    pub fn with_header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.service.set_header(name, value);
        self
    }

    /// Uses a client with certificates or a proxy of its own.
    pub fn with_client(mut self, client: Client) -> Self {
        self.service.client = client;
        self
    }

    pub(crate) fn read(table: &Section) -> Result<Self, Refusals> {
        let mut refusals = Refusals::default();
        let Some(Keys { url }) = table.without(Service::KEYS).read_partial(&mut refusals) else {
            return Err(refusals);
        };
        let mut remote = Self::new(url);
        remote.service.configure(table, "url", &mut refusals);
        refusals.into_result(remote)
    }
}

async fn whole(response: Response) -> Result<Answer, Setback> {
    Ok(response.read().await?)
}

#[async_trait]
impl Evaluator for Remote {
    fn profile(&self) -> Profile {
        Profile::new("remote").with_secrets(self.service.secrets())
    }

    async fn evaluate(&self, record: &Record) -> Result<Assessment, Fault> {
        let body = serde_json::to_vec(record).map_err(|error| {
            Fault::ours(format!("the record cannot be written as JSON: {error}"))
        })?;
        let mut answer = self.service.post(body, whole).await?;
        let (mut poll, mut waited) = (None, Duration::ZERO);
        while answer.status() == StatusCode::ACCEPTED {
            let unfinished = |why| Fault::ours(format!("{} answered 202 {why}", answer.name()));
            let call = match (answer.header("location"), poll) {
                (Some(link), _) => self.service.call(Method::GET)?.at(link),
                (None, Some(same)) => same,
                (None, None) => return Err(unfinished("without a `Location` to ask")),
            };
            let pause = answer.retry_after().unwrap_or(USUAL_PAUSE).max(SHORTEST_PAUSE);
            waited = waited.saturating_add(pause);
            if waited > self.service.max_wait {
                return Err(unfinished("and would have no verdict within `max_wait`"));
            }
            tokio::time::sleep(pause).await;
            poll = Some(call.clone());
            answer = self.service.send(call, whole).await?;
        }
        verdict::read(&answer.text()).map_err(|fault| fault.context(answer.name()))
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").finish_non_exhaustive()
    }
}
