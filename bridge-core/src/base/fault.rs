//! What a capability or an agent returns when it cannot do its work.

use std::error::Error;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Whose fault it is. This decides between `failed` and `errored`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Blame {
    /// The product fell short: a 5xx, a dropped connection, nonsense, silence.
    Product,
    /// Our side broke or was set up wrongly: a bad secret, a model that is down, no free sockets.
    Ours,
}

/// What went wrong. The driver decides by this, and never by a message's words.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FaultKind {
    /// No connection could be made, so nothing was sent.
    Unreachable,
    /// The connection was lost before the answer was whole.
    Disconnected,
    /// No answer came in time.
    Timeout,
    /// The other side reported a failure of its own, such as a 5xx.
    Server,
    /// The other side asked for fewer requests.
    RateLimited,
    /// The other side turned the request or its credential down.
    Rejected,
    /// The answer is not what the protocol allows.
    InvalidResponse,
    /// The answer is larger than a limit.
    TooLarge,
    /// What a step was to act on is not there, such as an element of a page.
    NotFound,
    /// The run was cancelled or has ended.
    Cancelled,
    /// Anything else.
    #[default]
    Other,
}

/// A failure of a capability or an agent.
///
/// Name the request and the cause. The message may quote the product (see [`excerpt`]): it is
/// scrubbed before it is stored or shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    blame: Blame,
    kind: FaultKind,
    message: String,
    may_have_acted: bool,
    is_inconclusive: bool,
    status: Option<u16>,
    retry_after: Option<Duration>,
    source: Option<Source>,
}

/// The error behind a fault. It takes no part in comparing faults.
#[derive(Clone)]
struct Source(Arc<AssertUnwindSafe<Box<dyn Error + Send + Sync>>>);

impl Fault {
    /// The product fell short. During an episode, this fails the run.
    pub fn product(message: impl Into<String>) -> Self {
        Self {
            blame: Blame::Product,
            kind: FaultKind::Other,
            message: message.into(),
            may_have_acted: true,
            is_inconclusive: false,
            status: None,
            retry_after: None,
            source: None,
        }
    }

    /// Our side broke. This makes the run `errored`, and never counts against the product.
    pub fn ours(message: impl Into<String>) -> Self {
        Self { blame: Blame::Ours, ..Self::product(message) }
    }

    /// Says what went wrong.
    #[must_use]
    pub fn with_kind(self, kind: FaultKind) -> Self {
        Self { kind, ..self }
    }

    /// Adds the HTTP status of the answer, and the kind that follows from it.
    #[must_use]
    pub fn with_status(self, status: u16) -> Self {
        let kind = match status {
            429 => FaultKind::RateLimited,
            400..500 => FaultKind::Rejected,
            500.. => FaultKind::Server,
            _ => self.kind,
        };
        Self { kind, status: Some(status), ..self }
    }

    /// Adds how long the other side asked us to wait.
    #[must_use]
    pub fn with_retry_after(self, wait: impl Into<Option<Duration>>) -> Self {
        Self { retry_after: wait.into(), ..self }
    }

    /// Adds the error behind it. That cannot be scrubbed, so it is dropped when the fault is.
    #[must_use]
    pub fn with_source(self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { source: Some(Source(Arc::new(AssertUnwindSafe(source.into())))), ..self }
    }

    /// States that the request certainly changed nothing: it was never sent, or was turned down.
    ///
    /// After such a fault from [`Credentials::issue`](crate::capability::Credentials::issue) there
    /// is nothing to revoke. When in doubt, leave it out.
    #[must_use]
    pub fn without_effect(mut self) -> Self {
        self.may_have_acted = false;
        self
    }

    /// States that a sound product may give this fault too, as when it closes an idle connection
    /// just as a request sets out on it. The run is `errored`, and its finding `unverified`.
    #[must_use]
    pub fn inconclusive(self) -> Self {
        Self { is_inconclusive: true, ..self }
    }

    pub(crate) fn into_ours(self) -> Self {
        Self { blame: Blame::Ours, ..self }
    }

    /// Puts what was being done in front of the message.
    #[must_use]
    pub fn context(mut self, doing: impl fmt::Display) -> Self {
        self.message = format!("{doing}: {}", self.message);
        self
    }

    pub(crate) fn append(&mut self, detail: &str) {
        self.message.extend(["; ", detail]);
    }

    pub(crate) fn scrubbed(mut self, scrubber: &crate::base::Scrubber) -> Self {
        scrubber.string(&mut self.message);
        Self { source: None, ..self }
    }

    /// Whose fault it is.
    pub fn blame(&self) -> Blame {
        self.blame
    }

    /// Whether the request may have changed something in the product.
    pub fn may_have_acted(&self) -> bool {
        self.may_have_acted
    }

    /// Whether a sound product [may give it too](Self::inconclusive).
    pub fn is_inconclusive(&self) -> bool {
        self.is_inconclusive
    }

    /// What went wrong.
    pub fn kind(&self) -> FaultKind {
        self.kind
    }

    /// The HTTP status of the answer, if there was one.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// How long the other side asked us to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// Whether the same request may succeed later. Sending it again is safe only if it only reads,
    /// or [cannot have acted](Self::may_have_acted).
    pub fn is_transient(&self) -> bool {
        use FaultKind::{Disconnected, RateLimited, Timeout, Unreachable};
        matches!(self.kind, Unreachable | Disconnected | Timeout | RateLimited)
            || matches!(self.status, Some(502..=504))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Fault {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.source.as_ref()?.0.0)
    }
}

impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Source {}

// The error may quote a URL with a secret in it.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// The start of a text, on one line, to quote in a message.
///
/// A cut is marked with `…`, which is how the scrubber recognises a secret that was cut in two.
///
/// ```
/// assert_eq!(bridge_core::excerpt("  Bad\nGateway "), "Bad Gateway");
/// assert!(bridge_core::excerpt(&"x".repeat(10_000)).ends_with('…'));
/// ```
pub fn excerpt(text: &str) -> String {
    const MOST: usize = 300;
    let mut chars = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut start: String = chars.by_ref().take(MOST).collect();
    if chars.next().is_some() {
        start.push('…');
    }
    start
}
