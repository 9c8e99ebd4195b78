//! Whether to try a request again, and when.

use std::time::Duration;

use bridge_core::{Blame, Fault, Value, excerpt};

use crate::client::Response;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(16);

/// An attempt that failed.
pub(crate) struct Setback {
    pub(super) message: String,
    /// Whether another attempt may go better.
    transient: bool,
    /// The pause that the service asked for.
    asked: Option<Duration>,
}

impl Setback {
    pub(crate) fn new(message: String, transient: bool) -> Self {
        Self { message, transient, asked: None }
    }

    /// An answer whose status is not 2xx.
    pub(super) async fn turned_down(response: Response) -> Self {
        let answer = match response.read().await {
            Ok(answer) => answer,
            Err(fault) => return fault.into(),
        };
        let (status, body) = (answer.status(), answer.value());
        // Gemini wraps its errors in a list.
        let error = &body.get(0).unwrap_or(&body)["error"];
        let said = error["message"].as_str().map_or_else(|| excerpt(&answer.text()), excerpt);
        let out_of_credit =
            [&error["code"], &error["type"]].contains(&&Value::from("insufficient_quota"));
        let (transient, advice) = match status.as_u16() {
            429 if out_of_credit => (false, "; the account's quota is used up"),
            408 | 429 | 500 | 502..=599 => (true, ""),
            401 | 403 => (false, "; check `api_key`"),
            404 | 405 => (false, "; check the URL and any model's name"),
            _ => (false, ""),
        };
        let said = if said.is_empty() { "(no body)" } else { &said };
        let (name, reason) = (answer.name(), status.canonical_reason().unwrap_or("Error"));
        let message = format!("{name} answered {} {reason}: {said}{advice}", status.as_u16());
        Self { message, transient, asked: answer.retry_after() }
    }

    /// How long to wait after so many retries, or `None` if another is pointless.
    pub(super) fn pause(&self, retried: u32) -> Option<Duration> {
        // The jitter keeps parallel runs that were turned down together from coming back together.
        let backoff = || {
            let doubled = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(retried));
            doubled.min(LONGEST_PAUSE).mul_f64(1.0 - fastrand::f64() / 4.0)
        };
        self.transient.then(|| self.asked.unwrap_or_else(backoff))
    }
}

/// The client blames the other end for what may pass, such as a dropped connection, and us for what
/// will not, such as a certificate that we do not trust.
impl From<Fault> for Setback {
    fn from(fault: Fault) -> Self {
        Self::new(fault.to_string(), fault.blame() == Blame::Product)
    }
}
