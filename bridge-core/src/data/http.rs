//! What a step looked like on the wire, for products that are reached over HTTP.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::base::{REDACTED, Scrubber, is_unprintable, slug};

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

    /// A shell command that sends the request again. Where a secret was scrubbed it has a
    /// variable: the actor's `CREDENTIAL_NAME` in the URL and the headers, and `SECRET` in the body.
    /// Beside an `Authorization` header with the credential, a secret cookie is `SESSION_COOKIE`.
    ///
    /// ```
    /// let mut request = bridge_core::capability::HttpRequest::new("DELETE", "http://notes/7");
    /// request.headers.push(("authorization".into(), "Bearer [redacted]".into()));
    /// assert_eq!(
    ///     request.curl("ann"),
    ///     r#"curl -X DELETE 'http://notes/7' -H 'authorization: Bearer '"$CREDENTIAL_ANN""#
    /// );
    /// ```
    pub fn curl(&self, actor: &str) -> String {
        let credential =
            format!("CREDENTIAL_{}", slug(actor, 40, "actor").replace('-', "_").to_uppercase());
        let word = |text: &str| shell_word(text, &credential);
        let mut words = vec!["curl".to_owned()];
        match self.method.as_str() {
            "GET" if self.body.is_none() => {}
            "HEAD" => words.push("--head".to_owned()),
            method if method.bytes().all(|byte| byte.is_ascii_uppercase()) => {
                words.push(format!("-X {method}"));
            }
            method => words.push(format!("-X {}", word(method))),
        }
        if self.url.replace(REDACTED, "").contains(['[', ']', '{', '}']) {
            words.push("--globoff".to_owned());
        }
        if !self.url.starts_with("http") {
            words.push("--url".to_owned());
        }
        words.push(word(&self.url));
        let is_authorized = self.headers.iter().any(|(name, value)| {
            name.eq_ignore_ascii_case("authorization") && value.contains(REDACTED)
        });
        for (name, value) in &self.headers {
            let is_session = is_authorized && name.eq_ignore_ascii_case("cookie");
            let variable = if is_session { "SESSION_COOKIE" } else { &credential };
            let word = |text: &str| shell_word(text, variable);
            words.push(match basic(name, value).filter(|pair| pair.contains(':')) {
                Some(pair) => format!("-u {}", word(pair)),
                None if value.is_empty() => format!("-H {}", word(&format!("{name};"))),
                None => format!("-H {}", word(&format!("{name}: {value}"))),
            });
        }
        if let Some(body) = &self.body {
            words.push(format!("--data-raw {}", shell_word(body, "SECRET")));
        }
        words.join(" ")
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        for (name, value) in &mut self.headers {
            // Scrubbed as it is, the Base64 would lose the user's name with the password.
            let decoded = basic(name, value).and_then(|pair| STANDARD.decode(pair).ok());
            if let Some(pair) = decoded.and_then(|bytes| String::from_utf8(bytes).ok())
                && let Cow::Owned(clean) = scrubber.text(&pair)
            {
                *value = format!("Basic {clean}");
            }
            scrubber.string(value);
        }
        for text in self.body.iter_mut().chain([&mut self.url]) {
            scrubber.string(text);
        }
    }
}

/// What follows the scheme in a header for Basic authentication.
fn basic<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let (scheme, pair) = value.split_once(' ')?;
    (name.eq_ignore_ascii_case("authorization") && scheme.eq_ignore_ascii_case("basic"))
        .then_some(pair)
}

/// Text as one word of a shell command, on one line, with `variable` where a secret stood.
fn shell_word(text: &str, variable: &str) -> String {
    if text.is_empty() {
        return "''".to_owned();
    }
    let parts: Vec<String> = text.split(REDACTED).map(quoted).collect();
    parts.join(&format!("\"${variable}\""))
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '\'' => r"'\''".to_owned(),
        c if c.is_control() || is_unprintable(c) => {
            let mut buffer = [0; 4];
            let bytes = c.encode_utf8(&mut buffer).bytes().map(|byte| format!(r"\{byte:03o}"));
            format!("'$'{}''", bytes.collect::<String>())
        }
        c => c.to_string(),
    };
    match text {
        "" => String::new(),
        text => format!("'{}'", text.chars().map(escape).collect::<String>()),
    }
}

/// A step's request, and the headers of its response.
#[derive(Debug, Clone, Default)]
pub(crate) struct HttpExchange {
    pub(crate) request: Option<HttpRequest>,
    pub(crate) response_headers: Vec<(String, String)>,
    /// Whether the request, or one that followed it, was answered 429.
    pub(crate) was_throttled: bool,
}
