//! An answer that has been read to its end.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use bridge_core::capability::ToolResult;
use bridge_core::check::Path;
use bridge_core::{Fault, Value, excerpt};
use http::StatusCode;
use http::header::HeaderMap;
use serde::de::DeserializeOwned;

use super::head::{Head, decode};
use super::{failure, json};

/// A status, headers and a whole body.
pub struct Answer {
    head: Head,
    body: Vec<u8>,
}

impl Answer {
    pub(super) fn new(head: Head, body: Vec<u8>) -> Self {
        Self { head, body }
    }

    /// The request's method and path, for messages.
    pub fn name(&self) -> &str {
        &self.head.name
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.head.status
    }

    /// The headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.head.headers
    }

    /// A header's first value, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.header(name)
    }

    /// The content type in lower case and without parameters, or nothing.
    pub fn media_type(&self) -> String {
        self.head.media_type()
    }

    /// The pause that its `Retry-After` asks for.
    pub fn retry_after(&self) -> Option<Duration> {
        self.head.retry_after()
    }

    /// The body, decompressed.
    pub fn bytes(&self) -> &[u8] {
        &self.body
    }

    /// The body in its declared charset, or else as UTF-8. Bytes that are not text become U+FFFD.
    pub fn text(&self) -> Cow<'_, str> {
        decode(&self.body, self.head.charset()).0
    }

    /// The body as [`text`](Self::text), if all of it is text.
    ///
    /// # Errors
    /// Otherwise, a product fault.
    pub fn checked_text(&self) -> Result<Cow<'_, str>, Fault> {
        let charset = self.head.charset();
        match decode(&self.body, charset) {
            (text, true) => Ok(text),
            _ => Err(self.invalid(format!("bytes that are not {} text", charset.name()))),
        }
    }

    /// The body, parsed if it is JSON within [the limit](bridge_core::Ceiling::VALUES), and
    /// otherwise as a string.
    pub fn value(&self) -> Value {
        let text = self.text();
        let parsed = json::prepare(&text).ok().and_then(|json| serde_json::from_str(&json).ok());
        parsed.unwrap_or_else(|| text.into())
    }

    /// The body as JSON of some shape.
    ///
    /// # Errors
    /// A product fault that quotes the start of the body, or ours if it has too many values.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        let text = self.checked_text()?;
        let json = json::prepare(&text).map_err(|fault| fault.context(self.name()))?;
        serde_json::from_str(&json).map_err(|error| {
            self.invalid(match self.media_type().as_str() {
                _ if error.is_data() => {
                    format!("unexpected JSON ({})", excerpt(&error.to_string()))
                }
                "text/html" => "an HTML page, not JSON".to_owned(),
                _ => "something that is not JSON".to_owned(),
            })
        })
    }

    /// What a JSONPath finds in the body.
    ///
    /// # Errors
    /// A product fault, if the body is not JSON or a singular path matches nothing.
    pub fn select(&self, path: &Path) -> Result<Value, Fault> {
        let found = path.select(&self.json()?);
        found.ok_or_else(|| self.invalid(format!("JSON in which `{path}` matches nothing")))
    }

    /// Itself, if the status is 2xx.
    ///
    /// # Errors
    /// Otherwise, [`fault`](Self::fault).
    pub fn success(self) -> Result<Self, Fault> {
        if self.head.status.is_success() { Ok(self) } else { Err(self.fault()) }
    }

    /// The status and the start of the body, as a fault.
    ///
    /// A 401, 403 or 407 is ours: what we presented was not good enough. So is a 429: we asked too
    /// often. The rest are the product's. A 4xx is [without effect](Fault::without_effect), unless
    /// a write was redirected to it.
    pub fn fault(&self) -> Fault {
        let message = format!("{} answered {}{}", self.name(), self.status(), self.quote());
        let fault = match self.status().as_u16() {
            401 | 403 => Fault::ours(format!("{message}; check the secret or credential it sends")),
            407 => Fault::ours(format!("{message}; check `proxy_password` under [transport]")),
            429 => Fault::ours(message),
            _ => failure::invalid(message),
        };
        let fault = fault.with_status(self.status().into()).with_retry_after(self.retry_after());
        let is_refusal = self.status().is_client_error() && !self.head.follows_write;
        if is_refusal { fault.without_effect() } else { fault }
    }

    /// The answer to a tool call: a 2xx is done, and a 4xx is the product saying no.
    ///
    /// # Errors
    /// Any other status, or a 2xx whose body claims to be JSON and is not.
    pub fn tool_result(&self) -> Result<ToolResult, Fault> {
        let claims_json = ["/json", "+json"].iter().any(|end| self.media_type().ends_with(end))
            && !self.body.trim_ascii().is_empty();
        let result = match self.head.status.as_u16() {
            200..300 if claims_json => ToolResult::ok(self.json::<Value>()?),
            200..300 => ToolResult::ok(self.value()),
            // As a result, it would invite sending the write again.
            429 if self.head.follows_write => return Err(self.fault()),
            400..=406 | 408..500 => ToolResult::rejected(self.value()),
            _ => return Err(self.fault()),
        };
        Ok(result.with_status(self.head.status.as_u16()))
    }

    /// A product fault: the request was answered with `what`, which the protocol does not allow.
    pub fn invalid(&self, what: impl fmt::Display) -> Fault {
        let (name, status, quote) = (self.name(), self.status(), self.quote());
        failure::invalid(format!("{name} answered {status} with {what}{quote}"))
            .with_status(status.into())
    }

    #[doc(hidden)]
    pub fn nonsense(&self, what: impl fmt::Display) -> Fault {
        self.invalid(what)
    }

    fn quote(&self) -> String {
        match excerpt(&self.text()) {
            start if start.is_empty() => " (no body)".to_owned(),
            start => format!(": {start}"),
        }
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answer").field("status", &self.head.status).finish_non_exhaustive()
    }
}
