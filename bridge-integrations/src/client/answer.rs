//! An answer that has been read to its end.

use std::borrow::Cow;
use std::fmt;

use bridge_core::capability::ToolResult;
use bridge_core::check::Path;
use bridge_core::{Fault, Value, excerpt};
use http::StatusCode;
use http::header::{CONTENT_TYPE, HeaderMap};
use serde::de::DeserializeOwned;

/// A status, headers and a whole body.
pub struct Answer {
    name: String,
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Answer {
    pub(super) fn new(name: String, status: StatusCode, headers: HeaderMap, body: Vec<u8>) -> Self {
        Self { name, status, headers, body }
    }

    /// The request's method and path, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// A header's first value, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The content type in lower case and without parameters, or nothing.
    pub fn media_type(&self) -> String {
        media_type(&self.headers)
    }

    /// The body as it came.
    pub fn bytes(&self) -> &[u8] {
        &self.body
    }

    /// The body as UTF-8, or as Latin-1 if it is declared so and is not UTF-8.
    pub fn text(&self) -> Cow<'_, str> {
        let body = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body);
        let declared = self.header("content-type").unwrap_or_default();
        match String::from_utf8_lossy(body) {
            Cow::Owned(_) if declared.to_ascii_lowercase().contains("iso-8859-1") => {
                body.iter().copied().map(char::from).collect()
            }
            text => text,
        }
    }

    /// The body, parsed if it is JSON and otherwise as a string.
    pub fn value(&self) -> Value {
        let text = self.text();
        serde_json::from_str(&text).unwrap_or_else(|_| text.into())
    }

    /// The body as JSON of some shape.
    ///
    /// # Errors
    /// A product fault that quotes the start of the body.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        serde_json::from_str(&self.text()).map_err(|error| {
            self.nonsense(match self.media_type().as_str() {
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
        found.ok_or_else(|| self.nonsense(format!("JSON in which `{path}` matches nothing")))
    }

    /// Itself, if the status is 2xx.
    ///
    /// # Errors
    /// Otherwise, [`fault`](Self::fault).
    pub fn success(self) -> Result<Self, Fault> {
        if self.status.is_success() { Ok(self) } else { Err(self.fault()) }
    }

    /// The status and the start of the body, as a fault.
    ///
    /// A 401, 403 or 407 is ours: what we presented was not good enough. The rest are the
    /// product's. A 4xx is [without effect](Fault::without_effect).
    pub fn fault(&self) -> Fault {
        let message = format!("{} answered {}{}", self.name, self.status, self.quote());
        let fault = match self.status.as_u16() {
            401 | 403 => Fault::ours(format!("{message}; check the secret or credential it sends")),
            407 => Fault::ours(format!("{message}; check `proxy_password` under [transport]")),
            _ => Fault::product(message),
        };
        if self.status.is_client_error() { fault.without_effect() } else { fault }
    }

    /// The answer to a tool call: a 2xx is done, and a 4xx is the product saying no.
    ///
    /// # Errors
    /// Any other status, or a 2xx whose body claims to be JSON and is not.
    pub fn tool_result(&self) -> Result<ToolResult, Fault> {
        let claims_json =
            self.media_type().ends_with("/json") && !self.body.trim_ascii().is_empty();
        let result = match self.status.as_u16() {
            200..300 if claims_json => ToolResult::ok(self.json::<Value>()?),
            200..300 => ToolResult::ok(self.value()),
            400..=406 | 408..500 => ToolResult::rejected(self.value()),
            _ => return Err(self.fault()),
        };
        Ok(result.with_status(self.status.as_u16()))
    }

    /// A product fault: the request was answered with `what`, which makes no sense.
    pub fn nonsense(&self, what: impl fmt::Display) -> Fault {
        Fault::product(format!(
            "{} answered {} with {what}{}",
            self.name,
            self.status,
            self.quote()
        ))
    }

    fn quote(&self) -> String {
        if let Some(encoding) = self.header("content-encoding").filter(|it| *it != "identity") {
            return format!(
                " (it is compressed with {}, which was not asked for)",
                excerpt(encoding)
            );
        }
        match excerpt(&self.text()) {
            start if start.is_empty() => " (no body)".to_owned(),
            start => format!(": {start}"),
        }
    }
}

pub(super) fn media_type(headers: &HeaderMap) -> String {
    let declared = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    declared.and_then(|text| text.split(';').next()).unwrap_or_default().trim().to_ascii_lowercase()
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answer").field("status", &self.status).finish_non_exhaustive()
    }
}
