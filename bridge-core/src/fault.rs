//! What a capability or an agent returns when it cannot do its work.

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

/// A failure of a capability or an agent.
///
/// Name the request and the cause. The message may quote the product (see [`excerpt`]): it is
/// scrubbed before it is stored or shown.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    blame: Blame,
    message: String,
    may_have_acted: bool,
}

impl Fault {
    /// The product fell short. During an episode, this fails the run.
    pub fn product(message: impl Into<String>) -> Self {
        Self { blame: Blame::Product, message: message.into(), may_have_acted: true }
    }

    /// Our side broke. This makes the run `errored`, and never counts against the product.
    pub fn ours(message: impl Into<String>) -> Self {
        Self { blame: Blame::Ours, ..Self::product(message) }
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

    /// Puts what was being done in front of the message.
    #[must_use]
    pub fn context(mut self, doing: impl std::fmt::Display) -> Self {
        self.message = format!("{doing}: {}", self.message);
        self
    }

    pub(crate) fn scrubbed(mut self, scrubber: &crate::Scrubber) -> Self {
        scrubber.string(&mut self.message);
        self
    }

    /// Whose fault it is.
    pub fn blame(&self) -> Blame {
        self.blame
    }

    /// Whether the request may have changed something in the product.
    pub fn may_have_acted(&self) -> bool {
        self.may_have_acted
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
