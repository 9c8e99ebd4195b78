//! Posting traces to an OpenTelemetry collector, over OTLP/HTTP.

use std::time::Duration;

use bridge_core::store::Query;
use bridge_core::{Bridge, Fault, Refusal, Secret, Value, excerpt};
use bridge_integrations::client::{Answer, Call, Client, Url, check_address};

use super::Error;
use super::cursor::Cursor;
use super::otlp::next_request;

const TIMEOUT: Duration = Duration::from_secs(30);
/// The statuses after which the protocol lets a request be sent again.
const BUSY: [u16; 4] = [429, 502, 503, 504];
/// The seconds to wait before each new try, unless the collector names a time.
const PAUSES: [u64; 3] = [1, 2, 4];

/// Where traces are posted.
#[derive(Debug, Clone)]
#[must_use]
pub struct Collector(Call);

impl Collector {
    /// The collector at this address. An address without a path gets `/v1/traces`.
    ///
    /// # Errors
    /// If it is not an HTTP address.
    pub fn new(endpoint: &str) -> Result<Self, Refusal> {
        check_address(endpoint).map_err(|why| {
            Refusal::new(format!("the collector's address cannot be used: {why}"))
        })?;
        let call = Client::new().post(endpoint).timeout(TIMEOUT).without_redirects();
        let is_bare = Url::parse(endpoint).is_ok_and(|url| url.path() == "/");
        Ok(Self(if is_bare { call.path("v1/traces") } else { call }))
    }

    /// Adds a header to every request.
    pub fn header(self, name: &str, value: &Secret) -> Self {
        Self(self.0.header(name, value.expose()))
    }

    /// Posts what [`otlp`](super::otlp()) writes, a request at a time.
    ///
    /// # Errors
    /// The store's, or [`Error::Collector`] at the first request that is not taken whole.
    pub async fn post(&self, bridge: &Bridge, query: &Query) -> Result<(), Error> {
        let mut runs = Cursor::new(bridge, query);
        while let Some(request) = next_request(&mut runs).await? {
            self.send(&request).await.map_err(Error::Collector)?;
        }
        Ok(())
    }

    async fn send(&self, request: &Value) -> Result<(), Fault> {
        let (call, mut pauses) = (self.0.clone().json(request), PAUSES.into_iter());
        loop {
            let answer = call.clone().fetch().await?;
            let is_busy = BUSY.contains(&answer.status().as_u16());
            let Some(pause) = pauses.next().filter(|_| is_busy) else { return taken(&answer) };
            let asked = answer.header("retry-after").and_then(|seconds| seconds.parse().ok());
            tokio::time::sleep(Duration::from_secs(asked.unwrap_or(pause)).min(TIMEOUT)).await;
        }
    }
}

/// The answer's body is not quoted: one that turns a key down may repeat it.
fn taken(answer: &Answer) -> Result<(), Fault> {
    let (name, status) = (answer.name(), answer.status());
    if !status.is_success() {
        let hint = "check its headers, and that the address takes OTLP/HTTP with JSON";
        return Err(Fault::ours(format!("{name} answered {status}; {hint}")));
    }
    let partial = &answer.value()["partialSuccess"];
    let rejected = &partial["rejectedSpans"];
    match rejected.as_u64().or_else(|| rejected.as_str()?.parse().ok()) {
        None | Some(0) => Ok(()),
        Some(count) => {
            let why = excerpt(partial["errorMessage"].as_str().unwrap_or("it gave no reason"));
            Err(Fault::ours(format!("{name} rejected {count} of the spans: {why}")))
        }
    }
}
