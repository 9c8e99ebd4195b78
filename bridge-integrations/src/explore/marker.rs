//! The unique words that go into everything the staff write.

use serde_json::Value;

use super::json::texts;

/// Stands for the part that all markers of a trial share. A scenario fills it in the same way.
pub(super) const NONCE: &str = "{{run.handle}}";
const PREFIX: &str = "zq";
const DIGITS: usize = 3;

/// One word that was written once, so that wherever it turns up, its origin is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Marker(pub(super) u16);

impl Marker {
    pub(super) fn template(self) -> String {
        format!("{}{:0DIGITS$x}", Self::stem(), self.0)
    }

    /// What all markers start with: a search finds them by it, and gives none of them away.
    pub(super) fn stem() -> String {
        format!("{PREFIX}{NONCE}")
    }

    /// The markers in a text, in any letter case.
    pub(super) fn in_text(text: &str, nonce: &str) -> impl Iterator<Item = Self> {
        text.match_indices(['z', 'Z']).filter_map(move |(at, _)| {
            let (stem, rest) = text[at..].split_at_checked(PREFIX.len() + nonce.len())?;
            let (prefix, found) = stem.split_at_checked(PREFIX.len())?;
            let is_ours = prefix.eq_ignore_ascii_case(PREFIX) && found.eq_ignore_ascii_case(nonce);
            u16::from_str_radix(rest.get(..DIGITS).filter(|_| is_ours)?, 16).ok().map(Self)
        })
    }

    pub(super) fn in_value(value: &Value, nonce: &str) -> Vec<Self> {
        let mut found = Vec::new();
        texts(value, &mut |text| found.extend(Self::in_text(text, nonce)));
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// As long as a run's handle.
pub(super) fn nonce(random: &mut fastrand::Rng) -> String {
    (0..8).map(|_| random.digit(36)).collect()
}
