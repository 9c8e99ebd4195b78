//! A thought as keywords, or in pieces.

use fastrand::Rng;

/// English words that people leave out of a query. In other languages, short words go.
const FILLERS: &str = "a about am an and any are at be can could do does for from have hello hi how \
    i in is it kindly know like me my need of on our please should some tell thanks that the their \
    there this to us want was we what when where which who will with would you your";

/// Only the words that carry the thought, if that leaves something and changes something.
pub(super) fn keywords(text: &str) -> Option<String> {
    let bare = |word| str::trim_end_matches(word, ['.', ',', '?', '!', ';', ':']);
    let words: Vec<&str> = text.split_whitespace().map(bare).filter(|w| !w.is_empty()).collect();
    let filler = |word: &&str| FILLERS.split(' ').any(|filler| word.eq_ignore_ascii_case(filler));
    let short = |word: &&str| word.chars().count() < 4 && word.chars().all(char::is_lowercase);
    let goes: &dyn Fn(&&str) -> bool = if words.iter().any(filler) { &filler } else { &short };
    let kept: Vec<&str> = words.iter().copied().filter(|word| !goes(word)).collect();
    Some(kept.join(" ")).filter(|kept| !kept.is_empty() && kept != text)
}

/// The words in two or three messages, if there are words enough.
pub(super) fn pieces(text: &str, rng: &mut Rng) -> Option<Vec<String>> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let count = if words.len() > 7 { rng.usize(1..=2) } else { 1 };
    let mut cuts = rng.choose_multiple(1..words.len().max(1), count);
    cuts.first()?;
    cuts.extend([0, words.len()]);
    cuts.sort_unstable();
    Some(cuts.windows(2).map(|cut| words[cut[0]..cut[1]].join(" ")).collect())
}
