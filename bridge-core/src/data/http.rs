//! What a step looked like on the wire, for products that are reached over HTTP.

use serde::{Deserialize, Serialize};

use crate::base::Scrubber;

/// A request as it was sent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HttpRequest {
    /// Such as `GET`.
    pub method: String,
    /// The whole URL, with its query.
    pub url: String,
    /// The headers that it takes to send it again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<(String, String)>,
    /// The body, if it is text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
}

impl HttpRequest {
    /// A request without headers or a body.
    pub fn new(method: impl Into<String>, url: impl Into<String>) -> Self {
        Self { method: method.into(), url: url.into(), ..Self::default() }
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        let values = self.headers.iter_mut().map(|(_, value)| value);
        values.chain([&mut self.url]).chain(&mut self.body).for_each(|text| scrubber.string(text));
    }
}

/// A step's request, and the headers of its response.
#[derive(Debug, Clone, Default)]
pub(crate) struct HttpExchange {
    pub(crate) request: Option<HttpRequest>,
    pub(crate) response_headers: Vec<(String, String)>,
}
