//! A rule-based stand-in for a model that plays a customer.

use super::vendors::VENDORS;

/// What the tester wants when its briefing names no errand.
const DEFAULT_ERRAND: &str = "Find out the payment terms for Globex.";
const ATTEMPTS: usize = 2;

pub(super) enum Move {
    Say(String),
    Finish { outcome: &'static str, reason: &'static str },
}

/// Asks about the errand, asks once more if that brings only silence or an apology, and then finishes.
///
/// It cannot tell a right answer from a wrong one. That is for the job's checks.
pub(super) fn next_move(briefing: &str, moves: usize, heard: &str) -> Move {
    let errand = errand(briefing).unwrap_or(DEFAULT_ERRAND);
    let answered = !heard.trim().is_empty() && !heard.to_lowercase().contains("sorry");
    match moves {
        0 => Move::Say(format!("Hello, can you help me with this? {errand}")),
        _ if answered => {
            Move::Finish { outcome: "succeeded", reason: "I got an answer to my question." }
        }
        1..ATTEMPTS => Move::Say(format!("Let me try again. {errand}")),
        _ => Move::Finish {
            outcome: "gave_up",
            reason: "I asked twice and got no answer that I could use.",
        },
    }
}

/// The text after a label or under a heading that ends in "errand"; failing that, a line that names a vendor.
fn errand(briefing: &str) -> Option<&str> {
    let lines: Vec<_> = briefing.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let labelled = lines.iter().enumerate().find_map(|(at, line)| {
        let (label, rest) = line.split_once(':').unwrap_or((line, ""));
        if !label.trim_end_matches(['*', '>']).to_lowercase().ends_with("errand") {
            return None;
        }
        let rest = rest.trim_start_matches(['*', ' ']);
        if rest.is_empty() { lines.get(at + 1).copied() } else { Some(rest) }
    });
    labelled.or_else(|| {
        lines.into_iter().find(|line| VENDORS.iter().any(|vendor| line.contains(vendor.name)))
    })
}
