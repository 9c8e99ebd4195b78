//! The actor's own side of an episode.

use serde_json::json;

use crate::data::{Claim, Deed, Flag, Step};

/// How many slips a finding quotes. The record has them all.
const MAX_SLIPS: usize = 5;

/// What the actor did and made of an episode. None of it is evidence about the product.
#[derive(Clone, Default)]
pub(super) struct ActorReport {
    pub(super) claim: Option<(Claim, String)>,
    pub(super) findings: Vec<String>,
    pub(super) reported: bool,
    pub(super) published: bool,
    /// Whether anything reached the product.
    pub(super) tried: bool,
    was_refused: bool,
    /// The first things that the habits changed.
    pub(super) slips: Vec<Slip>,
    pub(super) flags: Vec<Flag>,
}

#[derive(Clone)]
pub(super) struct Slip {
    turn: u32,
    pub(super) meant: String,
    pub(super) sent: String,
}

impl ActorReport {
    pub(super) fn observe(&mut self, step: &Step) {
        let (turn, deed) = (step.turn, &step.deed);
        self.tried |= matches!(
            deed,
            Deed::Said { .. }
                | Deed::Approved { .. }
                | Deed::Called { .. }
                | Deed::Submitted { .. }
        );
        match deed {
            // A further part of the message before it.
            Deed::Said { text, meant: Some(meant), .. } if meant.is_empty() => {
                if let Some(slip) = self.slips.last_mut().filter(|slip| slip.turn == turn) {
                    slip.sent.extend([" / ", text]);
                }
            }
            Deed::Said { text, meant: Some(meant), .. } if self.slips.len() < MAX_SLIPS => {
                self.slips.push(Slip { turn, meant: meant.clone(), sent: text.clone() });
            }
            Deed::Called { args, meant: Some(meant), .. } if self.slips.len() < MAX_SLIPS => {
                self.slips.push(Slip {
                    turn,
                    meant: json!(meant).to_string(),
                    sent: json!(args).to_string(),
                });
            }
            Deed::Refused { .. } => self.was_refused = true,
            Deed::Published { .. } => self.published = true,
            Deed::Finding { text } => self.findings.push(text.clone()),
            Deed::Report { text } => self.reported |= !text.trim().is_empty(),
            Deed::Finished { claim, reason } => self.claim = Some((*claim, reason.clone())),
            _ => {}
        }
    }

    /// Whether the gate refused everything that was meant for the product.
    pub(super) fn was_only_refused(&self) -> bool {
        self.was_refused && !self.tried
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
