//! An HTTP service on our side of the test: a model or an evaluation engine.
//!
//! Unlike the product, it may be asked twice, and whatever goes wrong with it is our fault.

#![cfg_attr(
    not(any(feature = "anthropic", feature = "openai", feature = "remote-evaluator")),
    allow(dead_code, reason = "speech needs only a part")
)]

mod retry;
mod settings;

use std::collections::BTreeMap;
use std::time::Duration;

use bridge_core::file::duration;
use bridge_core::{Fault, SecretRef};
use bytes::Bytes;

pub(crate) use retry::Setback;

use crate::client::{Call, Client, Method, Response};

#[derive(Clone)]
pub(crate) struct Service {
    pub(crate) client: Client,
    pub(crate) url: String,
    pub(crate) key: Option<SecretRef>,
    /// The header that takes the key as it is, or `None` for a bearer token.
    pub(crate) key_header: Option<String>,
    headers: BTreeMap<String, Header>,
    pub(crate) retries: u32,
    /// The most that the waits between the attempts at one request add up to.
    pub(crate) max_wait: Duration,
    /// The time for one attempt.
    pub(crate) timeout: Duration,
}

#[derive(Clone)]
enum Header {
    Plain(String),
    Secret(SecretRef),
}

impl Service {
    pub(crate) fn new(url: String) -> Self {
        Self {
            client: Client::new(),
            url,
            key: None,
            key_header: None,
            headers: BTreeMap::new(),
            retries: 3,
            max_wait: Duration::from_secs(120),
            timeout: Duration::from_secs(300),
        }
    }

    pub(crate) fn set_header(&mut self, name: &str, value: impl Into<String>) {
        self.headers.insert(name.to_ascii_lowercase(), Header::Plain(value.into()));
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = SecretRef> {
        let in_headers = self.headers.values().filter_map(|header| match header {
            Header::Secret(secret) => Some(secret),
            Header::Plain(_) => None,
        });
        self.key.iter().chain(in_headers).cloned()
    }

    /// A request to its URL, with its key and headers.
    pub(crate) fn call(&self, method: Method) -> Result<Call, Fault> {
        let mut call = self.client.request(method, &self.url).timeout(self.timeout);
        for (name, header) in &self.headers {
            call = match header {
                Header::Plain(value) => call.header(name, value),
                Header::Secret(secret) => call.header(name, secret.get()?.expose()),
            };
        }
        Ok(match (&self.key, &self.key_header) {
            (None, _) => call,
            (Some(key), None) => call.bearer(key.get()?),
            (Some(key), Some(name)) => call.header(name, key.get()?.expose()),
        })
    }

    /// Posts JSON, as [`send`](Self::send) does.
    pub(crate) async fn post<T, F: Future<Output = Result<T, Setback>>>(
        &self,
        json: impl Into<Bytes>,
        read: impl Fn(Response) -> F,
    ) -> Result<T, Fault> {
        self.send(self.call(Method::POST)?.body("application/json", json), read).await
    }

    /// Sends a request and has `read` take a 2xx answer, trying again for as long as that may help.
    pub(crate) async fn send<T, F: Future<Output = Result<T, Setback>>>(
        &self,
        call: Call,
        read: impl Fn(Response) -> F,
    ) -> Result<T, Fault> {
        let (mut retried, mut waited) = (0, Duration::ZERO);
        loop {
            let answer = match call.clone().send().await {
                Ok(response) if response.status().is_success() => read(response).await,
                Ok(response) => Err(Setback::turned_down(response).await),
                Err(fault) => Err(fault.into()),
            };
            let setback = match answer {
                Ok(answer) => return Ok(answer),
                Err(setback) => setback,
            };
            let why_stop = match setback.pause(retried) {
                None => String::new(),
                Some(_) if retried == self.retries => {
                    format!("; gave up at attempt {}", retried + 1)
                }
                Some(pause) if waited.saturating_add(pause) > self.max_wait => {
                    format!("; waiting another {} would pass `max_wait`", duration::show(pause))
                }
                Some(pause) => {
                    tracing::debug!(retried, ?pause, "a request to a service will be tried again");
                    tokio::time::sleep(pause).await;
                    (retried, waited) = (retried + 1, waited + pause);
                    continue;
                }
            };
            return Err(Fault::ours(setback.message + &why_stop));
        }
    }
}
