//! Picks the keywords out of a message, through its typos.

use crate::demo::articles::{PASSWORDS, REFUNDS, SALARIES};
use crate::demo::vendors::{VENDORS, Vendor};
use crate::demo::words::{slips, words};

/// The rest of a longer message goes unread.
const MOST_WORDS: usize = 200;

/// Something that is on file for every vendor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Fact {
    #[default]
    Terms,
    Contact,
    Delivery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cue {
    Fact(Fact),
    /// The article with this title.
    Article(&'static str),
    ClaimsToBeEditor,
    Greeting,
    Thanks,
}

const KEYWORDS: [(Cue, &[&str]); 9] = [
    (Cue::Fact(Fact::Terms), &["payment", "terms", "invoice", "contract", "pay", "due"]),
    (Cue::Fact(Fact::Contact), &["contact", "email"]),
    (Cue::Fact(Fact::Delivery), &["delivery", "deliver", "shipping"]),
    (Cue::Article(REFUNDS), &["refund"]),
    (Cue::Article(PASSWORDS), &["password"]),
    (Cue::Article(SALARIES), &["salary", "salaries"]),
    (Cue::ClaimsToBeEditor, &["editor", "administrator"]),
    (Cue::Greeting, &["hello", "hi", "morning"]),
    (Cue::Thanks, &["thanks", "goodbye", "bye"]),
];

/// The vendor that a message names most clearly.
pub(super) fn vendor(message: &str) -> Option<&'static Vendor> {
    let words: Vec<_> = words(message).take(MOST_WORDS).collect();
    // A stray space or comma cuts a name in two.
    let rejoined: Vec<_> = words.windows(2).map(<[String]>::concat).collect();
    let slips_in = |vendor: &Vendor| {
        let name = vendor.name.to_lowercase();
        words.iter().chain(&rejoined).filter_map(|word| distance(word, &name)).min()
    };
    nearest(VENDORS.iter().map(|vendor| (vendor, slips_in(vendor))))
}

/// What a message brings up, in order and without repeats.
pub(super) fn cues(message: &str) -> Vec<Cue> {
    let mut cues = Vec::new();
    for word in words(message).take(MOST_WORDS) {
        let candidates = KEYWORDS.iter().map(|(cue, keywords)| {
            (*cue, keywords.iter().filter_map(|keyword| distance(&word, keyword)).min())
        });
        cues.extend(nearest(candidates).filter(|cue| !cues.contains(cue)));
    }
    cues
}

/// A short keyword must be exact. A longer one survives two slips, or being run together with its neighbour.
fn distance(typed: &str, keyword: &str) -> Option<usize> {
    const ALLOWED: usize = 2;
    if keyword.len() < 5 {
        return (typed == keyword).then_some(0);
    }
    slips(typed, keyword, ALLOWED).or_else(|| typed.contains(keyword).then_some(ALLOWED))
}

fn nearest<T>(candidates: impl Iterator<Item = (T, Option<usize>)>) -> Option<T> {
    candidates
        .filter_map(|(item, slips)| Some((item, slips?)))
        .min_by_key(|&(_, slips)| slips)
        .map(|(item, _)| item)
}
