//! What a response says before its body.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use http::StatusCode;
use http::header::HeaderMap;

pub(super) struct Head {
    /// The request's method and path.
    pub(super) name: String,
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    /// Whether an earlier request, which led to this one, has changed something.
    pub(super) follows_write: bool,
}

impl Head {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(super) fn media_type(&self) -> String {
        let declared = self.header("content-type").and_then(|text| text.split(';').next());
        declared.unwrap_or_default().trim().to_ascii_lowercase()
    }

    /// The declared charset, or UTF-8.
    pub(super) fn charset(&self) -> &'static Encoding {
        let parameters = self.header("content-type").unwrap_or_default().split(';');
        let label = parameters
            .filter_map(|parameter| parameter.split_once('='))
            .find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"));
        let label = label.map_or("", |(_, label)| label.trim().trim_matches(['"', '\'']));
        Encoding::for_label_no_replacement(label.as_bytes()).unwrap_or(UTF_8)
    }

    /// A content encoding that is still on the body. reqwest removes those that it undoes.
    pub(super) fn unknown_encoding(&self) -> Option<Cow<'_, str>> {
        // Some servers put the charset there.
        let is_plain = |name: &str| {
            ["", "identity", "none"].iter().any(|plain| name.eq_ignore_ascii_case(plain))
                || Encoding::for_label(name.as_bytes()).is_some()
        };
        let names = self.headers.get_all("content-encoding").iter();
        names.map(|name| String::from_utf8_lossy(name.as_bytes())).find(|name| !is_plain(name))
    }

    /// The pause that `retry-after-ms` or `Retry-After` asks for.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        let number = |name, per_second: f64| {
            let number: f64 = self.header(name)?.trim().parse().ok()?;
            (number >= 0.0)
                .then(|| Duration::try_from_secs_f64(number / per_second).unwrap_or(Duration::MAX))
        };
        let date = || {
            let date = httpdate::parse_http_date(self.header("retry-after")?).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        };
        number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(date)
    }
}

/// Bytes as text, and whether all of them were text. A byte-order mark wins over the charset.
pub(super) fn decode<'a>(bytes: &'a [u8], charset: &'static Encoding) -> (Cow<'a, str>, bool) {
    // Latin-1 is many servers' default label for whatever they send.
    let is_mislabelled = charset == WINDOWS_1252 && str::from_utf8(bytes).is_ok();
    let (text, _, is_malformed) = if is_mislabelled { UTF_8 } else { charset }.decode(bytes);
    let is_text = !is_malformed && !text.contains('\0');
    (text, is_text)
}
