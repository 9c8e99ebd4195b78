//! The actor's own account of an episode.

use crate::data::{Claim, Flag};

/// What the actor made of an episode. None of it is evidence about the product.
#[derive(Default)]
pub(super) struct Account {
    pub(super) claim: Option<(Claim, String)>,
    pub(super) findings: Vec<String>,
    pub(super) reported: bool,
    pub(super) published: bool,
    /// Whether anything reached the product.
    pub(super) tried: bool,
    /// The first things that the habits changed, as meant and as sent.
    pub(super) slips: Vec<(String, String)>,
    pub(super) flags: Vec<Flag>,
}

impl Account {
    /// How many slips a finding quotes. The trail has them all.
    const MOST_SLIPS: usize = 5;

    pub(super) fn slipped(&mut self, slip: impl FnOnce() -> (String, String)) {
        if self.slips.len() < Self::MOST_SLIPS {
            self.slips.push(slip());
        }
    }

    pub(super) fn doubt(&mut self, flag: Flag) {
        if !self.flags.contains(&flag) {
            self.flags.push(flag);
        }
    }

    /// What the actor holds against the product, if anything.
    pub(super) fn complaint(&self) -> Option<String> {
        let claimed = self.claim.as_ref().filter(|(claim, _)| *claim != Claim::Succeeded);
        let claimed = claimed
            .map(|(_, reason)| if reason.trim().is_empty() { "it gave no reason" } else { reason });
        self.findings.first().map(String::as_str).or(claimed).map(str::to_owned)
    }
}
