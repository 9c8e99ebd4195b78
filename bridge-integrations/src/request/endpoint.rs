//! The product as an actor's requests reach it.

use std::sync::Arc;

use bridge_core::capability::{Args, Visit};
use bridge_core::{Fault, Value};

use super::{Headers, Placeholders, Request, Values};
use crate::client::{Call, Client};

/// What an actor's requests share: a client, headers and the project's settings. Cheap to clone.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Endpoint {
    client: Client,
    headers: Arc<Headers>,
    settings: Arc<Args>,
}

impl Endpoint {
    /// An endpoint without headers or settings.
    pub fn new(client: Client) -> Self {
        Self { client, headers: Arc::default(), settings: Arc::default() }
    }

    /// Adds headers that go with every request, in place of any of the same name.
    pub fn with_headers(self, headers: Headers) -> Self {
        Self { headers: Arc::new(Arc::unwrap_or_clone(self.headers).and(headers)), ..self }
    }

    /// Sets the values of `settings.*`.
    pub fn with_settings(self, settings: Args) -> Self {
        Self { settings: Arc::new(settings), ..self }
    }

    /// Its client.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The headers that go with every request.
    pub fn headers(&self) -> &Headers {
        &self.headers
    }

    /// What [`values`](Self::values) has: `actor.*`, `credential`, `run.handle` and `settings.*`.
    pub fn placeholders(&self) -> Placeholders {
        let settings = self.settings.keys().map(|name| format!("settings.{name}"));
        Placeholders::new().with_actor().with(["credential"]).with(settings)
    }

    /// The values for one visit.
    pub fn values(&self, visit: &Visit) -> Values {
        Values::for_visit(visit)
            .with_actor(visit.who())
            .with_secret("credential", visit.credential())
            .with("settings", Value::Object(Args::clone(&self.settings)))
    }

    /// The operation behind a request.
    #[cfg(feature = "manifest")]
    pub(crate) fn route(&self, request: &Request) -> bridge_core::capability::Route {
        request.route(&self.settings)
    }

    /// Fills in a request.
    ///
    /// # Errors
    /// As [`Request::call`].
    pub fn call(&self, request: &Request, values: &Values) -> Result<Call, Fault> {
        request.call(&self.client, &self.headers, values)
    }
}
