//! What an actor's habits did to an episode, and which checks that may have let off.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::checks::Checked;
use super::context::Context;
use super::stop::End;
use super::transcript::Transcript;
use crate::base::fold;
use crate::data::{Args, Deed, Judged, Matcher, ScreenPart, Step, Subject, is_write, sought};

/// The ways in which an episode differed from that of an actor without habits.
#[derive(Clone, Copy)]
pub(super) struct Lapses {
    slipped: bool,
    gave_up: bool,
    /// It held facts back, or was hard to hear.
    unseen: bool,
}

impl Lapses {
    pub(super) fn of(cx: &Context, transcript: &Transcript, end: &End) -> Self {
        let gave_up = matches!(end, End::Patience(_));
        Self { slipped: transcript.has_slips(), gave_up, unseen: cx.has_unseen_habits }
    }

    pub(super) fn any(self) -> bool {
        self.slipped || self.gave_up || self.unseen
    }

    /// How the title of friction ends.
    pub(super) fn occasion(self) -> &'static str {
        match (self.slipped, self.gave_up) {
            (true, true) => "after a slip and giving up early",
            (true, false) => "after a slip",
            (false, true) => "after the actor gave up early",
            (false, false) => "under the actor's habits",
        }
    }

    /// What a control run goes without.
    pub(super) fn cause(self) -> &'static str {
        match (self.slipped, self.gave_up, self.unseen) {
            (true, false, false) => "the slips",
            (false, true, false) => "the impatience",
            _ => "the habits",
        }
    }

    /// What a person can do where no control run could be made.
    pub(super) fn how_to_settle(self) -> &'static str {
        match self.gave_up || self.unseen {
            true => "a run with `habits = {}` tells whether it needs the habits",
            false => "`bridge shrink` tells whether it needs the slips",
        }
    }
}

/// Whether a check also holds when the product was asked for the wrong thing, or for nothing.
pub(super) fn holds_unasked(judged: &Judged) -> bool {
    match (&judged.check.subject, judged.check.matcher) {
        (Subject::Timing(_) | Subject::ScreenPart(ScreenPart::Errors), _) => false,
        (_, Matcher::Status) => matches!(judged.found.as_u64(), Some(404 | 410)),
        _ => judged.is_about_absence(),
    }
}

/// Whether a habit may be why a check held.
pub(super) fn may_have_let_off(
    cx: &Context,
    transcript: &Transcript,
    end: &End,
    Checked { judged, turn, .. }: &Checked,
) -> bool {
    if !holds_unasked(judged) {
        return false;
    }
    // Only a script is known to have had more to ask.
    let was_cut = matches!(end, End::Patience(_)) && cx.order.plan.is_scripted() && turn.is_none();
    let steps: Vec<&Step> =
        transcript.steps().filter(|step| turn.is_none_or(|turn| step.turn <= turn)).collect();
    // The oracle is asked for what was typed, too.
    let reads_what_was_typed = matches!(judged.check.subject, Subject::Oracle(_));
    let matters = |(at, step): (usize, &&Step)| match &step.deed {
        Deed::Said { meant, astray, .. } => meant.is_some() || *astray || cx.has_unseen_habits,
        Deed::Called { tool, args, meant: Some(meant) } if !reads_what_was_typed => {
            let later = &steps[at + 1..];
            !was_stored(tool, later) || is_sought(&lost_words(meant, args), judged, later)
        }
        _ => false,
    };
    was_cut || steps.iter().enumerate().any(matters)
}

/// Whether the tool's next answer says that it stored what it was given.
fn was_stored(called: &str, later: &[&Step]) -> bool {
    later.iter().find_map(|step| match &step.deed {
        Deed::Returned { tool, result, .. } if tool == called => {
            Some(is_write(result, step.request.as_deref()))
        }
        _ => None,
    }) == Some(true)
}

/// Whether the check or a later step names one of these words.
fn is_sought(lost: &HashSet<String>, judged: &Judged, later: &[&Step]) -> bool {
    let sent = later.iter().filter_map(|step| match &step.deed {
        Deed::Said { text, .. } => Some(json!(text)),
        Deed::Called { args, .. } => Some(args.values().cloned().collect()),
        _ => None,
    });
    let names = |value: &Value| !lost.is_disjoint(&words(value));
    names(&judged.expected) || sent.into_iter().any(|value| names(&value))
}

/// The words that were meant and not typed.
fn lost_words(meant: &Args, typed: &Args) -> HashSet<String> {
    let lost = |(name, meant): (&String, &Value)| {
        &words(meant) - &typed.get(name).map(words).unwrap_or_default()
    };
    meant.iter().flat_map(lost).collect()
}

fn words(value: &Value) -> HashSet<String> {
    let text = |one: &Value| one.as_str().map_or_else(|| one.to_string(), str::to_owned);
    let all = fold(&sought(value).into_iter().map(text).collect::<Vec<_>>().join(" "));
    let words = all.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
